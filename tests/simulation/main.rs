//! Judges the verdict on simulated programs whose true cause is known.
//!
//! `SIMULATED_PROGRAMS=1000 cargo test --release --workspace --test simulation -- --nocapture` runs the full set.

mod machine;
mod programs;

use std::collections::BTreeMap;

use programs::{Fault, Program};
use rtau_analysis::{Finding, FindingKind, Source, Summary, diagnose};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Right,
    /// The right cause, with a saving that is off by over 20%.
    WrongSize,
    Wrong,
}

fn is_right(fault: Fault, finding: &Finding) -> bool {
    let (kind, timer) = (finding.kind, finding.timer.as_deref().unwrap_or_default());
    match fault {
        Fault::None => false,
        Fault::Steady => kind == FindingKind::Imbalance && timer == "chemistry",
        Fault::Moving | Fault::Rare => kind == FindingKind::MovingImbalance && timer == "chemistry",
        Fault::Cancelling => {
            let names = |function: &str| finding.details.iter().any(|detail| detail.contains(function));
            // Between neighbours the two delays can overlap, and then the totals show all that is lost.
            matches!(kind, FindingKind::MovingImbalance | FindingKind::Imbalance)
                && (timer == "chemistry" || names("`chemistry`") && names("`radiation`"))
        }
        Fault::SmallMessages => kind == FindingKind::Latency && timer == "MPI_Allgather()",
        Fault::LargeMessages => kind == FindingKind::Bandwidth && timer == "MPI_Waitall()",
        Fault::Turns => kind == FindingKind::Turns && timer == "output",
        Fault::Dispatcher => kind == FindingKind::Dispatcher && finding.ranks == [0],
    }
}

fn judge(program: &Program) -> Outcome {
    let (machine, directory) = (program.run(false), tempfile::tempdir().unwrap());
    machine.write(directory.path());
    let mut source = Source::open(directory.path()).unwrap();
    let summary = Summary::read(&mut source).unwrap();
    let findings = diagnose(&mut source, &summary).unwrap().findings;
    let (run, cured) = (machine.run_time() as f64 / 1000.0, || program.run(true).run_time() as f64 / 1000.0);
    let saving = match program.fault {
        Fault::None => 0.0,
        // One core's share, which among hundreds is less than the noise between two runs.
        Fault::Dispatcher => run / program.ranks as f64,
        _ => run - cured(),
    };
    let outcome = match findings.first() {
        None if program.fault == Fault::None => Outcome::Right,
        Some(first) if is_right(program.fault, first) => match (first.saving_us.unwrap() / saving - 1.0).abs() {
            ..=0.2 => Outcome::Right,
            _ => Outcome::WrongSize,
        },
        _ => Outcome::Wrong,
    };
    if outcome != Outcome::Right {
        let first = findings.first().map(|it| (it.kind, &it.timer, it.saving_us.map(|saving| saving / run)));
        println!("{outcome:?}: {program:.0?}\n    loses {:.3}, and the verdict has {first:.3?}", saving / run);
    }
    outcome
}

#[test]
fn the_first_finding_is_right_and_healthy_programs_get_none() {
    let full = std::env::var("SIMULATED_PROGRAMS").ok().map(|count| count.parse::<u64>().unwrap());
    // The thresholds were chosen on the first three thousand.
    let (seeds, most_ranks) = full.map_or((0..100, 32), |count| (3000..3000 + count, 1024));
    let mut outcomes = BTreeMap::<Fault, [usize; 3]>::new();
    for program in seeds.map(|seed| Program::new(seed, most_ranks)) {
        outcomes.entry(program.fault).or_default()[judge(&program) as usize] += 1;
    }
    println!("Right, of the wrong size, and wrong: {outcomes:?}");
    let healthy = outcomes.remove(&Fault::None).unwrap();
    let [right, wrong_size, wrong] = [0, 1, 2].map(|outcome| outcomes.values().map(|it| it[outcome]).sum::<usize>());
    assert!(outcomes.len() == 8 && 100 * right >= 95 * (right + wrong_size + wrong), "{outcomes:?}");
    assert!(100 * healthy[2] <= 2 * (healthy[0] + healthy[2]), "{healthy:?}");
}
