//! Gives each thread a recorder and a number, and takes them back when it ends.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Mutex;

use rtau_writer::calls::Kind;
use rtau_writer::names;

use super::gauge::ThreadGauge;
use super::mode;
use super::open_stack::CallAge;
use super::teams::Teams;
use super::watched::Watched;
use crate::record::meter::Counter;
use crate::record::own_work::{self, Signals};
use crate::record::recorder::Recorder;
use crate::record::site::Site;
use crate::record::table::{Entry, Table, mix};
use crate::record::trace::Buffer;
use crate::record::tree::Bounds;
use crate::services::messages::MpiCall;
use crate::services::sampling::{self, Caller, Sampler};
use crate::services::scheduling::Scheduling;
use crate::services::trace::ThreadTrace;
use crate::services::waiting::{Ledger, Place};
use crate::settings::Settings;
use crate::sys::clock::Clock;
use crate::sys::heap;
use crate::sys::memory::{Link, OptionalLink, leak, leak_str};
use crate::sys::os::{self, ThreadEndHook};
use crate::sys::sync::{hash_of, lock};

// None of these has a destructor, so they can be read at every point of a thread's life.
thread_local! {
    /// Empty until the thread first records, and while the profiler is at work on it.
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
    /// Set once the thread has given its number back, in case a late destructor still records.
    static FORMER_NAME: Cell<Option<&'static str>> = const { Cell::new(None) };
    /// The number that its parent has set aside for it.
    static RESERVED: Cell<Option<&'static Thread>> = const { Cell::new(None) };
    /// From a `vfork` until the parent next records: its id, and what `CURRENT` held.
    static BEFORE_VFORK: Cell<Option<(u32, Option<&'static Thread>)>> = const { Cell::new(None) };
}

/// A thread number and its measurements. Threads of one name use it in turn.
#[repr(C)]
pub struct Thread {
    /// Must be the first field: the MPI layer writes the awaited peer through a pointer to the `Thread`.
    pub(crate) mpi_call: MpiCall,
    pub(crate) recorder: Recorder,
    pub(crate) ledger: Ledger,
    pub(crate) gauge: ThreadGauge,
    pub(crate) sampler: Sampler,
    pub(crate) teams: Teams,
    pub(super) scheduling: Scheduling,
    /// For the watching thread alone.
    pub(super) watched: Mutex<Option<Watched>>,
    pub(super) call_age: CallAge,
    /// While a fiber runs, 1 more than the latest token from before. The timers from there on are the fiber's.
    pub(crate) fiber_start: Counter,
    /// Counts each start and each end of a thread with this number, so it is odd while one runs.
    generation: Counter,
    pub(crate) has_call_sites: bool,
    pub(crate) tracks_messages: bool,
    pub(crate) keeps_matrix: bool,
    pub(crate) number: u32,
    /// The kernel's id of the latest thread that had this number.
    pub(crate) kernel_id: Counter,
    /// The recorder's latest token as that thread took the number.
    first_token: Counter,
    pool: Link<Pool>,
    next_idle: OptionalLink<Thread>,
}

impl Thread {
    pub(crate) fn name(&self) -> &'static str {
        self.pool.get().name
    }

    /// Runs the profiler's own work, which gets no timer's time and no samples.
    pub(crate) fn uncharged<R>(&self, work: impl FnOnce() -> R) -> R {
        self.sampler.without_samples(|| self.recorder.uncharged(&self.gauge, work))
    }

    /// The kind of the MPI call that it is in. Any thread may ask, and it is async-signal-safe.
    pub(super) fn open_call(&self) -> Option<Kind> {
        let node = self.mpi_call.is_open().then(|| self.recorder.innermost())?;
        self.ledger
            .kind(node.number)
            .or_else(|| node.timer.site.given().filter(|_| node.timer.site.is_mpi()).map(|it| Kind::of(it.0)))
    }

    /// Keeps a sample for the step that it falls into, if it is one of that step's work.
    pub(super) fn hold_sample(&self, place: Place, nanoseconds: u64) {
        if self.open_call().is_none_or(|kind| !kind.can_wait() && kind != Kind::StartUp) {
            self.ledger.hold(place, nanoseconds);
        }
    }

    pub(super) fn has_had_timers(&self) -> bool {
        self.recorder.latest_token() != self.first_token.get()
    }

    /// The site to enter for a call that is to be recorded under its stack.
    #[inline(always)]
    pub(crate) fn site_of(&self, caller: Caller) -> &'static Site {
        #[cold]
        #[inline(never)]
        extern "C" fn unpredicted(
            thread: &Thread,
            site: &'static Site,
            position: usize,
            frame_pointer: usize,
        ) -> &'static Site {
            let uncharged = |work: &mut dyn FnMut()| {
                without_recording(Signals::Deferred, |_| (!heap::is_low()).then(|| thread.uncharged(work)));
            };
            thread.sampler.site_of(Caller { site, position, frame_pointer }, &uncharged)
        }
        let Caller { site, position, frame_pointer } = caller;
        if !self.has_call_sites {
            return site;
        }
        self.sampler.call_sites.predicted(caller).unwrap_or_else(|| unpredicted(self, site, position, frame_pointer))
    }

    /// The generation of a thread that has ended, or `None` while it runs. Periodic saves skip a generation that they
    /// have written.
    pub(super) fn ended_generation(&self) -> Option<u64> {
        Some(self.generation.get()).filter(|generation| generation % 2 == 0)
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

/// What a new thread is made from.
#[derive(Clone, Copy)]
pub(super) struct Blueprint {
    pub(super) clock: &'static Clock,
    pub(super) settings: &'static Settings,
    /// Empties a trace's ring that is full.
    pub(super) make_room: fn(&Buffer),
}

#[inline(always)]
pub(crate) fn current() -> Option<&'static Thread> {
    CURRENT.get()
}

/// Runs the profiler's own work, during which this thread records nothing. `None` if it is at work already.
#[inline]
pub(crate) fn without_recording<R>(
    signals: Signals,
    work: impl FnOnce(&mut Option<&'static Thread>) -> R,
) -> Option<R> {
    if mode::is_off() || !(own_work::begin(signals) || is_back_from_vfork() && own_work::begin(signals)) {
        return None;
    }
    let mut thread = CURRENT.take();
    let result = work(&mut thread);
    CURRENT.set(thread);
    own_work::end();
    Some(result)
}

/// The same for a few instructions on a thread that has recorded before. It keeps out only what would take the general path.
#[inline(always)]
pub(crate) fn without_reentry<R>(work: impl FnOnce(&'static Thread) -> Option<R>) -> Option<R> {
    let thread = current().filter(|_| own_work::begin(Signals::Deferred))?;
    let result = work(thread);
    own_work::end();
    result
}

/// Has the calling thread take this number when it first records.
pub(crate) fn set_reserved(thread: &'static Thread) {
    RESERVED.set(Some(thread));
}

/// Lets the calling thread's next number go by its present name.
pub(super) fn forget_name() {
    FORMER_NAME.set(None);
}

/// A child of `vfork` runs on this thread's memory, and must not record there.
pub(crate) fn before_vfork() {
    if !current().is_some_and(|thread| thread.mpi_call.is_open()) && own_work::begin(Signals::Delivered) {
        BEFORE_VFORK.set(Some((std::process::id(), CURRENT.take())));
    }
}

/// Runs a signal handler, whose hooks would take the moment before a `vfork` for that after it.
pub(super) fn keeping_vfork(handler: impl FnOnce()) {
    let is_around_vfork = BEFORE_VFORK.get().is_some();
    handler();
    if is_around_vfork {
        before_vfork();
    }
}

/// Lets the thread record again, if it is the parent after a `vfork`.
#[cold]
pub(crate) fn is_back_from_vfork() -> bool {
    let Some((_, thread)) = BEFORE_VFORK.get().filter(|(parent, _)| *parent == std::process::id()) else {
        return false;
    };
    BEFORE_VFORK.set(None);
    CURRENT.set(thread);
    own_work::end();
    true
}

impl Threads {
    /// `at_thread_end` must call [`detach`](Self::detach).
    pub(super) fn new(at_thread_end: extern "C" fn(*mut c_void)) -> Self {
        Self {
            all: Table::new(),
            pools: Table::new(),
            changing: Mutex::new(()),
            end_hook: ThreadEndHook::new(at_thread_end),
        }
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
        self.numbered(0).is_some_and(|main| main.ended_generation().is_none())
    }

    fn numbered(&self, number: usize) -> Option<&'static Thread> {
        self.all.find(mix(0, number), |thread| thread.number as usize == number)
    }

    /// Number 0 is the main thread's, and its root runs from the start even if only workers record.
    fn main(&self, blueprint: Blueprint) -> Option<&'static Thread> {
        static MAIN: Pool = Pool { name: "main", idle: OptionalLink::none() };
        self.numbered(0).or_else(|| {
            let main = self.add(blueprint, &MAIN)?;
            main.kernel_id.set(std::process::id().into());
            main.gauge.probe.open(std::process::id());
            main.gauge.watch.prepare(main.gauge.kernel_tallies(), std::process::id());
            main.recorder.begin(&main.gauge.for_snapshot());
            Some(main)
        })
    }

    fn pool(&self, name: &str) -> &'static Pool {
        let pool = self.pools.find(hash_of(name), |pool| pool.name == name);
        pool.unwrap_or_else(|| self.pools.insert(Pool { name: leak_str(name), idle: OptionalLink::none() }))
    }

    /// For a thread that was numbered for its samples before it had named itself. False if it needs another number.
    pub(super) fn rename(&self, thread: &Thread) -> bool {
        let _changing = lock(&self.changing);
        let pool = with_thread_name(|name| self.pool(name));
        if thread.generation.get() == 1 && pool.idle.get().is_none() {
            thread.pool.set(pool);
        }
        std::ptr::eq(thread.pool.get(), pool)
    }

    fn worker(&self, blueprint: Blueprint, name: &str) -> Option<&'static Thread> {
        let pool = self.pool(name);
        let idle = pool.idle.get().inspect(|idle| pool.idle.set(idle.next_idle.get()));
        idle.or_else(|| self.add(blueprint, pool))
    }

    fn add(&self, blueprint: Blueprint, pool: &'static Pool) -> Option<&'static Thread> {
        let Blueprint { clock, settings, make_room } = blueprint;
        let trace = if settings.trace { Some(leak(ThreadTrace::new(settings, make_room)?)) } else { None };
        let gauge = ThreadGauge::new(clock, trace);
        Some(self.all.insert(Thread {
            recorder: Recorder::new(Bounds::DEFAULT, gauge.count_width()),
            gauge,
            sampler: Sampler::default(),
            mpi_call: MpiCall::default(),
            ledger: Ledger::default(),
            teams: Teams::new(),
            scheduling: Scheduling::new(),
            watched: Mutex::new(None),
            call_age: CallAge::default(),
            fiber_start: Counter::new(),
            generation: Counter::new(),
            has_call_sites: sampling::has_stacks(),
            tracks_messages: settings.track_messages,
            keeps_matrix: settings.comm_matrix,
            number: self.all.len() as u32,
            kernel_id: Counter::new(),
            first_token: Counter::new(),
            pool: Link::new(pool),
            next_idle: OptionalLink::none(),
        }))
    }

    /// Sets a number aside for a thread that the calling one is about to start, which begins with the same name.
    /// Numbers then follow the order of creation, as OpenMP's own do, and not a race.
    pub(super) fn reserve(&self, blueprint: Blueprint) -> Option<&'static Thread> {
        let _changing = lock(&self.changing);
        self.main(blueprint)?;
        with_thread_name(|name| self.worker(blueprint, name))
    }

    /// Leaves a number to the next thread of its name.
    pub(crate) fn give_back(&self, thread: &'static Thread) {
        let _changing = lock(&self.changing);
        thread.next_idle.set(thread.pool.get().idle.get());
        thread.pool.get().idle.set(Some(thread));
    }

    /// Gives the calling thread a number, and starts its root and its services. `calibrate` runs before any samples.
    /// `None` if there is no memory for it.
    #[cold]
    pub(super) fn attach(&self, blueprint: Blueprint, calibrate: impl FnOnce(&Thread)) -> Option<&'static Thread> {
        let kernel_id = os::thread_id();
        let thread = {
            let _changing = lock(&self.changing);
            let main = self.main(blueprint)?;
            let worker = || RESERVED.take().or_else(|| with_thread_name(|name| self.worker(blueprint, name)));
            if kernel_id == std::process::id() { main } else { worker()? }
        };
        if let Some(hook) = &self.end_hook {
            hook.arm_for_this_thread(std::ptr::dangling());
        }
        thread.generation.add(1);
        thread.first_token.set(thread.recorder.latest_token());
        thread.kernel_id.set(kernel_id.into());
        thread.gauge.attach(kernel_id);
        thread.gauge.watch.prepare(thread.gauge.kernel_tallies(), kernel_id);
        thread.recorder.begin(&thread.gauge);
        calibrate(thread);
        thread.sampler.attach(kernel_id);
        thread.gauge.watch.attach(thread.gauge.kernel_tallies(), kernel_id);
        Some(thread)
    }

    /// Undoes [`attach`](Self::attach) as the calling thread ends. `finish` runs after its last reading.
    pub(super) fn detach(&self, finish: impl FnOnce(&Thread)) {
        without_recording(Signals::Deferred, |current| {
            let Some(thread) = current.take() else { return };
            thread.sampler.detach();
            thread.mpi_call.close();
            thread.teams.end(&thread.recorder, &thread.gauge);
            thread.recorder.end(&thread.gauge);
            thread.gauge.detach();
            thread.fiber_start.set(0);
            finish(thread);
            thread.generation.add(1);
            FORMER_NAME.set(Some(thread.name()));
            self.give_back(thread);
        });
    }
}

fn with_thread_name<R>(consume: impl FnOnce(&str) -> R) -> R {
    const KERNEL_LIMIT: usize = 15;
    let mut buffer = [0; KERNEL_LIMIT + 1];
    let kernel_name = os::thread_name(&mut buffer);
    match FORMER_NAME.get() {
        Some(name) => consume(name),
        // Rust knows the whole of a name that the kernel has cut, maybe within a character. Asking can call `malloc`.
        None if !heap::is_global() && kernel_name.len() + char::MAX_LEN_UTF8 > KERNEL_LIMIT => {
            consume(names::cut(std::thread::current().name().unwrap_or(kernel_name)))
        }
        None => consume(kernel_name),
    }
}
