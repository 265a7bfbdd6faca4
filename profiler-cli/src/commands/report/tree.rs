//! The call tree.

use std::io;

use anyhow::{Result, bail};
use rtau_analysis::structure::{Handover, Launchers};
use rtau_analysis::{CallTree, PathId, RowSummary, Scope};
use rtau_writer::sort;
use serde::Serialize;

use super::args::Sort;
use super::run::{Run, Threads, TimerRow, count};
use super::{PerGroup, Section, write_marks};
use crate::sheet::Sheet;
use crate::table::Table;

/// A path is left out unless some rank has this share of the total in it.
const SMALLEST_SHARE: f64 = 0.001;
/// Deeper rows show their depth as a number, so that the names keep their room.
const MAX_INDENTS: usize = 16;

#[derive(Serialize)]
struct Tree<'a> {
    #[serde(flatten)]
    threads: Threads,
    /// Each row comes after its caller, and before the caller's next callee.
    rows: Vec<Node<'a>>,
    left_out: usize,
    /// Whether some of these threads' work is shown in the main threads' tree.
    #[serde(skip)]
    lacks_handovers: bool,
    #[serde(skip)]
    by_phase: bool,
}

#[derive(Serialize)]
struct Node<'a> {
    depth: usize,
    /// False for a frame that only longer paths name. Its numbers mean nothing.
    measured: bool,
    #[serde(flatten)]
    row: TimerRow<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workers: Option<Workers<'a>>,
    #[serde(skip)]
    is_last_callee: bool,
}

/// What worker threads did for a path of the main threads. All values are summed over those workers.
#[derive(Serialize)]
struct Workers<'a> {
    #[serde(flatten)]
    handover: Handover,
    /// The launcher's callees have depth 0.
    rows: Vec<Node<'a>>,
}

pub fn section<'a>(run: &'a Run<'a>) -> Result<impl Section> {
    let names = &run.summary.names;
    let by_phase = CallTree::of_timers(&run.summary, Scope::All, run.metric).by_phase;
    if run.args.view.phases && !by_phase {
        bail!("these profiles have no phases; `#[profiled(phase)]` makes one, unless RTAU_PHASES=0");
    }
    if names.path_ids().len() == 0 {
        bail!("these profiles have no call paths; run the program with TAU_CALLPATH=1");
    }
    let launchers = Launchers::find(&run.summary, run.metric);
    let groups = run.thread_groups();
    let workers = groups.iter().find(|threads| threads.scope == Scope::Workers);
    let workers = workers.map(|threads| Shape::new(run, threads, |_| false));
    let handed_over = |path| {
        let (handover, shape) = (launchers.get(path)?, workers.as_ref()?);
        let mut own = shape.callees[path.index()].clone();
        own.retain(|&callee| launchers.get(callee).is_none());
        let is_shown = !own.is_empty() || (handover.exclusive > 0.0 && shape.wants(path));
        is_shown.then(|| Workers { handover, rows: shape.nodes(&own, |_| true, |_| None) })
    };
    let tree = |threads: Threads| {
        let (mut rows, left_out) = match &workers {
            // In text, what was handed over stands under its launcher alone.
            Some(shape) if threads.scope == Scope::Workers => {
                let stays = |path| run.args.json || launchers.get(path).is_none();
                (shape.nodes(&shape.tops, stays, |_| None), shape.left_out)
            }
            _ => {
                let shape = Shape::new(run, &threads, |path| handed_over(path).is_some());
                (shape.nodes(&shape.tops, |_| true, handed_over), shape.left_out)
            }
        };
        let left_out = left_out + run.args.limit(&mut rows, usize::MAX);
        let lacks_handovers =
            threads.scope == Scope::Workers && names.path_ids().any(|path| launchers.get(path).is_some());
        Tree { threads, rows, left_out, lacks_handovers, by_phase }
    };
    Ok(PerGroup { run, key: "tree", parts: groups.into_iter().map(tree).collect(), write: Tree::write })
}

/// Which paths of some threads are shown.
struct Shape<'a> {
    run: &'a Run<'a>,
    tree: CallTree,
    total: f64,
    tops: Vec<PathId>,
    callees: Vec<Vec<PathId>>,
    left_out: usize,
}

impl<'a> Shape<'a> {
    fn new(run: &'a Run, threads: &Threads, must_stay: impl Fn(PathId) -> bool) -> Self {
        let tree = CallTree::of(&run.summary, threads.scope, run.metric, &|class| run.shows(class));
        let callees = vec![Vec::new(); run.summary.names.path_ids().len()];
        let mut shape = Self { run, tree, total: threads.total, tops: Vec::new(), callees, left_out: 0 };
        // Each path's callees are known by the time it is reached.
        for node in shape.tree.nodes().rev() {
            if !shape.callees[node.path.index()].is_empty() || shape.wants(node.path) || must_stay(node.path) {
                node.caller.map_or(&mut shape.tops, |caller| &mut shape.callees[caller.index()]).push(node.path);
            } else {
                shape.left_out += usize::from(shape.filtered(node.path).is_some());
            }
        }
        shape
    }

    fn filtered(&self, path: PathId) -> Option<RowSummary> {
        let (node, names) = (self.tree.node(path), &self.run.summary.names);
        node.row.filter(|_| node.caller.is_some() && self.run.args.passes_filter(&names.timer(node.timer).full))
    }

    fn wants(&self, path: PathId) -> bool {
        let takes_any_size = self.run.args.wants_everything() || self.run.args.filter.is_some();
        self.filtered(path).is_some_and(|row| takes_any_size || row.inclusive.max >= SMALLEST_SHARE * self.total)
    }

    fn nodes(
        &self,
        tops: &[PathId],
        stays: impl Fn(PathId) -> bool,
        workers: impl Fn(PathId) -> Option<Workers<'a>>,
    ) -> Vec<Node<'a>> {
        let (run, names) = (self.run, &self.run.summary.names);
        let sort = run.args.sort.unwrap_or(Sort::Inclusive);
        let in_stack_order = |paths: &[PathId], depth: usize| {
            let paths = paths.iter().copied().filter(|&path| stays(path));
            let mut rows: Vec<_> = paths.map(|path| (path, self.tree.node(path).row.unwrap_or_default())).collect();
            let name = |path| names.timer(names.leaf(path)).full.as_str();
            sort::by(&mut rows, |a, b| sort.compare((name(b.0), &b.1), (name(a.0), &a.1)));
            rows.into_iter().enumerate().map(move |(at, (path, row))| (path, row, depth, at == 0))
        };
        let mut nodes = Vec::new();
        let mut stack: Vec<_> = in_stack_order(tops, 0).collect();
        while let Some((path, row, depth, is_last_callee)) = stack.pop() {
            let (measured, row) = (row.ranks > 0, run.row(names.leaf(path), &row));
            nodes.push(Node { depth, measured, row, workers: workers(path), is_last_callee });
            stack.extend(in_stack_order(&self.callees[path.index()], depth + 1));
        }
        nodes
    }
}

impl Tree<'_> {
    fn write(&self, run: &Run, out: &mut dyn Sheet) -> io::Result<()> {
        let by_phase = self.by_phase;
        out.title(if by_phase { "Phases" } else { "Call tree" }, &format!("inclusive {}", self.threads.description))?;
        if self.lacks_handovers && self.rows.len() <= 1 {
            out.remark("Their work is shown above, under the functions that launched it.")?;
            return out.left_out(self.left_out, "more path");
        }
        if self.rows.is_empty() && self.left_out == 0 {
            return out.remark(if run.args.filter.is_some() { "No path matches the filter." } else { "None." });
        }
        let has_workers = self.rows.iter().any(|node| node.workers.is_some());
        let last_headings =
            [has_workers.then_some("workers"), Some(if by_phase { "phase or timer" } else { "call path" })];
        let mut table = Table::new(run.headings(true).into_iter().chain(last_headings.into_iter().flatten()));
        let label = |node: &Node| run.inclusive_label(node.row.id) + &node.row.marks();
        let on_workers = |calls: String, value: f64| {
            let blanks = std::iter::repeat_n(String::new(), run.headings(true).len() - 1);
            blanks.chain([calls, run.amount(value)])
        };
        // For each depth above the current row, whether more callees follow there.
        let mut continues = Vec::new();
        let mut branch_at = |depth, is_last: bool| {
            continues.truncate(depth);
            continues.push(!is_last);
            branch(&continues[1..])
        };
        for (at, node) in self.rows.iter().enumerate() {
            let mut figures = run.figures(&node.row, true, Some(self.threads.total));
            if !node.measured {
                figures.fill("-".to_owned());
            }
            figures.extend(has_workers.then(String::new));
            table.tree_row(figures, &branch_at(node.depth, node.is_last_callee), &label(node));
            let Some(workers) = &node.workers else { continue };
            let is_last = self.rows.get(at + 1).is_none_or(|next| next.depth <= node.depth);
            let figures = on_workers(String::new(), workers.handover.inclusive);
            table.tree_row(figures, &branch_at(node.depth + 1, is_last), "(on worker threads)");
            for below in &workers.rows {
                let figures = on_workers(count(below.row.calls.map(|calls| calls.mean)), below.row.inclusive.mean);
                table.tree_row(figures, &branch_at(node.depth + 2 + below.depth, below.is_last_callee), &label(below));
            }
        }
        out.table(&table)?;
        let workers = self.rows.iter().flat_map(|node| &node.workers).flat_map(|workers| &workers.rows);
        write_marks(out, self.rows.iter().chain(workers).map(|node| &node.row))?;
        let starts_elsewhere = |node: &Node| node.depth == 0 && !run.class(node.row.id).is_root();
        let remarks = [
            (has_workers, "`workers` is summed over a rank's worker threads, and is no part of the other columns."),
            (self.lacks_handovers, "Work that was handed over is shown above, under the functions that launched it."),
            (by_phase, "A phase lists its timers however deep they ran, so their inclusive values overlap."),
            (
                !by_phase && self.rows.iter().any(starts_elsewhere),
                "Some paths hold only their last frames, and start a tree of their own. Those trees overlap.",
            ),
        ];
        remarks.into_iter().filter(|&(applies, _)| applies).try_for_each(|(_, text)| out.remark(text))?;
        out.left_out(self.left_out, "more path")
    }
}

fn branch(continues: &[bool]) -> String {
    let Some((&has_more, above)) = continues.split_last() else { return String::new() };
    let lines: String = above.iter().take(MAX_INDENTS).map(|&goes_on| if goes_on { "│ " } else { "  " }).collect();
    let depth = if above.len() > MAX_INDENTS { format!("({}) ", continues.len()) } else { String::new() };
    format!("{lines}{} {depth}", if has_more { '├' } else { '└' })
}
