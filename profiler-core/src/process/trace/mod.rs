//! Traces. A thread puts its entries in a ring, and writes them out itself before the ring is full. A save, on any
//! thread, writes what is in all rings.
//!
//! Locks are taken in this order: the profile's `Output`, a thread's [`Stream`], the rank's [`Catalogue`].

mod catalogue;
pub(crate) mod clocks;
pub(super) mod home;
mod limit;
mod roll_call;
mod stream;
mod times;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use rtau_writer::trace::End;

use self::catalogue::Catalogue;
pub(super) use self::limit::Limit;
use self::stream::{Stop, Stream};
use self::times::Timebase;
use super::settings::{Setting, Settings};
use super::threads::{self, Thread};
use super::{Runtime, allocator, saver, signals, warnings};
use crate::lock;
use crate::record::meter::{Counter, Gauge, Reading};
use crate::record::trace::{Buffer, Traffic};
use crate::site::EventSite;
use crate::sys::clock::{Clock, raw_counter};
use crate::sys::thread::{self, now};
use crate::sys::{os, signal};

/// What a process that traces has once.
pub(crate) struct Tracer {
    timebase: Mutex<Timebase>,
    catalogue: Mutex<Catalogue>,
    exchange: Mutex<clocks::Exchange>,
}

/// Whose files a trace goes to.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target {
    files: rtau_writer::runs::RunDirectory,
    rank: u32,
}

/// What each of its threads has.
pub(crate) struct ThreadTrace {
    pub(crate) buffer: Buffer,
    /// The ticks at which the latest MPI call began.
    call_start: Counter,
    /// The nanoseconds that the thread has spent in flushes.
    pub(super) flush_time: Counter,
    /// Set once nothing more will be written, after which entries are only thrown away.
    is_over: AtomicBool,
    stream: Mutex<Stream>,
}

impl ThreadTrace {
    pub(super) fn new(settings: &Settings) -> Self {
        const EDGES: (u32, u32) = (256, 1 << 24);
        Self {
            buffer: Buffer::new(settings.trace_records.get().clamp(EDGES.0, EDGES.1) as usize, make_room),
            call_start: Counter::new(),
            flush_time: Counter::new(),
            is_over: AtomicBool::new(false),
            stream: Mutex::new(Stream::new(settings.trace_limit.0)),
        }
    }

    /// `None` if a thread is stuck in a flush, as on a file system that hangs, or has crashed in one.
    fn stream(&self) -> Option<MutexGuard<'_, Stream>> {
        const PATIENCE: Duration = Duration::from_secs(5);
        let start = now();
        loop {
            match self.stream.try_lock() {
                Ok(stream) => return Some(stream),
                Err(TryLockError::WouldBlock) if now() < start + PATIENCE => thread::sleep(Duration::from_millis(1)),
                Err(_) => return None,
            }
        }
    }
}

/// The raw counter, for a thread that traces and measures nothing but time.
impl Gauge for &ThreadTrace {
    #[inline(always)]
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        consume(Reading { trace: Some(&self.buffer), ..Reading::of_clock(raw_counter()) })
    }
}

impl Tracer {
    pub(super) fn new(clock: &Clock) -> Self {
        Self { timebase: Mutex::new(Timebase::new(clock)), catalogue: Mutex::default(), exchange: Mutex::default() }
    }

    /// Writes what every thread has. True if a trace stopped, which the profile should say.
    pub(super) fn save(&self, runtime: &Runtime, target: &Target, end: End, is_last: bool) -> bool {
        let mut any_stopped = false;
        for thread in runtime.threads.all() {
            any_stopped |= self.write(runtime, thread, Some(target), end, is_last);
            saver::note_progress();
        }
        any_stopped
    }

    /// Empties a thread's ring, into nothing if there is no target. True if its trace stopped.
    fn write(&self, runtime: &Runtime, thread: &Thread, target: Option<&Target>, end: End, is_last: bool) -> bool {
        let Some((trace, mut stream)) = thread.gauge.trace.and_then(|trace| Some((trace, trace.stream()?))) else {
            return false;
        };
        // In this order, so that the definitions cover the entries, and the present comes after them.
        let end = if trace.buffer.has_gap() { End::Cap } else { end };
        let mut pending = trace.buffer.pending();
        let timebase = *lock(&self.timebase);
        let times = timebase.until_now(&runtime.clock);
        let define = |target: &Target| lock(&self.catalogue).publish(target, &timebase, runtime.threads.all().len());
        let stop = stream.write(&mut pending, target, thread.number, &times, end, define);
        // A thread that flushed after the last save could be cut short by the end of the process.
        stream.is_closed |= is_last;
        // From then on the ring is the owner's alone.
        if !trace.is_over.load(Relaxed) {
            trace.buffer.release(&pending);
            trace.is_over.store(stream.is_over(), Release);
        }
        if stream.lacks_start() {
            warnings::note("Trace start", "the start of the trace is missing, because its file was not this process's");
        }
        stop.zip(target).map(|(stop, target)| report(&stop, target, trace.buffer.has_gap(), runtime)).is_some()
    }
}

fn report(stop: &Stop, target: &Target, has_gap: bool, runtime: &Runtime) {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    let cause = match stop {
        Stop::Cap if has_gap => "its buffer could not be written in time".to_owned(),
        Stop::Cap => {
            format!("it reached RTAU_TRACE_LIMIT, which is {} for each thread", runtime.settings.trace_limit.show())
        }
        Stop::Error(error) => format!("it cannot be written to {}: {error}", target.files.home().display()),
    };
    let sentence = format!("a trace of rank {} stops early, because {cause}; the profile goes on", target.rank);
    if target.rank == 0 && !HAS_SAID.swap(true, Relaxed) {
        warnings::say(&sentence);
    }
    warnings::note("Trace", sentence);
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
    if trace.is_over.load(Acquire) {
        return write_out(runtime, thread, trace, None);
    }
    thread.aside(|| {
        trace.buffer.flush(runtime.clock.ticks(), true);
        let start = now();
        write_out(runtime, thread, trace, Some(Duration::from_millis(1)));
        trace.flush_time.add((now() - start).as_nanos() as u64);
        trace.buffer.flush(runtime.clock.ticks(), false);
    });
}

fn make_room(buffer: &Buffer) {
    let Some(runtime) = Runtime::get() else { return };
    let mut traces = runtime.threads.iter().filter_map(|thread| Some((thread, thread.gauge.trace?)));
    if let Some((thread, trace)) = traces.find(|(_, trace)| ptr::eq(&trace.buffer, buffer)) {
        write_out(runtime, thread, trace, None);
    }
}

/// `patience` is how long to wait for the saver thread, where that does the writing.
fn write_out(runtime: &Runtime, thread: &Thread, trace: &ThreadTrace, patience: Option<Duration>) {
    if trace.is_over.load(Acquire) {
        return trace.buffer.release(&trace.buffer.pending());
    }
    // Writing allocates, and this thread may hold the allocator's lock. It goes on, and asks again if need be.
    if allocator::has_timers() {
        return os::unnoticed(|| _ = saver::save_within(patience));
    }
    undisturbed(|| {
        let target = runtime.output()?.trace_target();
        runtime.tracer.as_ref().map(|tracer| tracer.write(runtime, thread, target.as_ref(), End::Flush, false))
    });
    // Or else every timer from now on would wait for a file system that hangs.
    if trace.buffer.is_due() {
        trace.buffer.end_here();
    }
}

/// Writes on a thread of the program. A handler that ran meanwhile would wait for a save, and the save for this thread.
fn undisturbed<R>(write: impl FnOnce() -> R) {
    let write = || signal::without_file_size_signal(|| _ = catch_unwind(AssertUnwindSafe(write)));
    os::unnoticed(|| signal::with_all_blocked(|| signal::with_unblocked(&signals::CRASHES, write)));
}

/// To be called within the profiler's work.
#[inline]
pub(crate) fn sample(thread: &Thread, site: &'static EventSite, value: f64) {
    if let Some(trace) = thread.gauge.trace {
        flush_if_due(thread);
        trace.buffer.event(thread.gauge.ticks(), catalogue::number_of(site), value);
    }
}

/// Notes the time of what an MPI call sends. Whether it does is known only once it returns.
#[inline]
pub(crate) fn note_call_start(thread: &Thread) {
    if let Some(trace) = thread.gauge.trace {
        trace.call_start.set(thread.gauge.ticks());
    }
}

/// The same as [`sample`], from within an MPI call. It leaves the flush to the next timer.
#[cold]
#[inline(never)]
pub(crate) extern "C" fn sample_in_call(site: &'static EventSite, value: f64) {
    threads::record(|thread| {
        thread.gauge.trace.map(|trace| trace.buffer.event(thread.gauge.ticks(), catalogue::number_of(site), value))
    });
}

pub(crate) fn traffic(traffic: Traffic) {
    threads::record(|thread| {
        let Some(trace) = thread.gauge.trace else { return };
        let ticks = if traffic.kind.is_outgoing() { trace.call_start.get() } else { thread.gauge.ticks() };
        trace.buffer.traffic(ticks, traffic);
    });
}
