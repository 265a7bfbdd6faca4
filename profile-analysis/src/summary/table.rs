//! The statistics of every timer, or of every path, over the ranks.

use crate::spread::Tally;
use crate::{Row, Spread};

/// A timer's or a path's numbers over the ranks, for one metric.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RowSummary {
    /// How many ranks have the row.
    pub ranks: usize,
    /// How often the timer was started.
    pub calls: Spread,
    /// Without the timers below it.
    pub exclusive: Spread,
    /// With the timers below it.
    pub inclusive: Spread,
    /// Whether any thread's values rest on a sample of calls.
    pub is_estimated: bool,
}

/// Each row has a column for the calls, and then an exclusive and an inclusive one for each metric.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    columns: usize,
    tallies: Vec<Tally>,
    /// The current rank's numbers, until all of its threads are in.
    pending: Vec<f64>,
    pending_rows: Vec<usize>,
    is_pending: Vec<bool>,
    is_estimated: Vec<bool>,
}

impl Table {
    pub fn new(metrics: usize) -> Self {
        Self { columns: 1 + 2 * metrics, ..Self::default() }
    }

    /// Takes in one thread's row. `combine` joins it with those of the rank's other threads.
    pub fn add<Id>(&mut self, index: usize, row: &Row<Id>, combine: impl Fn(f64, f64) -> f64) {
        if index >= self.is_pending.len() {
            self.is_pending.resize(index + 1, false);
            self.is_estimated.resize(index + 1, false);
            self.pending.resize((index + 1) * self.columns, 0.0);
            self.tallies.resize((index + 1) * self.columns, Tally::default());
        }
        if !std::mem::replace(&mut self.is_pending[index], true) {
            self.pending_rows.push(index);
        }
        self.is_estimated[index] |= row.is_estimated;
        let pending = &mut self.pending[index * self.columns..][..self.columns];
        pending[0] = combine(pending[0], row.calls);
        for (pair, value) in pending[1..].chunks_exact_mut(2).zip(&row.values) {
            pair[0] = combine(pair[0], value.exclusive);
            pair[1] = combine(pair[1], value.inclusive);
        }
    }

    pub fn end_rank(&mut self, rank: u32) {
        for index in self.pending_rows.drain(..) {
            self.is_pending[index] = false;
            let cells = index * self.columns..(index + 1) * self.columns;
            for (tally, value) in self.tallies[cells.clone()].iter_mut().zip(&mut self.pending[cells]) {
                tally.add(rank, std::mem::take(value));
            }
        }
    }

    pub fn get(&self, index: usize, metric: usize, ranks: usize) -> Option<RowSummary> {
        let row = self.tallies.get(index * self.columns..(index + 1) * self.columns)?;
        (row[0].ranks > 0).then(|| RowSummary {
            ranks: row[0].ranks as usize,
            calls: row[0].spread(ranks),
            exclusive: row[1 + 2 * metric].spread(ranks),
            inclusive: row[2 + 2 * metric].spread(ranks),
            is_estimated: self.is_estimated[index],
        })
    }
}
