use rtau_analysis::{FindingKind, PeakMemory, Verdict, keys};

use crate::support::Run;

/// A rank's ending, its stack, the rank that it waits for, and the microseconds that it has been there.
type Rank<'a> = (&'a str, &'a str, &'a str, &'a str);

fn verdict(ranks: &[Rank]) -> Verdict {
    let add = |run: Run, (rank, &(ending, stack, peer, stay)): (u32, &Rank)| {
        let memory = (1000 + rank).to_string();
        let metadata = [
            (keys::ENDING, ending),
            (keys::ENDING_THREAD, if ending == "SIGSEGV" { "0" } else { "" }),
            (keys::OPEN_STACK, stack),
            (keys::AWAITED_RANK, peer),
            (keys::OPEN_FOR, stay),
            (keys::PEAK_MEMORY, &memory),
        ];
        run.thread(rank, 0, &[("solve", 1000), ("solve/MPI_Allreduce()", 9000)], &metadata)
    };
    (0..).zip(ranks).fold(Run::new(), add).verdict()
}

#[test]
fn the_odd_rank_of_a_hung_job_comes_first_and_totals_are_not_judged() {
    let mut ranks = [("periodic", "solve => MPI_Allreduce()", "", "8000000"); 64];
    ranks[17] = ("periodic", "exchange => MPI_Recv()", "3", "9000000");
    let verdict = verdict(&ranks);
    assert_eq!(
        verdict.headline,
        "The job has stood still for 8.00 s or more: the odd one out is rank 17 in `MPI_Recv` from rank 3 under `exchange`."
    );
    let [finding] = &verdict.findings[..] else { panic!("{verdict:?}") };
    assert_eq!((finding.kind, &finding.ranks[..], verdict.efficiency), (FindingKind::OpenStacks, &[17][..], None));
    assert_eq!(finding.details[1], "63 ranks (0-16 and 18-63): in `MPI_Allreduce` under `solve`, for 8.00 s or more.");
}

#[test]
fn a_rank_in_its_own_code_is_no_standstill() {
    let verdict = verdict(&[("periodic", "solve", "", "8000000"), ("periodic", "MPI_Recv()", "0", "8000000")]);
    assert!(verdict.headline.starts_with("The job was still running at its latest save. "), "{verdict:?}");
}

#[test]
fn a_circle_is_called_a_deadlock_only_if_it_lasts() {
    for (stay, more) in
        [("5000000", &["Ranks 1 and 2 wait for each other: that looks like a deadlock."][..]), ("", &[])]
    {
        let verdict = verdict(&["1", "2", "1"].map(|peer| ("SIGTERM", "MPI_Recv()", peer, stay)));
        assert_eq!(verdict.findings[0].details[1..], *more);
    }
}

#[test]
fn the_rank_that_crashed_comes_before_those_that_were_stopped() {
    let verdict = verdict(&[("SIGTERM", "MPI_Recv()", "1", ""), ("SIGSEGV", "main => solve", "", "")]);
    assert_eq!(verdict.headline, "Rank 1 crashed with SIGSEGV, in `solve` under `main`.");
    assert_eq!(verdict.findings[0].details[1], "Rank 0 (stopped by SIGTERM): in `MPI_Recv` from rank 1.");
}

#[test]
fn ranks_that_were_saved_at_different_times_are_not_compared() {
    let metadata = [(keys::ENDING, "periodic")];
    let run = Run::new().thread(0, 0, &[("solve", 1000)], &metadata).thread(1, 0, &[("solve", 2000)], &metadata);
    let verdict = run.verdict();
    assert_eq!((&*verdict.headline, verdict.findings.len()), ("The job was still running at its latest save.", 1));
}

#[test]
fn a_normal_run_has_its_peak_memory_and_no_open_stacks() {
    let verdict = verdict(&[("exit", "", "", ""); 3]);
    let peak = PeakMemory { mean_bytes: 1001.0 * 1024.0, max_bytes: 1002.0 * 1024.0, max_rank: 2 };
    assert_eq!((verdict.peak_memory, verdict.open_stacks), (Some(peak), vec![]));
}

#[test]
fn a_thread_that_is_newer_than_thread_0s_file_is_of_the_same_run() {
    let metadata = |count| [(keys::RUN_ID, "a"), (keys::THREAD_COUNT, count)];
    assert_eq!(Run::new().thread(0, 0, &[], &metadata("1")).thread(0, 1, &[], &metadata("2")).caveats(), [""; 0]);
}

#[test]
fn a_failure_is_placed_on_its_own_thread_or_nowhere() {
    let headline = |ending, thread| {
        let metadata = |stack| [(keys::ENDING, ending), (keys::ENDING_THREAD, thread), (keys::OPEN_STACK, stack)];
        Run::new().thread(0, 0, &[], &metadata("join")).thread(0, 1, &[], &metadata("kernel")).verdict().headline
    };
    assert_eq!(headline("SIGSEGV", "0"), "Rank 0 crashed with SIGSEGV, in `join`.");
    assert_eq!(headline("SIGSEGV", "1"), "A worker thread of rank 0 crashed with SIGSEGV, in `kernel`.");
    assert_eq!(headline("SIGSEGV", "unmeasured"), "Rank 0 crashed with SIGSEGV, on a thread that has no timers.");
    assert_eq!(headline("panic", ""), "Rank 0 panicked; Rust's message says where.");
}

#[test]
fn a_rank_that_left_early_is_not_said_to_have_been_stopped() {
    let headline = |status, thread| {
        let stopped = [(keys::ENDING, "SIGTERM"), (keys::OPEN_STACK, "MPI_Barrier()")];
        let left = [(keys::ENDING, "exit"), (keys::EXIT_STATUS, status), (keys::OPEN_STACK, "read"), thread];
        let run = Run::new().thread(0, 0, &[("f", 9)], &stopped).thread(1, 0, &[("f", 9)], &stopped);
        run.thread(2, 0, &[("f", 1)], &left).verdict().headline
    };
    assert_eq!(headline("3", (keys::ENDING_THREAD, "0")), "Rank 2 exited with status 3, in `read`.");
    assert_eq!(headline("0", ("other", "")), "The job was stopped by SIGTERM, with rank 2 having exited, in `read`.");
}
