//! The thread that saves for signal handlers and at intervals.

use std::ffi::c_void;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::ending::Ending;
use super::save_requests::{IS_AVAILABLE, KERNEL_ID, REQUESTED, SERVED, WAKE_UPS, is_available, wake_saver};
use super::schedule::{Job, Schedule};
use super::state::Runtime;
use super::{save, signals, watcher};
use crate::record::own_work::Signals;
use crate::services::{counters, kernel};
use crate::sys::progress::LIMIT;
use crate::sys::thread::{self, now};
use crate::sys::{os, signal};

/// How often the thread looks at the open timers, and at whether it is the last thread.
const TICK: Duration = Duration::from_secs(1);
/// The same, while a signal is still to be taken.
const SHORT_TICK: Duration = Duration::from_millis(100);

static MUST_END: AtomicBool = AtomicBool::new(false);

pub(super) fn start() -> io::Result<()> {
    MUST_END.store(false, SeqCst);
    KERNEL_ID.store(0, SeqCst);
    // Not by the saver, whose one call of `malloc` would reserve an arena of 64 MiB.
    watcher::start();
    let started = thread::spawn_with_signals_blocked(body);
    started.inspect(|()| IS_AVAILABLE.store(true, SeqCst)).inspect_err(|_| watcher::stop())
}

/// Runs `work` while this thread does not exist, for the system calls that only a process with one thread may make.
pub(crate) fn without_saver<R>(work: impl FnOnce() -> R) -> R {
    if !is_available() || Runtime::of_this_process().is_none() {
        return work();
    }
    MUST_END.store(true, SeqCst);
    let deadline = now() + LIMIT;
    let is_there = || KERNEL_ID.load(SeqCst) == 0 || os::has_thread(KERNEL_ID.load(SeqCst));
    while is_there() && now() < deadline {
        wake_saver();
        thread::sleep(Duration::from_micros(100));
    }
    let result = work();
    // A process that has made a namespace of process ids can start no thread.
    if super::thread::without_recording(Signals::Delivered, |_| is_available() || start().is_ok()) != Some(true) {
        signals::uninstall();
    }
    MUST_END.store(false, SeqCst);
    result
}

extern "C" fn body(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"rtau-saver");
    KERNEL_ID.store(os::thread_id(), SeqCst);
    super::thread::without_recording(Signals::Delivered, |_| {
        Runtime::get().inspect(|runtime| serve(runtime));
        watcher::stop();
    });
    IS_AVAILABLE.store(false, SeqCst);
    std::ptr::null_mut()
}

/// Returns when it is told to, or when the program has no thread left.
fn serve(runtime: &'static Runtime) {
    let (started, mut schedule) = (now(), Schedule::new(runtime.settings.periodic));
    let mut next_tick = now() + SHORT_TICK;
    while !MUST_END.load(SeqCst) {
        let wake_ups = WAKE_UPS.load(SeqCst);
        kernel::start_drainers();
        let (requested, time) = (REQUESTED.load(SeqCst), now() - started);
        let next_save = started.saturating_add(schedule.due(time, || job(runtime)));
        if requested != SERVED.load(SeqCst) {
            // A fault with its signal blocked would end the process at once, and with another status.
            let heard = if signals::a_thread_is_crashing() { &signal::CRASHES[..] } else { &[] };
            signal::with_unblocked(heard, || save::save_now(runtime, Ending::Dump));
            SERVED.store(requested, SeqCst);
            thread::wake_all(&SERVED);
        } else if started + time >= next_save {
            save::save_now(runtime, Ending::Periodic);
            schedule.note_save(time, now() - started, job(runtime));
        }
        if now() >= next_tick {
            signals::catch_up();
            runtime.threads.iter().for_each(|thread| thread.call_age.observe(&thread.recorder));
            if !runtime.threads.main_is_attached() && os::has_only_own_threads(1 + watcher::count()) {
                return;
            }
            next_tick = now() + if signals::any_is_postponed() { SHORT_TICK } else { TICK };
        }
        thread::wait(&WAKE_UPS, wake_ups, next_save.min(next_tick).saturating_sub(now()));
    }
}

/// Takes every rank to have as many files as this one.
fn job(runtime: &Runtime) -> Job {
    // On average, a rank is half the size.
    let (rank, size) = (runtime.rank(), runtime.job_size().unwrap_or(runtime.rank().saturating_mul(2)).max(1));
    let files_of_thread = counters::metrics().map_or(1, |metrics| metrics.len()) + usize::from(runtime.settings.trace);
    Job { rank, files: u64::from(size) * (runtime.threads.iter().count().max(1) * files_of_thread) as u64 }
}
