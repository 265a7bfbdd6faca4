//! `TAU_SAMPLING`: call stacks. Enter and exit take no part.
//!
//! ```text
//! a running thread   a signal, by its CPU time ──┐
//! a blocked thread   the watching thread ────────┼─► stacks, python ─► addresses ─► naming ─► pruning ─► rows
//! an MPI call        the call itself ────────────┘        as it happens        │         at a save
//! ```
//!
//! `itimer` goes by the kernel's tick, which is 1 to 10 ms. A shorter period gives no more samples than one a tick,
//! but their weights stay right. A thread that keeps blocking is sampled at random ticks, since the first tick after
//! each period would favour the code next to its sleeps. If it also has to wait for its CPU, its loop falls into step
//! with the tick, so `task-clock` then takes its samples in user space. Where `perf_event_open` is denied, the profile
//! says that they may be skewed. Linux drops the samples of `task-clock`, and those of hardware events, beyond
//! `kernel.perf_event_max_sample_rate` a second, and rtau does not notice that.
//!
//! `page-faults` are sampled as they end, minor and major ones apart, so one that ends in a signal is not.
//!
//! | Case | Effect |
//! |---|---|
//! | The program has a `SIGURG` handler at the start, as Go does | No samples, and a message |
//! | It asks for `SIGURG`'s handler | Under `rtau run` it is told of none, and may put that back. Otherwise it gets rtau's |
//! | A thread blocks all signals | Under `rtau run`, `SIGURG` is spared, though the thread is told that it is blocked. One that somebody sends stays pending, but can make a call fail with `EINTR`, and ends that thread's samples until it is unblocked |
//! | It installs one later | It gets one signal from each thread, a few from one that has just been waiting for its CPU, or all those of a breakpoint. Sampling ends, and the profile says so |
//! | A thread blocks `SIGURG` in any other way | A stretch of 50 ms or so, as in a handler with a full mask, goes to `(with signals blocked)`, and a shorter one to the line that ends it. `sigwait`, or `ppoll` and `sigsuspend` with an open mask, can get the signal |
//! | Linux before 5.10 on x86-64, or before 5.16 on Arm | The timer could interrupt a system call, so `task-clock` is used. If that is denied, the timer is used with a warning. This has not been run on such a kernel |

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
