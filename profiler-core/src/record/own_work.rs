//! Keeps out the profiled code that the profiler's own work runs into: allocators and signal handlers.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use crate::sys::signal::{self, Delivery};

/// What becomes of a signal that the program handles, while the profiler is at work on its thread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signals {
    /// It waits. Its handler might leave by `longjmp`, with the work half done.
    Deferred,
    /// Its handler runs, and records nothing. This is for work that can take long.
    Delivered,
}

// None has a destructor, so they can be read at every point of a thread's life.
thread_local! {
    static AT_WORK: Cell<Option<Signals>> = const { Cell::new(None) };
    static IS_HOLDING: Cell<bool> = const { Cell::new(false) };
    static DEFERRED: Cell<u64> = const { Cell::new(0) };
}

/// False if this thread is in the profiler already. Otherwise it is from now on, until [`end`].
#[inline(always)]
pub(crate) fn begin(signals: Signals) -> bool {
    let is_free = AT_WORK.get().is_none();
    if is_free {
        AT_WORK.set(Some(signals));
    }
    compiler_fence(SeqCst);
    is_free
}

#[inline(always)]
pub(crate) fn end() {
    compiler_fence(SeqCst);
    AT_WORK.set(None);
    deliver_if_due();
}

/// Defers signals during steps that belong together, which may record and be the profiler's work themselves.
#[inline(always)]
pub(crate) fn holding_signals(steps: impl FnOnce()) {
    let was_holding = IS_HOLDING.replace(true);
    compiler_fence(SeqCst);
    steps();
    compiler_fence(SeqCst);
    IS_HOLDING.set(was_holding);
    deliver_if_due();
}

#[inline(always)]
fn deliver_if_due() {
    #[cold]
    #[inline(never)]
    extern "C" fn deliver() {
        if !defers_signals() {
            signal::set_blocked(DEFERRED.take(), false);
        }
    }
    compiler_fence(SeqCst);
    if DEFERRED.get() != 0 {
        deliver();
    }
}

fn defers_signals() -> bool {
    IS_HOLDING.get() || AT_WORK.get() == Some(Signals::Deferred)
}

/// Whether the signal will come again at the [`end`] of the work that it has interrupted.
pub(crate) fn defer(delivery: &Delivery) -> bool {
    let is_deferred = defers_signals() && delivery.defer();
    if is_deferred {
        DEFERRED.set(DEFERRED.get() | signal::bit(delivery.signal));
    }
    is_deferred
}
