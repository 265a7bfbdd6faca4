//! Makes one tree of a thread's timers, samples and call sites, in which nothing is counted twice.
//!
//! A timer's exclusive time is shared out among the functions that were sampled under it, and each call that has a
//! stack moves below the function that made it. The rows as they were written stay, as repeats.
//!
//! In the flat rows, a function's exclusive time includes the routines of libraries that it calls.

use foldhash::{HashMap, HashMapExt, HashSet};
use rtau_writer::sort;
use smallvec::smallvec;

use crate::names::Graft;
use crate::{Activity, Metric, Names, Origin, Paradigm, PathId, Row, SpellingId, Thread, TimerId, Value, keys};

/// What was sampled under one path of timers, in microseconds.
#[derive(Clone, Copy, Default)]
struct Sampled {
    running: f64,
    blocked: f64,
}

impl Sampled {
    /// By how much each part has to grow or shrink to fit into the timer's `exclusive` time.
    fn factors(self, exclusive: f64, is_all: bool) -> Self {
        let fitting = (exclusive / (self.running + self.blocked)).min(1.0);
        // A thread that was neither running nor blocked was waiting for a CPU, in the code that it then ran.
        let running =
            if is_all && self.running > 0.0 { (exclusive - fitting * self.blocked) / self.running } else { fitting };
        Self { running, blocked: fitting }
    }
}

pub(crate) fn graft(thread: &mut Thread, names: &mut Names, metrics: &[Metric]) {
    // Counters are not sampled, and would stay behind with the timer.
    let is_timed = names.has_stacks() && matches!(metrics, [only] if only.is_wall_clock());
    let Some(coverage) = is_timed.then(|| thread.metadata.get(keys::SAMPLED_TIME)).flatten() else { return };
    let is_tip = |names: &Names, id| matches!(names.class(names.leaf(id)).origin, Origin::Sample | Origin::CallSite);
    let tips =
        thread.paths.iter().filter_map(|row| Some((row.clone(), is_tip(names, row.id).then(|| names.graft(row.id))??)));
    let (mut calls, mut samples): (Vec<_>, Vec<_>) = tips.partition(|(_, graft)| graft.call.is_some());
    // What is sampled within a call of MPI or of a file routine belongs to that.
    samples.retain(|(_, graft)| {
        let class = names.class(names.leaf(graft.base));
        (class.paradigm, class.activity) == (Paradigm::Program, Activity::Work)
    });

    let is_blocked = |row: &Row<PathId>| names.timer(names.leaf(row.id)).is_blocked();
    let mut sampled = HashMap::<PathId, Sampled>::new();
    for (row, graft) in &samples {
        let sum = sampled.entry(graft.base).or_default();
        *(if is_blocked(row) { &mut sum.blocked } else { &mut sum.running }) += row.values[0].exclusive;
    }
    let mut rows = Rows::of(thread);
    for (&base, sum) in &mut sampled {
        *sum = sum.factors(rows.exclusive(base, names), coverage == keys::ALL_TIME);
    }
    let (mut all_time, mut count) = (0.0, 0.0);
    for (row, graft) in &samples {
        let Sampled { running, blocked } = sampled[&graft.base];
        let time = row.values[0].exclusive * if is_blocked(row) { blocked } else { running };
        (all_time, count) = (all_time + time, count + row.calls);
        rows.share_out(time, graft, row.spelling, names);
    }
    // A parallel region takes the calls within it along, so those move first.
    sort::largest_first(&mut calls, |(_, graft)| {
        std::iter::successors(Some(graft.base), |&it| names.parent(it)).count() as f64
    });
    calls.iter().for_each(|(row, graft)| _ = rows.move_calls(row, graft, names));
    let emptied = std::mem::take(&mut rows.emptied);
    thread.paths.retain(|row| row.calls > 0.0 || !emptied.contains(&row.id));
    thread.sample_us = if count > 0.0 { all_time / count } else { 0.0 };
}

/// A thread's rows, by id.
struct Rows<'a> {
    thread: &'a mut Thread,
    timers: HashMap<TimerId, usize>,
    paths: HashMap<PathId, usize>,
    emptied: HashSet<PathId>,
    /// The callees in the tree of each path, as far as the first `indexed` rows go.
    callees: HashMap<PathId, Vec<PathId>>,
    indexed: usize,
}

fn row_in<'a, Id: Copy + Eq + std::hash::Hash>(
    rows: &'a mut Vec<Row<Id>>,
    positions: &mut HashMap<Id, usize>,
    (id, spelling): (Id, SpellingId),
) -> &'a mut Row<Id> {
    let position = *positions.entry(id).or_insert_with(|| {
        rows.push(Row {
            id,
            spelling,
            calls: 0.0,
            subrs: 0.0,
            is_estimated: true,
            values: smallvec![Value::default()],
        });
        rows.len() - 1
    });
    &mut rows[position]
}

impl<'a> Rows<'a> {
    fn of(thread: &'a mut Thread) -> Self {
        let timers = thread.timers.iter().enumerate().map(|(position, row)| (row.id, position)).collect();
        let paths = thread.paths.iter().enumerate().map(|(position, row)| (row.id, position)).collect();
        Self { thread, timers, paths, emptied: HashSet::default(), callees: HashMap::new(), indexed: 0 }
    }

    fn timer(&mut self, id: TimerId, spelling: SpellingId) -> &mut Value {
        &mut row_in(&mut self.thread.timers, &mut self.timers, (id, spelling)).values[0]
    }

    fn path(&mut self, id: PathId, spelling: SpellingId) -> &mut Row<PathId> {
        row_in(&mut self.thread.paths, &mut self.paths, (id, spelling))
    }

    /// The root has only its flat row.
    fn exclusive(&self, path: PathId, names: &Names) -> f64 {
        let value = match names.parent(path) {
            Some(_) => self.paths.get(&path).map(|&position| self.thread.paths[position].values[0]),
            None => self.timers.get(&names.leaf(path)).map(|&position| self.thread.timers[position].values[0]),
        };
        value.map_or(0.0, |value| value.exclusive)
    }

    fn share_out(&mut self, time: f64, graft @ &Graft { base, path, .. }: &Graft, spelling: SpellingId, names: &Names) {
        let owner = graft.wait.unwrap_or(graft.owner);
        // The root's flat row is its path row too, so it cannot both keep a routine's time and give it away.
        if path == base || time <= 0.0 || names.class(owner).is_root() {
            return;
        }
        let take = |value: &mut Value| {
            value.exclusive = Some(value.exclusive - time).filter(|&rest| rest > 1e-9 * time).unwrap_or(0.0)
        };
        if names.parent(base).is_some() {
            take(&mut self.path(base, spelling).values[0]);
        }
        if owner != names.leaf(base) {
            take(self.timer(names.leaf(base), spelling));
            self.timer(owner, spelling).exclusive += time;
        }
        if owner != names.leaf(path) {
            self.timer(names.leaf(path), spelling).exclusive += time;
        }
        self.path(path, spelling).values[0].exclusive += time;
        self.add_inclusive(time, graft, spelling, names);
    }

    fn add_inclusive(&mut self, time: f64, &Graft { base, path, .. }: &Graft, spelling: SpellingId, names: &Names) {
        let mut seen = smallvec::SmallVec::<[TimerId; 32]>::new();
        for path in std::iter::successors(Some(path), |&path| names.parent(path)).take_while(|&path| path != base) {
            self.path(path, spelling).values[0].inclusive += time;
            if !seen.contains(&names.leaf(path)) {
                seen.push(names.leaf(path));
                self.timer(names.leaf(path), spelling).inclusive += time;
            }
        }
    }

    fn move_calls(&mut self, site: &Row<PathId>, graft: &Graft, names: &mut Names) -> Option<()> {
        let (call, time) = (graft.call.filter(|_| graft.path != graft.base)?, site.values[0].inclusive);
        let (from, to) = (names.path_below(graft.base, call), names.path_below(graft.path, call));
        let old = &self.thread.paths[*self.paths.get(&from)?];
        let is_last = site.calls >= old.calls;
        let share = if is_last { 1.0 } else { (time / old.values[0].inclusive.max(f64::MIN_POSITIVE)).min(1.0) };
        let has_callees = old.values[0].inclusive > old.values[0].exclusive || old.subrs > 0.0;
        let mut moves = vec![(from, to)];
        let time = self.move_part((from, to), share, Some(site.calls));
        while let Some((from, to)) = moves.pop().filter(|_| has_callees) {
            for callee in self.callees_of(from, names) {
                let target = names.path_below(to, names.leaf(callee));
                self.move_part((callee, target), share, None);
                moves.push((callee, target));
            }
        }
        self.add_inclusive(time, graft, site.spelling, names);
        Some(())
    }

    /// Returns the inclusive time. What lies below a call with several stacks is not recorded for each, but shared out.
    fn move_part(&mut self, (from, to): (PathId, PathId), share: f64, exact_calls: Option<f64>) -> f64 {
        let old = &mut self.thread.paths[self.paths[&from]];
        let (calls, Value { exclusive, inclusive }) = (exact_calls.unwrap_or(share * old.calls), old.values[0]);
        old.calls -= calls;
        old.values[0] = Value { exclusive: (1.0 - share) * exclusive, inclusive: (1.0 - share) * inclusive };
        old.is_estimated |= exact_calls.is_none() && share < 1.0;
        let (spelling, is_estimated, is_new) = (old.spelling, old.is_estimated, !self.paths.contains_key(&to));
        self.emptied.extend((share == 1.0).then_some(from));
        let new = self.path(to, spelling);
        (new.calls, new.is_estimated) = (new.calls + calls, is_estimated || new.is_estimated && !is_new);
        new.values[0].exclusive += share * exclusive;
        new.values[0].inclusive += share * inclusive;
        share * inclusive
    }

    fn callees_of(&mut self, caller: PathId, names: &Names) -> Vec<PathId> {
        let unseen = &self.thread.paths[std::mem::replace(&mut self.indexed, self.thread.paths.len())..];
        for row in unseen.iter().filter(|row| names.class(names.leaf(row.id)).is_in_tree()) {
            names.parent(row.id).inspect(|&parent| self.callees.entry(parent).or_default().push(row.id));
        }
        self.callees.get(&caller).cloned().unwrap_or_default()
    }
}
