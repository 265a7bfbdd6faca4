//! The verdict on the kernel's rows. All times are milliseconds.

use rtau_analysis::kernel::KernelTimes;
use rtau_analysis::{FindingKind, ROOT, Source, Summary, Verdict};

use crate::support::{MS, Run, text};

const PREEMPTED: (&str, usize, &str) = ("schedule_preempt()", 1, "KTAU_SCHEDULE");
const WRITING: (&str, usize, &str) = ("sys_write()", 3, "KTAU_SYSCALL");

type Timers<'a> = &'a [(&'a str, u64, u64)];

fn verdict(row: (&str, usize, &str), calls: u64, timers: Timers, rivals: &[(&str, u64)]) -> Verdict {
    run(row, calls, timers, rivals, 0).verdict()
}

/// One rank. Each timer has its own work and its time in the one kernel row; the second holds all later ones.
fn run(row: (&str, usize, &str), calls: u64, timers: Timers, rivals: &[(&str, u64)], flushes: u64) -> Run {
    let (symbol, part, kernel_group) = row;
    let line = |name: &str, calls: u64, subrs: usize, exclusive: u64, inclusive: u64, group: &str| {
        format!("\"{name}\" {calls} {subrs} {} {} 0 GROUP=\"{group}\" ", 1000 * exclusive, 1000 * inclusive)
    };
    let (mut rows, mut splits) = (Vec::new(), Vec::new());
    for (index, &(name, own, in_kernel)) in timers.iter().enumerate() {
        let below = if index < 2 { &timers[index + 1..] } else { &[] };
        let inclusive = own + in_kernel + below.iter().map(|timer| timer.1 + timer.2).sum::<u64>();
        let group = if name.starts_with("MPI") { "MPI" } else { "TAU_USER" };
        rows.push(line(name, 1, if index == 0 { 1 } else { below.len() }, own, inclusive, group));
        let mut split = [0; 5];
        split[part] = in_kernel * 1_000_000;
        splits.push(split.map(|part: u64| part.to_string()).join(","));
    }
    let (all, group) = (timers.iter().map(|timer| timer.2).sum(), format!("TAU_KERNEL_MERGE|{kernel_group}"));
    rows.push(line(symbol, calls, 0, all, all, &group));
    let (name, _, in_kernel) = timers[1];
    rows.push(line(&format!("{ROOT} => {name} => {symbol}"), calls, 0, in_kernel, in_kernel, &group));

    let mut metadata = vec![
        ("rtau Kernel Splits".to_owned(), splits.join(" ")),
        (rtau_writer::keys::FLUSH_TIME.to_owned(), (1000 * flushes).to_string()),
        (rtau_writer::keys::TIMER_COST.to_owned(), "50".to_owned()),
        ("rtau Preempted On CPU: 0".to_owned(), rivals.iter().map(|rival| rival.1).sum::<u64>().to_string()),
    ];
    metadata.extend(rivals.iter().map(|(name, time)| (format!("rtau Preempted By: {name}"), time.to_string())));
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
    Run::new().file("profile.0.0.0", text(&rows, &metadata))
}

fn says(verdict: &Verdict, words: &str) -> bool {
    verdict.caveats.iter().any(|caveat| caveat.text.contains(words))
}

#[test]
fn preemption_outside_the_run_is_no_noise() {
    let with_loss_in_main = |lost| {
        let timers = [(ROOT, 200, 450), ("main", 300, lost), ("MPI_Init()", 400, 90), ("MPI_Finalize()", 50, 70)];
        verdict(PREEMPTED, 9, &timers, &[]).findings
    };
    assert_eq!(with_loss_in_main(0), []);
    let [noise] = &with_loss_in_main(100)[..] else { panic!() };
    assert_eq!(noise.headline, "The program loses 100 ms (25% of the run) to preemption.");
    assert_eq!((noise.kind, noise.saving_us), (FindingKind::Noise, Some(100.0 * MS)));
}

#[test]
fn giving_way_only_in_mpi_calls_is_no_noise() {
    let timers = [(ROOT, 0, 0), ("main", 900, 0), ("MPI_Barrier()", 10, 90)];
    assert_eq!(verdict(PREEMPTED, 9, &timers, &[]).findings, []);
}

#[test]
fn without_start_up_the_roots_preemption_is_noise() {
    let verdict = verdict(PREEMPTED, 9, &[(ROOT, 200, 100), ("work", 700, 0)], &[]);
    assert_eq!(verdict.findings[0].saving_us, Some(100.0 * MS));
}

#[test]
fn the_profilers_own_threads_get_a_note_and_are_no_noise() {
    let with = |rivals| verdict(PREEMPTED, 9, &[(ROOT, 0, 0), ("work", 600, 400)], rivals);
    let own = with(&[("rtau-kernel", 15), ("cron", 1)]);
    assert_eq!(own.findings, []);
    assert!(says(&own, "375 ms of preemption began with one of the profiler's own threads"), "{own:?}");
    assert_eq!(
        with(&[("rtau-kernel", 3), ("cron", 1)]).headline,
        "The program loses 100 ms (10% of the run) to preemption, most of which began with `cron` taking the CPU."
    );
}

#[test]
fn many_short_calls_get_advice_and_a_note_on_their_cost_and_few_long_ones_do_not() {
    for (calls, are_short) in [(1_000_000, true), (1000, false)] {
        let verdict = verdict(WRITING, calls, &[(ROOT, 0, 0), ("work", 400, 600)], &[]);
        let [bound] = &verdict.findings[..] else { panic!("{verdict:?}") };
        assert_eq!(bound.kind, FindingKind::KernelBound);
        assert_eq!(bound.details.iter().any(|line| line.starts_with("Make fewer")), are_short);
        assert_eq!(says(&verdict, "kernel events"), are_short);
        assert_eq!(verdict.overhead.unwrap().kernel_events, Some(calls as f64));
    }
}

#[test]
fn the_profilers_time_is_not_own_work() {
    let root_columns = |top, flushes| {
        let run = run(PREEMPTED, 9, &[(ROOT, 500, 20), (top, 100, 300)], &[], flushes);
        let mut source = Source::open(run.path()).unwrap();
        Summary::read(&mut source).unwrap();
        let times = KernelTimes::read(&mut source, &|_| true).unwrap().unwrap();
        times.main.ranked(source.names())[0].1.columns(times.columns()).map(|time| time / MS).collect::<Vec<_>>()
    };
    assert_eq!(root_columns("work", 0), [500.0, 0.0, 0.0, 20.0]);
    assert_eq!(root_columns("work", 200), [300.0, 0.0, 0.0, 20.0, 200.0]);
    assert_eq!(root_columns("main", 200), [0.0, 0.0, 0.0, 20.0, 500.0]);
}

#[test]
fn flushes_stand_beside_the_overhead_and_preemption_is_not_blamed_on_the_disk() {
    for (lost, is_preempted) in [(300, true), (0, false)] {
        let verdict = run(PREEMPTED, 9, &[(ROOT, 500, 0), ("work", 100, lost)], &[], 200).verdict();
        assert_eq!(says(&verdict, "time without a CPU"), is_preempted);
        assert_eq!(says(&verdict, "`TRACEDIR`"), !is_preempted);
        let omission = verdict.overhead.unwrap().omission();
        assert_eq!(omission, ", not counting 200 ms of writing the trace and 9 kernel events");
    }
}
