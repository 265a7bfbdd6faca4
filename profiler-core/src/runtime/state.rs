//! What a process has once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rtau_writer::select::Selection;

use super::thread::{self, Thread, Threads};
use crate::output::place::Place;
use crate::output::saves::Output;
use crate::record::own_work::Signals;
use crate::record::throttle::Policy;
use crate::services::trace::Tracer;
use crate::services::waiting::Bins;
use crate::settings::{Settings, warnings};
use crate::sys::clock::Clock;
use crate::sys::memory::OptionalLink;
use crate::sys::thread::{now, sleep};
use crate::sys::{os, progress};

pub(crate) struct Runtime {
    pub(crate) settings: &'static Settings,
    /// The `tau.conf` that was read.
    pub(super) conf_path: Option<PathBuf>,
    pub(super) selection: Option<&'static Selection>,
    pub(super) clock: Clock,
    pub(super) process_id: u32,
    /// As it was at the start. A child of `fork` makes its own from it.
    pub(super) first_place: Place,
    pub(super) is_forked: bool,
    /// The rank and the job's size, or 0 for an unknown one. Signal handlers read them, so they are not under a lock.
    pub(super) rank_and_size: [AtomicU32; 2],
    /// Ticks for one enter and exit.
    pub(super) timer_cost: OnceLock<u64>,
    pub(super) throttle_policy: OnceLock<Policy>,
    /// Whether the watching thread can tell that another is blocked.
    pub(super) sees_waits: AtomicBool,
    /// The main thread's run over time.
    pub(super) bins: std::sync::Mutex<Bins>,
    pub(crate) threads: Threads,
    pub(super) output: Mutex<Output>,
    pub(super) tracer: Option<Tracer>,
}

/// No save waits longer than this for the one before it, even if that makes progress.
const LONGEST_SAVE: Duration = Duration::from_secs(300);

/// Set by the first timer or event, unless profiling is off.
pub(super) static RUNTIME: OptionalLink<Runtime> = OptionalLink::none();

impl Runtime {
    #[inline]
    pub(crate) fn get() -> Option<&'static Self> {
        RUNTIME.get()
    }

    /// `None` in a child of `fork`, `_Fork` or `vfork`, which has its parent's.
    pub(super) fn of_this_process() -> Option<&'static Self> {
        Self::get().filter(|runtime| runtime.process_id == std::process::id())
    }

    /// It uses no thread-local variable, since in a shared library that can call `malloc`.
    pub(super) fn sampled_thread(kernel_id: u32) -> Option<&'static Thread> {
        Self::get()?.threads.iter().find(|thread| thread.sampler.is_of(kernel_id))
    }

    pub(crate) fn rank(&self) -> u32 {
        self.rank_and_size[0].load(SeqCst)
    }

    pub(super) fn job_size(&self) -> Option<u32> {
        Some(self.rank_and_size[1].load(SeqCst)).filter(|&size| size > 0)
    }

    /// `None` if another save does not end, as on a file system that hangs.
    pub(super) fn output(&self) -> Option<MutexGuard<'_, Output>> {
        static STUCK: warnings::Once =
            warnings::Once::new("Saves", "a save was left out, because the one before it did not finish");
        let start = now();
        while !progress::has_stalled(start) && now() < start + LONGEST_SAVE {
            if let Some(output) = self.output.try_lock() {
                return Some(output);
            }
            sleep(Duration::from_micros(200));
        }
        STUCK.raise();
        None
    }
}

/// Runs a save that is to show where the calling thread is now.
pub(super) fn holding_stack<R>(save: impl FnOnce() -> R) -> R {
    match Runtime::sampled_thread(os::thread_id()) {
        Some(thread) => thread.sampler.holding_stack(save),
        None => save(),
    }
}

/// Runs the profiler's own work if the runtime has started. No open timer is charged, and no panic gets out.
pub(crate) fn as_profiler<R>(work: impl FnOnce(&'static Runtime) -> R) -> Option<R> {
    let runtime = Runtime::get()?;
    let work = || catch_unwind(AssertUnwindSafe(|| work(runtime))).ok();
    thread::without_recording(Signals::Delivered, |thread| match thread {
        Some(thread) => thread.uncharged(work),
        None => work(),
    })?
}
