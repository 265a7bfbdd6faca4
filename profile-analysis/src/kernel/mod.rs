//! The kernel's time in a run that was made with `RTAU_KERNEL`.

mod fold;
mod preemption;
pub mod processes;

use std::collections::BTreeMap;

pub(crate) use fold::fold;
pub(crate) use preemption::{Loss, Preemption};
use rtau_writer::{kernel, sort};
use serde::Serialize;

use crate::{Class, Error, Names, Row, Rows, Source, Thread, ThreadId, TimerId, keys};

/// Where a timer's time went, without that of the timers below it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Parts {
    /// In its own code, and in whatever of the kernel was not recorded.
    pub own_us: f64,
    /// The part of `own_us` that is or may be the profiler's. The kernel is not followed during the profiler's work, so
    /// this time can have been spent in any way.
    pub unsplit_us: f64,
    /// On the CPU, in page faults.
    pub faults_us: f64,
    /// On the CPU, in system calls.
    pub syscalls_us: f64,
    /// On the CPU, in interrupts and soft interrupts.
    pub interrupts_us: f64,
    /// Off the CPU until something had happened.
    pub waiting_us: f64,
    /// Off the CPU though ready to run.
    pub preempted_us: f64,
}

impl Parts {
    /// All of it.
    pub fn total(&self) -> f64 {
        self.own_us + self.faults_us + self.syscalls_us + self.interrupts_us + self.waiting_us + self.preempted_us
    }

    /// The times that add up to the total, in the order of [`Columns::of`].
    pub fn columns(&self, columns: Columns) -> impl Iterator<Item = f64> + use<> {
        let Self { own_us, unsplit_us, faults_us, syscalls_us, interrupts_us, waiting_us, preempted_us } = *self;
        columns.of([own_us - unsplit_us, faults_us, syscalls_us, interrupts_us, waiting_us, preempted_us, unsplit_us])
    }

    fn add(&mut self, own_us: f64, split: kernel::Split) {
        let part = |part: kernel::Part| split[part as usize] as f64 / 1000.0;
        self.own_us += own_us;
        self.faults_us += part(kernel::Part::Faults);
        self.syscalls_us += part(kernel::Part::Syscalls);
        self.interrupts_us += part(kernel::Part::Interrupts);
        self.waiting_us += part(kernel::Part::Waiting);
        self.preempted_us += part(kernel::Part::Preempted);
    }
}

/// Which of the [`Parts`] a table shows.
#[derive(Clone, Copy, Debug)]
pub struct Columns {
    is_traced: bool,
    /// Whether any timer has [`Parts::unsplit_us`].
    pub has_unsplit: bool,
}

impl Columns {
    /// What to say below a table that has unsplit time.
    pub const UNSPLIT_MEANING: &str = "Unsplit time is the profiler's own, such as trace flushes, with any that cannot \
        be told from it. The kernel is not followed there, so it can hold waiting and preemption.";

    /// Takes an item each for own work, faults, system calls, interrupts, waiting, preemption and unsplit time.
    pub fn of<T>(self, all: [T; 7]) -> impl Iterator<Item = T> {
        let is_shown = [true, true, self.is_traced, self.is_traced, true, true, self.has_unsplit];
        all.into_iter().zip(is_shown).filter_map(|(item, is_shown)| is_shown.then_some(item))
    }
}

/// How often the kernel did one thing, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Activity {
    /// How often it began.
    pub calls: f64,
    /// Without what interrupted it.
    pub exclusive_us: f64,
}

/// Sums over some threads.
#[derive(Clone, Debug, Default)]
pub struct Sums {
    /// How many ranks have such a thread.
    pub ranks: usize,
    /// For each of the program's timers.
    pub timers: BTreeMap<TimerId, Parts>,
    /// For each kernel row.
    pub activities: BTreeMap<TimerId, Activity>,
    latest_rank: Option<u32>,
}

/// The kernel's side of a run.
#[derive(Clone, Debug, Default)]
pub struct KernelTimes {
    /// Over the main threads.
    pub main: Sums,
    /// Over the other threads.
    pub workers: Sums,
    /// Each timer with each kernel row directly below it, over all threads. Empty without call paths.
    pub below: BTreeMap<(TimerId, TimerId), Activity>,
    /// In ascending order of ranks.
    pub(crate) preemptions: Vec<Preemption>,
    /// The calls of all kernel rows, on the thread with the most. Recording each has a cost that is not measured.
    pub(crate) most_events: f64,
    /// Whether system calls and interrupts were recorded on any thread.
    pub is_traced: bool,
    /// Whether they were left out on any.
    pub is_basic: bool,
    /// How many threads have no record of the kernel's time.
    pub threads_without: usize,
}

impl KernelTimes {
    /// Reads some threads again, if those read so far had kernel rows. `None` if no timer's time can be split.
    pub fn read(source: &mut Source, wanted: &dyn Fn(ThreadId) -> bool) -> Result<Option<Self>, Error> {
        if !source.names().timer_ids().any(|id| source.names().timer(id).is_kernel()) {
            return Ok(None);
        }
        let mut times = Self::default();
        source.read_where(Rows::ByCaller, wanted, |thread, names| {
            times.add(thread, names);
            Ok::<_, Error>(())
        })?;
        Ok((times.is_traced || times.is_basic).then_some(times))
    }

    /// Those that have something to show.
    pub fn columns(&self) -> Columns {
        let mut timers = self.main.timers.values().chain(self.workers.timers.values());
        Columns { is_traced: self.is_traced, has_unsplit: timers.any(|parts| parts.unsplit_us > 0.0) }
    }

    fn add(&mut self, thread: &Thread, names: &Names) {
        let Some(splits) = fold::splits(thread, names) else {
            self.threads_without += 1;
            return;
        };
        let is_traced = thread.metadata.get(kernel::LEVEL).is_some_and(|level| level == kernel::TRACED);
        *if is_traced { &mut self.is_traced } else { &mut self.is_basic } = true;
        let sums = if thread.is_main() { &mut self.main } else { &mut self.workers };
        sums.ranks += usize::from(sums.latest_rank.replace(thread.id.rank) != Some(thread.id.rank));

        let mut preemption = Preemption::of(thread);
        for (row, &split) in thread.timers.iter().filter_map(|row| Some((row, splits.get(&row.id)?))) {
            let parts = sums.timers.entry(row.id).or_default();
            parts.add(row.values[0].exclusive, split);
            if names.class(row.id).is_root() {
                parts.unsplit_us += unsplit(row, thread, names);
            }
            preemption.add(names.class(row.id), row.values[0].exclusive, split);
        }
        self.preemptions.extend(thread.is_main().then_some(preemption));
        let mut events = 0.0;
        for row in thread.timers.iter().filter(|row| names.timer(row.id).is_kernel()) {
            sums.activities.entry(row.id).or_default().add(row.calls, row.values[0].exclusive);
            events += row.calls;
        }
        self.most_events = self.most_events.max(events);
        for row in thread.paths.iter().filter(|row| names.timer(names.leaf(row.id)).is_kernel()) {
            let callers = std::iter::successors(names.parent(row.id), |&path| names.parent(path));
            let owner = callers.map(|path| names.leaf(path)).find(|&timer| !names.timer(timer).is_kernel());
            // A phase row says nothing of what lies between the two.
            let is_direct = |&owner: &TimerId| !names.timer(owner).is_phase() || names.frames(row.id).len() > 2;
            if let Some(owner) = owner.filter(is_direct) {
                self.below.entry((owner, names.leaf(row.id))).or_default().add(row.calls, row.values[0].exclusive);
            }
        }
    }
}

/// The profiler books its work to the root, and times only its flushes. Where one timer holds the whole program, little
/// else is left there.
fn unsplit(root: &Row<TimerId>, thread: &Thread, names: &Names) -> f64 {
    let timers = || thread.timers.iter().map(|row| names.timer(row.id));
    let has = |is_wanted: fn(Class) -> bool| timers().any(|timer| is_wanted(timer.class));
    let has_main = timers().any(|timer| timer.name.rsplit("::").next() == Some("main"));
    let own = root.values[0].exclusive;
    if thread.is_main() && root.subrs == 1.0 && (has_main || has(Class::is_function) && has(Class::is_startup)) {
        own
    } else {
        own.min(thread.metadata.number::<u64>(keys::FLUSH_TIME).unwrap_or(0) as f64)
    }
}

impl Activity {
    fn add(&mut self, calls: f64, exclusive_us: f64) {
        self.calls += calls;
        self.exclusive_us += exclusive_us;
    }
}

impl Sums {
    /// The timers that took any time, the longest first and start-up last, as means over ranks.
    pub fn ranked(&self, names: &Names) -> Vec<(TimerId, Parts)> {
        let ranks = self.ranks.max(1) as f64;
        let mean = |parts: &Parts| Parts {
            own_us: parts.own_us / ranks,
            unsplit_us: parts.unsplit_us / ranks,
            faults_us: parts.faults_us / ranks,
            syscalls_us: parts.syscalls_us / ranks,
            interrupts_us: parts.interrupts_us / ranks,
            waiting_us: parts.waiting_us / ranks,
            preempted_us: parts.preempted_us / ranks,
        };
        let mut rows: Vec<_> = self.timers.iter().map(|(&id, parts)| (id, mean(parts))).collect();
        rows.retain(|(id, parts)| parts.total() > 0.0 && !names.class(*id).is_paused());
        let is_startup = |id| names.class(id).is_startup();
        sort::by(&mut rows, |a, b| is_startup(a.0).cmp(&is_startup(b.0)).then(b.1.total().total_cmp(&a.1.total())));
        rows
    }
}
