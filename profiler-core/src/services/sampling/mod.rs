//! `TAU_SAMPLING`: call stacks. Enter and exit take no part.
//!
//! ```text
//! a running thread   a signal, by its CPU time ──┐
//! a blocked thread   the watching thread ────────┼─► stacks, python ─► addresses ─► naming ─► pruning ─► rows
//! an MPI call        the call itself ────────────┘        as it happens        │         at a save
//! ```

mod blocked;
mod call_sites;
mod fine_clock;
mod histogram;
mod libraries;
mod mappings;
mod naming;
mod pace;
mod pruning;
mod python;
mod report;
mod rows;
mod sampler;
mod source;
mod stacks;
mod waits;

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use self::blocked::{Latest, Walker};
pub(crate) use self::call_sites::{CallSite, Caller};
pub(crate) use self::fine_clock::FineClock;
use self::naming::Namer;
pub(crate) use self::report::{Located, Snapshot, add_rows};
pub(crate) use self::sampler::{Charge, Sampler, look_at_libraries};
use self::sampler::{SAMPLING, Sampling};
use self::source::Source;
use crate::settings::{Settings, warnings};
use crate::sys::alarm::{self, OnSignal};
use crate::sys::sync::lock;
use crate::sys::{code, heap, os};

/// Returns the period in nanoseconds at which the kernel is to take samples of itself, if it can and should.
pub(crate) fn start(settings: &Settings, rank: u32, kernel_can_sample: bool, on_signal: OnSignal) -> Option<u64> {
    if !alarm::install_handler(on_signal) {
        let sentence = "no samples are taken, because the program has a handler for SIGURG, the signal that takes them";
        warnings::warn_for_job(rank, "Samples", sentence);
        return None;
    }
    let period = settings.sample_period.map(|period| period.get().into());
    let source = Source::choose(settings.sample_source.to_string_lossy().trim(), period, rank, kernel_can_sample);
    let in_kernel = (kernel_can_sample && source.is_time() && !source.is_timer()).then(|| source.kernel_period());
    let has_stacks = settings.unwinds && settings.callpath;
    if has_stacks {
        python::start(rank);
    }
    let _ = SAMPLING.set(Sampling {
        source,
        has_stacks,
        namer: Mutex::new(Namer::new()),
        explained: (os::cpu_time().as_nanos() as u64).into(),
        naming_thread: 0.into(),
        watched_process: 0.into(),
    });
    // Only then can a handler number a thread.
    if heap::is_global() {
        alarm::call_other_threads();
    }
    in_kernel
}

/// The event that the settings ask to sample by, unless that is time.
pub(crate) fn event(settings: &Settings) -> Option<&str> {
    settings.sample_source.to_str().map(str::trim).filter(|name| settings.sampling && !source::is_timer(name))
}

pub(crate) fn is_on() -> bool {
    SAMPLING.get().is_some()
}

pub(crate) fn has_stacks() -> bool {
    SAMPLING.get().is_some_and(|sampling| sampling.has_stacks)
}

/// The mean time between two looks at the blocked threads, if they are to be sampled.
pub(crate) fn watching_period() -> Option<Duration> {
    const SHORTEST: Duration = Duration::from_millis(1);
    let sampling = SAMPLING.get().filter(|sampling| sampling.has_stacks && sampling.source.is_time())?;
    Some(Duration::from_nanos(sampling.source.kernel_period()).max(SHORTEST))
}

/// To be called by the watching thread after each round, with the CPU time that this took.
pub(crate) fn note_round(nanoseconds: u64, takes_samples: bool) {
    if let Some(sampling) = SAMPLING.get() {
        sampling.watched_process.store(if takes_samples { std::process::id() } else { 0 }, Relaxed);
        sampling.explained.fetch_add(nanoseconds, Relaxed);
    }
}

/// Whether a walk has met code that [`look_at_libraries`] might explain.
pub(crate) fn has_met_unknown_code() -> bool {
    stacks::objects::take_doubt()
}

/// To be called before and after a library may be unloaded, so that its samples keep their names.
pub(crate) fn follow_loader() {
    if let Some(sampling) = SAMPLING.get() {
        // Before the lock, since a library's destructor can come here with the loader's.
        let segments = code::loaded_segments();
        lock(&sampling.namer).mappings.follow_loader(segments);
    }
}

/// To be called likewise, even in the profiler's own work.
pub(crate) fn set_unloading(is_unloading: bool) {
    if SAMPLING.get().is_some_and(|sampling| !sampling.is_watched()) {
        blocked::forget_walk();
    }
    blocked::set_unloading(is_unloading);
}
