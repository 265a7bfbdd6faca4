//! What a team of threads loses, and to what.
//!
//! Had all its threads worked throughout, it would have taken their mean work. What it took beyond that is explained in
//! turn: by the busiest thread's extra work, by the longest wait for locks, and by the most time in the runtime. The
//! longest counts and not the mean, since the others then wait for that thread at the next barrier.

use super::member::Part;
use super::split::Split;
use crate::TimerId;
use crate::grouping::summed;

/// With fewer microseconds of work between two meetings, all that a team loses is the cost of meeting.
const TINY_SHARE: f64 = 10.0;
/// A runtime that takes more microseconds for one meeting is not slow for the lack of work: it starts threads, or waits
/// for a CPU.
const LONGEST_START: f64 = 200.0;
/// The share of its length from which a team is called uneven.
const UNEVEN: f64 = 0.1;
/// A pool that works for less of its length has little to do, which no better sharing would change.
const BUSY_POOL: f64 = 0.2;

/// On one rank. Times are in microseconds.
#[derive(Clone, Debug)]
pub(crate) struct Team {
    pub timer: TimerId,
    pub is_region: bool,
    /// Its wall time without MPI calls.
    pub length: f64,
    pub calls: f64,
    /// Each thread's number and its work.
    pub work: Vec<(u32, f64)>,
    /// The function that has the most of the busiest thread's extra work.
    pub function: TimerId,
    pub losses: Losses,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Losses {
    /// The busiest thread's work beyond the mean.
    pub steady: f64,
    /// Waiting that the totals do not explain, as when the busiest thread is another each time.
    pub moving: f64,
    pub lock: f64,
    pub runtime: f64,
    /// The part of `runtime` that larger regions would save.
    pub small: f64,
}

impl Losses {
    pub fn sum(&self) -> f64 {
        self.steady + self.moving + self.lock + self.runtime
    }
}

/// A thread's number, and its parts in a team.
pub(super) type Share<'a> = (u32, Vec<&'a Part>);

impl Team {
    /// A pool needs its `length`. That of a region is the longest that any of its threads spent in it.
    pub(super) fn new(timer: TimerId, shares: &[Share], length: Option<f64>) -> Self {
        let split = |(_, parts): &Share| {
            let mut split = Split::default();
            parts.iter().for_each(|part| split.add(&part.split, 1.0));
            split
        };
        let splits: Vec<Split> = shares.iter().map(split).collect();
        let max = |part: fn(&Split) -> f64| splits.iter().map(part).fold(0.0, f64::max);
        let most = |count: fn(&Part) -> f64| {
            shares.iter().map(|it| it.1.iter().map(|part| count(part)).sum()).fold(0.0, f64::max)
        };
        let (is_region, busiest) = (length.is_none(), max(|it| it.work_us));
        let length = length.unwrap_or_else(|| max(Split::sum) - max(|it| it.mpi_us)).max(busiest);
        let mean = splits.iter().map(|it| it.work_us).sum::<f64>() / splits.len() as f64;
        let calls = most(|part| if part.is_region { part.meetings } else { 0.0 });
        // A region's last barrier is among its barriers, unless the runtime does without one.
        let meetings = most(|part| if part.is_region { 0.0 } else { part.meetings }).max(calls).max(1.0);

        let lock = max(|it| it.lock_us).min(length - busiest);
        let runtime = max(|it| it.runtime_us).min(length - busiest - lock);
        let mut losses =
            Losses { steady: busiest - mean, moving: length - busiest - lock - runtime, lock, runtime, small: 0.0 };
        if is_region && busiest < TINY_SHARE * meetings {
            losses = Losses { runtime: length - mean - lock, lock, ..Losses::default() };
        }
        if is_region && (losses.runtime < LONGEST_START * meetings || mean > losses.runtime) {
            losses.small = losses.runtime;
        }
        let work = shares.iter().zip(&splits).map(|(share, split)| (share.0, split.work_us)).collect();
        let busiest = splits.iter().position(|it| it.work_us == busiest).unwrap_or(0);
        Self {
            timer,
            is_region,
            length,
            calls,
            work,
            function: extra_function(shares, busiest).unwrap_or(timer),
            losses,
        }
    }

    pub fn mean_work(&self) -> f64 {
        self.work.iter().map(|(_, work)| work).sum::<f64>() / self.work.len() as f64
    }

    /// What an even share of the work would save, unless that is the usual jitter.
    pub fn notable_unevenness(&self) -> f64 {
        let Losses { steady, moving, .. } = self.losses;
        // A pool's length is not measured, so its remainder has to be plain to see.
        let is_telling =
            self.is_region || self.mean_work() >= BUSY_POOL * self.length && moving >= 2.0 * UNEVEN * self.length;
        Some(steady + if is_telling { moving } else { 0.0 }).filter(|&loss| loss >= UNEVEN * self.length).unwrap_or(0.0)
    }
}

fn extra_function(shares: &[Share], busiest: usize) -> Option<TimerId> {
    let weight = |index| f64::from(u8::from(index == busiest)) - 1.0 / shares.len() as f64;
    let parts = shares.iter().enumerate().flat_map(|(index, (_, parts))| {
        parts.iter().map(move |part| (part.function, weight(index) * part.split.work_us))
    });
    summed(parts).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(function, _)| function)
}
