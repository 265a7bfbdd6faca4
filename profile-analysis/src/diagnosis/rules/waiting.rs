//! The findings about time in MPI that an even load would not remove.

use std::collections::BTreeMap;

use super::{Evidence, Finding, FindingKind};
use crate::words::{self, code, duration, percent};
use crate::{Names, PathId, RowSummary, Scope, Spread, Summary, TimerId, TimerKind};

/// The share of the run that must be lost. Every parallel program spends some time in MPI.
const THRESHOLD: f64 = 0.2;
/// The share of the run at which a difference between ranks is worth naming.
const UNEVEN: f64 = 0.05;
/// A call that takes fewer microseconds than this on average has hardly waited for anyone.
const SHORT_CALL: f64 = 10.0;

pub(super) fn find(evidence: &Evidence) -> Option<Finding> {
    let load = &evidence.load;
    let (files, calls) = calls_by_time(evidence);
    let loss = load.communication() - file_time(evidence, &files);
    if load.work.len() < 2 || !load.matters(loss, THRESHOLD) {
        return None;
    }
    let (top, row) = calls.first()?;
    let is_even = evidence.slow.is_none() && load.work_spread.mean >= 0.9 * load.work_spread.max;
    let is_even = is_even && load.least_mpi >= 0.9 * loss;
    let time = if is_even { loss.min(load.least_mpi) } else { loss };
    let (time, share) = (duration(time), percent(time / load.run));
    let headline = if is_even {
        format!("Waiting: the ranks' totals are even, yet each spends {time} or more in MPI, {share} of the run.")
    } else {
        format!("Waiting: even the busiest rank spends {time} in MPI, {share} of the run.")
    };
    let per_call = row.inclusive.sum / row.calls.sum;
    let cause = if per_call < SHORT_CALL {
        let per_call = duration(per_call);
        format!("The calls are many and short ({per_call} each), so fewer, larger messages may help. It may also be")
    } else {
        "This may be the cost of the messages themselves, or".to_owned()
    };
    let explanation = uneven_timers(evidence).filter(|_| evidence.slow.is_none()).unwrap_or_else(|| {
        format!("{cause} imbalance that moves from rank to rank between steps, which totals cannot show.")
    });
    Some(Finding {
        kind: FindingKind::Waiting,
        saving_us: Some(loss),
        headline,
        details: vec![largest(evidence, &calls), explanation],
        ranks: Vec::new(),
        timer: Some(evidence.summary.names.timer(*top).name.clone()),
    })
}

/// Functions that are uneven in opposite ways, which cancels in the ranks' totals.
fn uneven_timers(Evidence { summary, load, .. }: &Evidence) -> Option<String> {
    let is_code = |id| summary.names.timer(id).kind == TimerKind::Code;
    let exact = summary.timers(load.mpi_scope, 0).filter(|(id, row)| is_code(*id) && !row.is_estimated);
    let mut timers: Vec<_> = exact.map(|(id, row)| (id, row.exclusive)).collect();
    timers.retain(|(_, time)| load.matters(time.max - time.mean, UNEVEN));
    timers.sort_by(|(_, a), (_, b)| (b.max - b.mean).total_cmp(&(a.max - a.mean)));
    let part = |(id, time): &(TimerId, Spread)| {
        let (name, min, max) = (code(&summary.names.timer(*id).name), duration(time.min), duration(time.max));
        format!("{name} takes from {min} to {max} (rank {})", time.max_rank)
    };
    let parts = words::list(timers.iter().take(3).map(part), 3);
    (!timers.is_empty()).then(|| format!("It may be imbalance that moves from rank to rank between steps: {parts}."))
}

pub(super) fn find_file_io(evidence: &Evidence) -> Option<Finding> {
    let (files, _) = calls_by_time(evidence);
    let (loss, load) = (file_time(evidence, &files), &evidence.load);
    if let Some(finding) = uneven_file_io(evidence, &files, loss) {
        return Some(finding);
    }
    let (top, _) = files.first().filter(|_| load.matters(loss, THRESHOLD))?;
    Some(Finding {
        kind: FindingKind::FileIo,
        saving_us: Some(loss),
        headline: format!("File I/O through MPI takes {}, {} of the run.", duration(loss), percent(loss / load.run)),
        details: vec![largest(evidence, &files)],
        ranks: Vec::new(),
        timer: Some(evidence.summary.names.timer(*top).name.clone()),
    })
}

/// A few ranks read or write for all, and the others wait for them.
fn uneven_file_io(Evidence { summary, load, .. }: &Evidence, files: &Calls, loss: f64) -> Option<Finding> {
    let own = files.iter().filter(|(id, _)| is_independent(&summary.names, *id));
    let (id, row) = own.max_by(|a, b| a.1.inclusive.max.total_cmp(&b.1.inclusive.max))?;
    let (time, name) = (row.inclusive, &summary.names.timer(*id).name);
    let is_uneven = time.max >= 1.5 * time.mean && load.matters(loss.min(time.max - time.mean), UNEVEN);
    let (rank, most, mean) = (time.max_rank, duration(time.max), duration(time.mean));
    is_uneven.then(|| Finding {
        kind: FindingKind::FileIo,
        saving_us: Some(loss),
        headline: format!("File I/O is uneven: rank {rank} spends {most} in {}, and the mean is {mean}.", code(name)),
        details: vec!["The other ranks probably wait for it. Collective file calls share the work.".to_owned()],
        ranks: vec![rank],
        timer: Some(name.clone()),
    })
}

/// A collective file call also holds the wait for other ranks, so its longest time blames nobody.
fn is_independent(names: &Names, call: TimerId) -> bool {
    let name = &names.timer(call).name;
    (name.contains("read") || name.contains("write")) && !name.contains("_all") && !name.contains("_ordered")
}

type Calls = Vec<(TimerId, RowSummary)>;

/// The file calls, and all other MPI calls, each with the longest first.
fn calls_by_time(Evidence { summary, load, .. }: &Evidence) -> (Calls, Calls) {
    let mut calls: Calls =
        mpi_calls(&summary.names).filter_map(|id| Some((id, summary.timer(id, load.mpi_scope, 0)?))).collect();
    calls.sort_by(|a, b| b.1.inclusive.mean.total_cmp(&a.1.inclusive.mean));
    calls.into_iter().partition(|&(id, _)| summary.names.timer(id).name.starts_with("MPI_File_"))
}

/// What the busiest rank can be losing to files.
fn file_time(evidence: &Evidence, files: &Calls) -> f64 {
    let time = |(id, row): &(TimerId, RowSummary)| {
        if is_independent(&evidence.summary.names, *id) { row.inclusive.max } else { row.inclusive.mean }
    };
    files.iter().map(time).sum::<f64>().min(evidence.load.communication())
}

fn largest(Evidence { summary, load, .. }: &Evidence, calls: &Calls) -> String {
    let total: f64 = calls.iter().map(|(_, row)| row.inclusive.mean).sum();
    let notable = calls.iter().enumerate().take_while(|(at, (_, row))| *at == 0 || row.inclusive.mean >= 0.15 * total);
    let parts = notable.take(3).map(|(_, (id, row))| {
        let time = |path| summary.path(path, load.mpi_scope, 0).map_or(0.0, |row| row.inclusive.mean);
        format!("{} in {}", duration(row.inclusive.mean), call_site(summary, *id, load.mpi_scope, time))
    });
    format!("On average a rank spends {}.", words::list(parts, 3))
}

/// The calls that the program makes. TAU's `MPI Collective Sync` is part of their inclusive time.
pub(super) fn mpi_calls(names: &Names) -> impl Iterator<Item = TimerId> {
    names
        .timer_ids()
        .filter(|&id| names.timer(id).kind == TimerKind::Mpi && names.timer(id).name != "MPI Collective Sync")
}

/// The call's name, and its caller if one has nearly all of the `weight`.
pub(super) fn call_site(summary: &Summary, call: TimerId, scope: Scope, weight: impl Fn(PathId) -> f64) -> String {
    let names = &summary.names;
    let paths = names.path_ids().filter(|&path| names.leaf(path) == call && summary.path(path, scope, 0).is_some());
    let callers = by_caller(names, paths.map(|path| (path, weight(path).max(0.0))));
    let total: f64 = callers.iter().map(|&(_, weight)| weight).sum();
    let name = code(&names.timer(call).name);
    match callers.first().map(|&(caller, weight)| (names.timer(caller), weight)) {
        Some((caller, weight)) if weight > 0.8 * total && caller.kind != TimerKind::Root => {
            let relation = if caller.is_phase() { "in the phase" } else { "called from" };
            format!("{name} ({relation} {})", code(&caller.name))
        }
        _ => name,
    }
}

/// Sums the paths' weights by their last frame but one. The heaviest comes first.
pub(super) fn by_caller(names: &Names, paths: impl Iterator<Item = (PathId, f64)>) -> Vec<(TimerId, f64)> {
    let mut callers = BTreeMap::new();
    for (parent, weight) in paths.filter_map(|(path, weight)| Some((names.parent(path)?, weight))) {
        *callers.entry(names.leaf(parent)).or_insert(0.0) += weight;
    }
    let mut callers: Vec<_> = callers.into_iter().collect();
    callers.sort_by(|a, b| b.1.total_cmp(&a.1));
    callers
}
