//! Keeps out the profiled code that the profiler's own work runs into: allocators and signal handlers.

use std::cell::Cell;

thread_local! {
    /// It has no destructor, so it can be read at every point of a thread's life.
    static IS_AT_WORK: Cell<bool> = const { Cell::new(false) };
}

/// False if this thread is in the profiler already. Otherwise it is from now on, until [`end`].
#[inline(always)]
pub(crate) fn begin() -> bool {
    !IS_AT_WORK.replace(true)
}

#[inline(always)]
pub(crate) fn end() {
    IS_AT_WORK.replace(false);
}
