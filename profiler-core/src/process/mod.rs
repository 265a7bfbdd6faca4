//! The process-wide side of the runtime: what there is once, and the ways in to it.

pub(crate) mod allocator;
pub(crate) mod control;
pub(crate) mod earlier_runs;
pub(crate) mod ending;
mod exit;
mod gauge;
mod launcher;
pub(crate) mod merging;
pub(crate) mod metadata;
pub(crate) mod mode;
pub(crate) mod mpi_call;
mod open_stack;
mod output;
mod overhead;
pub(crate) mod place;
mod profiles;
pub(crate) mod run;
pub(crate) mod saver;
mod schedule;
pub(crate) mod settings;
pub(crate) mod signals;
mod start;
pub(crate) mod threads;
pub(crate) mod trace;
mod triggers;
pub(crate) mod warnings;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};
use std::time::Duration;

use rtau_writer::select::Selection;

use self::ending::Ending;
pub(crate) use self::exit::{at_exit, before_sudden_exit};
use self::output::Output;
use self::overhead::Overhead;
use self::settings::Settings;
use self::threads::Threads;
use crate::mpi::World;
use crate::sys::clock::Clock;
use crate::sys::signal;
use crate::sys::thread::now;

pub(crate) struct Runtime {
    pub(crate) settings: Settings,
    /// The `tau.conf` that was read.
    conf_path: Option<PathBuf>,
    selection: Option<Selection>,
    overhead: Overhead,
    clock: Clock,
    process_id: u32,
    pub(crate) threads: Threads,
    output: Mutex<Output>,
    pub(crate) tracer: Option<trace::Tracer>,
}

/// No save waits longer than this for the one before it, even if that makes progress.
const LONGEST_SAVE: Duration = Duration::from_secs(300);

/// Set by the first timer or event. It holds `None` if profiling is off.
static RUNTIME: OnceLock<Option<Runtime>> = OnceLock::new();

impl Runtime {
    #[inline]
    pub(crate) fn get() -> Option<&'static Self> {
        RUNTIME.get()?.as_ref()
    }

    /// `None` if another save does not end, as on a file system that hangs.
    fn output(&self) -> Option<MutexGuard<'_, Output>> {
        static STUCK: warnings::Once =
            warnings::Once::new("Saves", "a save was left out, because the one before it did not finish");
        let start = now();
        loop {
            match self.output.try_lock() {
                Ok(output) => return Some(output),
                Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) if saver::has_stalled(start) || now() > start + LONGEST_SAVE => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        STUCK.raise();
        None
    }

    pub(crate) fn join_world(&self, world: World) {
        crate::sampling::look_at_libraries();
        if let Some(mut output) = self.output() {
            output.join_world(world);
        }
    }

    /// Writes every thread's profile as it stands. No panic gets out.
    fn save(&self, occasion: Ending) {
        let save = || self.output().map(|mut output| output.save(self, occasion));
        let _ = signal::without_file_size_signal(|| catch_unwind(AssertUnwindSafe(save)));
    }
}

/// Saves on the calling thread.
pub(crate) fn save(occasion: Ending) {
    housekeeping(|runtime| runtime.save(occasion));
}

/// Runs the profiler's own work if the runtime has started. No open timer is charged, and no panic gets out.
pub(crate) fn housekeeping<R>(work: impl FnOnce(&'static Runtime) -> R) -> Option<R> {
    let runtime = Runtime::get()?;
    let work = || catch_unwind(AssertUnwindSafe(|| work(runtime))).ok();
    threads::unrecorded(|thread| match thread {
        Some(thread) => thread.aside(work),
        None => work(),
    })?
}

/// The calling thread's rows, for rtau's own tests.
pub fn snapshot_current_thread() -> rtau_writer::Profile {
    let snapshot = |thread| Some(Runtime::get()?.profile_of(thread, 0, Vec::new(), &mut Default::default()));
    threads::record(snapshot).flatten().unwrap_or_default()
}
