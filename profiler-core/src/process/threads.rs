//! Gives each thread a recorder and a number, and takes them back when it ends.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use rtau_writer::names;

use super::Runtime;
use super::gauge::ThreadGauge;
use super::mode::{self, Mode};
use super::mpi_call::MpiCall;
use super::open_stack::Stay;
use super::trace::ThreadTrace;
use crate::lock;
use crate::record::meter::Counter;
use crate::record::recorder::Recorder;
use crate::record::table::{Entry, Table, mix};
use crate::record::tree::Bounds;
use crate::sampling::Sampler;
use crate::site::hash_of;
use crate::sys::memory::{OptionalLink, leak, leak_str};
use crate::sys::os::{self, ThreadEndHook};

// None of these has a destructor, so they can be read at every point of a thread's life.
thread_local! {
    /// Empty until the thread first records, and while the profiler is at work on it.
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
    /// Keeps out profiled code that the profiler's own work runs into: allocators and signal handlers.
    static AT_WORK: Cell<bool> = const { Cell::new(false) };
    /// Set once the thread has given its number back, in case a late destructor still records.
    static FORMER_NAME: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// A thread number and its measurements. Threads of one name use it in turn.
#[repr(C)]
pub(crate) struct Thread {
    /// It stays first, for the sake of its own first field.
    pub(crate) mpi_call: MpiCall,
    pub(crate) recorder: Recorder,
    pub(crate) gauge: ThreadGauge,
    pub(crate) sampler: Sampler,
    pub(super) stay: Stay,
    /// Counts each start and each end of a thread with this number, so it is odd while one runs.
    turns: Counter,
    pub(crate) tracks_messages: bool,
    pub(crate) keeps_matrix: bool,
    pub(crate) number: u32,
    /// The kernel's id of the latest thread that had this number.
    pub(crate) kernel_id: Counter,
    pool: &'static Pool,
    next_idle: OptionalLink<Thread>,
}

impl Thread {
    pub(crate) fn name(&self) -> &'static str {
        self.pool.name
    }

    /// Runs the profiler's own work, which gets no timer's time and no samples.
    pub(crate) fn aside<R>(&self, work: impl FnOnce() -> R) -> R {
        self.sampler.leaving_out(|| self.recorder.aside(&self.gauge, work))
    }

    /// `None` while a thread has this number. Otherwise a value that stays as long as the measurements do.
    pub(super) fn rest(&self) -> Option<u64> {
        Some(self.turns.get()).filter(|turns| turns % 2 == 0)
    }
}

impl Entry for Thread {
    fn hash(&self) -> u64 {
        mix(0, self.number as usize)
    }
}

/// The numbers that ended threads of one name have left.
struct Pool {
    name: &'static str,
    idle: OptionalLink<Thread>,
}

impl Entry for Pool {
    fn hash(&self) -> u64 {
        hash_of(self.name)
    }
}

pub(crate) struct Threads {
    all: Table<Thread>,
    pools: Table<Pool>,
    /// Held to change the tables or a pool. Snapshots do without it.
    changing: Mutex<()>,
    end_hook: Option<ThreadEndHook>,
}

#[inline(always)]
pub(crate) fn current() -> Option<&'static Thread> {
    CURRENT.get()
}

/// Runs the profiler's own work, during which this thread records nothing. `None` if it is at work already.
#[inline]
pub(crate) fn unrecorded<R>(work: impl FnOnce(&mut Option<&'static Thread>) -> R) -> Option<R> {
    if mode::is(Mode::Off) || AT_WORK.replace(true) {
        return None;
    }
    let mut thread = CURRENT.take();
    let result = work(&mut thread);
    CURRENT.set(thread);
    AT_WORK.set(false);
    Some(result)
}

/// The same for a few instructions on a thread that has recorded before. It keeps out only what would call [`record`].
#[inline(always)]
pub(crate) fn briefly<R>(work: impl FnOnce(&'static Thread) -> Option<R>) -> Option<R> {
    let thread = current().filter(|_| !AT_WORK.replace(true))?;
    compiler_fence(SeqCst);
    let result = work(thread);
    compiler_fence(SeqCst);
    AT_WORK.replace(false);
    result
}

/// Runs `work` on this thread's recorder, starting the runtime and numbering the thread first if need be.
#[inline]
pub(crate) fn record<R>(work: impl FnOnce(&'static Thread) -> R) -> Option<R> {
    unrecorded(|thread| {
        if thread.is_none() {
            *thread = Runtime::start().map(attach);
        }
        thread.map(work)
    })?
}

impl Threads {
    pub(super) fn new() -> Self {
        Self { all: Table::new(), pools: Table::new(), changing: Mutex::new(()), end_hook: ThreadEndHook::new(detach) }
    }

    /// In order of their numbers, which have no gaps.
    pub(crate) fn all(&self) -> Vec<&'static Thread> {
        (0..self.all.len()).map_while(|number| self.numbered(number)).collect()
    }

    /// In no order, and without allocating.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static Thread> {
        self.all.iter()
    }

    pub(super) fn main_is_attached(&self) -> bool {
        self.numbered(0).is_some_and(|main| main.rest().is_none())
    }

    fn numbered(&self, number: usize) -> Option<&'static Thread> {
        self.all.find(mix(0, number), |thread| thread.number as usize == number)
    }

    /// Number 0 is the main thread's, and its root runs from the start even if only workers record.
    fn main(&self, runtime: &'static Runtime) -> &'static Thread {
        static MAIN: Pool = Pool { name: "main", idle: OptionalLink::none() };
        self.numbered(0).unwrap_or_else(|| {
            let main = self.add(runtime, &MAIN);
            main.kernel_id.set(std::process::id().into());
            main.gauge.probe.open(std::process::id());
            main.gauge.watch.prepare(main.gauge.kernel_tallies(), std::process::id());
            main.recorder.begin(&main.gauge.for_snapshot());
            main
        })
    }

    fn worker(&self, runtime: &'static Runtime, name: &str) -> &'static Thread {
        let pool = self.pools.find(hash_of(name), |pool| pool.name == name);
        let pool = pool.unwrap_or_else(|| self.pools.insert(Pool { name: leak_str(name), idle: OptionalLink::none() }));
        let idle = pool.idle.get().inspect(|idle| pool.idle.set(idle.next_idle.get()));
        idle.unwrap_or_else(|| self.add(runtime, pool))
    }

    fn add(&self, runtime: &'static Runtime, pool: &'static Pool) -> &'static Thread {
        let gauge =
            ThreadGauge::new(&runtime.clock, runtime.settings.trace.then(|| leak(ThreadTrace::new(&runtime.settings))));
        self.all.insert(Thread {
            recorder: Recorder::new(Bounds::DEFAULT, gauge.count_width()),
            gauge,
            sampler: Sampler::default(),
            mpi_call: MpiCall::default(),
            stay: Stay::default(),
            turns: Counter::new(),
            tracks_messages: runtime.settings.track_messages,
            keeps_matrix: runtime.settings.comm_matrix,
            number: self.all.len() as u32,
            kernel_id: Counter::new(),
            pool,
            next_idle: OptionalLink::none(),
        })
    }
}

#[cold]
fn attach(runtime: &'static Runtime) -> &'static Thread {
    let threads = &runtime.threads;
    let kernel_id = os::thread_id();
    let thread = {
        let _changing = lock(&threads.changing);
        let main = threads.main(runtime);
        if kernel_id == std::process::id() { main } else { with_thread_name(|name| threads.worker(runtime, name)) }
    };
    if let Some(hook) = &threads.end_hook {
        hook.arm_for_this_thread();
    }
    thread.turns.add(1);
    thread.kernel_id.set(kernel_id.into());
    thread.gauge.attach(kernel_id);
    thread.gauge.watch.prepare(thread.gauge.kernel_tallies(), kernel_id);
    thread.recorder.begin(&thread.gauge);
    runtime.measure_timer_cost(thread);
    thread.sampler.attach(kernel_id);
    thread.gauge.watch.attach(thread.gauge.kernel_tallies(), kernel_id);
    thread
}

fn with_thread_name<R>(consume: impl FnOnce(&str) -> R) -> R {
    const KERNEL_LIMIT: usize = 15;
    let mut buffer = [0; KERNEL_LIMIT + 1];
    let kernel_name = os::thread_name(&mut buffer);
    match FORMER_NAME.get() {
        Some(name) => consume(name),
        // Rust knows the whole of a name that the kernel has cut, maybe within a character.
        None if kernel_name.len() + char::MAX_LEN_UTF8 > KERNEL_LIMIT => {
            consume(names::cut(std::thread::current().name().unwrap_or(kernel_name)))
        }
        None => consume(kernel_name),
    }
}

extern "C" fn detach(_: *mut c_void) {
    unrecorded(|current| {
        let (Some(thread), Some(runtime)) = (current.take(), Runtime::get()) else { return };
        thread.sampler.detach();
        thread.mpi_call.close();
        thread.recorder.end(&thread.gauge);
        thread.gauge.detach();
        thread.turns.add(1);
        FORMER_NAME.set(Some(thread.name()));
        let _changing = lock(&runtime.threads.changing);
        thread.next_idle.set(thread.pool.idle.get());
        thread.pool.idle.set(Some(thread));
    });
}
