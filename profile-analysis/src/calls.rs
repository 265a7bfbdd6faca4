//! A timer's callers and callees, from the call paths.

use foldhash::{HashMap, HashSet};
use rtau_writer::sort;

use crate::{CallTree, Origin, PathId, Scope, Summary, TimerId};

/// The calls from one timer to another. Each number is the callee's, as a mean over the ranks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The calling timer.
    pub caller: TimerId,
    /// The called timer.
    pub callee: TimerId,
    /// How many calls there were.
    pub calls: f64,
    /// Without the timers below the callee.
    pub exclusive: f64,
    /// With them. A call that is nested in one between the same two timers counts once.
    pub inclusive: f64,
    /// Whether the values rest on a sample of calls.
    pub is_estimated: bool,
}

/// Every pair of caller and callee that `timer` is part of, the largest inclusive value first.
pub fn edges(summary: &Summary, timer: TimerId, scope: Scope, metric: usize) -> Vec<Edge> {
    let is_wanted = |caller, callee| callee == timer || caller == timer && summary.names.class(callee).is_in_tree();
    edges_where(summary, scope, metric, &is_wanted)
}

/// The same for any choice of callers and callees.
pub fn edges_where(
    summary: &Summary,
    scope: Scope,
    metric: usize,
    is_wanted: &dyn Fn(TimerId, TimerId) -> bool,
) -> Vec<Edge> {
    let tree = CallTree::of(summary, scope, metric, &|_| true);
    let mut edges = HashMap::<_, Edge>::default();
    let mut open = HashSet::default();
    let mut stack: Vec<_> = tree.tops().iter().copied().map(Step::Enter).collect();
    while let Some(step) = stack.pop() {
        let node = match step {
            Step::Enter(path) => tree.node(path),
            Step::Leave(pair) => {
                open.remove(&pair);
                continue;
            }
        };
        // As in a flat row, a library's routines count as the exclusive time of the function that calls them.
        let owner = tree.upwards(node).find(|it| it.class.origin != Origin::Routine).filter(|it| it.path != node.path);
        if let Some(edge) = owner.and_then(|it| edges.get_mut(&(tree.node(it.caller?).timer, it.timer))) {
            edge.exclusive += node.row.map_or(0.0, |row| row.exclusive.mean);
        }
        let pair = node.caller.map(|caller| (tree.node(caller).timer, node.timer));
        if let Some((caller, callee)) = pair.filter(|&(caller, callee)| is_wanted(caller, callee)) {
            let is_outermost = open.insert((caller, callee));
            stack.extend(is_outermost.then_some(Step::Leave((caller, callee))));
            if let Some(row) = node.row {
                let empty = Edge { caller, callee, calls: 0.0, exclusive: 0.0, inclusive: 0.0, is_estimated: false };
                let edge = edges.entry((caller, callee)).or_insert(empty);
                edge.is_estimated |= row.is_estimated;
                edge.calls += row.calls.mean;
                edge.exclusive += row.exclusive.mean;
                edge.inclusive += if is_outermost { row.inclusive.mean } else { 0.0 };
            }
        }
        stack.extend(node.callees.iter().copied().map(Step::Enter));
    }
    let mut edges: Vec<_> = edges.into_values().filter(|edge| edge.calls > 0.0 || edge.inclusive > 0.0).collect();
    sort::by_key(&mut edges, |edge| (edge.caller, edge.callee));
    sort::largest_first(&mut edges, |it| it.inclusive);
    edges
}

/// Paths can be deeper than a thread's stack, so the walk keeps its own.
enum Step {
    Enter(PathId),
    Leave((TimerId, TimerId)),
}
