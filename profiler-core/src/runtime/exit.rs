//! The last save, when the program exits of its own accord.

use super::ending::{self, Ending};
use super::save::save;
use super::state::Runtime;
use super::{mode, save_requests, signals};
use crate::services::kernel;
use crate::sys::signal;

pub(crate) extern "C" fn at_exit() {
    kernel::as_own_handler(save_at_exit);
}

fn save_at_exit() {
    // A child of `_Fork` has run no fork handler.
    if Runtime::of_this_process().is_none() || mode::is_off() {
        return;
    }
    signals::let_crashes_finish();
    ending::note_if_panicking();
    ending::settle(Ending::Exit);
    // Many programs call `exit` in a signal handler, which may have interrupted the allocator or the profiler.
    if save_requests::is_available() && signals::may_be_in_handler() {
        save_requests::save_within(None);
    } else {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}

/// Saves before an end that runs no exit handlers. Signal handlers and children of `vfork` may call it.
pub(crate) fn before_sudden_exit(status: i32) {
    kernel::as_own_handler(|| save_at_sudden_exit(status));
}

fn save_at_sudden_exit(status: i32) {
    if Runtime::of_this_process().is_none() || ending::is_saved() {
        return;
    }
    signals::let_crashes_finish();
    ending::settle_on_status(status);
    if save_requests::is_available() {
        signal::with_all_blocked(|| save_requests::save_within(None));
    } else if !signal::any_handler_may_be_running() {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}
