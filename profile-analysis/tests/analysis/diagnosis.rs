//! The verdict on runs whose truth is known. All times are milliseconds.

use rtau_analysis::{Efficiency, FindingKind, Verdict};

use crate::support::{MS, Run, text};

type Rows<'a> = &'a [(&'a str, u64)];

const FAST: Rows = &[("MPI_Init_thread()", 5000), ("step/relax", 400), ("step/norm/MPI_Allreduce()", 600)];
const SLOW: Rows = &[("MPI_Init_thread()", 4000), ("step/relax", 900), ("step/norm/MPI_Allreduce()", 100)];

fn kinds(verdict: &Verdict) -> Vec<FindingKind> {
    verdict.findings.iter().map(|finding| finding.kind).collect()
}

#[test]
fn one_slow_rank_is_named_with_its_function_and_where_the_others_wait() {
    let verdict = Run::of(&[FAST, FAST, SLOW, FAST]).verdict();
    assert_eq!(verdict.headline, "Rank 2 is slow: it spends the extra time in `relax`.");
    let [finding] = &verdict.findings[..] else { panic!("{verdict:?}") };
    assert_eq!(
        (finding.saving_us, &finding.ranks[..], finding.timer.as_deref()),
        (Some(375.0 * MS), &[2][..], Some("relax"))
    );
    assert_eq!(finding.headline, "Uneven load: rank 2 works for 900 ms outside MPI, the other ranks for 400 ms.");
    assert_eq!(
        finding.details,
        [
            "The extra time is in `relax`: 900 ms against 400 ms.",
            "It is called equally often, so each call takes longer.",
            "The other ranks wait for rank 2: an extra 500 ms in `MPI_Allreduce()` (called from `norm`).",
        ]
    );
}

#[test]
fn the_efficiencies_leave_out_start_up() {
    let verdict = Run::of(&[FAST, FAST, SLOW, FAST]).verdict();
    let expected = Efficiency {
        run_us: 1000.0 * MS,
        startup_us: 5000.0 * MS,
        has_mpi: true,
        is_parallel: true,
        mpi_efficiency: 0.525,
        threads: None,
        mpi_share: 0.475,
        load_balance: 525.0 / 900.0,
        communication_efficiency: 0.9,
        parallel_efficiency: 0.525,
    };
    assert_eq!((verdict.wall_us, verdict.efficiency), (Some(6000.0 * MS), Some(expected)));
}

#[test]
fn a_balanced_run_has_no_finding_whatever_its_start_up() {
    let rank = |init, work| [("MPI_Init()", init), ("relax", work), ("MPI_Allreduce()", 1000 - work)];
    let verdict = Run::of(&[&rank(9000, 900), &rank(100, 930), &rank(3000, 880)]).verdict();
    assert_eq!(verdict.headline, "The run is balanced: no rank holds up the others.");
    assert_eq!(verdict.findings, []);
}

#[test]
fn much_waiting_with_even_totals_blames_no_rank() {
    let verdict = Run::of(&[FAST, FAST]).verdict();
    assert_eq!(verdict.headline, "No rank is slow overall, but all wait a lot, most of all in `MPI_Allreduce()`.");
    assert_eq!(kinds(&verdict), [FindingKind::Waiting]);
    let finding = &verdict.findings[0];
    assert_eq!((finding.saving_us, finding.ranks.len()), (Some(600.0 * MS), 0));
    assert!(finding.details[1].contains("imbalance that moves from rank to rank between steps"));
}

#[test]
fn findings_are_ranked_by_saving_and_the_slow_rank_is_still_in_the_headline() {
    let verdict = Run::of(&[&[("f", 100), ("MPI_Recv()", 900)], &[("f", 300), ("MPI_Recv()", 700)]]).verdict();
    assert_eq!(kinds(&verdict), [FindingKind::Waiting, FindingKind::Imbalance]);
    assert_eq!(
        verdict.headline,
        "All ranks wait a lot, most of all in `MPI_Recv()`. Rank 1 is slow: it spends the extra time in `f`."
    );
}

#[test]
fn file_calls_are_not_waiting() {
    let rank: Rows = &[("f", 500), ("MPI_File_write_all()", 450), ("MPI_Barrier()", 50)];
    let verdict = Run::of(&[rank, rank]).verdict();
    assert_eq!(kinds(&verdict), [FindingKind::FileIo]);
    assert_eq!(verdict.headline, "File I/O through MPI takes 450 ms, 45% of the run.");
}

#[test]
fn most_ranks_can_be_the_slow_ones() {
    let verdict = Run::of(&[FAST, SLOW, SLOW, SLOW]).verdict();
    assert_eq!(verdict.headline, "Ranks 1-3 are slow: they spend the extra time in `relax`.");
    assert_eq!(verdict.findings[0].details[0], "The extra time is in `relax`: 900 ms against 400 ms.");
    assert!(verdict.findings[0].details[2].starts_with("Rank 0 waits for the slow ranks: an extra 500 ms"));
}

#[test]
fn the_largest_function_is_not_blamed_for_a_small_ones_excess() {
    let others: Rows = &[("big", 700), ("a/small", 10), ("b/small", 10), ("MPI_Barrier()", 200)];
    let verdict = Run::of(&[others, &[("big", 700), ("a/small", 10), ("b/small*410", 210)], others]).verdict();
    assert_eq!(
        verdict.findings[0].details[..3],
        [
            "The extra time is in `small`: 220 ms against 20.0 ms.",
            "It is called more often there: 420 times against 20.",
            "Most of that is in the calls from `b`."
        ]
    );
}

#[test]
fn extra_time_in_many_functions_is_put_down_to_their_caller_if_they_have_one() {
    let blamed = |[a, b, c]: [&str; 3]| {
        let rank =
            |time| [("main/other", 300), (a, time), (b, time), (c, time), ("main/MPI_Barrier()", 600 - 3 * time)];
        Run::of(&[&rank(100), &rank(200)]).verdict().headline
    };
    assert_eq!(blamed(["main/io/a", "main/io/b", "main/io/c"]), "Rank 1 is slow: it spends the extra time in `io`.");
    assert_eq!(blamed(["main/a", "main/b", "main/c"]), "Rank 1 is slow.");
}

#[test]
fn samples_outside_every_timer_are_pointed_to() {
    let run = Run::of(&[&[("", 300)]]).file(
        "profile.1.0.0",
        crate::support::text(
            &[
                r#"".TAU application" 1 0 900000 900000 0 GROUP="TAU_USER" "#,
                r#""[CONTEXT] .TAU application" 90 0 0 900000 0 GROUP="TAU_SAMPLE_CONTEXT" "#,
                r#""[SAMPLE] f" 90 0 900000 900000 0 GROUP="TAU_SAMPLE" "#,
            ],
            &[],
        ),
    );
    assert_eq!(
        run.verdict().findings[0].details[0],
        "The extra 600 ms are outside every timer. `rtau report --samples --rank 1` shows where."
    );
}

#[test]
fn time_outside_every_timer_is_called_that() {
    let verdict = Run::of(&[&[("", 900)], &[("", 300), ("MPI_Finalize()", 600)]]).verdict();
    assert_eq!(verdict.headline, "Rank 0 is slow.");
    assert_eq!(
        verdict.findings[0].details,
        [
            "The extra 600 ms are outside every timer. Time more functions to see where.",
            "Rank 1 waits for rank 0: an extra 600 ms in `MPI_Finalize()`."
        ]
    );
}

fn with_workers(main: [Rows; 2], workers: [&[Rows]; 2]) -> Verdict {
    let threads = (0..).zip(workers).flat_map(|(rank, workers)| (1..).zip(workers).map(move |worker| (rank, worker)));
    threads.fold(Run::of(&main), |run, (rank, (thread, rows))| run.thread(rank, thread, rows, &[])).verdict()
}

const JOINING: [Rows; 2] = [&[("join", 200), ("MPI_Barrier()", 600)], &[("join", 800)]];

#[test]
fn a_main_thread_that_waits_for_its_workers_passes_the_blame_to_them() {
    let (idle, busy): (Rows, Rows) = (&[("pool", 600), ("pool/kernel", 200)], &[("pool/kernel", 800)]);
    let verdict = with_workers(JOINING, [&[idle, idle, idle], &[idle, busy, busy]]);
    assert_eq!(verdict.headline, "Rank 1 is slow: it spends the extra time in `kernel`.");
    assert_eq!(verdict.findings[0].saving_us, Some(300.0 * MS));
    assert_eq!(
        verdict.findings[0].details[0],
        "The extra time is on worker threads, in `kernel`: 800 ms against 200 ms, for the busiest worker. \
         The main thread spends it in `join`."
    );
}

#[test]
fn short_lived_workers_are_found_through_their_sum() {
    let verdict = with_workers(JOINING, [&[&[("kernel", 25)][..]; 8], &[&[("kernel", 100)][..]; 8]]);
    assert!(verdict.findings[0].details[0].contains("`kernel`: 800 ms against 200 ms, summed over the workers."));
}

#[test]
fn the_noise_of_many_workers_does_not_outweigh_a_slow_main_thread() {
    let main: [Rows; 2] =
        [&[("join", 500), ("serial", 100), ("MPI_Barrier()", 200)], &[("join", 510), ("serial", 290)]];
    let verdict = with_workers(main, [&[&[("kernel", 500)][..]; 32], &[&[("kernel", 510)][..]; 32]]);
    assert_eq!(verdict.headline, "Rank 1 is slow: it spends the extra time in `serial`.");
}

#[test]
fn mpi_that_is_left_to_a_worker_is_followed_there() {
    let main: Rows = &[("MPI_Init_thread()", 50), ("join", 1000)];
    let verdict = with_workers([main, main], [&[&FAST[1..]], &[&SLOW[1..]]]);
    assert_eq!(verdict.headline, "Rank 1 is slow: it spends the extra time in `relax`.");
    assert_eq!(verdict.efficiency.unwrap().communication_efficiency, 0.9);
}

#[test]
fn slow_ranks_that_have_a_node_to_themselves_point_to_it() {
    let ranks = [(FAST, "n1"), (FAST, "n1"), (SLOW, "n2"), (SLOW, "n2")];
    let run =
        (0..).zip(ranks).fold(Run::new(), |run, (rank, (rows, host))| run.thread(rank, 0, rows, &[("Hostname", host)]));
    let verdict = run.verdict();
    assert_eq!(
        verdict.findings[0].details[3],
        "The slow ranks are exactly those on `n2`, so the cause may be the machine."
    );
}

#[test]
fn ranks_that_share_cpus_are_pointed_out() {
    let caveats = |lists: [&str; 3]| {
        let add = |run: Run, (rank, cpus)| run.thread(rank, 0, SLOW, &[("Hostname", "n"), ("CPUs Allowed List", cpus)]);
        (0..)
            .zip(lists)
            .fold(Run::new(), add)
            .verdict()
            .caveats
            .into_iter()
            .map(|caveat| caveat.text)
            .collect::<Vec<_>>()
    };
    assert_eq!(caveats(["0", "1", "0-1,4"]), [""; 0]);
    assert_eq!(
        caveats(["0", "1", "0-1"]),
        ["3 ranks share 2 CPUs on `n`. Lacking a CPU looks like waiting, and like imbalance."]
    );
}

#[test]
fn what_cannot_be_judged_is_not_called_balanced() {
    let headline = |ranks: &[Rows]| Run::of(ranks).verdict().headline;
    assert_eq!(
        headline(&[&[("f", 500)], &[("f", 500)]]),
        "The ranks take equally long. No MPI call was measured, so waiting cannot be told from work."
    );
    assert_eq!(
        headline(&[&[("f", 1), ("MPI_Barrier()", 1)], &[("f", 2)]]),
        "At 2.00 ms, the run is too short to tell a slow rank from noise."
    );
    assert_eq!(headline(&[&[("f", 750), ("g", 250)]]), "The program spends 75% of the run in `f`.");

    let counter = text(&["\"f\" 1 0 5 5 0"], &[]).replace("MULTI_TIME", "MULTI_CPU_TIME");
    let verdict = Run::new().file("profile.0.0.0", counter).verdict();
    assert_eq!(verdict.headline, "There is no verdict, because wall-clock time was not measured.");
    assert_eq!(verdict.wall_us, None);
}

#[test]
fn one_rank_that_writes_for_all_is_named() {
    let waiting: Rows = &[("f", 500), ("MPI_Allreduce()", 500)];
    let verdict = Run::of(&[waiting, waiting, waiting, &[("f", 500), ("MPI_File_write()", 500)]]).verdict();
    assert_eq!(kinds(&verdict), [FindingKind::FileIo]);
    assert_eq!(verdict.findings[0].ranks, [3]);
    assert_eq!(
        verdict.headline,
        "File I/O is uneven: rank 3 spends 500 ms in `MPI_File_write()`, and the mean is 125 ms."
    );
}

#[test]
fn a_wait_in_a_collective_file_call_blames_the_late_rank_alone() {
    let early: Rows = &[("f", 500), ("MPI_File_write_all()", 500)];
    let late: Rows = &[("f", 990), ("MPI_File_write_all()", 10)];
    assert_eq!(kinds(&Run::of(&[early, late]).verdict()), [FindingKind::Imbalance]);
}

#[test]
fn ranks_that_are_slow_for_different_reasons_get_no_common_one() {
    let rank = |a, b| [("a", a), ("b", b), ("MPI_Barrier()", 2000 - a - b)];
    let (usual, in_a, in_b) = (rank(500, 500), rank(1500, 500), rank(500, 1400));
    let verdict = Run::of(&[&usual, &usual, &usual, &in_a, &in_b]).verdict();
    assert_eq!(verdict.headline, "Ranks 3 and 4 are slow.");
    assert_eq!(
        verdict.findings[0].details[0],
        "They are slow for different reasons: rank 3 in `a` (1.50 s against 500 ms) and rank 4 in `b` (1.40 s against 500 ms)."
    );
    let verdict = Run::of(&[&usual, &usual, &usual, &in_a, &in_a, &in_a, &in_b]).verdict();
    assert_eq!(verdict.findings[0].details[1], "Not every slow rank has that cause: one spends 500 ms there.");
}

#[test]
fn functions_whose_imbalances_cancel_are_named() {
    let rank = |a, b| [("a", a), ("b", b), ("MPI_Barrier()", 900)];
    let verdict = Run::of(&[&rank(1000, 100), &rank(100, 1000)]).verdict();
    let ranges = "`a` takes from 100 ms to 1.00 s (rank 0) and `b` takes from 100 ms to 1.00 s (rank 1).";
    assert!(verdict.findings[0].details[1].ends_with(ranges), "{verdict:?}");
}

/// Rank 0 waits while rank 1 works for 100 ms, and the profiler for 150 ms.
fn with_own_work(metadata: &[(&str, &str)]) -> Verdict {
    let waiting: Rows = &[("", 20), ("main/MPI_Init()", 200), ("main/MPI_Barrier()", 251)];
    let busy: Rows = &[("", 170), ("main/MPI_Init()", 200), ("main/f", 100), ("main/MPI_Barrier()", 1)];
    let with_main_as_only_child = |run: Run, file| {
        let text = std::fs::read_to_string(run.path().join(file)).unwrap();
        run.file(file, text.replace("application\" 1 0 ", "application\" 1 1 "))
    };
    let run = Run::of(&[waiting]).thread(1, 0, busy, metadata);
    ["profile.0.0.0", "profile.1.0.0"].into_iter().fold(run, with_main_as_only_child).verdict()
}

#[test]
fn the_profilers_own_work_is_not_time_in_mpi() {
    let verdict = with_own_work(&[]);
    assert_eq!((kinds(&verdict), verdict.run_us), (vec![FindingKind::Imbalance], 251.0 * MS));
}

#[test]
fn what_the_run_leaves_out_is_named_and_the_overhead_is_a_share_of_that_too() {
    let verdict = with_own_work(&[(rtau_writer::keys::TIMER_COST, "4500000")]);
    assert_eq!(verdict.left_out(), "MPI_Init, MPI_Finalize and the untimed part");
    assert_eq!((verdict.outside_us, verdict.overhead_basis()), (Some(20.0 * MS), " of 271 ms".to_owned()));
    assert!(verdict.caveats[0].text.starts_with("Measuring took about 135 ms, 50% of 271 ms,"), "{verdict:?}");
    assert_eq!(verdict.overhead.unwrap().share, 135.0 / 271.0);
}

#[test]
fn flushes_are_part_of_the_run_and_are_pointed_out() {
    let verdict = with_own_work(&[(rtau_writer::keys::FLUSH_TIME, "150000")]);
    assert_eq!(kinds(&verdict), [FindingKind::Imbalance]);
    assert_eq!(verdict.efficiency.unwrap().communication_efficiency, 250.0 / 251.0);
    assert_eq!(
        verdict.findings[0].details[0],
        "Much of the extra time goes to writing the trace: 150 ms against none."
    );
    assert!(verdict.caveats[0].text.starts_with("Rank 1 spent 150 ms writing its trace, 60% of the run."));
}

#[test]
fn the_busiest_rank_may_do_its_waiting_in_finalize() {
    let first: Rows = &[("f", 410), ("MPI_Finalize()", 450)];
    let verdict = Run::of(&[first, &[("MPI_Recv()", 410), ("f", 400), ("MPI_Finalize()", 50)]]).verdict();
    assert_eq!((kinds(&verdict), verdict.findings[0].saving_us), (vec![FindingKind::Waiting], Some(400.0 * MS)));
}
