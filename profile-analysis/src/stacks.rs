//! A run as the stacks of a flame graph.

use std::collections::BTreeMap;

use crate::{CallTree, ROOT, Scope, Summary, TimerId};

/// Stands for callers that the profile does not record.
const UNKNOWN_CALLERS: &str = "[callers not recorded]";

/// Each stack, from [`ROOT`] down, with its exclusive value summed over all ranks and threads.
///
/// The values add up to those of the flat rows, whether the profile has whole paths, their last frames or none.
pub fn stacks(summary: &Summary, metric: usize) -> BTreeMap<Vec<&str>, f64> {
    let names = &summary.names;
    let tree = CallTree::of_timers(summary, Scope::All, metric);
    let mut stacks = BTreeMap::new();
    let mut add = |frames: &[TimerId], value: f64| {
        let is_whole = names.class(frames[0]).is_root();
        let start = if is_whole { &[][..] } else { &[ROOT, UNKNOWN_CALLERS] };
        let stack = start.iter().copied().chain(frames.iter().map(|&frame| names.timer(frame).name.as_str()));
        *stacks.entry(stack.collect()).or_default() += value;
    };

    let mut in_paths = vec![0.0; names.timer_ids().len()];
    for (_, node, row) in tree.calls() {
        // A routine's time is in its caller's flat row.
        let owner = tree.upwards(node).find(|node| !node.class.is_repeat()).unwrap_or(node);
        in_paths[owner.timer.index()] += row.exclusive.sum;
        let mut frames: Vec<_> = tree.upwards(node).map(|node| node.timer).collect();
        frames.reverse();
        add(&frames, row.exclusive.sum);
    }
    for (timer, row) in summary.timers(Scope::All, metric).filter(|&(timer, _)| !names.class(timer).is_repeat()) {
        let rest = row.exclusive.sum - in_paths[timer.index()];
        // Less than this is the rounding of the two sums.
        if rest > row.exclusive.sum.abs() * 1e-9 {
            add(&[timer], rest);
        }
    }
    stacks
}
