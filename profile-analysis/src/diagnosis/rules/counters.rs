//! The likely cause that counters give for the time of a busy timer.
//!
//! A core overlaps misses with each other and with work, so counts cannot say how much time a cure would save.

use rtau_writer::sort;

use crate::counters::Ratio;
use crate::counters::ratios::*;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::words::{code, percent};
use crate::{Class, Scope, TimerId};

/// The share of all threads' time that a timer must have.
const BUSY: f64 = 0.1;
/// At this many instructions per cycle a core is not waiting much, whatever it misses.
const HEALTHY_IPC: f64 = 1.0;

struct Cause {
    ratio: &'static Ratio,
    /// Where the events, at their usual cost, take roughly a quarter of the time or more.
    threshold: f64,
    /// Follows "likely".
    diagnosis: &'static str,
    advice: &'static str,
}

const LOCALITY: &str = "Walk the data in order, make it smaller, or work on blocks of it that fit the cache.";
const BRANCHES: &str = "Sort the data so that branches go the same way, or replace them with arithmetic.";

/// The dearest kind of event comes first, since a miss in one cache is also a miss in those above it.
static CAUSES: [Cause; 8] = [
    Cause {
        ratio: FAULTS,
        threshold: 100_000.0,
        diagnosis: "spends much of it on page faults",
        advice: "Reuse buffers instead of allocating new ones, or use huge pages.",
    },
    Cause { ratio: L3_MPKI, threshold: 5.0, diagnosis: "waits for main memory", advice: LOCALITY },
    Cause { ratio: L2_MPKI, threshold: 10.0, diagnosis: "waits for data that misses the L2 cache", advice: LOCALITY },
    Cause {
        ratio: TLB_MPKI,
        threshold: 20.0,
        diagnosis: "waits for address translation",
        advice: "Use huge pages, or avoid strides of a page or more.",
    },
    Cause { ratio: BRANCH_MPKI, threshold: 15.0, diagnosis: "is slowed by mispredicted branches", advice: BRANCHES },
    Cause {
        ratio: BRANCH_MISS_RATE,
        threshold: 0.1,
        diagnosis: "is slowed by mispredicted branches",
        advice: BRANCHES,
    },
    Cause { ratio: L1_MPKI, threshold: 50.0, diagnosis: "waits for data that misses the L1 cache", advice: LOCALITY },
    Cause {
        ratio: L1_MISS_RATE,
        threshold: 0.2,
        diagnosis: "waits for data that misses the L1 cache",
        advice: LOCALITY,
    },
];

pub(super) struct Counters {
    timer: TimerId,
    /// Of all threads' time.
    share: f64,
    cause: &'static Cause,
}

pub(super) fn find(evidence: &Evidence) -> Option<Counters> {
    let summary = evidence.summary;
    summary.counts.ratios().next().filter(|_| !evidence.load.is_too_short())?;
    let of_class = |is_wanted: fn(Class) -> bool| {
        let timers = summary.timers(Scope::All, 0).filter(move |&(id, _)| is_wanted(summary.names.class(id)));
        timers.map(|(id, row)| (id, row.exclusive.sum))
    };
    let total: f64 = of_class(Class::is_in_run).map(|(_, time)| time).sum();
    let mut busy: Vec<_> = of_class(Class::is_function).filter(|&(_, time)| time >= BUSY * total).collect();
    sort::largest_first(&mut busy, |&(_, weight)| weight);
    busy.into_iter().find_map(|(timer, time)| explain(evidence, timer, time / total))
}

fn explain(Evidence { summary, .. }: &Evidence, timer: TimerId, share: f64) -> Option<Counters> {
    let value = |ratio| summary.counts.ratio(timer, ratio);
    let keeps_busy = value(IPC).is_some_and(|ipc| ipc >= HEALTHY_IPC);
    // Faults are served in the kernel, which the instructions and cycles leave out.
    let fits = |cause: &&Cause| {
        value(cause.ratio).is_some_and(|value| value >= cause.threshold) && (cause.ratio == FAULTS || !keeps_busy)
    };
    Some(Counters { timer, share, cause: CAUSES.iter().find(fits)? })
}

impl Claim for Counters {
    fn subject(&self) -> Subject {
        Subject::Function
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.timer))
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let Self { timer, share, cause } = *self;
        let value = |ratio| summary.counts.ratio(timer, ratio);
        let fact = |ratio: &'static Ratio| Some(format!("{} {}", ratio.show(value(ratio)?), ratio.meaning));
        let facts: Vec<String> = [cause.ratio, IPC].into_iter().filter_map(fact).collect();
        let mut details = vec![format!("In its own code: {}.", facts.join("; ")), cause.advice.to_owned()];
        if summary.counts.least_share(timer) < 1.0 {
            details.push("Some counters ran for only part of its time, so these are estimates.".to_owned());
        }
        let name = code(&summary.names.timer(timer).name);
        let headline = format!("{name} takes {} of the time, and likely {}.", percent(share), cause.diagnosis);
        Words { headline, details, gist: None }
    }
}
