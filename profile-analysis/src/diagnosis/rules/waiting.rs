//! Time in MPI that an even load would not remove.

use rtau_writer::sort;

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::slow_ranks::DEVIATIONS;
use crate::diagnosis::evidence::{BlindSpot, CallSite, Evidence, TraceSplit};
use crate::diagnosis::phrases;
use crate::trace::waits::Waits;
use crate::waiting::sites::Part;
use crate::words::{self, code, duration, percent};
use crate::{Names, Spread, TimerId};

/// The share of the run that must be lost. Every parallel program spends some time in MPI.
const THRESHOLD: f64 = 0.2;
/// The share of the run at which a difference between ranks is worth naming.
const UNEVEN: f64 = 0.05;
/// A call that takes fewer microseconds than this on average has hardly waited for anyone.
const SHORT_CALL: f64 = 10.0;

pub(super) struct Waiting<'a> {
    loss: f64,
    /// The part of it that no other finding has.
    saving: f64,
    /// The least that any rank spends in MPI, if the ranks' totals are even.
    each: Option<f64>,
    /// Never empty.
    calls: Vec<CallSite>,
    /// `None` if a trace knows most of it.
    guess: Option<Guess>,
    trace: Option<(&'a Waits, Result<TraceSplit, BlindSpot>)>,
}

/// The cause that totals suggest.
enum Guess {
    /// These functions are uneven in opposite ways, which cancels in the ranks' totals.
    Cancelling(Vec<(TimerId, Spread)>),
    /// A call takes this long.
    ShortCalls(f64),
    /// Sites give a mean rank's waiting and transfer, and steps the part of the waiting that is for late work.
    Split([f64; 3]),
    Unknown,
}

pub(super) fn find<'a>(
    evidence @ Evidence { summary, load, calls, patterns, .. }: &'a Evidence,
) -> Option<Waiting<'a>> {
    let (loss, unexplained) = (load.communication() - calls.file_time, patterns.unexplained(load, calls.file_time));
    // Several causes can each be too small for a finding of their own.
    let is_open =
        load.matters(unexplained, THRESHOLD) || load.matters(loss, THRESHOLD) && !patterns.has_main_cause(load);
    let has_own_rule = patterns.turns.is_some() || patterns.polling().is_some();
    let (_, top) = calls.others.first().filter(|_| load.work.len() > 1 && is_open && !has_own_rule)?;
    let is_even = evidence.slow.is_none() && load.work_spread.mean >= 0.9 * load.work_spread.max;
    let trace = evidence.trace().map(|waits| match waits.whole && waits.split.mpi_us < 0.25 * loss {
        true => (waits, Err(BlindSpot::of(waits, load, loss))),
        false => (waits, Ok(TraceSplit::of(waits, load))),
    });
    let is_known =
        matches!(trace, Some((waits, Ok(_))) if waits.whole && waits.split.other_us < 0.5 * waits.split.mpi_us);
    Some(Waiting {
        loss,
        saving: if patterns.has_main_cause(load) { unexplained } else { loss },
        each: (is_even && load.least_mpi >= 0.9 * loss).then(|| loss.min(load.least_mpi)),
        calls: CallSite::largest(summary, load.mpi_scope, &calls.others),
        guess: (!is_known).then(|| Guess::new(evidence, top.inclusive.sum / top.calls.sum)),
        trace,
    })
}

impl Guess {
    fn new(Evidence { summary, load, slow, patterns, .. }: &Evidence, per_call: f64) -> Self {
        let is_code = |id| summary.names.class(id).is_function();
        let exact = summary.timers(load.mpi_scope, 0).filter(|(id, row)| {
            let Spread { mean, max, .. } = row.exclusive;
            // The largest of many estimates lies further out than any one.
            let deviations = DEVIATIONS + (2.0 * (load.work.len() as f64).ln()).sqrt();
            let error = deviations * summary.sampling_variance(max, load.work_spread.max).sqrt();
            is_code(*id) && (!row.is_estimated || summary.names.class(*id).is_uncounted() && max - mean > error)
        });
        let mut timers: Vec<_> = exact.map(|(id, row)| (id, row.exclusive)).collect();
        timers.retain(|(_, time)| load.matters(time.max - time.mean, UNEVEN));
        sort::by(&mut timers, |(_, a), (_, b)| (b.max - b.mean).total_cmp(&(a.max - a.mean)));
        timers.truncate(3);
        if slow.is_none() && !timers.is_empty() {
            Self::Cancelling(timers)
        } else if !patterns.sites.is_empty() {
            let all: Part = patterns.sites.iter().map(|site| site.all).sum();
            Self::Split([all.waiting_us, all.transfer_us, patterns.blame.explained.min(all.waiting_us)])
        } else if per_call < SHORT_CALL {
            Self::ShortCalls(per_call)
        } else {
            Self::Unknown
        }
    }

    fn sentence(&self, names: &Names) -> String {
        const MOVING: &str = "imbalance that moves from rank to rank between steps";
        let part = |(id, time): &(TimerId, Spread)| {
            let (name, min, max) = (code(&names.timer(*id).name), duration(time.min), duration(time.max));
            format!("{name} takes from {min} to {max} (rank {})", time.max_rank)
        };
        match self {
            Self::Cancelling(timers) => format!("It may be {MOVING}: {}.", words::list(timers.iter().map(part), 3)),
            Self::ShortCalls(time) => format!(
                "The calls are many and short ({} each), so fewer, larger messages may help. It may also be {MOVING}, \
                 which totals cannot show.",
                duration(*time)
            ),
            Self::Split(times) => {
                let [waiting, transfer, explained] = times.map(duration);
                format!(
                    "About {transfer} is transfer and {waiting} waiting, of which at least {explained} is for ranks that are \
                     late in the same step. The profiles cannot tell the cause of the rest; a run with TAU_TRACE=1 can."
                )
            }
            Self::Unknown => {
                format!("This may be the cost of the messages themselves, or {MOVING}, which totals cannot show.")
            }
        }
    }
}

impl Claim for Waiting<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.calls[0].call))
    }

    fn words(&self, evidence @ Evidence { summary, load, slow, .. }: &Evidence) -> Words {
        let (names, time) = (&summary.names, self.each.unwrap_or(self.loss));
        let (time, share) = (duration(time), percent(time / load.run));
        let mpi = if load.counts_finalize { "MPI or waiting in `MPI_Finalize`" } else { "MPI" };
        let headline = if self.each.is_some() {
            format!("Waiting: the ranks' totals are even, yet each spends {time} or more in {mpi}, {share} of the run.")
        } else {
            format!("Waiting: even the busiest rank spends {time} in {mpi}, {share} of the run.")
        };
        let mut details = vec![format!("On average a rank spends {}.", phrases::times_in(names, &self.calls))];
        details.extend(self.guess.as_ref().map(|guess| guess.sentence(names)));
        details.extend(self.trace.as_ref().map(|(waits, known)| match known {
            Ok(split) => phrases::trace_split(waits, split),
            Err(blind_spot) => phrases::unexplained(waits, blind_spot),
        }));
        details.extend(phrases::rise(evidence));
        let who = if slow.is_none() { "No rank is slow overall, but all" } else { "All ranks" };
        let site = self.calls[0].spot.map(|spot| phrases::called_from(names, spot)).unwrap_or_default();
        let gist = format!("{who} wait a lot, most of all in {}{site}.", code(&names.timer(self.calls[0].call).name));
        Words { headline, details, gist: Some(gist) }
    }
}
