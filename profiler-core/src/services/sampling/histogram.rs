//! One thread's samples, as a tree of addresses in memory that a signal handler can fill and any thread can read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rtau_writer::names::{WAITING_FOR_EVENTS, WAITING_FOR_THREADS};

use super::stacks::CUT;
use crate::record::meter::Counter;
use crate::record::table::mix;
use crate::sys::pages;
use crate::sys::task::Awaited;

const CHAINS: usize = 4096;
/// A bin's words: its caller, its address, the next bin of its chain, the samples that end in it, their nanoseconds.
const WORDS: usize = 5;
/// Set in a caller that is the index of a bin. Any other is an epoch and a node.
const IS_BIN: u64 = 1 << 63;

/// In place of an address, for the samples that got no bin of their own.
pub(super) const NO_ROOM: u64 = u64::MAX;

/// In place of a stack, for time in which the thread kept the signal blocked.
pub(super) const HELD: u64 = u64::MAX - 2;

/// Before the innermost frame of a blocked thread, for what its system call waits for.
const ON_FUTEX: u64 = u64::MAX - 3;
const ON_EVENTS: u64 = u64::MAX - 4;

pub(super) fn mark_of(awaited: Awaited) -> Option<u64> {
    match awaited {
        Awaited::Futex { .. } => Some(ON_FUTEX),
        Awaited::Events => Some(ON_EVENTS),
        Awaited::File | Awaited::Other => None,
    }
}

/// Where a thread was.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    /// The number of the open timer's node.
    pub(super) node: u32,
    /// Tells apart the libraries that have had an address in turn.
    pub(super) epoch: u32,
    /// Innermost first.
    pub(super) frames: Vec<u64>,
    /// The frame for what its system call waited for, if that was no sleep, file or socket.
    pub(super) wait: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Weight {
    pub(super) samples: u64,
    pub(super) nanoseconds: u64,
}

/// Bins are handed out in order, so the memory in use follows their number.
pub(super) struct Histogram {
    /// Each is 0, or 1 more than the index of a bin.
    chains: &'static [AtomicU64],
    bins: &'static [[AtomicU64; WORDS]],
    used: Counter,
}

impl Histogram {
    pub(super) fn new(bins: usize) -> Option<Self> {
        let (chains, bins) = pages::lazy_words(CHAINS + WORDS * bins)?.split_at(CHAINS);
        Some(Self { chains, bins: bins.as_chunks().0, used: Counter::new() })
    }

    /// The bin for these frames, innermost first. No sample is lost: the last quarter of the bins keeps only the
    /// innermost frame, the last eighth only the timer, and the very last one not even that.
    pub(super) fn bin_of(&self, node: u32, epoch: u32, frames: &[u64]) -> usize {
        let all = self.bins.len();
        let path = |top: u64, frames: &[u64], limit| {
            let bin = |caller, &address| Some(IS_BIN | self.bin(caller, address, limit)? as u64);
            Some((frames.iter().rev().try_fold(top, bin).filter(|bin| bin & IS_BIN != 0)? & !IS_BIN) as usize)
        };
        let top = u64::from(epoch) << 32 & !IS_BIN | u64::from(node);
        (path(top, frames, all - all / 4))
            .or_else(|| path(top, &[*frames.first()?, CUT], all - all / 8))
            .or_else(|| path(node.into(), &[NO_ROOM], all - 1))
            .or_else(|| path(0, &[NO_ROOM], all))
            .unwrap_or(0)
    }

    pub(super) fn add(&self, bin: usize, nanoseconds: u64) {
        let [.., samples, sum] = &self.bins[bin];
        sum.store(sum.load(Relaxed) + nanoseconds, Relaxed);
        samples.store(samples.load(Relaxed) + 1, Release);
    }

    fn bin(&self, caller: u64, address: u64, limit: usize) -> Option<usize> {
        let mut link = &self.chains[(mix(caller as usize, address as usize) >> 32) as usize % CHAINS];
        while let index = (link.load(Relaxed) as usize).wrapping_sub(1)
            && let Some([its_caller, its_address, next, ..]) = self.bins.get(index)
        {
            if (its_caller.load(Relaxed), its_address.load(Relaxed)) == (caller, address) {
                return Some(index);
            }
            link = next;
        }
        let index = self.used.get() as usize;
        let [its_caller, its_address, ..] = self.bins[..limit].get(index)?;
        its_caller.store(caller, Relaxed);
        its_address.store(address, Relaxed);
        link.store(self.used.add(1), Relaxed);
        Some(index)
    }

    pub(super) fn spot(&self, bin: usize) -> Spot {
        let (mut frames, mut caller) = (Vec::new(), IS_BIN | bin as u64);
        while caller & IS_BIN != 0 {
            let [next, address, ..] = &self.bins[(caller & !IS_BIN) as usize];
            frames.push(address.load(Relaxed));
            caller = next.load(Relaxed);
        }
        let wait = match frames.first() {
            Some(&ON_FUTEX) => Some(WAITING_FOR_THREADS),
            Some(&ON_EVENTS) => Some(WAITING_FOR_EVENTS),
            _ => None,
        };
        frames.drain(..usize::from(wait.is_some()));
        Spot { node: caller as u32, epoch: (caller >> 32) as u32, frames, wait }
    }

    /// Each with its bin.
    pub(super) fn read(&self) -> impl Iterator<Item = (Spot, Weight, u32)> {
        self.bins[..self.used.get() as usize].iter().enumerate().filter_map(|(bin, [.., samples, sum])| {
            let weight = Weight { samples: samples.load(Acquire), nanoseconds: sum.load(Relaxed) };
            (weight.samples > 0).then(|| (self.spot(bin), weight, bin as u32))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_histogram_gives_up_callers_then_addresses_and_then_timers_but_no_sample() {
        let histogram = Histogram::new(16).unwrap();
        let add = |node, frames: &[u64], nanoseconds| histogram.add(histogram.bin_of(node, 0, frames), nanoseconds);
        (0..20).for_each(|address| add(1, &[address, 100], 10));
        add(1, &[3, 100], 5);
        (2..5).for_each(|node| add(node, &[3], 100));

        let bins: Vec<_> =
            histogram.read().map(|(spot, it, _)| (spot.node, spot.frames, it.samples, it.nanoseconds)).collect();
        assert_eq!(bins[3], (1, vec![3, 100], 2, 15));
        assert_eq!(bins[11..], [(1, vec![11, CUT], 1, 10), (1, vec![NO_ROOM], 8, 80), (0, vec![NO_ROOM], 3, 300)]);
    }
}
