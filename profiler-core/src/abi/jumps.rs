//! Control that leaves functions without their exit hooks: `longjmp`, exceptions and fibers.

use smallvec::SmallVec;

use super::{mpi, skipped};
use crate::record::jumps::OpenCall;
use crate::record::own_work::Signals;
use crate::runtime::thread::{self, Thread};
use crate::runtime::{control, enter, tracing};
use crate::sys::stack;

/// Runs `work` on a thread that has recorded before, without the row for paused time on top.
fn on_stack_of_timers<R>(work: impl FnOnce(&'static Thread) -> R) -> Option<R> {
    thread::without_recording(Signals::Deferred, |thread| {
        thread
            .inspect(|thread| tracing::flush_if_due(thread))
            .map(|thread| control::outside_pause_row(thread, || work(thread)))
    })?
}

/// The calls on the stack that runs now, innermost first.
fn own_calls(thread: &Thread) -> impl Iterator<Item = OpenCall> {
    thread.recorder.open_calls().take_while(|call| call.token >= thread.fiber_start.get())
}

/// Ends the calls that are over now that control is at `place` on the stack.
///
/// A function and what is inlined into it share a place. The outermost `kept` of those stay, and their number is returned.
pub(super) fn arrive_at(place: usize, kept: usize) -> usize {
    let Some(thread) = thread::current().or_else(|| thread::is_back_from_vfork().then(thread::current)?) else {
        return 0;
    };
    if thread.recorder.open_calls().next().is_none() && !thread.mpi_call.is_open() && !skipped::any() {
        return 0;
    }
    // A handler's own stack can lie above or below the thread's.
    let of_handlers = stack::signal_stack();
    let is_over = |position: usize| match (of_handlers.contains(&position), of_handlers.contains(&place)) {
        (in_handler, arrives_in_handler) if in_handler == arrives_in_handler => position < place,
        (in_handler, _) => in_handler,
    };
    if thread.mpi_call.position().is_some_and(is_over) {
        mpi::abandon(thread);
    }
    on_stack_of_timers(|thread| {
        let sharing = own_calls(thread).filter(|call| call.position == Some(place)).count();
        let mut surplus = sharing.saturating_sub(kept);
        let mut has_ended = |position| match position == place {
            true => surplus.checked_sub(1).map(|rest| surplus = rest).is_some(),
            false => is_over(position),
        };
        if let Some(outermost) = own_calls(thread).filter(|call| call.position.is_some_and(&mut has_ended)).last() {
            thread.recorder.abandon(outermost.token, &thread.gauge);
        }
        skipped::forget_where(is_over);
        sharing.min(kept)
    })
    .unwrap_or(0)
}

/// For a call at `place` that was not predicted. Notices jumps that nobody has announced, as with a static C++ library.
#[inline]
pub(super) fn check_caller(thread: &Thread, place: usize) {
    /// More functions than a compiler inlines into each other.
    const TOO_MANY: usize = 64;
    let Some(caller) = thread.recorder.open_calls().next().and_then(|call| call.position) else { return };
    let positions = || own_calls(thread).filter_map(|call| call.position);
    // A place above all calls is on the stack of a fiber.
    if caller < place && positions().any(|position| position >= place) {
        arrive_at(place, usize::MAX);
    } else if caller == place && positions().take_while(|&position| position == place).nth(TOO_MANY).is_some() {
        arrive_at(place + 1, usize::MAX);
    }
}

/// Runs `switch`, which leaves this stack for another, and returns when control comes back, perhaps on another thread.
///
/// The timers of the thread's own stack stay open, so a fiber's calls lie under the function that resumed it.
pub(super) fn around_switch(switch: impl FnOnce()) {
    fn stop_fiber(thread: &Thread) -> SmallVec<[OpenCall; 16]> {
        let calls: SmallVec<[OpenCall; 16]> = own_calls(thread).collect();
        calls.last().map(|outermost| thread.recorder.exit(outermost.token, &thread.gauge));
        calls
    }
    fn start_fiber(thread: &Thread) {
        thread.fiber_start.set(thread.recorder.latest_token() + 1);
    }
    // MPI's own user-level threads are part of its call.
    if mpi::is_inside() {
        return switch();
    }
    enter::record(|_| ());
    let suspended = on_stack_of_timers(|thread| match thread.fiber_start.get() {
        0 => {
            start_fiber(thread);
            None
        }
        _ => Some(stop_fiber(thread)),
    });
    switch();
    let Some(suspended) = suspended else { return };
    enter::record(|_| ());
    on_stack_of_timers(|thread| {
        if thread.fiber_start.get() != 0 {
            stop_fiber(thread);
        }
        let Some(calls) = suspended else { return thread.fiber_start.set(0) };
        start_fiber(thread);
        let calls = calls.into_iter().rev().filter(|_| !control::lacks_memory());
        calls.for_each(|call| thread.recorder.reopen(call, false, &thread.gauge));
    });
}
