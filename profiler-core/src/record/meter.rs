//! Totals that their owner updates with plain stores and that any thread can read whole.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::trace::Buffer;
use super::tree::Node;
use crate::sys::atomic::{AtomicU64, constructor};
use crate::sys::memory::leak_slice;

/// A number with one writer, which therefore needs no atomic read-modify-write.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Counter(AtomicU64);

impl From<u64> for Counter {
    fn from(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }
}

impl Counter {
    constructor! {
        pub(crate) fn new() -> Self {
            Self(AtomicU64::new(0))
        }
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    /// Wraps, and returns the new value.
    #[inline]
    pub(crate) fn add(&self, amount: u64) -> u64 {
        let sum = self.0.load(Relaxed).wrapping_add(amount);
        self.set(sum);
        sum
    }
}

/// The clock and any further cumulative counts at one edge, that is, one enter or exit.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    /// The clock before the counts were read.
    pub(crate) before: u64,
    /// The clock after they were read. The time between is the profiler's own.
    pub(crate) after: u64,
    /// Counts that only this thread changes, and so can be read in place. They come before the others in a meter.
    pub(crate) tallies: &'a [Counter],
    pub(crate) counts: &'a [u64],
    /// Where to leave the number of the node that this edge opens, for the kernel's records to be booked to.
    pub(crate) open_node: Option<&'a Counter>,
    /// Where to note the enter or the exit.
    pub(crate) trace: Option<&'a Buffer>,
}

/// In place of a node's number: the profiler is at work.
pub(crate) const OWN_WORK: u64 = u64::MAX;
/// In place of a node's number: the open call has passed a bound of the tree.
pub(crate) const NO_NODE: u64 = u64::MAX - 1;

impl Reading<'_> {
    #[inline]
    pub(crate) fn of_clock(ticks: u64) -> Self {
        Self { before: ticks, after: ticks, tallies: &[], counts: &[], open_node: None, trace: None }
    }

    /// For an edge that is only now known to have happened. It must be no earlier than the thread's last one.
    #[inline]
    pub(crate) fn at(self, ticks: u64) -> Self {
        let ticks = ticks.min(self.before);
        Self { before: ticks, after: ticks, ..self }
    }

    #[inline(always)]
    pub(super) fn note_open(self, node: u64) {
        if let Some(open_node) = self.open_node {
            open_node.set(node);
        }
    }

    #[inline(always)]
    pub(super) fn trace_enter(self, node: &Node) {
        if let Some(trace) = self.trace {
            trace.enter(self.after, node.timer.number);
        }
    }

    #[inline(always)]
    pub(super) fn trace_exit(self, node: &Node) {
        if let Some(trace) = self.trace {
            trace.exit(self.before, node.timer.number);
        }
    }

    #[inline(always)]
    fn all_counts(self) -> impl Iterator<Item = u64> {
        self.tallies.iter().map(Counter::get).chain(self.counts.iter().copied())
    }
}

/// Where readings come from.
pub(crate) trait Gauge {
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R;
}

/// Several edges can share one reading.
impl Gauge for Reading<'_> {
    #[inline(always)]
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        consume(*self)
    }
}

/// A clock alone is a gauge.
impl<F: Fn() -> u64> Gauge for F {
    #[inline(always)]
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        consume(Reading::of_clock(self()))
    }
}

/// Adds up the clock and each count over the intervals in which it is open.
///
/// Opening subtracts the reading from the total and closing adds it, and both flip the lowest bit. One word thus holds
/// the total, the start and whether it is open, so a snapshot cannot count an interval that is just ending twice.
pub(crate) struct Meter {
    time: Counter,
    counts: &'static [Counter],
}

/// Adding or subtracting this also flips a total's lowest bit.
#[inline(always)]
fn flipping(reading: u64) -> u64 {
    reading << 1 | 1
}

fn is_open(word: u64) -> bool {
    word % 2 == 1
}

/// The number in a word that is closed. Clocks that differ between cores can make it negative.
#[inline]
fn total(word: u64) -> u64 {
    (word.cast_signed() >> 1).max(0).cast_unsigned()
}

impl Meter {
    constructor! {
        pub(crate) fn of_time() -> Self {
            Self { time: Counter::new(), counts: &[] }
        }
    }

    pub(crate) fn new(count_width: usize) -> Self {
        Self { time: Counter::new(), counts: leak_slice((0..count_width).map(|_| Counter::new())) }
    }

    #[inline(always)]
    pub(crate) fn open(&self, reading: Reading<'_>) {
        self.time.set(self.time.get().wrapping_sub(flipping(reading.after)));
        for (count, total) in reading.all_counts().zip(self.counts) {
            total.add(flipping(count).wrapping_neg());
        }
    }

    #[inline(always)]
    pub(crate) fn close(&self, reading: Reading<'_>) {
        self.time.add(flipping(reading.before));
        for (count, total) in reading.all_counts().zip(self.counts) {
            total.add(flipping(count));
        }
    }

    /// Closes it whatever a handler that never returned has left it in: open, closed, or closed twice.
    pub(crate) fn force_closed(&self, reading: Reading<'_>) {
        // An open meter holds its total less its start, which is never above 0.
        match self.time.get() {
            word if !is_open(word) => {}
            word if word.cast_signed() > 0 => self.open(reading),
            _ => self.close(reading),
        }
    }

    #[inline]
    pub(crate) fn add_time(&self, ticks: u64) {
        self.time.add(ticks << 1);
    }

    /// The ticks of a meter that is closed.
    #[inline]
    pub(crate) fn closed_time(&self) -> u64 {
        total(self.time.get())
    }

    /// Takes up to `ticks` out of a meter that is closed, and returns how many there were to take.
    #[inline]
    pub(crate) fn take_time(&self, ticks: u64) -> u64 {
        let taken = ticks.min(self.closed_time());
        self.add_time(taken.wrapping_neg());
        taken
    }

    pub(crate) fn is_open(&self) -> bool {
        is_open(self.time.get())
    }

    /// The ticks and then each count, as if the meter were closed now. Never more than really happened.
    pub(crate) fn peek(&self, gauge: &impl Gauge) -> Vec<u64> {
        const TRIES: usize = 4;
        let words = || -> Vec<u64> { std::iter::once(&self.time).chain(self.counts).map(Counter::get).collect() };
        let now = || gauge.read(|reading| std::iter::once(reading.before).chain(reading.all_counts()).collect());
        let mut totals = words();
        let mut ends = Vec::new();
        for _ in 0..TRIES {
            if !totals.iter().copied().any(is_open) {
                break;
            }
            // If the owner moved on meanwhile, this reading is older than the words and can only count too little.
            ends = now();
            if std::mem::replace(&mut totals, words()) == totals {
                break;
            }
        }
        for (index, word) in totals.iter_mut().enumerate() {
            let end = ends.get(index).copied().unwrap_or(0);
            *word = total(if is_open(*word) { word.wrapping_add(flipping(end)) } else { *word });
        }
        totals
    }
}
