//! What the loader calls, as the program starts and ends.

use crate::runtime::{allocator_trial, enter, exit, start};

/// Runs before the program's own constructors, which might allocate.
#[used]
#[unsafe(link_section = ".init_array.00200")]
static AT_LOAD: extern "C" fn() = at_load;

/// Runs after `atexit` handlers and thread-local destructors, so their timers are in the profile.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = exit::at_exit;

extern "C" fn at_load() {
    crate::sys::stderr::remember();
    start::renew_exit_hook();
    if allocator_trial::run() {
        enter::record(|_| ());
    }
}
