//! When a thread's ring is written to its trace, and by whom.

use std::ptr;
use std::time::Duration;

use rtau_writer::trace::End;
use rtau_writer::transport::Transport;

use super::state::Runtime;
use super::thread::Thread;
use super::{allocator_trial, ending, save_requests};
use crate::output::saves::Output;
use crate::record::site::EventSite;
use crate::record::trace::Buffer;
use crate::services::trace::clocks;
use crate::services::trace::{Occasion, Target, ThreadTrace, number_of_event};
use crate::sys::stack::{on_own_stack, with_free_descriptors};
use crate::sys::thread::now;
use crate::sys::{os, progress, signal};

/// Where the trace goes, if this process has one and may write it now.
pub(super) fn target(output: &mut Output) -> Option<Target> {
    let place = (!ending::is_saved()).then(|| output.trace_place())??;
    Some(Target { files: place.files(), rank: place.rank })
}

fn occasion(runtime: &Runtime, end: End, is_last: bool) -> Occasion<'_> {
    Occasion { clock: &runtime.clock, threads: runtime.threads.iter().count(), end, is_last }
}

/// Writes what every thread has. True if a trace stopped, which the profile should say.
pub(super) fn save(runtime: &Runtime, target: &Target, end: End, is_last: bool) -> bool {
    let (threads, mut any_stopped) = (runtime.threads.all(), false);
    for (number, trace) in threads.iter().filter_map(|thread| Some((thread.number, thread.gauge.trace?))) {
        let occasion = occasion(runtime, end, is_last);
        any_stopped |=
            runtime.tracer.as_ref().is_some_and(|tracer| tracer.write(trace, number, Some(target), &occasion));
        progress::note();
    }
    any_stopped
}

pub(crate) fn align_clocks(runtime: &Runtime, job: &dyn Transport, is_end: bool) -> Option<()> {
    let (tracer, Runtime { settings, clock, .. }) = (runtime.tracer.as_ref()?, runtime);
    if is_end {
        clocks::align_at_end(tracer, clock, job, runtime.rank())?;
    } else if let Some(patience) = settings.trace_wait.0.filter(|_| settings.synchronize_clocks)
        && let Some(2..) = runtime.job_size()
    {
        let place = runtime.output()?.meeting_place().clone();
        let shared = (!place.is_per_process()).then_some((place.directory.as_path(), place.run_id.as_deref()));
        clocks::align_at_start(tracer, clock, job, shared, patience);
    }
    // The files may have the wrong times now, or the wrong rank.
    with_signals_deferred(|| {
        let target = target(&mut *runtime.output()?)?;
        Some(save(runtime, &target, End::Flush, false))
    });
    Some(())
}

/// To be called, within the profiler's work, before an entry that can wait for a flush.
#[inline]
pub(crate) fn flush_if_due(thread: &Thread) {
    if let Some(trace) = thread.gauge.trace.filter(|trace| trace.buffer.is_due()) {
        flush(thread, trace);
    }
}

#[cold]
fn flush(thread: &Thread, trace: &ThreadTrace) {
    let Some(runtime) = Runtime::get() else { return };
    if trace.buffer.has_gap() {
        return;
    }
    if trace.is_over() {
        return write_out(runtime, thread, trace, None);
    }
    thread.uncharged(|| {
        trace.buffer.flush(runtime.clock.ticks(), true);
        let start = now();
        write_out(runtime, thread, trace, Some(Duration::from_millis(1)));
        trace.flush_time.add((now() - start).as_nanos() as u64);
        trace.buffer.flush(runtime.clock.ticks(), false);
    });
}

pub(super) fn make_room(buffer: &Buffer) {
    let Some(runtime) = Runtime::get() else { return };
    let mut traces = runtime.threads.iter().filter_map(|thread| Some((thread, thread.gauge.trace?)));
    if let Some((thread, trace)) = traces.find(|(_, trace)| ptr::eq(&trace.buffer, buffer)) {
        write_out(runtime, thread, trace, None);
    }
}

/// `patience` is how long to wait for the saver thread, where that does the writing.
fn write_out(runtime: &Runtime, thread: &Thread, trace: &ThreadTrace, patience: Option<Duration>) {
    if trace.is_over() {
        return trace.buffer.release(&trace.buffer.pending());
    }
    // Writing allocates, and this thread may hold the allocator's lock. It goes on, and asks again if need be.
    if allocator_trial::has_timers() {
        return os::keeping_errno_uncancelled(|| _ = save_requests::save_within(patience));
    }
    with_signals_deferred(|| {
        let target = target(&mut *runtime.output()?);
        Some(runtime.tracer.as_ref()?.write(
            trace,
            thread.number,
            target.as_ref(),
            &occasion(runtime, End::Flush, false),
        ))
    });
    // Or else every timer from now on would wait for a file system that hangs.
    if trace.buffer.is_due() {
        trace.buffer.end_here();
    }
}

/// Writes on a thread of the program. A handler that ran meanwhile would wait for a save, and the save for this thread.
fn with_signals_deferred<R>(write: impl FnOnce() -> R) {
    on_own_stack(|| {
        with_free_descriptors(|| signal::with_all_blocked(|| signal::with_unblocked(&signal::CRASHES, write)))
    });
}

/// Called on a thread as it ends. A few entries can wait for the next save, as a file costs more than they do.
pub(super) fn at_thread_end(thread: &Thread) {
    const FEW_WORDS: usize = 1024;
    let Some((runtime, trace)) = Runtime::get().zip(thread.gauge.trace) else { return };
    if trace.buffer.used_words() > FEW_WORDS {
        write_out(runtime, thread, trace, None);
    }
    trace.give_memory_back();
}

/// To be called within the profiler's work.
#[inline]
pub(crate) fn event(thread: &Thread, site: &'static EventSite, value: f64) {
    if let Some(trace) = thread.gauge.trace {
        flush_if_due(thread);
        trace.buffer.event(thread.gauge.ticks(), number_of_event(site), value);
    }
}

/// Notes the time of what an MPI call sends. Whether it does is known only once it returns.
#[inline]
pub(crate) fn note_call_start(thread: &Thread) {
    if let Some(trace) = thread.gauge.trace {
        trace.call_start.set(thread.gauge.ticks());
    }
}
