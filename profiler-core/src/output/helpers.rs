//! What this process is to the `rtau run` that it may be under.
//!
//! Every process below `rtau run` inherits the library, and at first none knows whether it is a program of the user's.
//! Until it starts a timer or initialises MPI it is a *helper*, which has only what every process has, such as file calls.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::settings::warnings;
use crate::sys::{os, stderr};

static IS_HELPER: AtomicBool = AtomicBool::new(false);
static NEEDS_WORK: AtomicBool = AtomicBool::new(false);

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

/// For a process that has nothing but samples.
pub(super) fn ask_for_work() {
    NEEDS_WORK.store(true, Relaxed);
}

/// Whether it is a helper that has done too little to pass for the run, like a script's `mkdir`.
pub(super) fn is_negligible() -> bool {
    const A_FEW_SAMPLES: Duration = Duration::from_millis(50);
    is_helper() && !is_launched() && NEEDS_WORK.load(Relaxed) && os::cpu_time() < A_FEW_SAMPLES
}

/// For a profile that stands for a script's whole run only because no other process was busier.
pub(crate) fn note(is_per_process: bool) -> Option<(String, String)> {
    let sentence = "this is the busiest process that the command started, and any others are left out; \
                    with %p in PROFILEDIR each gets a profile";
    (is_helper() && !is_launched() && !is_per_process)
        .then(|| warnings::as_metadata("One process", sentence.to_owned()))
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
