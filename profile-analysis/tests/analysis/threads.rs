//! The efficiencies and the findings of threads, on exact times.

use rtau_analysis::{FindingKind, Verdict, keys};

use crate::support::{MS, Run};

const WATCHED: (&str, &str) = (keys::WAITS_WATCHED, "yes");

fn savings(verdict: &Verdict) -> Vec<(FindingKind, f64, &str)> {
    let findings = verdict.findings.iter();
    findings
        .map(|it| (it.kind, (it.saving_us.unwrap() / MS).round(), it.timer.as_deref().unwrap_or_default()))
        .collect()
}

/// The main thread's rows come first.
fn rank(run: Run, rank: u32, threads: &[&[(&str, u64)]], metadata: &[(&str, &str)]) -> Run {
    (0..).zip(threads).fold(run, |run, (thread, rows)| run.thread(rank, thread, rows, metadata))
}

#[test]
fn five_factors_multiply_to_the_share_of_all_threads_time_that_is_work() {
    let main = |work, mpi| {
        [
            ("setup", 400),
            ("region", work),
            ("region/OpenMP critical", 100),
            ("region/OpenMP barrier", 300),
            ("MPI_Barrier()", mpi),
        ]
    };
    let worker = |work: u64| [("region", work + 300), ("region/OpenMP critical", 100), ("OpenMP idle", 1200 - work)];
    let run = rank(Run::new(), 0, &[&main(700, 100), &worker(700)], &[]);
    let verdict = rank(run, 1, &[&main(300, 500), &worker(300)], &[]).verdict();
    let (all, threads) = verdict.efficiency.and_then(|all| Some((all, all.threads?))).unwrap();
    let factors = [all.load_balance, all.communication_efficiency, threads.serial, threads.balance, threads.overhead];
    assert_eq!(factors, [1300.0 / 1500.0, 1500.0 / 1600.0, 2200.0 / 2600.0, 1900.0 / 2200.0, 1700.0 / 1900.0]);
    assert!((all.parallel_efficiency - 3400.0 / (4.0 * 1600.0)).abs() < 1e-12);
    let expected = [
        (FindingKind::Imbalance, 200.0, "region"),
        (FindingKind::Serial, 200.0, "setup"),
        (FindingKind::UnevenThreads, 150.0, "region"),
    ];
    assert_eq!(savings(&verdict), expected);
}

#[test]
fn the_barrier_after_a_lock_is_the_locks_doing() {
    let thread = |lock: u64| [("region", 100), ("region/OpenMP critical", lock), ("region/OpenMP barrier", 300 - lock)];
    let verdict = rank(Run::new(), 0, &[&thread(0), &thread(100), &thread(200), &thread(300)], &[]).verdict();
    assert_eq!(savings(&verdict), [(FindingKind::Lock, 300.0, "OpenMP critical")]);
}

#[test]
fn all_that_a_tiny_region_loses_is_its_size() {
    let thread =
        |work: u64| [("region*1000000", work), ("region/OpenMP runtime", 300), ("region/OpenMP barrier", 700 - work)];
    let verdict = rank(Run::new(), 0, &[&thread(300), &thread(100)], &[]).verdict();
    assert_eq!(savings(&verdict), [(FindingKind::SmallRegions, 800.0, "region")]);
}

#[test]
fn workers_that_wait_for_the_main_threads_mpi_call_are_not_uneven() {
    let main = [("region", 500), ("region/MPI_Allreduce()", 500)];
    let verdict = rank(Run::new(), 0, &[&main, &[("region", 500), ("region/OpenMP barrier", 500)]], &[]).verdict();
    let efficiency = verdict.efficiency.unwrap();
    assert_eq!(
        (savings(&verdict), efficiency.parallel_efficiency, efficiency.threads.unwrap().balance),
        (vec![], 0.5, 1.0)
    );
}

#[test]
fn a_main_thread_that_waits_for_its_pool_is_not_one_of_it_and_nor_is_a_logger() {
    let waited = [WATCHED, ("rtau Row Data", "1&#9;TIME&#10;solve&#9;waited 900000000 0")];
    let run = Run::new().thread(0, 0, &[("solve", 900)], &waited).thread(0, 5, &[("log", 20)], &[WATCHED]);
    let pool = (1..).zip([900, 100, 100, 100]);
    let verdict = pool.fold(run, |run, (thread, work)| run.thread(0, thread, &[("item", work)], &[WATCHED])).verdict();
    assert_eq!(savings(&verdict), [(FindingKind::UnevenThreads, 600.0, "item")]);
    assert_eq!(verdict.efficiency.unwrap().threads.map(|it| (it.count, it.product())), Some((4, 1.0 / 3.0)));
}

#[test]
fn threads_whose_waits_are_unknown_get_no_figures_and_the_others_say_so() {
    let verdict =
        rank(Run::new(), 0, &[&[("solve", 900), ("MPI_Barrier()", 100)], &[("item", 900)], &[("item", 100)]], &[])
            .verdict();
    assert_eq!((savings(&verdict), verdict.efficiency.unwrap().threads), (vec![], None));
    assert_eq!(verdict.figures().last().unwrap().remark, "MPI only: the product of the two");
}

fn scheduled<'a>(cpus: &'a str, [running, delay]: [&'a str; 2]) -> [(&'a str, &'a str); 7] {
    [
        (keys::HOST, "n1"),
        (keys::NODE_CPUS, "8"),
        (keys::LAUNCHER, "Slurm"),
        (keys::THREAD_CPUS, cpus),
        (keys::CPU_TIME_IN_WORK, running),
        (keys::RUN_DELAY, delay),
        (keys::RUN_DELAY_IN_WORK, delay),
    ]
}

#[test]
fn threads_on_one_core_are_the_bindings_fault() {
    let verdict = rank(Run::new(), 0, &[&[("region", 1000)][..]; 4], &scheduled("3", ["250000", "750000"])).verdict();
    assert_eq!(savings(&verdict), [(FindingKind::Crowding, 750.0, "")]);
    assert_eq!(verdict.headline, "Binding: the 4 threads share 1 CPU (3).");
    assert!(verdict.findings[0].details[2].contains("`srun --cpus-per-task=4`"));
}

#[test]
fn a_rank_that_loses_its_cpu_has_no_culprit_unless_it_also_has_more_work() {
    let verdict = |fast: u64| {
        let run = Run::new().thread(
            0,
            0,
            &[("solve", fast), ("MPI_Barrier()", 1000 - fast)],
            &scheduled("0", ["100000", "0"]),
        );
        run.thread(1, 0, &[("solve", 1000), ("MPI_Barrier()", 0)], &scheduled("1", ["500000", "500000"])).verdict()
    };
    assert_eq!(savings(&verdict(500)), [(FindingKind::Crowding, 500.0, "")]);
    assert_eq!(savings(&verdict(100)), [(FindingKind::Crowding, 500.0, ""), (FindingKind::Imbalance, 450.0, "solve")]);
}
