//! Reads a thread's tree, running or not.

use std::cell::Cell;

use rtau_writer::{Totals, Value};

use super::meter::{Gauge, Meter};
use super::recorder::Recorder;
use super::rows::{Measured, Rows};
use super::tree::Node;

/// Ticks that the owner has yet to move from one node to another, by their numbers.
pub(crate) struct Correction {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) ticks: u64,
}

impl Recorder {
    #[cfg(test)]
    pub(crate) fn snapshot(&self, gauge: &impl Gauge, to_metrics: impl Fn(&[u64]) -> Vec<u64>, max_depth: u32) -> Rows {
        self.corrected_snapshot(gauge, &|| None, to_metrics, max_depth)
    }

    /// `correction` is asked once the meters are read. `to_metrics` turns a meter's ticks and counts into one value for each
    /// metric. Path rows end after `max_depth` frames, of which the root is one.
    pub(crate) fn corrected_snapshot(
        &self,
        gauge: &impl Gauge,
        correction: &dyn Fn() -> Option<Correction>,
        to_metrics: impl Fn(&[u64]) -> Vec<u64>,
        max_depth: u32,
    ) -> Rows {
        let mut rows = Rows::default();
        rows.untimed_calls = self.throttle.untimed_calls.get();
        let nodes = self.nodes_in_order();
        let mut spills: Vec<_> = self.spills.by_timer.iter().collect();
        spills.sort_by_key(|spill| spill.node.timer.number);

        let of_nodes = nodes.iter().flat_map(|node| [&node.exclusive, &node.spilled]);
        let of_spills = spills.iter().flat_map(|spill| [&spill.node.exclusive, &spill.inclusive]);
        let mut totals = read_open_last(&of_nodes.chain(of_spills).collect::<Vec<_>>(), gauge);
        if let Some(Correction { from, to, ticks }) =
            correction().filter(|it| (it.from.max(it.to) as usize) < nodes.len())
        {
            let ticks = ticks.min(totals[2 * from as usize][0]);
            totals[2 * from as usize][0] -= ticks;
            totals[2 * to as usize][0] += ticks;
        }
        let mut metrics = totals.into_iter().map(|totals| to_metrics(&totals));
        let mut pairs = std::iter::from_fn(|| metrics.next().zip(metrics.next()));

        // Calls are read after times, so that no time belongs to a call that is not counted.
        let nodes = self.measure_nodes(nodes.into_iter().zip(&mut pairs));
        for Measured { node, totals, is_estimated, .. } in &nodes {
            rows.add_flat(node.timer, totals, node.folds_into.is_none());
            if *is_estimated {
                rows.mark_as_estimated(node.timer);
            }
        }
        rows.add_paths(&nodes, max_depth);

        for (spill, (exclusive, inclusive)) in spills.into_iter().zip(pairs) {
            let values = exclusive.into_iter().zip(inclusive);
            let values = values.map(|(exclusive, inclusive)| Value { exclusive, inclusive }).collect();
            let totals = Totals { calls: spill.calls.get(), subrs: spill.node.spilled_calls.get(), values };
            rows.spilled_calls += totals.calls;
            rows.add_flat(spill.node.timer, &totals, true);
        }
        rows.raise_inclusive_to_exclusive();
        rows
    }

    /// Indexed by node number, so parents come first.
    fn nodes_in_order(&self) -> Vec<&'static Node> {
        // Nodes that appear from here on are left out, because the scan could miss their parents.
        let known = self.tree.nodes.len();
        let mut nodes: Vec<_> = self.tree.nodes.iter().filter(|node| node.number as usize <= known).collect();
        nodes.push(self.tree.root);
        nodes.sort_by_key(|node| node.number);
        nodes
    }

    /// Each node comes with its own metrics and those of its spilled calls.
    fn measure_nodes(&self, nodes: impl Iterator<Item = (&'static Node, (Vec<u64>, Vec<u64>))>) -> Vec<Measured> {
        let measure = |(node, (own, spilled)): (&'static Node, (Vec<u64>, Vec<u64>))| {
            let value = |(&exclusive, spilled)| Value { exclusive, inclusive: exclusive + spilled };
            let values = own.iter().zip(&spilled).map(value).collect();
            let totals = Totals { calls: 0, subrs: node.spilled_calls.get(), values };
            Measured { node, totals, spilled, is_estimated: false }
        };
        let mut nodes: Vec<_> = nodes.map(measure).collect();
        self.count_calls(&mut nodes);
        for index in (1..nodes.len()).rev() {
            let (above, [child, ..]) = nodes.split_at_mut(index) else { continue };
            for (sum, part) in above[parent_of(child)].totals.values.iter_mut().zip(&child.totals.values) {
                sum.inclusive += part.inclusive;
            }
        }
        nodes
    }

    fn count_calls(&self, nodes: &mut [Measured]) {
        nodes[0].totals.calls = self.lives.get();
        let mut payers = Vec::new();
        for call in self.tree.calls.iter() {
            let (caller, callee, count) = (call.caller.number as usize, call.callee.number as usize, call.count.get());
            if caller.max(callee) < nodes.len() {
                nodes[caller].totals.subrs += if call.callee.timer.is_parameter() { 0 } else { count };
                nodes[callee].totals.calls += count;
                if call.sampling.is_throttled() {
                    nodes[callee].is_estimated = true;
                    payers.push(caller);
                }
            }
        }
        // All below a throttled call is estimated, and so is what its caller has left as exclusive time.
        for index in 1..nodes.len() {
            nodes[index].is_estimated |= nodes[parent_of(&nodes[index])].is_estimated;
        }
        payers.into_iter().for_each(|payer| nodes[payer].is_estimated = true);
    }
}

/// Each meter's ticks and counts, with no moment in two meters that take turns.
///
/// A meter can still look open after the owner has read the clock to close it, for long if the owner is preempted just
/// then. Counted up to now, it would overlap the next meter, should that be read later. So meters are read while closed,
/// and the one that stays open comes last. Several stay open in a call past the bounds, but those are never summed.
fn read_open_last(meters: &[&Meter], gauge: &impl Gauge) -> Vec<Vec<u64>> {
    // Two meters that take turns outlast a round only if the owner changes over in step with both reads.
    const ROUNDS: usize = 8;
    let mut totals = vec![Vec::new(); meters.len()];
    let mut unread: Vec<_> = meters.iter().zip(&mut totals).collect();
    for _ in 0..ROUNDS {
        if unread.len() > 1 {
            unread.retain_mut(|(meter, totals)| read_closed(meter).map(|closed| **totals = closed).is_none());
        }
    }
    unread.into_iter().for_each(|(meter, totals)| *totals = meter.peek(gauge));
    totals
}

fn read_closed(meter: &Meter) -> Option<Vec<u64>> {
    let needs_clock = Cell::new(false);
    let totals = meter.peek(&|| {
        needs_clock.set(true);
        0
    });
    (!needs_clock.get()).then_some(totals)
}

fn parent_of(measured: &Measured) -> usize {
    measured.node.parent.map_or(0, |parent| parent.number as usize)
}
