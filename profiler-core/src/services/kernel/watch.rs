//! One thread's ring, and the three who drain it: the thread at its edges, its drainer, and snapshots.

use std::ffi::c_void;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use rtau_perf::kernel::{Stream, hurry_this_thread};

use super::ledger::Ledger;
use super::timeline::{Books, Timeline};
use super::{KERNEL, metrics};
use crate::record::meter::{Counter, Gauge, OWN_WORK, Reading};
use crate::record::own_work;
use crate::settings::warnings;
use crate::sys::sync::{lock, lock_of_thread};
use crate::sys::{os, own_stream, signal, thread};

/// Reading the clock could itself leave a record, so no loop may wait for a quiet moment for ever.
const TRIES: usize = 8;

/// What a drainer is to look after, with the kernel's id of that thread.
type Assignment = (&'static Watch, &'static [Counter], Arc<Stream>, u32);
static ASSIGNMENTS: Mutex<Vec<Assignment>> = Mutex::new(Vec::new());
/// How many of those have no drainer yet.
static UNASSIGNED: AtomicUsize = AtomicUsize::new(0);

/// The kernel's side of a thread number. `tallies` are always that number's totals of the kernel's metrics.
pub(crate) struct Watch {
    /// The node whose meter is open.
    node: Counter,
    /// The ring's head at the thread's latest edge.
    seen: Counter,
    /// While set, the ring holds records of two nodes, and only the thread knows where they part.
    is_at_edge: AtomicBool,
    /// Held while draining.
    recording: Mutex<Option<(Arc<Stream>, Timeline)>>,
    pub(super) ledger: Ledger,
    /// Set once any stretch went unrecorded.
    has_gap: AtomicBool,
}

/// A reading of the clock before which the kernel had done nothing new.
pub(crate) struct Quiet<'a>(u64, &'a Counter);

impl Gauge for Quiet<'_> {
    #[inline(always)]
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        consume(Reading { open_node: Some(self.1), ..Reading::of_clock(self.0) })
    }
}

impl Watch {
    pub(crate) fn new() -> Self {
        Self {
            node: Counter::new(),
            seen: Counter::new(),
            is_at_edge: AtomicBool::new(false),
            recording: Mutex::new(None),
            ledger: Ledger::new(),
            has_gap: AtomicBool::new(false),
        }
    }

    /// Starts recording a thread that has no timer yet, and may never have one. Any thread may call it.
    ///
    /// It comes before the root starts, because opening tracepoints can take most of a second.
    pub(crate) fn prepare(&'static self, tallies: &'static [Counter], kernel_id: u32) {
        self.open(tallies, kernel_id);
    }

    /// Called on a thread as it takes this number over, while only its root is open.
    pub(crate) fn attach(&'static self, tallies: &'static [Counter], kernel_id: u32) {
        if let Some(stream) = self.open(tallies, kernel_id) {
            self.seen.set(own_stream::NEVER_SEEN);
            own_stream::replace(Some(stream));
            self.edge(tallies, || 0, |reopen| _ = reopen());
            self.node.set(0);
        }
    }

    /// Called on that thread after its last reading. The drainer closes the descriptors.
    pub(crate) fn detach(&self) {
        if let Some(stream) = own_stream::replace(None) {
            self.check(&stream);
            *lock_of_thread(&self.recording) = None;
        }
    }

    fn open(&'static self, tallies: &'static [Counter], kernel_id: u32) -> Option<Arc<Stream>> {
        static KEEPER: Once = Once::new();
        let sources = &KERNEL.get()?.sources;
        let mut recording = lock_of_thread(&self.recording);
        if let Some((stream, _)) = &*recording {
            return Some(stream.clone());
        }
        let stream = Stream::of_thread(sources, kernel_id, super::SAMPLE_PERIOD.get().copied())
            .map_err(|error| self.note_gap(error))
            .ok()
            .map(Arc::new)?;
        if sources.has_tracepoints() {
            KEEPER.call_once(|| _ = signal::with_all_blocked(|| stream.keep_beyond_exit()));
        }
        self.node.set(if kernel_id == os::thread_id() { OWN_WORK } else { 0 });
        *recording = Some((stream.clone(), Timeline::new()));
        lock(&ASSIGNMENTS).push((self, tallies, stream.clone(), kernel_id));
        UNASSIGNED.fetch_add(1, SeqCst);
        Some(stream)
    }

    /// Whether the totals cover the whole life of this thread number.
    pub(crate) fn is_whole(&self) -> bool {
        !self.has_gap.load(Relaxed)
    }

    fn check(&self, stream: &Stream) {
        if !stream.is_whole() {
            self.note_gap("the program closed their descriptors; have it leave open those that it did not open itself");
        }
        if stream.was_full() && self.ledger.lost_records.get() == 0 {
            self.ledger.lost_records.set(1);
        }
    }

    #[cold]
    fn note_gap(&self, why: impl std::fmt::Display) {
        static SAID: Once = Once::new();
        self.has_gap.store(true, Relaxed);
        SAID.call_once(|| {
            let sentence = format!("the kernel's time is not recorded on some threads: {why}");
            warnings::say(&sentence);
            warnings::note("Threads without kernel time", sentence);
        });
    }

    /// The short way: `None` if there are records to book first.
    ///
    /// The clock is read before the ring, so a record that is missed here belongs to the next interval.
    #[inline(always)]
    pub(crate) fn quiet(&self) -> Option<Quiet<'_>> {
        let (now, head) = own_stream::ticks_and_head();
        (head == self.seen.get()).then_some(Quiet(now, &self.node))
    }

    /// `None` until the calling thread is attached.
    #[inline]
    pub(crate) fn open_node(&self) -> Option<&Counter> {
        own_stream::with(|stream| stream.is_some()).then_some(&self.node)
    }

    /// The general way. Books what happened up to a first reading of the clock, and runs `own_work`, which calls its
    /// argument when it is done, for both readings. What the kernel does between them is the profiler's.
    pub(crate) fn edge<R>(
        &self,
        tallies: &[Counter],
        clock: impl Fn() -> u64,
        own_work: impl FnOnce(&dyn Fn() -> (u64, u64)) -> R,
    ) -> R {
        own_stream::with(|stream| {
            let Some(stream) = stream else {
                let before = clock();
                return own_work(&|| (before, clock()));
            };
            self.is_at_edge.store(true, SeqCst);
            fence(SeqCst);
            let (mut before, mut head) = (0, stream.head());
            for _ in 0..TRIES {
                before = clock();
                if std::mem::replace(&mut head, stream.head()) == head {
                    break;
                }
            }
            self.drain_at_edge(tallies, head, self.node.get());
            own_work(&|| {
                let mut after = clock();
                for _ in (0..TRIES).take_while(|_| stream.head() != self.seen.get()) {
                    self.drain_at_edge(tallies, stream.head(), OWN_WORK);
                    after = clock();
                }
                self.is_at_edge.store(false, Release);
                (before, after)
            })
        })
    }

    fn drain_at_edge(&self, tallies: &[Counter], end: u64, node: u64) {
        if end != self.seen.get()
            && let Some((stream, timeline)) = &mut *lock_of_thread(&self.recording)
        {
            let books = self.books(tallies, node);
            stream.drain(end, |record| timeline.take(record, &books));
            timeline.leave_all(&books);
            self.seen.set(end);
        }
    }

    fn books<'a>(&'a self, tallies: &'a [Counter], node: u64) -> Books<'a> {
        Books { ledger: &self.ledger, node, tallies: (metrics::chosen(), tallies) }
    }

    /// False if the thread is at an edge, and so is draining the ring itself.
    fn drain_from_other_thread(&self, tallies: &[Counter], (stream, timeline): &mut (Arc<Stream>, Timeline)) -> bool {
        let (now, end) = (thread::now().as_nanos() as u64, stream.head());
        fence(SeqCst);
        if self.is_at_edge.load(SeqCst) {
            return false;
        }
        let books = self.books(tallies, self.node.get());
        let was_full = stream.drain(end, |record| timeline.take(record, &books));
        // After a loss, what seems to be open may have ended long ago.
        if !was_full {
            timeline.advance(now, &books);
        }
        true
    }

    /// Books all up to now, for a snapshot. The thread may be stopped at an edge for good, so this does not insist.
    pub(super) fn catch_up(&self, tallies: &[Counter]) {
        for _ in 0..200 {
            if let Ok(mut recording) = self.recording.try_lock() {
                let Some(recording) = &mut *recording else { return };
                if self.drain_from_other_thread(tallies, recording) {
                    return self.check(&recording.0);
                }
            }
            thread::sleep(Duration::from_micros(500));
        }
    }
}

/// It is apart from attaching, because starting a thread calls the program's `malloc`.
pub(crate) fn start_drainers() {
    for _ in 0..UNASSIGNED.swap(0, SeqCst) {
        // Without a drainer the ring may overflow, which is counted.
        if thread::spawn_with_signals_blocked(drainer).is_err() {
            lock(&ASSIGNMENTS).pop();
        }
    }
}

/// Empties one thread's ring while that thread stays in one function. It has that thread's CPUs, and ends with it.
extern "C" fn drainer(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"rtau-kernel");
    hurry_this_thread();
    own_work::begin(own_work::Signals::Delivered);
    let assignment = lock(&ASSIGNMENTS).pop();
    if let Some((watch, tallies, stream, kernel_id)) = assignment {
        crate::sys::task::take_cpus_of(kernel_id);
        while stream.wait() {
            if let Some(recording) = &mut *lock_of_thread(&watch.recording) {
                watch.drain_from_other_thread(tallies, recording);
            }
        }
    }
    std::ptr::null_mut()
}
