//! What is pointed out about a set of files.

use rtau_analysis::keys;

use crate::support::Run;

fn run(threads: &[(u32, u32)], metadata: &[(&str, &str)]) -> Run {
    threads.iter().fold(Run::new(), |run, &(rank, thread)| run.thread(rank, thread, &[("f", 100)], metadata))
}

#[test]
fn a_whole_run_has_nothing_to_point_out() {
    let metadata = [(keys::RUN_ID, "a"), (keys::JOB_SIZE, "2"), (keys::THREAD_COUNT, "2"), (keys::ENDING, "exit")];
    assert_eq!(run(&[(0, 0), (0, 1), (1, 0), (1, 1)], &metadata).caveats(), [""; 0]);
}

#[test]
fn gaps_in_ranks_and_threads_are_named() {
    assert_eq!(
        run(&[(1, 0), (5, 0), (5, 2)], &[]).caveats(),
        [
            "There is no profile of ranks 0 and 2-4; the figures cover the others.",
            "Some threads of rank 5 have no profile."
        ]
    );
}

#[test]
fn the_last_rank_and_thread_are_missed_if_the_files_say_how_many_there_were() {
    let run = run(&[(0, 0), (1, 0)], &[(keys::JOB_SIZE, "3"), (keys::THREAD_COUNT, "2")]);
    assert_eq!(
        run.caveats(),
        [
            "There is no profile of rank 2 of 3; the figures cover the others.",
            "Some threads of ranks 0 and 1 have no profile."
        ]
    );
    assert!(run.verdict().headline.ends_with(" Part of the run is missing, and could change that."));
}

#[test]
fn the_largest_rank_number_costs_nothing() {
    let caveats = run(&[(u32::MAX, 0)], &[]).caveats();
    assert_eq!(caveats, ["There is no profile of ranks 0-4294967294; the figures cover the others."]);
}

#[test]
fn files_of_two_runs_get_no_verdict() {
    let run = run(&[(0, 0), (1, 0)], &[(keys::RUN_ID, "a")]).thread(2, 0, &[("f", 900)], &[(keys::RUN_ID, "b")]);
    assert_eq!(run.caveats(), ["These files are from 2 runs (ranks 0 and 1; rank 2), so figures over ranks mix them."]);
    let verdict = run.verdict();
    assert_eq!(verdict.headline, "There is no verdict, because the files are not all from one run.");
    assert_eq!(verdict.findings, []);
}

#[test]
fn a_thread_beyond_the_ranks_count_is_left_over() {
    let caveats = run(&[(0, 0), (0, 1)], &[(keys::THREAD_COUNT, "1")]).caveats();
    assert_eq!(caveats, ["profile.0.0.1 is left over from another run: this one had no such thread."]);
}

#[test]
fn tau_runs_are_told_apart_by_their_times() {
    let times = |start, end| [("Starting Timestamp", start), ("Ending Timestamp", end)];
    let with_second =
        |start, end| run(&[(0, 0)], &times("1000000", "5000000")).thread(1, 0, &[], &times(start, end)).caveats();
    assert_eq!(with_second("6000000", "9000000"), [""; 0]);
    assert_eq!(
        with_second("65000000", "69000000"),
        ["These files seem to be from different runs: rank 1 started 60.0 s after rank 0 ended."]
    );
}

#[test]
fn endings_and_notes_are_said_once_with_their_ranks() {
    let note = ("rtau Note: Call paths", "some were folded");
    let run = run(&[(0, 0), (0, 1)], &[note]).thread(1, 0, &[], &[note, (keys::ENDING, "MPI_Abort")]);
    assert_eq!(
        run.caveats(),
        [
            "The profile of rank 1 was written on MPI_Abort, and covers the run until then.",
            "Call paths: some were folded."
        ]
    );
}

#[test]
fn only_a_merged_file_ends_normally_in_mpi_finalize() {
    let ending = (keys::ENDING, "MPI_Finalize");
    let killed = run(&[(0, 0)], &[ending]).caveats();
    assert_eq!(killed, ["The profile was written on MPI_Finalize, and covers the run until then."]);
    assert_eq!(run(&[(0, 0)], &[ending, (keys::MERGED_IN_FINALIZE, "early")]).caveats(), ["Merged profile: early."]);
}

#[test]
fn a_damaged_file_fails_the_read_or_is_left_out_by_name() {
    let run = run(&[(1, 0)], &[]).file("profile.0.0.0", "");
    assert_eq!(run.error(), "profile.0.0.0:1: the file is empty");
    assert_eq!(run.caveats(), ["Rank 0, thread 0 is left out: profile.0.0.0:1: the file is empty."]);
}

#[test]
fn a_newer_format_is_refused_even_if_its_rows_cannot_be_parsed() {
    let refusal = "written in format version 3, but this rtau reads only up to version 2; use a newer rtau";
    let newer = [(keys::FORMAT_VERSION, "3")];
    assert_eq!(run(&[(0, 0)], &newer).error(), format!("profile.0.0.0:2: {refusal}"));
    let unknown_rows = Run::new().file("profile.0.0.0", crate::support::text(&["something new"], &newer));
    assert_eq!(unknown_rows.error(), format!("profile.0.0.0:2: {refusal}"));
}

#[test]
fn an_exit_with_a_failure_is_no_whole_run() {
    let caveats = |status| run(&[(0, 0)], &[(keys::ENDING, "exit"), (keys::EXIT_STATUS, status)]).caveats();
    assert_eq!(caveats("3"), ["The profile was written at an exit with status 3, and covers the run until then."]);
    assert_eq!(caveats("0"), [""; 0]);
}
