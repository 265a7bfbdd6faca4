//! The one tree that every view of call paths uses, over timers, sampled frames and call sites.

use crate::{Class, PathId, RowSummary, Scope, Summary, TimerId};

/// The paths of some threads, for one metric.
pub struct CallTree {
    /// Indexed by path. `None` for a frame that is left out.
    nodes: Vec<Option<Node>>,
    tops: Vec<PathId>,
    /// Whether the paths are rows `phase => timer` instead of call paths.
    pub by_phase: bool,
}

/// One call path.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its id.
    pub path: PathId,
    /// Its last frame.
    pub timer: TimerId,
    /// That of the frame.
    pub class: Class,
    /// `None` for the root, and where TAU has cut a path to its last frames.
    pub caller: Option<PathId>,
    /// In no useful order.
    pub callees: Vec<PathId>,
    /// `None` if only longer paths or other threads name it. A node without a caller has its timer's flat row.
    pub row: Option<RowSummary>,
}

impl CallTree {
    /// What lies below a frame that `keeps` rejects hangs from the nearest caller that it accepts.
    pub fn of(summary: &Summary, scope: Scope, metric: usize, keeps: &dyn Fn(Class) -> bool) -> Self {
        let names = &summary.names;
        let mut tree = Self { nodes: Vec::new(), tops: Vec::new(), by_phase: has_phase_rows(summary) };
        let mut nearest_kept: Vec<Option<PathId>> = Vec::new();
        for path in names.path_ids() {
            let (timer, parent) = (names.leaf(path), names.parent(path));
            let (class, caller) = (names.class(timer), parent.and_then(|parent| nearest_kept[parent.index()]));
            let row =
                if parent.is_some() { summary.path(path, scope, metric) } else { summary.timer(timer, scope, metric) };
            let node = keeps(class).then(|| Node { path, timer, class, caller, callees: Vec::new(), row });
            if node.is_some() {
                let caller = caller.and_then(|caller| tree.nodes[caller.index()].as_mut());
                caller.map_or(&mut tree.tops, |caller| &mut caller.callees).push(path);
            }
            nearest_kept.push(node.as_ref().map_or(caller, |_| Some(path)));
            tree.nodes.push(node);
        }
        tree
    }

    /// The tree of the rows that add up, without those that repeat them.
    pub fn of_timers(summary: &Summary, scope: Scope, metric: usize) -> Self {
        Self::of(summary, scope, metric, &Class::is_in_tree)
    }

    /// Callers come first.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.nodes.iter().flatten()
    }

    /// The nodes that have a caller and numbers, callers first.
    pub fn calls(&self) -> impl Iterator<Item = (&Node, &Node, RowSummary)> {
        self.nodes().filter_map(|node| Some((self.node(node.caller?), node, node.row?)))
    }

    /// The nodes without a caller.
    pub fn tops(&self) -> &[PathId] {
        &self.tops
    }

    /// The path must come from this tree.
    pub fn node(&self, path: PathId) -> &Node {
        self.nodes[path.index()].as_ref().expect("the path is in the tree")
    }

    /// The node, its caller, and so on.
    pub fn upwards<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| Some(self.node(node.caller?)))
    }
}

/// TAU marks phases in a profile of call paths too, so the rows' shape has to agree.
fn has_phase_rows(summary: &Summary) -> bool {
    let names = &summary.names;
    let is_phase_row = |path| {
        let first = names.parent(path).filter(|&parent| names.parent(parent).is_none());
        first.map(|first| names.timer(names.leaf(first))).is_some_and(|timer| timer.is_phase() || timer.class.is_root())
    };
    let paths = summary.paths(Scope::All, 0).map(|(path, _)| path);
    let mut paths = paths.filter(|&path| names.class(names.leaf(path)).is_in_tree());
    names.path_ids().any(|path| names.timer(names.leaf(path)).is_phase()) && paths.all(is_phase_row)
}
