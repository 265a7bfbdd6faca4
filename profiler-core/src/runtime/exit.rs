//! The last save, when the program ends of its own accord.

use super::ending::{self, Ending};
use super::save::save;
use super::state::{Runtime, holding_stack};
use super::{children, mode, save_requests, signals};
use crate::services::kernel;
use crate::sys::{heap, os, signal};

pub(crate) extern "C" fn at_exit() {
    kernel::as_own_handler(save_at_exit);
}

fn save_at_exit() {
    // A child of `_Fork` has run no fork handler.
    if Runtime::of_this_process().is_none() || mode::is_off() {
        return children::note_end();
    }
    signals::let_crashes_finish();
    ending::note_if_panicking();
    ending::settle(Ending::Exit);
    // Many programs call `exit` in a signal handler, which may have interrupted the allocator or the profiler. And a
    // save that runs out of memory must not take the program's thread with it.
    holding_stack(|| match save_requests::is_available() && (signals::may_be_in_handler() || !heap::has_room()) {
        true => save_requests::save_within(None),
        false => save(Ending::Exit),
    });
    signals::die_if_stopped();
}

/// Saves before an end that runs no exit handlers. Signal handlers and children of `vfork` may call it.
pub(crate) fn before_sudden_exit(status: i32) {
    kernel::as_own_handler(|| {
        if Runtime::of_this_process().is_none() {
            children::note_end();
        } else if !ending::is_saved() {
            signals::let_crashes_finish();
            ending::settle_on_status(status);
            save_from_anywhere();
        }
    });
}

/// The same before `exec` or `daemon`, after which the process goes on if they fail.
pub(crate) fn before_handing_over(ending: Ending) {
    const FORK_TO_EXEC: std::time::Duration = std::time::Duration::from_millis(20);
    // Most children of `fork` exist only to call `exec`.
    let has_worked = |runtime: &Runtime| !runtime.is_forked || os::cpu_time() > FORK_TO_EXEC;
    if Runtime::of_this_process().is_some_and(has_worked) && !mode::is_off() {
        kernel::as_own_handler(|| ending::on_occasion(ending, save_from_anywhere));
    }
}

fn save_from_anywhere() {
    if save_requests::is_available() || heap::is_global() {
        signal::with_all_blocked(|| signals::save_from_handler(None));
    } else if !signal::any_handler_may_be_running() {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}
