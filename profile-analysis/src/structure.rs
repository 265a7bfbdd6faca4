//! Work that was handed to other threads.

use crate::{CallTree, PathId, Scope, Summary};

/// The main threads' paths below which workers ran without having called them.
pub struct Launchers(Vec<Option<Handover>>);

/// What the workers did directly below one launcher, summed over them, as a mean over the ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Handover {
    /// Outside timers of their own.
    pub exclusive: f64,
    /// With the timers that they called, but without the work of launchers further down.
    pub inclusive: f64,
}

impl Launchers {
    /// Phase rows do not tell what ran below what, so they have no launchers.
    pub fn find(summary: &Summary, metric: usize) -> Self {
        let tree = CallTree::of_timers(summary, Scope::Workers, metric);
        let mut launchers = vec![None; summary.names.path_ids().len()];
        for (caller, callee, row) in tree.calls().filter(|_| !tree.by_phase) {
            let (parent, path) = (caller.path, callee.path);
            let is_in_place = caller.class.is_root() || launchers[parent.index()].is_some();
            if is_in_place
                && !callee.class.is_uncounted()
                && row.calls.sum == 0.0
                && summary.path(path, Scope::Main, metric).is_some()
            {
                launchers[path.index()] =
                    Some(Handover { exclusive: row.exclusive.mean, inclusive: row.exclusive.mean });
            } else if let Some(handover) = &mut launchers[parent.index()] {
                handover.inclusive += row.inclusive.mean;
            }
        }
        Self(launchers)
    }

    /// `None` if the path is no launcher.
    pub fn get(&self, path: PathId) -> Option<Handover> {
        self.0[path.index()]
    }
}
