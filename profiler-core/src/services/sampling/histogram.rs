//! One thread's samples, in memory that a signal handler can fill and any thread can read.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::record::meter::Counter;
use crate::record::table::mix;
use crate::sys::pages;

const CHAINS: usize = 4096;
/// A bin's words: the node and the epoch, the address, the next bin of its chain, the samples, their nanoseconds.
const WORDS: usize = 5;

/// Where a sample fell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    /// [`Spot::NO_ROOM`] for the samples that got no bin of their own.
    pub(super) address: u64,
    /// Tells apart the libraries that have had this address in turn.
    pub(super) epoch: u32,
    /// The number of the open timer's node.
    pub(super) node: u32,
}

impl Spot {
    pub(super) const NO_ROOM: u64 = u64::MAX;

    fn owner(self) -> u64 {
        u64::from(self.epoch) << 32 | u64::from(self.node)
    }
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

    /// No sample is lost: the last eighth of the bins keeps only the timer, and the very last one not even that.
    pub(super) fn add(&self, spot: Spot, nanoseconds: u64) {
        let all = self.bins.len();
        let no_room = |node| Spot { address: Spot::NO_ROOM, epoch: 0, node };
        let bin = self.bin(spot, all - all / 8).or_else(|| self.bin(no_room(spot.node), all - 1));
        if let Some([.., samples, sum]) = bin.or_else(|| self.bin(no_room(0), all)) {
            sum.store(sum.load(Relaxed) + nanoseconds, Relaxed);
            samples.store(samples.load(Relaxed) + 1, Release);
        }
    }

    fn bin(&self, spot: Spot, limit: usize) -> Option<&[AtomicU64; WORDS]> {
        let chain = &self.chains[(mix(spot.owner() as usize, spot.address as usize) >> 32) as usize % CHAINS];
        let mut link = chain;
        while let Some(bin @ [owner, address, next, ..]) = self.bins.get((link.load(Relaxed) as usize).wrapping_sub(1))
        {
            if (owner.load(Relaxed), address.load(Relaxed)) == (spot.owner(), spot.address) {
                return Some(bin);
            }
            link = next;
        }
        let bin @ [owner, address, ..] = self.bins[..limit].get(self.used.get() as usize)?;
        owner.store(spot.owner(), Relaxed);
        address.store(spot.address, Relaxed);
        link.store(self.used.add(1), Relaxed);
        Some(bin)
    }

    pub(super) fn read(&self) -> Vec<(Spot, Weight)> {
        let read = |[owner, address, _, samples, sum]: &[AtomicU64; WORDS]| {
            let (owner, address) = (owner.load(Relaxed), address.load(Relaxed));
            let weight = Weight { samples: samples.load(Acquire), nanoseconds: sum.load(Relaxed) };
            (weight.samples > 0).then_some((Spot { address, epoch: (owner >> 32) as u32, node: owner as u32 }, weight))
        };
        self.bins[..self.used.get() as usize].iter().filter_map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_histogram_gives_up_addresses_and_then_timers_but_no_sample() {
        let histogram = Histogram::new(16).unwrap();
        let spot = |address, node| Spot { address, epoch: 0, node };
        (0..20).for_each(|address| histogram.add(spot(address, 1), 10));
        histogram.add(spot(3, 1), 5);
        (2..5).for_each(|node| histogram.add(spot(3, node), 100));

        let bins = histogram.read();
        let weight = |samples, nanoseconds| Weight { samples, nanoseconds };
        assert_eq!(bins[3], (spot(3, 1), weight(2, 15)));
        assert_eq!(bins[14..], [(spot(Spot::NO_ROOM, 1), weight(6, 60)), (spot(Spot::NO_ROOM, 0), weight(3, 300))]);
    }
}
