//! Where the files go, whose they are, and what happens to earlier ones.

use std::fs;

use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox};

const PARENTS_PATHS: [(&str, u64); 2] = [("outer", 1), ("outer => inner", 1)];

#[test]
fn a_process_that_records_nothing_touches_nothing() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("profile.7.0.0"), "earlier").unwrap();
    sandbox.serial("nothing").run_cleanly();
    sandbox.serial("nested").env("TAU_PROFILE", "0").run_cleanly();
    sandbox.serial("nothing").env("PROFILEDIR", "new").run_cleanly();
    assert_eq!(sandbox.files(), ["profile.7.0.0"]);
    assert!(!sandbox.path().join("new").exists());
}

#[test]
fn the_directory_is_created_and_stays_put_when_the_program_moves() {
    let sandbox = Sandbox::new();
    sandbox.serial("chdir").env("PROFILEDIR", "a/%j/%p").run_cleanly();
    let [file] = &sandbox.files()[..] else { panic!() };
    let metadata = Profile::read(&sandbox.path().join(file)).metadata;
    assert_eq!(*file, format!("a/{}/{}/profile.0.0.0", metadata["rtau Run ID"], metadata["pid"]));
}

#[test]
fn an_unwritable_directory_is_reported_before_the_program_runs() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.serial("print").env("PROFILEDIR", "/dev/null/profiles").env("TMPDIR", sandbox.path()).run();
    assert!(outcome.status.success());
    let warning = "rtau: cannot write profiles to /dev/null/profiles: Not a directory (os error 20)";
    assert!(outcome.stderr.starts_with(warning), "{outcome:?}");
    assert!(outcome.stderr.lines().nth(1) == Some("the program runs"), "{outcome:?}");
}

#[test]
fn a_run_moves_profiles_aside_and_touches_no_other_file() {
    let sandbox = Sandbox::new();
    sandbox.serial("threads-at-once").run_cleanly();
    let others = ["MULTI__KEPT/notes", "profile.01.0.0", "profile.1.0.0.bak", "profile.json", "sub/profile.1.0.0"];
    for file in ["profile.1.0.0", "profile.0.1.0", "MULTI__TIME/profile.0.0.0"].iter().chain(&others) {
        let path = sandbox.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "earlier").unwrap();
    }
    sandbox.serial("nested").run_cleanly();
    let mut expected = [&others[..], &["profile.0.0.0"]].concat();
    expected.sort();
    assert_eq!(sandbox.files(), expected);
    assert!(!sandbox.path().join("MULTI__TIME").exists());
    let aside = sandbox
        .all_files()
        .into_iter()
        .filter_map(|name| Some(name.split_once("/before-")?.1.split_once('/')?.1.to_owned()));
    assert_eq!(Vec::from_iter(aside), ["MULTI__[TIME]/profile.0.0.0", "dump.0.1.0", "dump.1.0.0"]);
}

#[test]
fn a_child_that_outlives_its_parent_leaves_the_parents_files_alone() {
    let sandbox = Sandbox::new();
    // This returns once the child has closed the stderr that it inherited.
    let outcome = sandbox.serial("orphan").run();
    assert!(matches!(outcome.warnings()[..], [warning] if warning.contains("put %p in PROFILEDIR")), "{outcome:?}");
    assert_eq!(sandbox.profile(0, 0).path_calls(), PARENTS_PATHS);
}

#[test]
fn a_child_with_a_directory_of_its_own_is_not_its_parents_rank() {
    let sandbox = Sandbox::new();
    sandbox.serial("child").envs([("PROFILEDIR", "%p"), ("PMI_RANK", "5"), ("PMI_SIZE", "8")]).run_cleanly();
    let mut names: Vec<_> = sandbox.files().iter().map(|file| file.split_once('/').unwrap().1.to_owned()).collect();
    names.sort();
    assert_eq!(names, ["profile.0.0.0", "profile.5.0.0"]);
}

#[test]
fn two_jobs_that_one_mpi_program_spawns_have_a_directory_each() {
    if !crate::support::mpi::is_open_mpi() && crate::support::mpi::version() < 5 {
        return crate::support::skip("spawning fails in Debian's MPICH, with or without the profiler");
    }
    let sandbox = Sandbox::new();
    sandbox.mpi(1, "spawn-twice").run_cleanly();
    let [_, first, second] = &sandbox.files()[..] else { panic!("{:?}", sandbox.all_files()) };
    for file in [first, second] {
        assert!(file.starts_with("spawned-"), "{file}");
        assert_eq!(Profile::read(&sandbox.path().join(file)).flat["MPI_Recv()"].calls, 1);
    }
}

#[test]
fn the_profile_has_the_job_id_of_each_scheduler() {
    let cases = [
        (&[("SLURM_JOB_ID", "81")][..], "rtau Slurm Job ID", "81"),
        (&[("PBS_JOBID", "17[2].server")], "rtau PBS Job ID", "17[2].server"),
        (&[("LSB_JOBID", "40"), ("LSB_JOBINDEX", "0")], "rtau LSF Job ID", "40"),
        (&[("LSB_JOBID", "40"), ("LSB_JOBINDEX", "3")], "rtau LSF Job ID", "40[3]"),
        (&[("FLUX_JOB_ID", "f2HLMf6b")], "rtau Flux Job ID", "f2HLMf6b"),
        (&[("FLUX_ENCLOSING_ID", "fAb3")], "rtau Flux Enclosing ID", "fAb3"),
    ];
    for (variables, key, id) in cases {
        let sandbox = Sandbox::new();
        sandbox.serial("nested").envs(variables.iter().copied()).run_cleanly();
        assert_eq!(sandbox.profile(0, 0).metadata[key], id);
    }
}

#[test]
fn no_other_variable_reaches_the_metadata() {
    let sandbox = Sandbox::new();
    sandbox.serial("nested").envs([("TAU_SECRET", "hunter2"), ("TOKEN", "hunter2")]).run_cleanly();
    assert!(!fs::read_to_string(sandbox.path().join("profile.0.0.0")).unwrap().contains("hunter2"));
}

#[test]
fn secrets_among_the_arguments_reach_no_file() {
    let sandbox = Sandbox::new();
    sandbox
        .serial("nested")
        .args(["--api-token=hunter2", "--password", "hunter2", "ftp://me:hunter2@host/in"])
        .run_cleanly();
    assert!(
        sandbox.profile(0, 0).metadata["Command Line"].ends_with(" --api-token=*** --password *** ftp://***@host/in")
    );
    assert_eq!(sandbox.all_files(), [".rtau-run", "profile.0.0.0"]);
    assert!(!fs::read_to_string(sandbox.path().join(".rtau-run")).unwrap().contains("hunter2"));
}
