//! Samples the threads that are not running, from another thread. A signal would make their system calls fail.
//!
//! The kernel tells where a blocked thread is, in `/proc/self/task/<id>/syscall`. Its stack holds still meanwhile.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use super::histogram::Histogram;
use super::mappings;
use super::sampler::Sampler;
use super::stacks::{Frames, Walk};
use crate::sys::peek::Copied;
use crate::sys::registers::Registers;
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

/// What is remembered of a thread.
struct Watched {
    state: File,
    /// If it was blocked at the latest look: its CPU time, and the bin.
    latest: Option<(u64, usize)>,
    is_seen: bool,
}

/// It keeps descriptors, so its thread needs a table of its own.
pub(crate) struct Watcher {
    memory: Copied,
    threads: HashMap<u32, Watched>,
}

impl Watcher {
    pub(crate) fn new() -> Option<Self> {
        position(&File::open("/proc/thread-self/syscall").ok()?).ok()?;
        Some(Self { memory: Copied::open()?, threads: HashMap::new() })
    }

    /// Takes a sample if the thread is blocked. `node` is the one to charge, if any. True if it has blocked anew.
    pub(crate) fn look(&mut self, sampler: &Sampler, node: impl Fn() -> Option<u32>, weight: Duration) -> bool {
        let id = sampler.owner.load(Relaxed);
        if id != 0 && !self.threads.contains_key(&id) {
            let state = File::open(format!("/proc/self/task/{id}/syscall"));
            self.threads.extend(state.map(|state| (id, Watched { state, latest: None, is_seen: false })));
        }
        let Some(watched) = self.threads.get_mut(&id) else { return false };
        watched.is_seen = true;
        let Some(node) = node().filter(|_| !sampler.is_left_out.load(Relaxed)) else { return false };
        let unchanged = watched.latest.filter(|&(cpu_time, _)| alarm::cpu_time_of(id) == Some(cpu_time));
        watched.latest = unchanged.or_else(|| {
            let (registers, cpu_time) = (position(&watched.state).ok()??, alarm::cpu_time_of(id)?);
            let mut frames = Frames::new();
            IS_WALKING.store(true, SeqCst);
            if UNLOADING.load(SeqCst) == 0 {
                self.memory.forget();
                let (trusts_late_objects, uses) = (image::preloaded_library_is_loaded(), &mut |_, _| ());
                sampler.walk(Walk { trusts_late_objects, ..Walk::new(&mut self.memory, uses) }, registers, &mut frames);
            }
            IS_WALKING.store(false, SeqCst);
            // If it has run meanwhile, the walk may have met two stacks.
            let is_steady = !frames.is_empty() && alarm::cpu_time_of(id) == Some(cpu_time);
            let frames = if is_steady { &frames[..] } else { &[registers.pc, super::stacks::CUT] };
            let histogram = sampler.blocked.get_or_init(|| Histogram::new(BINS)).as_ref()?;
            Some((cpu_time, histogram.bin_of(node, mappings::epoch(), frames)))
        });
        let (Some((_, bin)), Some(Some(histogram))) = (watched.latest, sampler.blocked.get()) else { return false };
        histogram.add(bin, weight.as_nanos() as u64);
        sampler.note_latest(bin, true);
        unchanged.is_none()
    }

    /// Forgets the threads that were not looked at since the last call, and says how many are left.
    pub(crate) fn end_round(&mut self) -> usize {
        self.threads.retain(|_, watched| std::mem::take(&mut watched.is_seen));
        self.threads.len()
    }
}

/// `None` for a thread that runs, or could. The line ends with the stack pointer and the program counter.
fn position(state: &File) -> std::io::Result<Option<Registers>> {
    let mut line = [0; 256];
    let length = state.read_at(&mut line, 0)?;
    let words = str::from_utf8(&line[..length]).unwrap_or_default().split_ascii_whitespace().rev();
    let mut numbers = words.map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    Ok(numbers
        .next()
        .flatten()
        .filter(|&pc| pc != 0)
        .zip(numbers.next().flatten())
        .map(|(pc, sp)| Registers::new(pc, sp)))
}
