//! What limits the trust in a verdict.

mod crowding;
mod kernel;
mod stacks;

use super::evidence::{Distortion, Evidence, Load};
use crate::{Caveat, CaveatKind, Scope, Spread, keys, words};

/// `advice` is about the profiler's overhead.
pub(super) fn of(evidence @ Evidence { summary, load, .. }: &Evidence, advice: Option<String>) -> Vec<Caveat> {
    let crowding = crowding::note(summary);
    let lacks_cpus = crowding.is_some()
        || evidence.crowding.is_some()
        || evidence.losses().iter().any(|loss| evidence.is_noisy(loss));
    let notes = [
        short_run(evidence),
        workers_in_mpi(load),
        crowding.filter(|_| evidence.crowding.is_none()),
        uneven_pauses(load),
        calls_in_startup(load),
        long_flushes(load, lacks_cpus),
        advice,
    ];
    let note = |text| Caveat { kind: CaveatKind::Note, text };
    let mut caveats = summary.caveats.clone();
    caveats.extend(notes.into_iter().flatten().chain(kernel::notes(evidence)).chain(stacks::notes(summary)).map(note));
    caveats.extend(evidence.trace_caveats.iter().cloned());
    caveats.extend(evidence.distortion().map(not_compared).map(note));
    caveats
}

/// In rtau's sampled runs only, whose ranks then have under ten samples each.
fn short_run(Evidence { summary, load, .. }: &Evidence) -> Option<String> {
    const SHORT_US: f64 = 100_000.0;
    let is_sampled = summary.metadata.get(keys::SAMPLED_TIME).is_some();
    let text = format!(
        "At {}, the run is so short that much of this is chance. Try a larger problem.",
        words::duration(load.run)
    );
    (is_sampled && load.run < SHORT_US).then_some(text)
}

fn workers_in_mpi(load: &Load) -> Option<String> {
    let most = words::duration(load.worker_mpi?);
    Some(if load.mpi_scope == Scope::Main {
        format!("A worker thread spends up to {most} in MPI. The verdict counts only the main threads' MPI calls.")
    } else {
        "Worker threads make the MPI calls. A rank's time in MPI is that of the thread that has the most.".to_owned()
    })
}

fn uneven_pauses(load: &Load) -> Option<String> {
    let Spread { min, max, max_rank, .. } = load.paused;
    let text = format!(
        "Rank {max_rank} paused measuring for {} longer than another rank. \
         What it did then is unknown, and others may have waited for it.",
        words::duration(max - min)
    );
    load.matters(max - min, 0.05).then_some(text)
}

fn calls_in_startup(load: &Load) -> Option<String> {
    let text = format!(
        "`MPI_Init` and `MPI_Finalize` spend {} in other timers. Without their call paths, that counts as part of the run.",
        words::duration(load.below_startup)
    );
    load.matters(load.below_startup, 0.05).then_some(text)
}

fn long_flushes(load: &Load, lacks_cpus: bool) -> Option<String> {
    let Spread { max, max_rank, .. } = load.flushes;
    let others = if load.work.len() > 1 { ", and other ranks may have waited for it" } else { "" };
    let advice = if lacks_cpus {
        "It includes time without a CPU, so the disk need not be slow. Trace fewer functions."
    } else {
        "Trace fewer functions, or move `TRACEDIR` if its disk is slow."
    };
    let text = format!(
        "Rank {max_rank} spent {} writing its trace, {} of the run. That counts as work outside every \
         timer{others}. {advice}",
        words::duration(max),
        words::percent(max / load.run.max(max))
    );
    load.matters(max, 0.05).then_some(text)
}

fn not_compared(distortion: Distortion) -> String {
    let reason = match distortion {
        Distortion::Standstill => "the standstill is in their totals".to_owned(),
        Distortion::Gap(gap) => format!("their profiles cover times that differ by up to {}", words::duration(gap)),
    };
    format!("The ranks' loads are not compared, because {reason}.")
}
