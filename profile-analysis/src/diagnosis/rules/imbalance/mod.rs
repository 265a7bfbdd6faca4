//! Some ranks work longer than the others.

mod story;

use std::collections::BTreeSet;

use rtau_writer::sort;

use crate::diagnosis::evidence::culprit::{self, Culprit, Suspect};
use crate::diagnosis::evidence::slow_ranks::{CALLS, EXCLUSIVE, INCLUSIVE, Means, SlowRanks};
use crate::diagnosis::evidence::{BlindSpot, CallSite, Evidence, Laggards, Spot, by_caller, caused, mpi_calls};
use crate::hotspots::Hotspots;
use crate::names::Role;
use crate::trace::waits::Waits;
use crate::{ROOT, Scope, Spread, Summary, TimerId};

pub(super) struct Imbalance<'a> {
    slow: &'a SlowRanks<'a>,
    saving: f64,
    culprit: Culprit,
    /// The timers with a notable part of the extra time, the largest first.
    suspects: Vec<Suspect>,
    /// The time in writing the trace, if that is much of the extra time.
    flushes: Option<Means>,
    /// Whether a main thread has samples outside every timer.
    has_samples: bool,
    /// The culprit's line, if stacks tell it.
    spot: Option<Spot>,
    calls: Option<Calls>,
    /// Where the culprit has several callers, the one that has the extra time.
    caller: Option<TimerId>,
    /// Where the other ranks wait, the longest first.
    waits: Vec<CallSite>,
    hosts: Option<Hosts<'a>>,
    trace: Option<(&'a Waits, Check)>,
}

/// Tells more calls from slower calls.
enum Calls {
    More(Means),
    Slower,
    /// So many of the other ranks have another role, and the rest spend this time.
    Absent {
        ranks: usize,
        time: f64,
    },
}

/// Slow ranks that have their nodes to themselves point to the machine rather than to the program.
enum Hosts<'a> {
    Exactly(BTreeSet<&'a str>),
    Only(&'a str),
}

/// What a trace makes of the finding.
enum Check {
    Agrees(Laggards),
    Differs(Laggards),
    /// Nobody stands out. The slow ranks cause this much of a rank's waiting.
    Diffuse(f64),
    Blind(BlindSpot),
}

pub(super) fn find<'a>(evidence @ Evidence { summary, load, .. }: &'a Evidence) -> Option<Imbalance<'a>> {
    let slow = evidence.slow.as_ref()?;
    let culprit = Culprit::find(summary, slow, load.mpi_scope);
    let is_sampled = |hotspots: Hotspots| hotspots.timers.iter().any(|context| context.timer == ROOT);
    Some(Imbalance {
        slow,
        saving: slow.saving,
        suspects: culprit::notable(summary, slow, load.mpi_scope),
        flushes: Some(flushes(summary, slow)).filter(|time| time.extra() >= 0.25 * slow.work.extra()),
        has_samples: Hotspots::of(summary, Scope::Main, 0).is_some_and(is_sampled),
        spot: culprit
            .suspect()
            .filter(|_| !matches!(culprit, Culprit::Subtree(_)))
            .and_then(|it| it.spot(summary, slow)),
        calls: culprit.suspect().and_then(|suspect| calls(slow, suspect)),
        caller: culprit.suspect().and_then(|suspect| caller(summary, slow, suspect)),
        waits: waits(summary, slow, load.mpi_scope),
        hosts: hosts(summary, slow),
        trace: evidence.trace().map(|waits| (waits, check(evidence, slow, waits))),
        culprit,
    })
}

fn flushes(summary: &Summary, slow: &SlowRanks) -> Means {
    let mean = |is_slow| {
        let ranks = summary.ranks.iter().filter(|times| slow.contains(times.rank) == is_slow);
        Spread::of(ranks.map(|times| (times.rank, times.flushes))).mean
    };
    Means { slow: mean(true), others: mean(false) }
}

fn calls(slow: &SlowRanks, suspect: Suspect) -> Option<Calls> {
    let scope = if suspect.scope == Scope::Main { Scope::Main } else { Scope::Workers };
    let calls = Some(slow.timer(suspect.timer, scope, 0, CALLS)).filter(|calls| calls.others != 0.0)?;
    if let (others, having @ 1..) = slow.others_with(suspect.timer, scope)
        && having < others
    {
        return Some(Calls::Absent {
            ranks: others - having,
            time: suspect.time.others * others as f64 / having as f64,
        });
    }
    let more = calls.slow / calls.others - 1.0;
    if more >= 0.5 * (suspect.time.slow / suspect.time.others - 1.0) {
        Some(Calls::More(calls))
    } else {
        (more.abs() < 0.01 && calls.slow > 1.0).then_some(Calls::Slower)
    }
}

fn caller(summary: &Summary, slow: &SlowRanks, suspect: Suspect) -> Option<TimerId> {
    if culprit::is_estimated(summary, suspect.timer, suspect.scope) {
        return None;
    }
    let names = &summary.names;
    let paths = summary.paths(suspect.scope, 0).filter(|&(path, _)| names.leaf(path) == suspect.timer);
    // A sampled function's time can all be in the routines below it.
    let column = if names.class(suspect.timer).is_uncounted() { INCLUSIVE } else { EXCLUSIVE };
    let extra = |path| slow.path(path, suspect.scope, 0, column).extra();
    let callers = by_caller(names, paths.map(|(path, _)| (path, extra(path))));
    let &(caller, extra) = callers.first().filter(|_| callers.len() > 1)?;
    (extra > 0.5 * suspect.time.extra() && !names.class(caller).is_root() && caller != suspect.timer).then_some(caller)
}

fn waits(summary: &Summary, slow: &SlowRanks, scope: Scope) -> Vec<CallSite> {
    let names = &summary.names;
    let calls = mpi_calls(names).chain(names.timer_ids().filter(|&id| names.class(id).role == Role::Finalize));
    let wait = |call| CallSite { call, time: -slow.timer(call, scope, 0, INCLUSIVE).extra(), caller: None, spot: None };
    let mut waits: Vec<_> = calls.map(wait).filter(|wait| wait.time >= 0.15 * slow.work.extra()).collect();
    sort::largest_first(&mut waits, |it| it.time);
    waits.truncate(3);
    if let Some(longest) = waits.first_mut() {
        let part = |path| -slow.path(path, scope, 0, INCLUSIVE).extra();
        *longest = CallSite::new(summary, longest.call, longest.time, scope, part);
    }
    waits
}

fn hosts<'a>(summary: &'a Summary, slow: &SlowRanks) -> Option<Hosts<'a>> {
    let (mut theirs, mut others) = (BTreeSet::new(), BTreeSet::new());
    for (times, place) in summary.ranks.iter().zip(&summary.places) {
        if slow.contains(times.rank) { &mut theirs } else { &mut others }.insert(place.host.as_deref()?);
    }
    if theirs.is_disjoint(&others) && theirs.len() < slow.ranks.len() {
        Some(Hosts::Exactly(theirs))
    } else {
        theirs.first().filter(|_| theirs.len() == 1 && !others.is_subset(&theirs)).map(|host| Hosts::Only(host))
    }
}

fn check(Evidence { load, .. }: &Evidence, slow: &SlowRanks, waits: &Waits) -> Check {
    match Laggards::find(waits, load) {
        Some(late) if late.ranks.iter().all(|&rank| slow.contains(rank)) => Check::Agrees(late),
        _ if waits.split.waiting_us() < 0.5 * load.imbalance().max(waits.split.other_us) => {
            Check::Blind(BlindSpot::of(waits, load, load.imbalance()))
        }
        Some(late) => Check::Differs(late),
        None => Check::Diffuse(caused(waits.late.iter().filter(|late| slow.contains(late.rank)))),
    }
}
