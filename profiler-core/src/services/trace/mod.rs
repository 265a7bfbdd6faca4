//! Traces. A thread puts its entries in a ring, and writes them out itself before the ring is full. A save, on any
//! thread, writes what is in all rings.
//!
//! Locks are taken in this order: the profile's `Output`, a thread's [`Stream`], the rank's [`Catalogue`].
//!
//! # Clocks
//!
//! All ranks of a node read one clock. Each other node's offset from rank 0 is measured in `MPI_Init` and in
//! `MPI_Finalize`, by the quickest of up to 32 pings on a private communicator. A file gets the first offset as it is
//! written. After the second, it is rewritten once with the drift spread evenly between the two, which needs room for
//! a copy. The error is at most half a ping's round trip if the drift was steady, and the `.edf` file states it.
//!
//! The exchange cannot hang a job:
//!
//! | If | Then |
//! |---|---|
//! | Not every rank traces, or the ranks share no directory | Those that trace wait `RTAU_TRACE_WAIT` seconds in `MPI_Init`, send nothing, and keep their node's time of day |
//! | A rank fails, or reaches `MPI_Finalize` very late | The others wait for six times as long. A rank that was not measured again keeps its first offset |
//! | The job has one node | Nobody waits in `MPI_Finalize` |
//!
//! Asking through MPI whether all ranks trace would put a stray message or collective into those that do not. Instead
//! each rank creates at most one empty file in a hidden directory in `PROFILEDIR`, which is removed again. From the
//! files that it fails to create, the last rank learns that it is the last, and only then wakes the others with an
//! empty message. No rank watches for a file, so NFS's caches delay nothing. `TAU_SYNCHRONIZE_CLOCKS=0` turns all this
//! off.
//!
//! # Where matching fails
//!
//! - Two messages with one sender, communicator and tag can swap their receives if a wildcard receive completes after
//!   a later receive, or if threads send or receive them at once.
//! - All later messages with that sender, communicator and tag get the wrong receive after one whose receive is not
//!   seen: a non-blocking wildcard receive that fails or is freed, or any call from a callback of MPI's.
//! - A partitioned send has the time of `MPI_Start`, so a wait for a late `MPI_Pready` shows as transfer.
//! - A rank numbers the messages of 200,000 combinations of communicator, peer and tag in each direction. Others have
//!   no sequence.
//! - If the program's global allocator has timers, another thread writes the buffers, and saves the profile each time.

mod catalogue;
pub(crate) mod clocks;
mod roll_call;
mod stream;
mod times;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use rtau_writer::trace::End;

use self::catalogue::Catalogue;
pub(crate) use self::catalogue::number_of as number_of_event;
use self::stream::{Stop, Stream};
use self::times::Timebase;
use crate::record::meter::{Counter, Gauge, Reading};
use crate::record::trace::Buffer;
use crate::settings::{Limit, Setting, Settings, warnings};
use crate::sys::clock::{Clock, raw_counter};
use crate::sys::pages;
use crate::sys::thread::{self, now};

/// What a process that traces has once.
pub(crate) struct Tracer {
    timebase: parking_lot::Mutex<Timebase>,
    catalogue: parking_lot::Mutex<Catalogue>,
    exchange: parking_lot::Mutex<clocks::Exchange>,
}

/// Whose files a trace goes to.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) files: rtau_writer::runs::RunDirectory,
    pub(crate) rank: u32,
}

/// What holds for all threads in one write.
pub(crate) struct Occasion<'a> {
    pub(crate) clock: &'a Clock,
    /// How many threads the process has had.
    pub(crate) threads: usize,
    pub(crate) end: End,
    /// Whether the process is ending.
    pub(crate) is_last: bool,
}

/// What each of its threads has.
pub(crate) struct ThreadTrace {
    pub(crate) buffer: Buffer,
    /// The ticks at which the latest MPI call began.
    pub(crate) call_start: Counter,
    /// The nanoseconds that the thread has spent in flushes.
    pub(crate) flush_time: Counter,
    /// Set once nothing more will be written, after which entries are only thrown away.
    is_over: AtomicBool,
    stream: Mutex<Stream>,
}

impl ThreadTrace {
    pub(crate) fn new(settings: &Settings, make_room: fn(&Buffer)) -> Option<Self> {
        const EDGES: (u32, u32) = (256, 1 << 24);
        let words = Buffer::words_for(settings.trace_records.get().clamp(EDGES.0, EDGES.1) as usize);
        Some(Self {
            buffer: Buffer::new(pages::lazy_words(words)?, make_room),
            call_start: Counter::new(),
            flush_time: Counter::new(),
            is_over: AtomicBool::new(false),
            stream: Mutex::new(Stream::new(settings.trace_limit.0)),
        })
    }

    /// Called on its thread as that ends.
    pub(crate) fn give_memory_back(&self) {
        let (words, parts) = self.buffer.unused();
        parts.into_iter().for_each(|part| pages::discard(words, part));
    }

    /// Whether nothing more will be written.
    pub(crate) fn is_over(&self) -> bool {
        self.is_over.load(Acquire)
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
    pub(crate) fn new(clock: &Clock) -> Self {
        Self { timebase: Timebase::new(clock).into(), catalogue: Default::default(), exchange: Default::default() }
    }

    /// Empties a thread's ring, into nothing if there is no target. True if its trace stopped.
    pub(crate) fn write(&self, trace: &ThreadTrace, thread: u32, target: Option<&Target>, occasion: &Occasion) -> bool {
        let Some(mut stream) = trace.stream() else { return false };
        let &Occasion { clock, threads, end, is_last } = occasion;
        // In this order, so that the definitions cover the entries, and the present comes after them.
        let end = if trace.buffer.has_gap() { End::Cap } else { end };
        let mut pending = trace.buffer.pending();
        let timebase = *self.timebase.lock();
        let times = timebase.until_now(clock);
        let define = |target: &Target| self.catalogue.lock().publish(target, &timebase, threads);
        let stop = stream.write(&mut pending, target, thread, &times, end, define);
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
        stop.zip(target).map(|(stop, target)| report(&stop, target, trace.buffer.has_gap(), stream.limit)).is_some()
    }
}

fn report(stop: &Stop, target: &Target, has_gap: bool, limit: u64) {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    let cause = match stop {
        Stop::Cap if has_gap => "its buffer could not be written in time".to_owned(),
        Stop::Cap => {
            format!("it reached RTAU_TRACE_LIMIT, which is {} for each thread", Limit(limit).show())
        }
        Stop::Error(error) => format!("it cannot be written to {}: {error}", target.files.home().display()),
    };
    let sentence = format!("a trace of rank {} stops early, because {cause}; the profile goes on", target.rank);
    if target.rank == 0 && !HAS_SAID.swap(true, Relaxed) {
        warnings::say(&sentence);
    }
    warnings::note("Trace", sentence);
}
