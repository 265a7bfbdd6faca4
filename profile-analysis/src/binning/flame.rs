//! The widest part of the call tree.

use foldhash::{HashMap, HashSet};
use rtau_writer::sort;

use super::add;
use crate::structure::Launchers;
use crate::{CallTree, PathId, Scope, Spread, Summary, Thread, TimerId, Value};

/// The frames of a flame graph.
#[derive(Clone, Debug, Default)]
pub struct Flame {
    /// Each comes after its caller.
    pub frames: Vec<Frame>,
    /// How many narrower paths there are. Their callers' values include them.
    pub left_out: usize,
    /// How many paths do not reach back to the root, as when TAU keeps only their last frames.
    pub unrooted: usize,
    /// Whether the frames are phases, each with the exclusive values of the timers in it.
    pub by_phase: bool,
    places: HashMap<PathId, usize>,
}

/// One call path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The caller's index in [`Flame::frames`].
    pub parent: Option<usize>,
    /// The same in every view. `None` for the outermost phase.
    pub path: Option<PathId>,
    /// The path's last timer.
    pub timer: TimerId,
    /// Over all ranks.
    pub inclusive: Spread,
    /// The mean over all ranks. It tells a frame's own share from that of callees that are left out.
    pub exclusive: f64,
    /// The values on the view's busiest rank.
    pub on_busiest_rank: Value,
    /// If workers ran below this path without having called it: the main threads' inclusive mean, and the workers'.
    pub handed_over: Option<(f64, f64)>,
    /// Whether the frame stands for the timer's exclusive value alone.
    is_flat: bool,
}

impl Flame {
    pub(super) fn plan(summary: &Summary, scope: Scope, metric: usize, limit: usize) -> Self {
        let tree = CallTree::of_timers(summary, scope, metric);
        if tree.by_phase {
            return Self::plan_phases(summary, &tree, scope, metric, limit);
        }
        let launchers = Launchers::find(summary, metric);
        // Older TAU releases write no root timer, so a root is whatever nothing calls.
        let callees: HashSet<_> = tree.calls().map(|(_, callee, _)| callee.timer).collect();

        // The max keeps a path that one rank alone spends much in. No path outweighs its caller, so callers stay too.
        let mut flame = Self::default();
        let mut weights = vec![None; summary.names.path_ids().len()];
        let mut rooted = Vec::new();
        for node in tree.nodes().filter(|node| node.caller.is_some() || !callees.contains(&node.timer)) {
            let Some(row) = node.row else { continue };
            match node.caller.map_or(Some(f64::INFINITY), |caller| weights[caller.index()]) {
                Some(caller) => {
                    let weight = (row.inclusive.mean + row.inclusive.max).min(caller);
                    weights[node.path.index()] = Some(weight);
                    rooted.push((node, weight));
                }
                None => flame.unrooted += 1,
            }
        }
        sort::largest_first(&mut rooted, |&(_, weight)| weight);
        flame.left_out = rooted.len().saturating_sub(limit);

        for (node, _) in rooted.into_iter().take(limit) {
            let (path, row) = (node.path, node.row.unwrap_or_default());
            let mean = |scope| summary.path(path, scope, metric).unwrap_or_default().inclusive.mean;
            flame.places.insert(path, flame.frames.len());
            flame.frames.push(Frame {
                parent: node.caller.and_then(|caller| flame.places.get(&caller).copied()),
                path: Some(path),
                timer: node.timer,
                inclusive: row.inclusive,
                exclusive: row.exclusive.mean,
                on_busiest_rank: Value::default(),
                handed_over: launchers.get(path).map(|_| (mean(Scope::Main), mean(Scope::Workers))),
                is_flat: false,
            });
        }
        flame
    }

    /// The timers of a phase may call each other, so only their exclusive values can stand side by side.
    fn plan_phases(summary: &Summary, tree: &CallTree, scope: Scope, metric: usize, limit: usize) -> Self {
        let names = &summary.names;
        let (mut members, mut homes) = (HashMap::<_, Vec<_>>::default(), HashMap::<_, usize>::default());
        for (phase, member, row) in tree.calls() {
            members.entry(phase.timer).or_default().push((Some(member.path), member.timer, row));
            *homes.entry(member.timer).or_default() += 1;
        }
        let roots = names.timer_ids().filter(|phase| members.contains_key(phase) && !homes.contains_key(phase));
        let mut found: Vec<_> =
            roots.filter_map(|timer| Some((None, (None, timer, summary.timer(timer, scope, metric)?)))).collect();
        let mut flame = Self { by_phase: true, ..Self::default() };
        while let Some(&(parent, (path, timer, row))) =
            found.get(flame.frames.len()).filter(|_| flame.frames.len() < limit)
        {
            let (place, is_flat) = (flame.frames.len(), parent.is_some() && !names.timer(timer).is_phase());
            flame.places.extend(path.map(|path| (path, place)));
            flame.frames.push(Frame {
                parent,
                path,
                timer,
                inclusive: if is_flat { row.exclusive } else { row.inclusive },
                exclusive: row.exclusive.mean,
                on_busiest_rank: Value::default(),
                handed_over: None,
                is_flat,
            });
            // The rows of a phase that ran within several others do not say which part belongs where.
            if homes.get(&timer).is_none_or(|&homes| homes == 1) {
                let mut rows = members.remove(&timer).unwrap_or_default();
                sort::largest_first(&mut rows, |(_, _, row)| row.inclusive.max);
                found.extend(rows.into_iter().map(|row| (Some(place), row)));
            }
        }
        let unplaced = members.values().map(Vec::len).sum::<usize>();
        flame.left_out = found.len() - flame.frames.len();
        *if flame.left_out > 0 { &mut flame.left_out } else { &mut flame.unrooted } += unplaced;
        flame
    }

    pub(super) fn add_busiest(&mut self, thread: &Thread, metric: usize) {
        for root in self.frames.iter_mut().filter(|frame| frame.parent.is_none()) {
            let row = thread.timers.iter().find(|row| row.id == root.timer);
            add(&mut root.on_busiest_rank, row.map(|row| row.values[metric]).unwrap_or_default());
        }
        for row in &thread.paths {
            if let Some(&place) = self.places.get(&row.id) {
                let (frame, value) = (&mut self.frames[place], row.values[metric]);
                let inclusive = if frame.is_flat { value.exclusive } else { value.inclusive };
                add(&mut frame.on_busiest_rank, Value { inclusive, ..value });
            }
        }
    }
}
