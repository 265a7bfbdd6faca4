//! Asks the saver thread for a save, and waits for it. All of this is async-signal-safe.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use crate::sys::progress::{LIMIT, has_stalled};
use crate::sys::thread::{self, now};
use crate::sys::{os, stderr};

/// How often a thread that waits looks whether the save is stuck.
const POLL: Duration = Duration::from_millis(100);

/// Requests are numbered, and one save serves all that came before it began.
pub(super) static REQUESTED: AtomicU32 = AtomicU32::new(0);
pub(super) static SERVED: AtomicU32 = AtomicU32::new(0);
/// What the saver thread sleeps on.
pub(super) static WAKE_UPS: AtomicU32 = AtomicU32::new(0);
pub(super) static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);
/// The kernel's id of the saver thread, or 0 before that runs.
pub(super) static KERNEL_ID: AtomicU32 = AtomicU32::new(0);

pub(super) fn is_available() -> bool {
    IS_AVAILABLE.load(SeqCst)
}

pub(super) fn is_saver_thread() -> bool {
    os::thread_id() == KERNEL_ID.load(SeqCst)
}

pub(super) fn request() -> u32 {
    let number = REQUESTED.fetch_add(1, SeqCst).wrapping_add(1);
    wake_saver();
    number
}

pub(super) fn wake_saver() {
    WAKE_UPS.fetch_add(1, SeqCst);
    thread::wake_all(&WAKE_UPS);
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
        thread::wait(&SERVED, served, POLL);
    }
}

/// Whether a save that was asked for at `start` is stuck. If so, says that once.
pub(super) fn gives_up(start: Duration) -> bool {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    let is_stuck = !is_available() || has_stalled(start);
    if is_stuck && !HAS_SAID.swap(true, SeqCst) {
        stderr::write(["rtau: gave up saving the profile, because the heap or the file system does not respond; \
             RTAU_SNAPSHOT_INTERVAL keeps an earlier one\n"]);
    }
    is_stuck
}

/// Called on the saver thread when it has crashed: releases those who wait for it.
pub(super) fn abandon() -> ! {
    IS_AVAILABLE.store(false, SeqCst);
    loop {
        thread::sleep(LIMIT);
    }
}
