//! The endings of MPI jobs, and what the report makes of them.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::mpi::is_open_mpi;
use crate::support::run::{Run, Sandbox, workspace_binary};

/// A job under `timeout`, which passes signals on to the launcher.
struct Job(Child);

impl Job {
    fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// The launcher itself gets the signal, and only once. A second one makes Open MPI's kill its ranks at once.
    fn signal(&self, name: &str) {
        let launcher = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.0.id())).unwrap();
        assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {launcher}")]).status().unwrap().success());
    }

    fn stop(mut self, signal: &str) {
        self.signal(signal);
        self.0.wait().unwrap();
    }
}

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(150), "it never happened");
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn report(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let output = sandbox.command(workspace_binary("rtau")).arg("report").args(arguments).run().stdout;
    output.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn hanging(sandbox: &Sandbox, ranks: u32, settings: &[(&str, &str)]) -> Job {
    let job = Job::start(sandbox.mpi(ranks, "hang").envs(settings.iter().copied()));
    wait_until(|| (0..ranks).all(|rank| sandbox.path().join(format!("ready.{rank}")).exists()));
    job
}

#[test]
fn every_rank_of_a_job_that_is_told_to_stop_leaves_a_profile() {
    // Open MPI's ranks share one second and the node's cores for their saves. MPICH's spin while they wait.
    for (signal, ranks) in [("TERM", if is_open_mpi() { 16 } else { 4 }), ("INT", 2)] {
        let sandbox = Sandbox::new();
        hanging(&sandbox, ranks, &[]).stop(signal);
        let ending = if is_open_mpi() { "SIGTERM".to_owned() } else { format!("SIG{signal}") };
        for profile in (0..ranks).map(|rank| sandbox.profile(rank, 0)) {
            assert_eq!((profile.ending(), &*profile.open_stack()), (&*ending, "scenario > hang"));
        }
    }
}

#[test]
fn the_launcher_passes_on_a_dump_signal_even_if_mpi_uses_it() {
    for signal in ["USR1", "USR2"].into_iter().take(if is_open_mpi() { 2 } else { 1 }) {
        let sandbox = Sandbox::new();
        let job = hanging(&sandbox, 2, &[("RTAU_DUMP_SIGNAL", signal)]);
        job.signal(signal);
        wait_until(|| (0..2).all(|rank| sandbox.path().join(format!("profile.{rank}.0.0")).exists()));
        assert_eq!([0, 1].map(|rank| sandbox.profile(rank, 0).ending().to_owned()), ["dump", "dump"]);
        job.stop("TERM");
    }
}

#[test]
fn a_rank_that_fails_names_its_cause_and_the_others_leave_what_the_launcher_allows() {
    let cases = [("segv", "SIGSEGV"), ("abort", "SIGABRT"), ("mpi-abort", "MPI_Abort"), ("exit", "exit")];
    for (how, ending) in cases {
        let sandbox = Sandbox::new();
        let outcome = sandbox.mpi(2, &format!("fail {how}")).run();
        assert!(!outcome.status.success() && outcome.warnings().is_empty(), "{outcome:#?}");
        assert_eq!(sandbox.profile(1, 0).ending(), ending);
        // MPICH's launcher kills the others without warning.
        assert_eq!(sandbox.profile(0, 0).ending(), if is_open_mpi() { "SIGTERM" } else { "dump" }, "{how}");
        if is_open_mpi() && how == "abort" {
            assert!(outcome.stderr.contains("*** Process received signal ***"), "{outcome:#?}");
        }
    }
}

#[test]
fn a_fatal_mpi_error_is_saved_with_its_call_open() {
    let sandbox = Sandbox::new();
    // Only the preloaded library sees MPICH ask for the end of the job.
    let preloaded = || sandbox.mpirun_preloaded(2, &[crate::support::mpi::scenarios(), "fail", "bad-rank"]);
    let mut job = if is_open_mpi() { sandbox.mpi(2, "fail bad-rank") } else { preloaded() };
    assert!(!job.run().status.success());
    let report = report(&sandbox, &[]);
    assert!(report.starts_with("Rank 1 exited with status 6, in `MPI_Send`"), "{report}");
}

#[test]
fn a_panic_stays_the_ending_of_a_rank_that_then_hangs_in_finalize() {
    let sandbox = Sandbox::new();
    let job = Job::start(&mut sandbox.mpi(2, "fail panic"));
    wait_until(|| sandbox.path().join("profile.1.0.0").exists());
    job.stop("TERM");
    assert_eq!([0, 1].map(|rank| sandbox.profile(rank, 0).ending().to_owned()), ["SIGTERM", "panic"]);
    assert!(report(&sandbox, &[]).starts_with("Rank 1 panicked"));
}

#[test]
fn the_deadlocked_example_is_diagnosed_from_its_report_alone() {
    const ODD: &str = "the odd one out is rank 2 in `MPI_Recv` from rank 1 with tag 7 under `deadlock::exchange`.";
    const OTHERS: &str = "Ranks 0 and 1: in `MPI_Allreduce` under `deadlock::solve` under `deadlock::main`";
    let sandbox = Sandbox::new();
    let job =
        Job::start(sandbox.mpirun(3, crate::support::mpi::program("deadlock")).env("RTAU_SNAPSHOT_INTERVAL", "0.5"));
    let mut watch = sandbox.command(workspace_binary("rtau"));
    let watching = std::thread::spawn(move || watch.args(["report", "--watch"]).run());
    wait_until(|| report(&sandbox, &[]).starts_with("The job has stood still"));
    let live = report(&sandbox, &[]);
    job.stop("TERM");
    let last = report(&sandbox, &[]);
    for text in [&live, &last] {
        assert!(text.contains(ODD) && text.contains(OTHERS) && text.contains("Peak memory"), "{text}");
    }
    let watched = watching.join().unwrap();
    assert!(watched.status.success() && watched.stdout.contains("The job had stood still"), "{watched:#?}");
    assert!(watched.stdout.matches("Peak memory").count() > 1, "{watched:#?}");
}
