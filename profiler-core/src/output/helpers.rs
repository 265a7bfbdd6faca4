//! What this process is to the `rtau run` that it may be under.
//!
//! Every process below `rtau run` inherits the library, and at first none knows whether it is a program of the user's.
//! Until it starts a timer or initialises MPI it is a *helper*, which has only what every process has, such as file calls.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys::stderr;

static IS_HELPER: AtomicBool = AtomicBool::new(false);
static IS_WITHHELD: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_helper() -> bool {
    IS_HELPER.load(Relaxed)
}

/// Returns what it was before.
pub(crate) fn set_helper(is_helper: bool) -> bool {
    if !is_helper {
        stderr::release();
    }
    IS_HELPER.swap(is_helper, Relaxed)
}

/// Keeps this process from writing for as long as it is a helper.
pub fn withhold_profile() {
    IS_WITHHELD.store(true, Relaxed);
}

pub(crate) fn is_withheld() -> bool {
    is_helper() && IS_WITHHELD.load(Relaxed)
}

pub(crate) fn launched_pid() -> Option<u32> {
    std::env::var("RTAU_RUN_PID").ok()?.parse().ok()
}

/// The id of the `rtau run` that this process is under.
pub(crate) fn run_id() -> Option<String> {
    std::env::var("RTAU_RUN_ID").ok().filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether `rtau run` became this process.
pub(crate) fn is_launched() -> bool {
    launched_pid() == Some(std::process::id())
}
