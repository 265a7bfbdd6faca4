//! The thread that saves for signal handlers and at intervals. Asking it and waiting for it are async-signal-safe.

use std::ffi::c_void;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use super::ending::Ending;
use super::schedule::{Job, Schedule};
use super::{Runtime, signals, threads};
use crate::sys::thread::{self, now};
use crate::sys::{os, signal};

/// A save that finishes no file for this long is given up.
const LIMIT: Duration = Duration::from_secs(10);
/// How often the thread looks at the open timers, and at whether it is the last thread.
const TICK: Duration = Duration::from_secs(1);
/// The same, while a signal is still to be taken.
const SHORT_TICK: Duration = Duration::from_millis(100);

/// Requests are numbered, and one save serves all that came before it began.
static REQUESTED: AtomicU32 = AtomicU32::new(0);
static SERVED: AtomicU32 = AtomicU32::new(0);
static PROGRESS_AT_MS: AtomicU64 = AtomicU64::new(0);
static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);
static KERNEL_ID: AtomicU32 = AtomicU32::new(0);
static RANK: AtomicU32 = AtomicU32::new(0);
static SIZE: AtomicU32 = AtomicU32::new(1);
static MUST_END: AtomicBool = AtomicBool::new(false);

pub(super) fn start() -> io::Result<()> {
    MUST_END.store(false, SeqCst);
    KERNEL_ID.store(0, SeqCst);
    thread::spawn_deaf(body).inspect(|()| IS_AVAILABLE.store(true, SeqCst))
}

/// Runs `work` while this thread does not exist, for the system calls that only a process with one thread may make.
pub fn without_saver<R>(work: impl FnOnce() -> R) -> R {
    if !is_available() || Runtime::get().is_none_or(|runtime| runtime.process_id != std::process::id()) {
        return work();
    }
    MUST_END.store(true, SeqCst);
    let deadline = now() + LIMIT;
    let is_there = || KERNEL_ID.load(SeqCst) == 0 || os::has_thread(KERNEL_ID.load(SeqCst));
    while is_there() && now() < deadline {
        thread::wake_all(&REQUESTED);
        thread::sleep(Duration::from_micros(100));
    }
    let result = work();
    // A process that has made a namespace of process ids can start no thread.
    if threads::unrecorded(|_| is_available() || start().is_ok()) != Some(true) {
        signals::uninstall();
    }
    MUST_END.store(false, SeqCst);
    result
}

pub(super) fn is_available() -> bool {
    IS_AVAILABLE.load(SeqCst)
}

pub(super) fn is_this_thread() -> bool {
    os::thread_id() == KERNEL_ID.load(SeqCst)
}

pub(super) fn request() -> u32 {
    let number = REQUESTED.fetch_add(1, SeqCst).wrapping_add(1);
    thread::wake_all(&REQUESTED);
    number
}

/// Asks for a save, and waits until it is done (true), is given up, or has outlasted `patience`.
pub(super) fn save_within(patience: Option<Duration>) -> bool {
    let (start, number) = (now(), request());
    loop {
        let served = SERVED.load(SeqCst);
        if served.wrapping_sub(number).cast_signed() >= 0 {
            return true;
        }
        if patience.is_some_and(|patience| now() >= start + patience) || gives_up(start) {
            return false;
        }
        thread::wait(&SERVED, served, SHORT_TICK);
    }
}

/// Whether a save that was asked for at `start` is stuck. If so, says that once.
pub(super) fn gives_up(start: Duration) -> bool {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    let is_stuck = !is_available() || has_stalled(start);
    if is_stuck && !HAS_SAID.swap(true, SeqCst) {
        os::write_to_stderr(
            "rtau: gave up saving the profile, because the heap or the file system does not respond; \
             RTAU_SNAPSHOT_INTERVAL keeps an earlier one\n",
        );
    }
    is_stuck
}

/// Whether no file has been finished for too long, counted from `start` at the earliest.
pub(super) fn has_stalled(start: Duration) -> bool {
    now() > start.max(Duration::from_millis(PROGRESS_AT_MS.load(SeqCst))) + LIMIT
}

pub(crate) fn note_progress() {
    PROGRESS_AT_MS.store(now().as_millis() as u64, SeqCst);
}

/// Called on this thread when it has crashed: releases those who wait for it.
pub(super) fn abandon() -> ! {
    IS_AVAILABLE.store(false, SeqCst);
    loop {
        thread::sleep(LIMIT);
    }
}

extern "C" fn body(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"rtau-saver");
    KERNEL_ID.store(os::thread_id(), SeqCst);
    threads::unrecorded(|_| Runtime::get().map(serve));
    IS_AVAILABLE.store(false, SeqCst);
    std::ptr::null_mut()
}

/// Returns when it is told to, or when the program has no thread left.
fn serve(runtime: &'static Runtime) {
    let (started, mut schedule) = (now(), Schedule::new(runtime.settings.periodic));
    let mut next_tick = now() + SHORT_TICK;
    while !MUST_END.load(SeqCst) {
        let (requested, time) = (REQUESTED.load(SeqCst), now() - started);
        let next_save = started.saturating_add(schedule.due(time, || job(runtime)));
        if requested != SERVED.load(SeqCst) {
            // A fault with its signal blocked would end the process at once, and with another status.
            let heard = if signals::a_thread_is_crashing() { &signals::CRASHES[..] } else { &[] };
            signal::with_unblocked(heard, || runtime.save(Ending::Dump));
            SERVED.store(requested, SeqCst);
            thread::wake_all(&SERVED);
        } else if started + time >= next_save {
            runtime.save(Ending::Periodic);
            schedule.note_save(time, now() - started, job(runtime));
        }
        if now() >= next_tick {
            signals::catch_up();
            runtime.threads.iter().for_each(|thread| thread.stay.observe(&thread.recorder));
            if !runtime.threads.main_is_attached() && os::is_last_thread() {
                return;
            }
            next_tick = now() + if signals::any_is_postponed() { SHORT_TICK } else { TICK };
        }
        thread::wait(&REQUESTED, requested, next_save.min(next_tick).saturating_sub(now()));
    }
}

/// Takes every rank to have as many files as this one.
fn job(runtime: &Runtime) -> Job {
    let (rank, size) = (RANK.load(SeqCst), SIZE.load(SeqCst));
    let files_of_thread = crate::counters::metric_count() + usize::from(runtime.settings.trace);
    Job { rank, files: u64::from(size) * (runtime.threads.iter().count().max(1) * files_of_thread) as u64 }
}

pub(super) fn set_place(rank: u32, size: Option<u32>) {
    RANK.store(rank, SeqCst);
    // On average, a rank is half the size.
    SIZE.store(size.unwrap_or(rank.saturating_mul(2)).max(1), SeqCst);
}
