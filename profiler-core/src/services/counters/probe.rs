//! One thread's counters, from its first timer to its end.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once};

use rtau_perf::{Counters, Estimate, Reader};
use rtau_writer::Profile;

use super::tallies::Tally;
use super::{COUNTING, Counting, scaling, time};
use crate::settings::warnings;
use crate::sys::sync::lock_of_thread as lock;

/// What only the counted thread uses.
struct Own {
    reader: Reader,
    readings: Vec<u64>,
}

thread_local! {
    /// `detach` drops it. A destructor would run before the thread's last timers have stopped.
    static OWN: ManuallyDrop<Cell<Option<Box<Own>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// The counts of a thread number. Threads that use the number in turn each open their own counters.
#[derive(Default)]
pub(crate) struct Probe {
    /// For snapshots. The thread cannot end while this is locked.
    counters: Mutex<Option<Counters>>,
    /// Set once any stretch went uncounted, since the totals are then wrong.
    is_lost: AtomicBool,
}

impl Probe {
    /// How many counts a reading has.
    pub(crate) fn width() -> usize {
        COUNTING.get().map_or(0, |counting| counting.plan.width())
    }

    /// Starts counting the thread with this kernel id, unless it is counted already.
    pub(crate) fn open(&self, thread: u32) {
        let Some(Counting { plan, .. }) = COUNTING.get().filter(|_| Self::width() > 0) else { return };
        if self.is_lost.load(Relaxed) || lock(&self.counters).is_some() {
            return;
        }
        match plan.open_for(thread) {
            Ok(counters) => *lock(&self.counters) = Some(counters),
            Err(refusal) => self.lose(refusal),
        }
    }

    /// Called on the counted thread, after `open`.
    pub(crate) fn attach(&self) {
        let Some(counters) = lock(&self.counters).clone() else { return };
        let own = Box::new(Own { reader: counters.reader(), readings: vec![0; Self::width()] });
        OWN.with(|slot| slot.set(Some(own)));
    }

    /// Closes the descriptors. Called on the counted thread.
    pub(crate) fn detach(&self) {
        let _closed_after_unlocking = (OWN.with(|own| own.take()), lock(&self.counters).take());
    }

    /// Reads on the counted thread. The counts are empty if it has no counters.
    ///
    /// It is inlined down to the system call, after which each return from an older frame is mispredicted.
    #[inline(always)]
    pub(crate) fn read<R>(&self, consume: impl FnOnce(&[u64]) -> R) -> R {
        let own = self.take_reading();
        let result = consume(own.as_ref().map_or(&[], |own| &own.readings));
        Self::put_back(own);
        result
    }

    /// Not generic, so that it is compiled once however many callers `read` has.
    #[inline(always)]
    fn take_reading(&self) -> Option<Box<Own>> {
        let mut own = OWN.with(|slot| slot.take());
        if let Some(Own { reader, readings }) = own.as_deref_mut()
            && let Err(_) = reader.read(readings)
        {
            own = None;
            self.lose_descriptors();
        }
        own
    }

    #[inline(always)]
    fn put_back(own: Option<Box<Own>>) {
        // The slot is empty, and forgetting its content says so to the compiler.
        std::mem::forget(OWN.with(|slot| slot.replace(own)));
    }

    /// Reads on any thread. Empty if there are no counters.
    pub(crate) fn read_from_other_thread(&self) -> Vec<u64> {
        let mut readings = vec![0; Self::width()];
        let result = lock(&self.counters).as_ref().map(|counters| counters.read(&mut readings));
        match result {
            Some(Ok(())) => return readings,
            Some(Err(_)) => self.lose_descriptors(),
            None => {}
        }
        Vec::new()
    }

    #[cold]
    fn lose_descriptors(&self) {
        self.lose("the program closed their descriptors; have it leave open those that it did not open itself");
    }

    #[cold]
    fn lose(&self, why: impl std::fmt::Display) {
        static SAID: Once = Once::new();
        self.is_lost.store(true, Relaxed);
        let _closed_after_unlocking = lock(&self.counters).take();
        SAID.call_once(|| {
            let sentence = format!("some threads have no counters, and only their time is written: {why}");
            warnings::say(&sentence);
            warnings::note("Threads without counters", sentence);
        });
    }

    /// Appends the columns of each counted metric to a meter's time, from the meter's counts.
    pub(crate) fn add_columns(counts: &[u64], tallies: &[u64], has_kernel: bool, columns: &mut Vec<u64>) {
        let metrics = COUNTING.get().into_iter().flat_map(|counting| counting.plan.metrics());
        columns.extend(metrics.flat_map(|metric| scaling::columns(metric.estimate(counts), metric.enabled(counts))));
        columns.extend(super::tallies_in_use().iter().flat_map(|tally| match tally {
            Tally::Kernel(_) if !has_kernel => scaling::columns(Estimate { value: None, share: 0.0 }, 1),
            _ => scaling::columns(Estimate { value: Some(tallies[tally.index()]), share: 1.0 }, 0),
        }));
    }

    /// Turns the rows' columns into one value for each metric, and names and marks the metrics.
    pub(crate) fn finish(&self, profile: &mut Profile) {
        profile.metrics = vec![time()];
        let Some(Counting { plan, metrics, refused, .. }) = COUNTING.get() else { return };
        let is_partial = plan.metrics().iter().map(|metric| metric.partial).chain(std::iter::repeat(false));
        scaling::finish(profile, metrics.iter().zip(is_partial), self.is_lost.load(Relaxed));
        refused.iter().for_each(|name| scaling::mark_as_not_counted(profile, name));
    }
}
