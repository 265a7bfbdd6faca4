//! Starts the runtime early if the program's global allocator has timers.
//!
//! Recording never uses that allocator, but starting does. Were the first timer to run while the allocator holds its
//! lock, the start would wait for that lock for ever. So the allocator is tried out as the program is loaded.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys::image;

thread_local! {
    /// Set during the trial: whether a timer or an event has run.
    static TRIAL: Cell<Option<bool>> = const { Cell::new(None) };
}

static HAS_TIMERS: AtomicBool = AtomicBool::new(false);

pub(super) fn has_timers() -> bool {
    HAS_TIMERS.load(Relaxed)
}

/// Whether the allocator has timers, so that the runtime must start now.
pub(crate) fn run() -> bool {
    TRIAL.set(Some(false));
    image::exercise_global_allocator();
    HAS_TIMERS.store(TRIAL.take() == Some(true), Relaxed);
    has_timers()
}

/// Whether the runtime must not start just now. If so, it starts right after the trial.
pub(super) fn postpones_start() -> bool {
    TRIAL.get().inspect(|_| TRIAL.set(Some(true))).is_some()
}
