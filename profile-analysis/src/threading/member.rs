//! What is held of a thread until all of its rank's are read.

use foldhash::HashMap;
use rtau_writer::sort;

use super::split::{Split, Waits};
use crate::{Activity, Names, Origin, PathId, Row, Thread, TimerId, keys};

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub number: u32,
    pub is_main: bool,
    /// Whether its waits are told from its work.
    pub is_watched: bool,
    pub split: Split,
    pub parts: Vec<Part>,
    /// Waiting for locks that has no row of its own, by timer.
    pub locks: Vec<(TimerId, f64)>,
    /// `None` if the scheduler was not asked.
    pub delays: Option<Delays>,
    pub cpus: Option<String>,
}

/// What the scheduler says of a thread, in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Delays {
    /// Ready to run, but without a CPU.
    pub all: f64,
    pub in_work: f64,
    /// On a CPU, and at work.
    pub running: f64,
}

/// The exclusive time of one call path.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub path: Option<PathId>,
    /// The innermost function of the program's.
    pub function: TimerId,
    /// The outermost one that this thread has called itself, or else the timer that handed it the work.
    pub entry: Option<TimerId>,
    /// The outermost parallel region.
    pub region: Option<TimerId>,
    /// If it is that region or a barrier in it, how often the team met there.
    pub meetings: f64,
    pub is_region: bool,
    pub split: Split,
}

impl Member {
    pub fn of(thread: &Thread, names: &Names) -> Self {
        let (waits, metadata) = (Waits::of(thread, names), &thread.metadata);
        let time = |key| metadata.number::<u64>(key).map(|time| time as f64);
        let delays = || {
            Some(Delays {
                all: time(keys::RUN_DELAY)?,
                in_work: time(keys::RUN_DELAY_IN_WORK)?,
                running: time(keys::CPU_TIME_IN_WORK)?,
            })
        };
        let is_alone = thread.is_main() && metadata.number(keys::THREAD_COUNT) == Some(1);
        let lock = |row: &Row<TimerId>| (row.id, waits.split(row.id, names, row.values[0].exclusive).lock_us);
        let functions = thread.timers.iter().filter(|row| !is_alone && names.class(row.id).is_useful());
        Self {
            number: thread.id.thread,
            is_main: thread.is_main(),
            is_watched: is_alone || metadata.get(keys::WAITS_WATCHED).is_some(),
            split: Split::of(thread, names),
            parts: if is_alone { Vec::new() } else { parts(thread, names, &waits) },
            locks: functions.map(lock).filter(|&(_, time)| time > 0.0).collect(),
            delays: delays(),
            cpus: metadata.get(keys::THREAD_CPUS),
        }
    }

    pub fn has_regions(&self) -> bool {
        self.parts.iter().any(|part| part.region.is_some())
    }

    /// The sum of some of its parts.
    pub fn split_where(&self, is_wanted: impl Fn(&Part) -> bool) -> Split {
        let mut sum = Split::default();
        self.parts.iter().filter(|part| is_wanted(part)).for_each(|part| sum.add(&part.split, 1.0));
        sum
    }

    /// Its work without its sleeps, as far as those are known.
    pub fn running(&self) -> f64 {
        self.delays.map_or(self.split.work_us, |delays| self.split.work_us.min(delays.running + delays.in_work))
    }
}

fn parts(thread: &Thread, names: &Names, waits: &Waits) -> Vec<Part> {
    let mut rows: Vec<_> = thread.paths.iter().filter(|row| names.class(names.leaf(row.id)).is_in_tree()).collect();
    sort::by_key(&mut rows, |row| row.id);
    // The root has no path row, and without call paths no timer has.
    let flat = thread.timers.iter().filter(|row| names.class(row.id).is_root() || rows.is_empty());
    let mut parts: Vec<_> = flat.map(|row| part_of(row.id, None, None, row, names, waits)).collect();
    let mut callers = HashMap::<PathId, Part>::default();
    for row in rows {
        let (timer, caller) = (names.leaf(row.id), names.parent(row.id).and_then(|parent| callers.get(&parent)));
        let part = part_of(timer, Some(row.id), caller, row, names, waits);
        callers.insert(row.id, part);
        let is_handed_over = row.calls == 0.0 && names.class(timer).origin == Origin::Timer;
        parts.push(Part { entry: part.entry.or(is_handed_over.then_some(timer)), ..part });
    }
    parts
}

fn part_of<Id>(
    timer: TimerId,
    path: Option<PathId>,
    caller: Option<&Part>,
    row: &Row<Id>,
    names: &Names,
    waits: &Waits,
) -> Part {
    let class = names.class(timer);
    let function = caller.map(|caller| caller.function).filter(|_| !class.is_function()).unwrap_or(timer);
    let outer_region = caller.and_then(|caller| caller.region);
    let is_region = class.is_region() && outer_region.is_none();
    let is_barrier = class.is_threading() && class.activity == Activity::Waiting;
    let is_called = class.is_function() && (row.calls > 0.0 || class.is_uncounted());
    // A library's routine works for its caller.
    let split = match class.origin {
        Origin::Routine => Split { work_us: row.values[0].exclusive, ..Split::default() },
        _ => waits.split(timer, names, row.values[0].exclusive),
    };
    Part {
        path,
        function,
        entry: caller.and_then(|caller| caller.entry).or(is_called.then_some(timer)),
        region: outer_region.or(is_region.then_some(timer)),
        meetings: if is_region || is_barrier { row.calls } else { 0.0 },
        is_region,
        split,
    }
}
