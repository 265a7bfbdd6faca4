//! The one switch that enter and exit look at.

use crate::ways;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Threads take the general way: before the start, and when anything optional is on.
    General,
    /// Only time is recorded, on the raw counter.
    Plain,
    /// Only time is recorded, and hot tiny functions are sampled.
    Throttling,
    /// Time is recorded on the raw counter, and so are the kernel's records.
    Watching,
    /// Time is recorded on the raw counter, and traced.
    Tracing,
    /// Nothing is recorded or written, for the rest of the process's life.
    Off,
}

#[inline(always)]
pub(crate) fn is(mode: Mode) -> bool {
    ways::current().mode == mode
}

pub(crate) fn set(mode: Mode) {
    ways::follow(mode);
}
