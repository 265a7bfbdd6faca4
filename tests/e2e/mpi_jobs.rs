//! Each rank of a real job gets its own files, however the job starts and ends.

use std::collections::BTreeSet;

use crate::support::mpi::{RECEIVED, SENT, is_open_mpi, profiles};
use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox};
use crate::support::skip;

#[test]
fn calls_before_init_and_after_finalize_are_in_the_right_ranks_profile() {
    let calls = ["MPI_Finalize()", "MPI_Finalized()", "MPI_Get_version()", "MPI_Init()", "MPI_Initialized()"];
    for profile in profiles::<2>("outside-mpi") {
        assert_eq!(profile.path_calls(), calls.map(|call| (call, 1)));
        assert_eq!((&*profile.metadata["rtau Job Size"], &*profile.metadata["rtau Rank Source"]), ("2", "MPI"));
    }
}

#[test]
fn a_library_loaded_at_run_time_gets_the_wrappers_too() {
    let [profile] = profiles("by-name");
    assert_eq!(profile.paths["scenario => MPI_Type_size()"].calls, 1);
}

#[test]
fn the_rank_that_aborts_leaves_its_profile_and_its_exit_status() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.mpi(2, "abort").run().status.code(), Some(42));
    let profile = sandbox.profile(1, 0);
    assert_eq!(profile.metadata["rtau Ending"], "MPI_Abort");
    assert_eq!((profile.paths["scenario => MPI_Abort()"].calls, profile.flat["MPI_Barrier()"].calls), (1, 1));
}

#[test]
fn a_panic_on_one_rank_leaves_every_profile() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.mpi(3, "panic").run();
    assert!(!outcome.status.success() && outcome.stderr.contains("the mesh is inside out"), "{outcome:#?}");
    for rank in 0..3 {
        assert_eq!(sandbox.profile(rank, 0).paths["scenario => step => MPI_Barrier()"].calls, 1);
    }
}

#[test]
fn a_smaller_run_displaces_a_larger_one_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.mpi(2, "threads multiple").run_cleanly();
    sandbox.mpi(4, "greet").run_cleanly();
    assert_eq!(sandbox.files(), ["profile.0.0.0", "profile.1.0.0", "profile.2.0.0", "profile.3.0.0"]);
    std::fs::write(sandbox.path().join("profile.3.0.0.notes"), "mine").unwrap();
    sandbox.mpi(2, "greet").run_cleanly();
    assert_eq!(sandbox.files(), ["profile.0.0.0", "profile.1.0.0", "profile.3.0.0.notes"]);
    assert_eq!(sandbox.profile(1, 0).metadata["rtau Job Size"], "2");
}

#[test]
fn all_ranks_of_a_job_share_a_job_id_that_the_next_job_does_not() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        sandbox.mpi(3, "greet").env("PROFILEDIR", "runs/%j").run_cleanly();
    }
    let files = sandbox.files();
    let directories: BTreeSet<_> = files.iter().map(|file| file.rsplit_once('/').unwrap().0).collect();
    assert_eq!((directories.len(), files.len()), (2, 6), "{files:?}");
}

#[test]
fn a_ranks_child_does_not_overwrite_its_profile() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.mpi(2, "child").run();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert_eq!(sandbox.files(), ["profile.0.0.0", "profile.1.0.0"]);
    for profile in [0, 1].map(|rank| sandbox.profile(rank, 0)) {
        assert_eq!((profile.flat["MPI_Barrier()"].calls, profile.flat.get("helper")), (1, None));
    }
}

#[test]
fn without_the_layer_one_rank_says_so_and_each_keeps_its_own_file() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.mpirun(3, crate::support::mpi::program("mpi-unlinked")).run();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert!(matches!(outcome.warnings()[..], [warning] if warning.contains("use rtau_mpi as _;")), "{outcome:#?}");
    for rank in 0..3 {
        let profile = sandbox.profile(rank, 0);
        assert_eq!((profile.path_calls(), profile.total("rank")), (vec![("main", 1)], (1, rank.into())));
    }
}

#[test]
fn a_bad_setting_gets_one_warning_for_the_job() {
    let outcome = Sandbox::new().mpi(3, "greet").env("TAU_CALLPATH", "perhaps").run();
    assert!(matches!(outcome.warnings()[..], [warning] if warning.contains("TAU_CALLPATH")), "{outcome:#?}");
}

#[test]
fn turned_off_at_run_time_the_job_works_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.mpi(4, "communicators").env("TAU_PROFILE", "0").run_cleanly();
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_spawned_job_has_its_own_directory_and_is_not_in_the_matrix() {
    if !is_open_mpi() {
        return skip("spawning fails in Debian's MPICH, with or without the profiler");
    }
    let sandbox = Sandbox::new();
    sandbox.mpi(1, "spawn").run_cleanly();
    let parent = sandbox.profile(0, 0);
    assert_eq!((parent.total(SENT), parent.matrix()), ((1, 4), [].into()));
    let [_, spawned] = &sandbox.files()[..] else { panic!("{:?}", sandbox.files()) };
    assert!(spawned.starts_with("spawned-"), "{spawned}");
    assert_eq!(Profile::read(&sandbox.path().join(spawned)).total(RECEIVED), (1, 4));
}

#[test]
fn a_program_with_only_a_session_is_measured() {
    let sandbox = Sandbox::new();
    sandbox.mpi(2, "session").run_cleanly();
    if crate::support::mpi::version() < 4 && sandbox.files().is_empty() {
        return skip("this MPI has no sessions");
    }
    assert_eq!((sandbox.profile(0, 0).total(SENT), sandbox.profile(1, 0).total(RECEIVED)), ((1, 4), (1, 4)));
    assert_eq!(sandbox.profile(0, 0).total("Message size sent to node 1"), (1, 4));
}

#[test]
fn pcontrol_pauses_timers_and_messages() {
    let [profile] = profiles("pcontrol");
    let calls = ["MPI_Irecv()", "MPI_Send()", "MPI_Wait()", "(paused)"].map(|timer| profile.flat[timer].calls);
    assert_eq!(calls, [3, 2, 2, 1]);
    assert_eq!([profile.total(SENT), profile.total(RECEIVED)], [(2, 5); 2]);
}

#[test]
fn an_include_list_keeps_mpi_and_an_excluded_call_still_counts_its_bytes() {
    let sandbox = Sandbox::new();
    let lists =
        "BEGIN_INCLUDE_LIST\nsolve\nEND_INCLUDE_LIST\nBEGIN_EXCLUDE_LIST\nMPI_Wait#\nMPI_Init#\nEND_EXCLUDE_LIST";
    std::fs::write(sandbox.path().join("select"), lists).unwrap();
    let outcome = sandbox.mpi(2, "pcontrol").env("TAU_SELECT_FILE", "select").run();
    assert_eq!(outcome.warnings(), ["select:2: \"solve\" matches no timer that this process started"]);
    let profile = sandbox.profile(1, 0);
    assert_eq!(
        ["MPI_Send()", "MPI_Wait()", "scenario"].map(|timer| profile.flat.contains_key(timer)),
        [true, false, false]
    );
    assert_eq!((profile.total(RECEIVED), &*profile.metadata["rtau Rank Source"]), ((2, 5), "MPI"));
}
