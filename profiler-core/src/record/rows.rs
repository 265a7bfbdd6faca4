//! Builds flat rows, parameter rows and call-path rows from the numbers of a tree's nodes.

use std::collections::HashMap;

use rtau_writer::row_data::Datum;
use rtau_writer::{Breakdown, Path, Share, Totals, Value, groups};

use super::site::Timer;
use super::table::address;
use super::tree::Node;

#[derive(Default)]
pub(crate) struct Rows {
    pub(crate) timers: Vec<rtau_writer::Timer>,
    pub(crate) paths: Vec<Path>,
    pub(crate) shares: Vec<Share>,
    pub(crate) data: Vec<(usize, Datum)>,
    /// Calls that passed a bound of the tree, and so are in no path row of their own.
    pub(crate) spilled_calls: u64,
    /// Calls for which the throttle read no clock.
    pub(crate) untimed_calls: u64,
    /// Indexed by node number.
    pub(crate) of_nodes: Vec<NodeRows>,
    /// Each node's timer and its exclusive time, indexed likewise.
    own_times: Vec<(&'static Timer, u64)>,
    /// Where each timer's row is, in `timers` or, for a parameter's timer, in `shares`.
    positions: HashMap<usize, usize>,
}

/// The rows that hold a node's exclusive time.
#[derive(Clone, Copy)]
pub(crate) struct NodeRows {
    pub(crate) timer: usize,
    /// `None` stands for the root.
    pub(crate) path: Option<usize>,
    /// The number of the node above, and that of the stack which this one stands for, or 0.
    pub(crate) parent: u32,
    pub(crate) stack: u32,
    /// The node's own calls, and its inclusive nanoseconds.
    pub(crate) calls: u64,
    pub(crate) time: u64,
}

/// A node's numbers as they stood when they were read.
pub(super) struct Measured {
    pub(super) node: &'static Node,
    /// Exclusive values hold the node's own share here, without its spilled calls.
    pub(super) totals: Totals,
    pub(super) spilled: Vec<u64>,
    pub(super) is_estimated: bool,
}

/// Inclusive values count only for what is not within another part of the same row.
pub(super) fn add(sum: &mut Totals, part: &Totals, calls: u64, is_outermost: bool) {
    sum.calls += calls;
    sum.subrs += part.subrs;
    for (sum, part) in sum.values.iter_mut().zip(&part.values) {
        sum.exclusive += part.exclusive;
        sum.inclusive += if is_outermost { part.inclusive } else { 0 };
    }
}

fn zeros_like(totals: &Totals) -> Totals {
    Totals { values: vec![Value::default(); totals.values.len()], ..Totals::default() }
}

impl Rows {
    /// What was measured under a parameter also belongs to the timer that the parameter was given to.
    pub(super) fn add_flat(&mut self, timer: &'static Timer, part: &Totals, is_outermost: bool) {
        add(self.totals_of(timer, part), part, part.calls, is_outermost);
        for owner in timer.with_owners().skip(1) {
            add(self.totals_of(owner, part), part, 0, false);
        }
    }

    pub(super) fn position_of(&self, timer: &Timer) -> Option<usize> {
        self.positions.get(&address(timer)).copied()
    }

    pub(super) fn mark_as_estimated(&mut self, timer: &'static Timer) {
        let group = &mut self.timers[self.positions[&address(timer.without_parameters())]].group;
        groups::add(group, groups::ESTIMATED);
    }

    fn totals_of(&mut self, timer: &'static Timer, like: &Totals) -> &mut Totals {
        let plain = timer.without_parameters();
        let flat = *self.positions.entry(address(plain)).or_insert_with(|| {
            self.timers.push(plain.row(zeros_like(like)));
            self.timers.len() - 1
        });
        if !timer.is_parameter() {
            return &mut self.timers[flat].totals;
        }
        let share = *self.positions.entry(address(timer)).or_insert_with(|| {
            self.shares.push(Share {
                timer: flat,
                of: Breakdown::Parameters(timer.parameters()),
                totals: zeros_like(like),
            });
            self.shares.len() - 1
        });
        &mut self.shares[share].totals
    }

    /// A spilled timer's two meters are read at slightly different moments.
    pub(super) fn raise_inclusive_to_exclusive(&mut self) {
        for value in self.timers.iter_mut().flat_map(|row| &mut row.totals.values) {
            value.inclusive = value.inclusive.max(value.exclusive);
        }
    }

    /// `nodes` are indexed by their numbers. Paths end after `max_depth` frames, of which the root is one.
    pub(super) fn add_paths(&mut self, nodes: &[Measured], max_depth: u32) {
        let mut row_of_node: Vec<(Option<usize>, u32)> = vec![(None, 1)];
        let mut positions = HashMap::new();
        for Measured { node, totals, spilled, .. } in &nodes[1..] {
            let (parent, parents_depth) = row_of_node[node.parent.map_or(0, |parent| parent.number as usize)];
            // A parameter is no frame, so its numbers and its callees go to the row of its timer.
            let is_frame = !node.timer.is_parameter();
            let depth = parents_depth + u32::from(is_frame);
            let row = if is_frame && depth <= max_depth {
                let timer = self.positions[&address(node.timer)];
                Some(*positions.entry((parent, timer)).or_insert_with(|| {
                    self.paths.push(Path { parent, timer, totals: zeros_like(totals) });
                    self.paths.len() - 1
                }))
            } else {
                parent
            };
            row_of_node.push((row, depth));

            let Some(sum) = row.map(|row| &mut self.paths[row].totals) else { continue };
            let starts_row = is_frame && depth <= max_depth;
            let subrs = if depth <= max_depth { totals.subrs } else { 0 };
            add(sum, &Totals { subrs, ..totals.clone() }, if starts_row { totals.calls } else { 0 }, starts_row);
            // What has no row of its own stays with the last frame that has one.
            sum.values.iter_mut().zip(spilled).for_each(|(value, spilled)| value.exclusive += spilled);
        }
        let rows_of = |(Measured { node, totals, .. }, (path, _)): (&Measured, (Option<usize>, u32))| NodeRows {
            timer: self.positions[&address(node.timer.without_parameters())],
            path,
            parent: node.parent.map_or(0, |parent| parent.number),
            stack: node.stack,
            calls: totals.calls,
            time: totals.values[0].inclusive,
        };
        self.of_nodes = nodes.iter().zip(row_of_node).map(rows_of).collect();
        self.own_times = nodes.iter().map(|one| (one.node.timer, one.totals.values[0].exclusive)).collect();
    }

    /// Takes up to `time` of a node out of its flat and parameter rows, and returns how much there was to take.
    pub(crate) fn take_exclusive_time(&mut self, node: usize, time: u64) -> u64 {
        let (timer, left) = &mut self.own_times[node];
        let taken = time.min(*left);
        *left -= taken;
        for owner in timer.with_owners() {
            self.totals_of(owner, &Totals::default()).values[0].exclusive -= taken;
        }
        taken
    }
}
