//! OpenMP. GCC's runtime is seen by standing in for its functions, and LLVM's and Intel's through OMPT.
//!
//! Those two also have GCC's functions, to which the stubs then only jump. So nothing is counted twice.

mod gomp;
mod ompt;
mod runtimes;
mod thunks;
mod timers;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn turn_on() {
    IS_ON.store(true, Relaxed);
}

fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// The next library may be loaded at the same addresses.
pub fn forget_unloaded() {
    runtimes::forget_callers();
    timers::forget();
}
