//! The function in which the slow ranks spend their extra time.

use foldhash::HashSet;
use rtau_writer::sort;

use super::slow_ranks::{EXCLUSIVE, INCLUSIVE, Means, SlowRanks};
use super::spot::Spot;
use crate::{CallTree, Class, Scope, Summary, TimerId};

/// A timer is blamed if it has at least this share of the extra time.
const MAIN_PART: f64 = 0.5;
/// A timer with at least this share is mentioned.
const NOTABLE_PART: f64 = 0.15;

/// A timer's time on the slow ranks and on the others.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub timer: TimerId,
    pub scope: Scope,
    pub time: Means,
}

impl Suspect {
    /// The line of its extra time, if stacks tell it.
    pub fn spot(&self, summary: &Summary, slow: &SlowRanks) -> Option<Spot> {
        // No row says which worker is the busiest.
        let scope = if self.scope == Scope::Main { Scope::Main } else { Scope::Workers };
        Spot::of(summary, self.timer, scope, &|path| slow.path(path, scope, 0, EXCLUSIVE).extra())
    }

    /// Whether some slow rank has next to none of this timer's extra exclusive time.
    pub fn spares_a_rank(&self, slow: &SlowRanks) -> bool {
        slow.spread(self.timer, self.scope).min - self.time.others < NOTABLE_PART * self.time.extra()
    }

    /// The deviation is that large once a third of the slow ranks are spared.
    fn spares_many_ranks(&self, slow: &SlowRanks) -> bool {
        self.spares_a_rank(slow) && slow.spread(self.timer, self.scope).deviation > 0.7 * self.time.extra()
    }
}

pub enum Culprit {
    /// The exclusive time of one timer of the thread that makes the MPI calls.
    Function(Suspect),
    /// The exclusive time of a timer of the workers, while the main thread is in `main`.
    Worker { worker: Suspect, main: TimerId },
    /// No single timer, but the inclusive time of this one.
    Subtree(Suspect),
    /// The main thread's time outside every timer.
    Untimed,
    /// Different timers on different slow ranks.
    Several,
    /// Many timers, each a little.
    Scattered,
    /// No exact timer, but some are estimated.
    Estimated,
    /// No function beyond the error of its samples.
    Uncertain,
}

impl Culprit {
    /// `scope` is that of the threads that make the MPI calls, whose work is their rank's.
    pub fn find(summary: &Summary, slow: &SlowRanks, scope: Scope) -> Self {
        let is_in_doubt = |timer| {
            let time = slow.timer(timer, scope, 0, EXCLUSIVE);
            time.extra() >= NOTABLE_PART * slow.work.extra()
                && !is_beyond_doubt(summary, slow, &Suspect { timer, scope, time })
        };
        let unknown = match () {
            () if has_estimates(summary, scope) => Self::Estimated,
            () if of_class(summary, Class::is_function).any(is_in_doubt) => Self::Uncertain,
            () => Self::Scattered,
        };
        let Some(&top) = ranked(summary, slow, scope).first() else { return unknown };
        let is_enough = |suspect: &Suspect| suspect.time.extra() >= MAIN_PART * slow.work.extra();
        // A main thread that waits for its workers does so in one timer, or outside all.
        let worker = busy_worker(summary, slow, top)
            .filter(|&worker| worker.timer != top.timer && works_for(summary, slow, worker, top));
        match worker {
            _ if top.time.extra() >= NOTABLE_PART * slow.work.extra() && top.spares_many_ranks(slow) => Self::Several,
            _ if !is_enough(&top) => {
                let subtrees = subtrees(summary, slow, scope).into_iter().filter(is_enough);
                // One that spans all of the work, as `main` does, says nothing.
                let telling = subtrees.filter(|suspect| suspect.time.slow < 0.99 * slow.work.slow);
                telling.min_by(|a, b| a.time.slow.total_cmp(&b.time.slow)).map_or(unknown, Self::Subtree)
            }
            Some(worker) => Self::Worker { worker, main: top.timer },
            None if summary.names.class(top.timer).is_root() => Self::Untimed,
            None => Self::Function(top),
        }
    }

    pub fn suspect(&self) -> Option<Suspect> {
        match *self {
            Self::Function(suspect) | Self::Worker { worker: suspect, .. } | Self::Subtree(suspect) => Some(suspect),
            Self::Untimed | Self::Several | Self::Scattered | Self::Estimated | Self::Uncertain => None,
        }
    }
}

/// The timers that have a notable part of the extra time, the largest first.
pub fn notable(summary: &Summary, slow: &SlowRanks, scope: Scope) -> Vec<Suspect> {
    let mut suspects = ranked(summary, slow, scope);
    suspects.retain(|suspect| suspect.time.extra() >= NOTABLE_PART * slow.work.extra());
    suspects
}

/// The workers' timer that accounts for the extra time of `main`, if the main thread only waits for them.
///
/// Idle workers cannot be mistaken for it: waiting ranks live as long as slow ones, and so do their idle workers.
fn busy_worker(summary: &Summary, slow: &SlowRanks, main: Suspect) -> Option<Suspect> {
    let top = |scope| {
        let is_code = |suspect: &Suspect| summary.names.class(suspect.timer).is_function();
        let top = ranked(summary, slow, scope).into_iter().find(is_code)?;
        (top.time.extra() >= MAIN_PART * main.time.extra()).then_some(top)
    };
    // Short-lived threads show only in the sum. Noise adds up there too, so it has to have grown in proportion.
    let growth = |suspect: &Suspect| suspect.time.extra() / suspect.time.slow;
    top(Scope::BusiestWorker).or_else(|| top(Scope::Workers).filter(|sum| growth(sum) >= MAIN_PART * growth(&main)))
}

/// False if samples show that the worker only waits, or that the main thread works itself.
fn works_for(summary: &Summary, slow: &SlowRanks, worker: Suspect, main: Suspect) -> bool {
    summary.names.class(main.timer).is_threading()
        || worker.spot(summary, slow).is_none_or(|spot| !spot.is_blocked)
            && main.spot(summary, slow).is_none_or(|spot| spot.is_blocked)
}

/// The timers whose inclusive time is exact, each without the pauses below it.
fn subtrees(summary: &Summary, slow: &SlowRanks, scope: Scope) -> Vec<Suspect> {
    let names = &summary.names;
    let mut times: Vec<_> = names.timer_ids().map(|timer| slow.timer(timer, scope, 0, INCLUSIVE)).collect();
    // Sampling moves time only between a throttled function and its caller, and both are marked. So the inclusive
    // time of a marked timer is exact if none of its callers is marked.
    let mut has_exact_callers = vec![None; times.len()];
    let tree = CallTree::of_timers(summary, scope, 0);
    for (caller, node, _) in tree.calls() {
        *has_exact_callers[node.timer.index()].get_or_insert(true) &= !is_estimated(summary, caller.timer, scope);
        if node.class.is_paused() {
            let paused = slow.path(node.path, scope, 0, EXCLUSIVE);
            for caller in tree.upwards(caller).map(|node| node.timer).collect::<HashSet<_>>() {
                times[caller.index()].slow -= paused.slow;
                times[caller.index()].others -= paused.others;
            }
        }
    }
    let is_exact = |&timer: &TimerId| {
        !is_estimated(summary, timer, scope) || (!tree.by_phase && has_exact_callers[timer.index()] == Some(true))
    };
    let timers = of_class(summary, Class::is_function).filter(is_exact);
    let suspects = timers.map(|timer| Suspect { timer, scope, time: times[timer.index()] });
    suspects.filter(|suspect| is_beyond_doubt(summary, slow, suspect)).collect()
}

/// By the throttle, whose error is not known.
pub fn is_estimated(summary: &Summary, timer: TimerId, scope: Scope) -> bool {
    !summary.names.class(timer).is_uncounted() && summary.timer(timer, scope, 0).is_some_and(|row| row.is_estimated)
}

pub fn has_estimates(summary: &Summary, scope: Scope) -> bool {
    summary.names.timer_ids().any(|timer| is_estimated(summary, timer, scope))
}

fn is_beyond_doubt(summary: &Summary, slow: &SlowRanks, suspect: &Suspect) -> bool {
    !summary.names.class(suspect.timer).is_uncounted() || slow.exceeds_sampling_error(suspect.time, suspect.scope)
}

/// The timers whose exclusive time is exact, and the functions whose samples leave no doubt.
fn ranked(summary: &Summary, slow: &SlowRanks, scope: Scope) -> Vec<Suspect> {
    let suspect = |timer| Suspect { timer, scope, time: slow.timer(timer, scope, 0, EXCLUSIVE) };
    let mut suspects: Vec<_> =
        of_class(summary, |class| class.is_useful() || class.is_threading()).map(suspect).collect();
    suspects.retain(|suspect| !is_estimated(summary, suspect.timer, scope) && is_beyond_doubt(summary, slow, suspect));
    sort::largest_first(&mut suspects, |it| it.time.extra());
    suspects
}

fn of_class(summary: &Summary, is_wanted: fn(Class) -> bool) -> impl Iterator<Item = TimerId> {
    summary.names.timer_ids().filter(move |&id| is_wanted(summary.names.class(id)))
}
