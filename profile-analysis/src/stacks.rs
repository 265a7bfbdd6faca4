//! A run as the stacks of a flame graph.

use std::collections::BTreeMap;

use crate::{ROOT, Scope, Summary, TimerId, TimerKind};

/// Stands for callers that the profile does not record.
const UNKNOWN_CALLERS: &str = "[callers not recorded]";

/// Each stack, from [`ROOT`] down, with its exclusive value summed over all ranks and threads.
///
/// The values add up to those of the flat rows, whether the profile has whole paths, their last frames or none.
pub fn stacks(summary: &Summary, metric: usize) -> BTreeMap<Vec<&str>, f64> {
    let names = &summary.names;
    let is_detail = |timer: TimerId| names.timer(timer).kind == TimerKind::Detail;
    let mut stacks = BTreeMap::new();
    let mut add = |frames: &[TimerId], value: f64| {
        let is_whole = names.timer(frames[0]).kind == TimerKind::Root;
        let start = if is_whole { &[][..] } else { &[ROOT, UNKNOWN_CALLERS] };
        let stack = start.iter().copied().chain(frames.iter().map(|&frame| names.timer(frame).name.as_str()));
        *stacks.entry(stack.collect()).or_default() += value;
    };

    let mut in_paths = vec![0.0; names.timer_ids().len()];
    for (path, row) in summary.paths(Scope::All, metric).filter(|&(path, _)| !is_detail(names.leaf(path))) {
        in_paths[names.leaf(path).index()] += row.exclusive.sum;
        add(&names.frames(path), row.exclusive.sum);
    }
    for (timer, row) in summary.timers(Scope::All, metric).filter(|&(timer, _)| !is_detail(timer)) {
        let rest = row.exclusive.sum - in_paths[timer.index()];
        // Less than this is the rounding of the two sums.
        if rest > row.exclusive.sum.abs() * 1e-9 {
            add(&[timer], rest);
        }
    }
    stacks
}
