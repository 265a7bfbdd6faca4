//! The finding that some ranks work longer than the others.

use std::collections::BTreeSet;

use super::culprit::{self, Culprit, Suspect};
use super::slow_ranks::{CALLS, EXCLUSIVE, INCLUSIVE, Means, SlowRanks};
use super::{Evidence, Finding, FindingKind, waiting};
use crate::hotspots::Hotspots;
use crate::words::{self, RankSet, code, duration};
use crate::{ROOT, Scope, Spread, Summary, TimerId, TimerKind};

pub(super) fn find(evidence: &Evidence) -> Option<Finding> {
    let (summary, slow) = (evidence.summary, evidence.slow.as_ref()?);
    let story = Story::new(evidence, slow);
    let culprit = Culprit::find(summary, slow, evidence.load.mpi_scope);
    let suspect = culprit.suspect();
    let details = [
        Some(story.cause(&culprit)),
        story.exception(&culprit),
        suspect.and_then(|suspect| story.calls(suspect)),
        suspect.and_then(|suspect| story.caller(suspect)),
        story.other_functions(&culprit),
        story.waiting(),
        story.hosts(),
    ];
    Some(Finding {
        kind: FindingKind::Imbalance,
        saving_us: Some(evidence.load.imbalance()),
        headline: story.headline(),
        details: details.into_iter().flatten().collect(),
        ranks: slow.ranks.clone(),
        timer: suspect.map(|suspect| summary.names.timer(suspect.timer).name.clone()),
    })
}

/// The sentences of the finding.
struct Story<'a> {
    evidence: &'a Evidence<'a>,
    summary: &'a Summary,
    slow: &'a SlowRanks<'a>,
    /// `rank 3`, `ranks 0-7`.
    who: String,
    /// `rank 0`, `the other ranks`.
    others: String,
    others_are_one: bool,
}

impl<'a> Story<'a> {
    fn new(evidence: &'a Evidence<'a>, slow: &'a SlowRanks<'a>) -> Self {
        let ranks = evidence.summary.ranks.iter().map(|times| times.rank);
        let (slow_set, others): (RankSet, RankSet) =
            (slow.ranks.iter().copied().collect(), ranks.filter(|&rank| !slow.contains(rank)).collect());
        Self {
            evidence,
            summary: evidence.summary,
            slow,
            who: slow_set.to_string(),
            others: if others.len() <= slow.ranks.len() { others.to_string() } else { "the other ranks".to_owned() },
            others_are_one: others.len() == 1,
        }
    }

    fn headline(&self) -> String {
        let Means { slow, others } = self.slow.work;
        let (verb, each) = if self.slow.ranks.len() == 1 { ("works", "") } else { ("work", " on average") };
        let outside = if self.evidence.load.has_mpi { " outside MPI" } else { "" };
        let (slow, others) = (duration(slow), duration(others));
        format!("Uneven load: {} {verb} for {slow}{outside}{each}, {} for {others}.", self.who, self.others)
    }

    fn cause(&self, culprit: &Culprit) -> String {
        let extra = duration(self.slow.work.extra());
        match *culprit {
            Culprit::Function(suspect) => {
                format!("The extra time is in {}: {}.", self.located(suspect.timer), self.contrast(suspect.time))
            }
            Culprit::Subtree(suspect) => {
                let (name, times) = (self.located(suspect.timer), self.contrast(suspect.time));
                format!("The extra time is in {name} and what it calls: {times}.")
            }
            Culprit::Worker { worker, main } => {
                let how =
                    if worker.scope == Scope::Workers { "summed over the workers" } else { "for the busiest worker" };
                let (name, times) = (self.located(worker.timer), self.contrast(worker.time));
                let main = self.place(main);
                format!(
                    "The extra time is on worker threads, in {name}: {times}, {how}. The main thread spends it {main}."
                )
            }
            Culprit::Untimed if self.flushes().extra() >= 0.25 * self.slow.work.extra() => {
                format!("Much of the extra time goes to writing the trace: {}.", self.contrast(self.flushes()))
            }
            Culprit::Untimed => {
                let advice = self.sample_advice().unwrap_or_else(|| "Time more functions to see where.".to_owned());
                format!("The extra {extra} are outside every timer. {advice}")
            }
            Culprit::Estimated => format!(
                "The extra {extra} may be in functions whose times are estimates. Run without TAU_THROTTLE to see where."
            ),
            Culprit::Scattered => format!("No single function has most of the extra {extra}."),
            Culprit::Several => {
                let part = |suspect: Suspect| {
                    let spread = self.slow.spread(suspect.timer, suspect.scope);
                    let times = self.contrast(Means { slow: spread.max, others: suspect.time.others });
                    format!("rank {} {} ({times})", spread.max_rank, self.place(suspect.timer))
                };
                let suspects = culprit::notable(self.summary, self.slow, self.evidence.load.mpi_scope);
                format!("They are slow for different reasons: {}.", words::list(suspects.into_iter().map(part), 4))
            }
        }
    }

    /// `None` unless a main thread has samples outside every timer.
    fn sample_advice(&self) -> Option<String> {
        Hotspots::of(self.summary, Scope::Main, 0)?.timers.iter().find(|context| context.timer == ROOT)?;
        Some(format!("`rtau report --samples --rank {}` shows where.", self.evidence.load.work_spread.max_rank))
    }

    fn flushes(&self) -> Means {
        let mean = |is_slow| {
            let ranks = self.summary.ranks.iter().filter(|times| self.slow.contains(times.rank) == is_slow);
            Spread::of(ranks.map(|times| (times.rank, times.flushes))).mean
        };
        Means { slow: mean(true), others: mean(false) }
    }

    fn exception(&self, culprit: &Culprit) -> Option<String> {
        let (Culprit::Function(suspect) | Culprit::Worker { worker: suspect, .. }) = culprit else { return None };
        let least = duration(self.slow.spread(suspect.timer, suspect.scope).min);
        suspect
            .spares_a_rank(self.slow)
            .then(|| format!("Not every slow rank has that cause: one spends {least} there."))
    }

    /// Tells more calls from slower calls.
    fn calls(&self, suspect: Suspect) -> Option<String> {
        let scope = if suspect.scope == Scope::Main { Scope::Main } else { Scope::Workers };
        let Means { slow, others } = self.slow.timer(suspect.timer, scope, 0, CALLS);
        let more_calls = slow / others - 1.0;
        if others == 0.0 {
            None
        } else if more_calls >= 0.5 * (suspect.time.slow / suspect.time.others - 1.0) {
            Some(format!(
                "It is called more often there: {} times against {}.",
                words::count(slow),
                words::count(others)
            ))
        } else {
            (more_calls.abs() < 0.01 && slow > 1.0)
                .then(|| "It is called equally often, so each call takes longer.".into())
        }
    }

    /// Where the function has several callers, the one that has the extra time.
    fn caller(&self, suspect: Suspect) -> Option<String> {
        if culprit::is_estimated(self.summary, suspect.timer, suspect.scope) {
            return None;
        }
        let names = &self.summary.names;
        let paths = self.summary.paths(suspect.scope, 0).filter(|&(path, _)| names.leaf(path) == suspect.timer);
        let extra = |path| self.slow.path(path, suspect.scope, 0, EXCLUSIVE).extra();
        let callers = waiting::by_caller(names, paths.map(|(path, _)| (path, extra(path))));
        let &(caller, extra) = callers.first().filter(|_| callers.len() > 1)?;
        let place = if names.timer(caller).is_phase() { "the phase" } else { "the calls from" };
        (extra > 0.5 * suspect.time.extra() && names.timer(caller).kind != TimerKind::Root && caller != suspect.timer)
            .then(|| format!("Most of that is in {place} {}.", code(&names.timer(caller).name)))
    }

    fn other_functions(&self, culprit: &Culprit) -> Option<String> {
        let mut suspects = culprit::notable(self.summary, self.slow, self.evidence.load.mpi_scope).into_iter();
        let has_estimates = self.summary.timers(self.evidence.load.mpi_scope, 0).any(|(_, row)| row.is_estimated);
        let lead = match culprit {
            Culprit::Several => return None,
            Culprit::Subtree(_) | Culprit::Scattered | Culprit::Estimated if has_estimates => {
                "Exactly measured parts are"
            }
            Culprit::Subtree(_) | Culprit::Scattered => "The largest parts are",
            _ => suspects.next().map(|_| "There is also an extra")?,
        };
        let part = |suspect: Suspect| format!("{} {}", duration(suspect.time.extra()), self.place(suspect.timer));
        let parts: Vec<_> = suspects.take(3).map(part).collect();
        (!parts.is_empty()).then(|| format!("{lead} {}.", words::list(parts, 3)))
    }

    fn waiting(&self) -> Option<String> {
        let (names, scope) = (&self.summary.names, self.evidence.load.mpi_scope);
        let finalize = names.timer_ids().filter(|&id| names.timer(id).name.starts_with("MPI_Finalize"));
        let calls = waiting::mpi_calls(names).chain(finalize);
        let mut waits: Vec<_> = calls.map(|id| (id, -self.slow.timer(id, scope, 0, INCLUSIVE).extra())).collect();
        waits.retain(|&(_, wait)| wait >= 0.15 * self.slow.work.extra());
        waits.sort_by(|a, b| b.1.total_cmp(&a.1));
        let &(longest, _) = waits.first()?;
        let path_wait = |path| -self.slow.path(path, scope, 0, INCLUSIVE).extra();
        let place = |&(id, wait): &(TimerId, f64)| {
            let call = if id == longest {
                waiting::call_site(self.summary, id, scope, path_wait)
            } else {
                code(&names.timer(id).name)
            };
            format!("{} in {call}", duration(wait))
        };
        let verb = if self.others_are_one { "waits" } else { "wait" };
        let whom = if self.slow.ranks.len() == 1 { &self.who } else { "the slow ranks" };
        let places = words::list(waits.iter().take(3).map(place), 3);
        Some(format!("{} {verb} for {whom}: an extra {places}.", words::capitalised(&self.others)))
    }

    /// Slow ranks that have their nodes to themselves point to the machine rather than to the program.
    fn hosts(&self) -> Option<String> {
        let (mut slow, mut others) = (BTreeSet::new(), BTreeSet::new());
        for (times, place) in self.summary.ranks.iter().zip(&self.summary.places) {
            if self.slow.contains(times.rank) { &mut slow } else { &mut others }.insert(place.host.as_deref()?);
        }
        let nodes = words::list(slow.iter().copied().map(code), 3);
        if slow.is_disjoint(&others) && slow.len() < self.slow.ranks.len() {
            Some(format!("The slow ranks are exactly those on {nodes}, so the cause may be the machine."))
        } else {
            (slow.len() == 1 && !others.is_subset(&slow)).then(|| format!("The slow work ran on {nodes}."))
        }
    }

    fn contrast(&self, Means { slow, others }: Means) -> String {
        let others = if others > 0.0 { duration(others) } else { "none".to_owned() };
        format!("{} against {others}", duration(slow))
    }

    fn located(&self, id: TimerId) -> String {
        let timer = self.summary.names.timer(id);
        let location = timer.location.as_ref().map(|(file, line)| format!(" ({file}:{line})"));
        code(&timer.name) + &location.unwrap_or_default()
    }

    fn place(&self, id: TimerId) -> String {
        let timer = self.summary.names.timer(id);
        if timer.kind == TimerKind::Root {
            "outside every timer".to_owned()
        } else {
            format!("in {}", code(&timer.name))
        }
    }
}
