//! What is recorded at an enter and an exit. Each mode has a [fast path](super::enter).

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Threads take the general path: before the start, and when anything optional is on.
    General,
    /// Only time is recorded, on the raw counter.
    Plain,
    /// Only time is recorded, and hot tiny functions are sampled.
    Throttling,
    /// Time is recorded on the raw counter, and so are the kernel's records.
    KernelEvents,
    /// Time is recorded on the raw counter, and traced.
    Tracing,
    /// Nothing is recorded or written, for the rest of the process's life.
    Off,
}

static IS_OFF: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn is_off() -> bool {
    IS_OFF.load(Relaxed)
}

pub(super) fn note(mode: Mode) {
    IS_OFF.store(mode == Mode::Off, Relaxed);
}
