//! The samples of a stretch of work, which are held back until it is known whether its thread went on to wait.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::record::table::mix;

const SLOTS: usize = 64;
const WEIGHT_BITS: u32 = 16;

/// Where a sample fell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In the timer of a node, by its number.
    Node(u32),
    /// In a stack of a running thread, by its bin.
    Running(u32),
    /// In one of a blocked thread.
    Blocked(u32),
}

impl Place {
    pub(super) fn to_word(self) -> u64 {
        match self {
            Self::Node(index) => u64::from(index) << 2,
            Self::Running(index) => u64::from(index) << 2 | 1,
            Self::Blocked(index) => u64::from(index) << 2 | 2,
        }
    }

    fn from_word(word: u64) -> Self {
        [Self::Node, Self::Running, Self::Blocked, Self::Blocked][word as usize % 4]((word >> 2) as u32)
    }
}

/// A fair choice of at most [`SLOTS`] samples, however many come. A signal handler and the watcher may both add.
pub(super) struct Held {
    count: AtomicU64,
    slots: [AtomicU64; SLOTS],
}

impl Held {
    pub(super) fn new() -> Self {
        Self { count: 0.into(), slots: [const { AtomicU64::new(0) }; _] }
    }

    /// The weight is in tenths of a millisecond.
    pub(super) fn add(&self, place: Place, weight: u64) {
        let (count, word) =
            (self.count.fetch_add(1, Relaxed), place.to_word() << WEIGHT_BITS | weight.clamp(1, u16::MAX.into()));
        let slot = if count < SLOTS as u64 { count } else { (mix(count as usize, word as usize) >> 32) % (count + 1) };
        self.slots.get(slot as usize).inspect(|slot| slot.store(word, Relaxed));
    }

    #[inline(always)]
    pub(super) fn clear(&self) {
        self.count.store(0, Relaxed);
    }

    /// Each with its weight, which also stands for those that found no slot.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Place, u64)> {
        let count = self.count.load(Relaxed);
        let kept = count.min(SLOTS as u64);
        let sample = move |word: u64| (Place::from_word(word >> WEIGHT_BITS), u64::from(word as u16) * count / kept);
        self.slots[..kept as usize].iter().map(|slot| slot.load(Relaxed)).filter(|&word| word != 0).map(sample)
    }
}
