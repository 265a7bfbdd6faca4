//! `rtau run` on MPI programs.

use std::collections::BTreeMap;

use crate::support::mpi::{RECEIVED, SENT, is_open_mpi};
use crate::support::preload::{C_RING, mpicc};
use crate::support::run::{Run, Sandbox};

fn with_c_ring(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("{} -Wall -Wextra -Werror {flags} '{C_RING}' -o ring", mpicc()));
    sandbox
}

#[test]
fn the_c_ring_gets_its_functions_calls_and_messages() {
    let sandbox = with_c_ring("-O2 -g -finstrument-functions");
    let outcome = sandbox.mpirun_preloaded(2, &["--", "./ring"]).run_cleanly();
    assert_eq!(outcome.stdout, "The token went round 2 ranks 100 times and has 200 stamps.\n");
    assert_eq!(sandbox.profile_files(), ["profile.0.0.0", "profile.1.0.0"]);
    for rank in 0..2 {
        let profile = sandbox.profile(rank, 0);
        let expected = [
            ("main", 1),
            ("main => MPI_Barrier()", 1),
            ("main => MPI_Comm_rank()", 1),
            ("main => MPI_Comm_size()", 1),
            ("main => MPI_Finalize()", 1),
            ("main => MPI_Init()", 1),
            ("main => lap", 100),
            ("main => lap => MPI_Recv()", 100),
            ("main => lap => MPI_Send()", 100),
            ("main => lap => stamp", 100),
        ];
        assert_eq!(profile.path_calls(), expected);
        assert_eq!(profile.matrix(), BTreeMap::from([(1 - rank, (100, 102_400))]));
        assert_eq!(profile.total(RECEIVED), (100, 102_400));
    }
}

#[test]
fn a_fatal_mpi_error_leaves_the_failing_call_open_and_the_status_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("{} \"$P/truncated.c\" -o app", mpicc()));
    let status = sandbox.mpirun_preloaded(2, &["./app"]).run().status.code().unwrap();
    // `MPI_ERR_TRUNCATE`. MPICH's launcher sometimes gives the signal that it killed the ranks with.
    let expected = if is_open_mpi() { 15 } else { 14 };
    assert!(status == expected || (!is_open_mpi() && status != 0), "{status}");
    let report = sandbox.shell("rtau report").run().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let failure = format!("Rank 1 exited with status {expected}, in `MPI_Recv` from rank 0 with tag 7 under `main`.");
    assert!(report.contains(&failure), "{report}");
}

#[test]
fn each_fortran_binding_counts_every_call_once() {
    let (sandbox, compiler) = (Sandbox::new(), mpicc().replace("mpicc", "mpif90"));
    if !sandbox.has("a Fortran compiler for MPI", &format!("{compiler} --version")) {
        return;
    }
    for binding in ["HEADER", "MODULE", "F08"] {
        sandbox.compile(&format!("{compiler} -D{binding} \"$P/bindings.F90\" -o bindings"));
        sandbox.mpirun_preloaded(2, &["./bindings"]).run_cleanly();
        let profile = sandbox.profile(1, 0);
        let expected = [
            ("MPI_Allreduce()", 1),
            ("MPI_Alltoallv()", 1),
            ("MPI_Cart_create()", 1),
            ("MPI_Cart_rank()", 1),
            ("MPI_Comm_get_attr()", 1),
            ("MPI_Comm_rank()", 1),
            ("MPI_Comm_size()", 1),
            ("MPI_Finalize()", 1),
            ("MPI_Init()", 1),
            ("MPI_Irecv()", 3),
            ("MPI_Send()", 3),
            ("MPI_Wait()", 3),
        ];
        assert_eq!(profile.path_calls(), expected, "{binding}");
        assert_eq!([profile.total(SENT), profile.total(RECEIVED)], [(3, 120); 2], "{binding}");
    }
}

#[test]
fn an_mpi_that_is_loaded_late_is_measured_and_seems_to_have_no_more_functions() {
    let sandbox = Sandbox::new();
    sandbox
        .compile(&format!("cc \"$P/loader.c\" -o loader -ldl; {} -shared -fPIC \"$P/module.c\" -o module.so", mpicc()));
    let alone = sandbox.mpirun(2, "./loader").arg("./module.so").run_cleanly();
    assert!(alone.stdout.starts_with("older 1, newer "));
    assert_eq!(sandbox.mpirun_preloaded(2, &["./loader", "./module.so"]).run_cleanly().stdout, alone.stdout);
    let expected = [("MPI_Barrier()", 1), ("MPI_Comm_rank()", 1), ("MPI_Finalize()", 1), ("MPI_Init()", 1)];
    assert_eq!(sandbox.profile(1, 0).path_calls(), expected);
}

#[test]
fn mpi4py_is_measured() {
    const SCRIPT: &str = "from mpi4py import MPI\n\
                          world = MPI.COMM_WORLD\n\
                          for _ in range(5): world.Sendrecv_replace(bytearray(24), 1 - world.rank)";
    // The system's own Python, for which the distribution packages mpi4py.
    const PYTHON: &str = "/usr/bin/python3";
    let (sandbox, vendor) = (Sandbox::new(), if is_open_mpi() { "Open MPI" } else { "MPICH" });
    let check = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; print(MPI.get_vendor())";
    if !sandbox.has(&format!("mpi4py for {vendor}"), &format!("{PYTHON} -c '{check}' | grep '{vendor}'")) {
        return;
    }
    sandbox.mpirun_preloaded(2, &[PYTHON, "-c", SCRIPT]).run_cleanly();
    let profile = sandbox.profile(1, 0);
    let exchanges = profile.flat_calls().into_iter().filter(|(name, _)| name.starts_with("MPI_Sendrecv_replace"));
    assert_eq!(exchanges.map(|(_, calls)| calls).collect::<Vec<_>>(), [5]);
    assert_eq!(profile.matrix(), BTreeMap::from([(0, (5, 120))]));
}

#[test]
fn helpers_before_beside_and_after_a_rank_leave_its_profile_alone() {
    let sandbox = with_c_ring("");
    sandbox.compile("cc -pthread -finstrument-functions \"$P/files.c\" -ldl -o helper");
    let script = "mkdir $$; cd $$; cat ../ring >copy; ../helper; (cat copy >second) & ../ring; wait; cat copy >third";
    sandbox.mpirun_preloaded(2, &["--io", "sh", "-ec", script]).run_cleanly();
    assert_eq!(sandbox.profile_files(), ["profile.0.0.0", "profile.1.0.0"]);
    for rank in 0..2 {
        let profile = sandbox.profile(rank, 0);
        assert!(profile.metadata["Executable"].ends_with("/ring"));
        assert_eq!(profile.flat["MPI_Send()"].calls, 100);
        assert!(profile.paths.keys().all(|path| !path.contains(" => ")), "MPI's own file calls are in the profile");
    }

    let script = "mkdir $$; cd $$; ../ring; ../helper";
    sandbox.mpirun_preloaded(2, &["sh", "-ec", script]).run_cleanly();
    assert_eq!(sandbox.profile(1, 0).flat["MPI_Send()"].calls, 100);
}

#[test]
fn a_rust_program_with_the_runtime_gets_one_profile() {
    let sandbox = Sandbox::new();
    sandbox.mpirun_preloaded(2, &[crate::support::mpi::program("mpi-unlinked")]).run_cleanly();
    assert_eq!(sandbox.profile_files(), ["profile.0.0.0", "profile.1.0.0"]);
    let profile = sandbox.profile(1, 0);
    assert_eq!((profile.paths["main => MPI_Init_thread()"].calls, profile.total("rank")), (1, (1, 1)));
}

#[test]
fn a_rust_program_with_the_mpi_layer_is_counted_as_without_rtau_run() {
    let (alone, preloaded, ring) = (Sandbox::new(), Sandbox::new(), crate::support::mpi::program("ring"));
    alone.mpirun(2, ring).run_cleanly();
    preloaded.mpirun_preloaded(2, &[ring]).run_cleanly();
    let (alone, preloaded) = (alone.profile(1, 0), preloaded.profile(1, 0));
    assert_eq!(preloaded.path_calls(), alone.path_calls());
    assert_eq!(preloaded.total(SENT), (100, 102_400));
}

#[test]
fn a_call_that_falls_into_a_pause_does_not_stop_its_caller() {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("{} -finstrument-functions \"$P/pause.c\" -o pause", mpicc()));
    sandbox.mpirun_preloaded(1, &["./pause"]).run_cleanly();
    let profile = sandbox.profile(0, 0);
    assert_eq!((profile.flat["step"].calls, profile.paths["main => step => after"].calls), (1, 1));
}

#[test]
fn the_fortran_calls_of_a_rust_program_count_with_and_without_rtau_run() {
    let (sandbox, compiler) = (Sandbox::new(), mpicc().replace("mpicc", "mpif90"));
    if !sandbox.has("a Fortran compiler for MPI", &format!("{compiler} --version")) {
        return;
    }
    for binding in ["HEADER", "MODULE", "F08"] {
        sandbox.compile(&format!("{compiler} -D{binding} -shared -fPIC \"$P/bindings.F90\" -o bindings.so"));
        let arguments = [crate::support::mpi::scenarios(), "call-main", "./bindings.so"];
        let mut alone = sandbox.mpirun(2, arguments[0]);
        alone.args(&arguments[1..]);
        for mut job in [alone, sandbox.mpirun_preloaded(2, &arguments)] {
            job.run_cleanly();
            let profile = sandbox.profile(1, 0);
            assert_eq!([profile.flat["MPI_Send()"].calls, profile.flat["MPI_Comm_rank()"].calls], [3, 1], "{binding}");
            assert_eq!([profile.total(SENT), profile.total(RECEIVED)], [(3, 120); 2], "{binding}");
        }
    }
}
