//! The last save, when the program exits of its own accord.

use super::ending::{self, Ending};
use super::mode::{self, Mode};
use super::{Runtime, output, save, saver, signals};
use crate::sys::signal;

pub(crate) extern "C" fn at_exit() {
    crate::kernel::as_own_handler(save_at_exit);
}

fn save_at_exit() {
    // A child of `_Fork` has run no fork handler.
    if Runtime::get().is_none_or(|runtime| runtime.process_id != std::process::id()) || mode::is(Mode::Off) {
        return;
    }
    signals::let_crashes_finish();
    ending::note_if_panicking();
    ending::settle(Ending::Exit);
    // Many programs call `exit` in a signal handler, which may have interrupted the allocator or the profiler.
    if saver::is_available() && signals::may_be_in_handler() {
        saver::save_within(None);
    } else {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}

/// Saves before an end that runs no exit handlers. Signal handlers and children of `vfork` may call it.
pub(crate) fn before_sudden_exit(status: i32) {
    crate::kernel::as_own_handler(|| save_at_sudden_exit(status));
}

fn save_at_sudden_exit(status: i32) {
    if Runtime::get().is_none_or(|runtime| runtime.process_id != std::process::id()) || output::is_closed() {
        return;
    }
    signals::let_crashes_finish();
    ending::settle_on_status(status);
    if saver::is_available() {
        signal::with_all_blocked(|| saver::save_within(None));
    } else if !signal::any_handler_may_be_running() {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}
