//! The examples give the profiles that their source implies.

use std::path::Path;
use std::process::Command;

use crate::support::mpi::{RECEIVED, SENT, is_open_mpi};
use crate::support::run::{Run, Sandbox, workspace_binary};
use crate::support::{readers, skip};

#[test]
fn every_rank_of_the_ring_passes_the_token_100_times_as_all_readers_agree() {
    // MPICH's ranks spin while they wait, so they must not outnumber the cores by much.
    let ranks = if is_open_mpi() { 64 } else { 3 };
    let sandbox = Sandbox::new();
    let outcome = sandbox.mpirun(ranks, crate::support::mpi::program("ring")).run_cleanly();
    assert_eq!(
        outcome.stdout,
        format!("The token went round {ranks} ranks 100 times and has {} stamps.\n", 100 * ranks)
    );
    assert_eq!(sandbox.files().len(), ranks as usize);
    for rank in 0..ranks {
        let profile = sandbox.profile(rank, 0);
        for callee in ["MPI_Recv()", "ring::stamp", "MPI_Send()"] {
            assert_eq!(profile.paths[&format!("ring::main => ring::lap => {callee}")].calls, 100);
        }
        assert_eq!((profile.total(SENT), profile.total(RECEIVED)), ((100, 102_400), (100, 102_400)));
        assert_eq!(profile.matrix(), [((rank + 1) % ranks, (100, 102_400))].into());
    }

    if let Some(rows) = readers::hatchet(sandbox.path()) {
        let sends = rows.iter().filter(|row| row["path"].ends_with("ring::lap => MPI_Send()"));
        assert_eq!(sends.map(|row| row["Calls"].parse().unwrap()).collect::<Vec<f64>>(), vec![100.0; ranks as usize]);
    }
    if let Some(text) = readers::pprof(sandbox.path(), &["-s"]) {
        let total = text.lines().find(|line| line.trim_end().ends_with(" MPI_Send()") && !line.contains("=>")).unwrap();
        assert_eq!(total.split_whitespace().nth(3).unwrap(), (100 * ranks).to_string(), "{total}");
    }
    if let Some(text) = readers::paraprof_output("--writecomm", sandbox.path()) {
        let numbers = |line: &str| line.split(',').map(|field| field.trim().parse().ok()).collect::<Option<Vec<f64>>>();
        let cells = text.lines().filter_map(numbers).filter(|cell| cell[3] > 0.0);
        let mut cells: Vec<_> = cells.map(|cell| [cell[1], cell[0], cell[3], cell[8]].map(|n| n as u32)).collect();
        cells.sort_unstable();
        assert_eq!(cells, Vec::from_iter((0..ranks).map(|sender| [sender, (sender + 1) % ranks, 100, 102_400])));
    }
}

#[test]
fn jacobi_swaps_halos_with_its_neighbours_and_its_result_does_not_depend_on_the_ranks() {
    let sandbox = Sandbox::new();
    let solve = |ranks, more: &[&str]| {
        let mut jacobi = sandbox.mpirun(ranks, crate::support::mpi::program("jacobi"));
        jacobi.args(["--size", "31", "--steps", "20"]).args(more).run_cleanly().stdout
    };
    // The source is an eigenvector of the iteration, so step n changes the centre by (πh)² / 2 · cos(πh)ⁿ⁻¹.
    let angle = std::f64::consts::PI / 32.0;
    let change = angle * angle / 2.0 * angle.cos().powi(19);
    let expected = format!("31 x 31 points, 20 steps: the last changed a point by at most {change:.6e}\n");
    assert_eq!(solve(1, &["--threads", "1"]), expected);
    assert_eq!(solve(3, &["--slow-rank", "1"]), expected);

    let halos = (20, 20 * 33 * 8);
    let middle = sandbox.profile(1, 0);
    assert_eq!(
        (middle.matrix(), sandbox.profile(2, 0).matrix()),
        ([(0, halos), (2, halos)].into(), [(1, halos)].into())
    );
    assert_eq!(middle.total("Message size for all-reduce"), (20, 160));
    let workers = sandbox.files().into_iter().filter(|file| file.starts_with("profile.1.")).count() as u32;
    let path = "jacobi::main => jacobi::solve => jacobi::sweep => jacobi::relax";
    assert_eq!((1..workers).map(|thread| sandbox.profile(1, thread).paths[path].calls).sum::<u64>(), 40);
}

#[test]
fn without_the_enable_feature_the_ring_defines_no_mpi_symbol_and_writes_nothing() {
    if !is_open_mpi() {
        return skip("it takes a build of its own, which is made for Open MPI only");
    }
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("feature-off");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "-p", "rtau-examples", "--bin", "ring", "--no-default-features", "--target-dir"]);
    // Sharing the workspace's compiled dependencies saves a minute.
    cargo.env("CARGO_BUILD_BUILD_DIR", target.ancestors().nth(2).unwrap());
    cargo.arg(&target).current_dir(env!("CARGO_MANIFEST_DIR")).run_cleanly();

    let sandbox = Sandbox::new();
    let defines = |program: &Path, part: &str| {
        sandbox.command("nm").arg("--defined-only").arg(program).run_cleanly().stdout.contains(part)
    };
    let (bare, profiled) = (target.join("debug/ring"), workspace_binary("ring"));
    assert_eq!((defines(&bare, " MPI_"), defines(&profiled, " MPI_Send\n")), (false, true));
    sandbox.mpirun(2, bare).run_cleanly();
    assert_eq!(sandbox.files(), [""; 0]);
}
