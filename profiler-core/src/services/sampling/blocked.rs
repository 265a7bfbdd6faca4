//! Samples the threads that are not running, from another thread. A signal would make their system calls fail.
//!
//! The kernel tells where a blocked thread is, and its stack holds still meanwhile.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use super::histogram::{self, Histogram};
use super::mappings;
use super::sampler::Sampler;
use super::stacks::{Frames, Walk};
use crate::sys::peek::Copied;
use crate::sys::registers::Registers;
use crate::sys::task::Awaited;
use crate::sys::thread::sleep;
use crate::sys::{alarm, image};

const BINS: usize = 1 << 15;

/// A walk reads the tables of libraries, so none is unloaded during one, and none starts while one is being unloaded.
static IS_WALKING: AtomicBool = AtomicBool::new(false);
static UNLOADING: AtomicU32 = AtomicU32::new(0);

pub(super) fn set_unloading(is_unloading: bool) {
    if !is_unloading {
        UNLOADING.fetch_sub(1, SeqCst);
        return;
    }
    UNLOADING.fetch_add(1, SeqCst);
    for _ in (0..10_000).take_while(|_| IS_WALKING.load(SeqCst)) {
        sleep(Duration::from_micros(100));
    }
}

/// For a child of `fork`, in which a walk never ends.
pub(super) fn forget_walk() {
    IS_WALKING.store(false, SeqCst);
}

/// Of a thread that was blocked at the latest look: its CPU time, the bin, and whether that holds until it runs again.
#[derive(Default)]
pub(crate) struct Latest(Option<(u64, usize, bool)>);

/// It keeps a descriptor, so its thread needs a table of its own.
pub(crate) struct Walker(Copied);

impl Walker {
    pub(crate) fn new() -> Option<Self> {
        Copied::open().map(Self)
    }

    /// Takes a sample of a thread that is blocked at `registers`, and returns its bin.
    pub(crate) fn sample(
        &mut self,
        sampler: &Sampler,
        latest: &mut Latest,
        (registers, awaited): (Registers, Awaited),
        node: u32,
        weight: Duration,
    ) -> Option<u32> {
        let id = sampler.owner.load(Relaxed);
        let is_sampled = id != 0 && !sampler.is_left_out.load(Relaxed);
        let cpu_time = is_sampled.then(|| alarm::cpu_time_of(id))??;
        let histogram = sampler.blocked.get_or_init(|| Histogram::new(BINS)).as_ref()?;
        let unchanged = latest.0.filter(|&(earlier, ..)| earlier == cpu_time);
        // At the first look it may have been on its way to sleep, or to another one. A long sleep must not rest on that.
        let (_, bin, _) = *latest.0.insert(unchanged.filter(|&(.., is_settled)| is_settled).unwrap_or_else(|| {
            let mut frames = self.walk(sampler, registers);
            // If it has run meanwhile, the walk may have met two stacks.
            if frames.is_empty() || alarm::cpu_time_of(id) != Some(cpu_time) {
                frames = Frames::from_slice(&[registers.pc, super::stacks::CUT]);
            }
            frames.insert_many(0, histogram::mark_of(awaited));
            (cpu_time, histogram.bin_of(node, mappings::epoch(), &frames), unchanged.is_some())
        }));
        histogram.add(bin, weight.as_nanos() as u64);
        sampler.note_latest(bin, true);
        Some(bin as u32)
    }

    fn walk(&mut self, sampler: &Sampler, registers: Registers) -> Frames {
        let mut frames = Frames::new();
        IS_WALKING.store(true, SeqCst);
        if UNLOADING.load(SeqCst) == 0 {
            self.0.forget();
            let (trusts_late_objects, uses) = (image::preloaded_library_is_loaded(), &mut |_, _| ());
            sampler.walk(Walk { trusts_late_objects, ..Walk::new(&mut self.0, uses) }, registers, &mut frames);
        }
        IS_WALKING.store(false, SeqCst);
        frames
    }
}
