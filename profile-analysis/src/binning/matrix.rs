//! Who sent how much to whom, on a grid of bounded size.

use std::collections::BTreeMap;

use rtau_writer::sort;
use serde::Serialize;

use crate::{Error, Names, Rows, Source, Summary, Thread, ThreadId};

const MAX_SIDE: u64 = 128;
const HEAVIEST_PAIRS: usize = 10;

/// The point-to-point messages of all threads.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// One more than the highest sender or receiver.
    pub ranks: u64,
    /// How many senders, and how many receivers, share a cell.
    pub ranks_per_cell: u64,
    /// The cells that have messages, row by row. A cell's pair says where it lies.
    pub cells: Vec<Cell>,
    /// The pairs with the most bytes, heaviest first.
    pub heaviest: Vec<Pair>,
}

/// What some neighbouring ranks sent to some others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// Summed over its pairs.
    pub bytes: f64,
    /// Summed over its pairs.
    pub messages: f64,
    /// The first pair with the most bytes.
    pub heaviest: Pair,
}

/// What one rank sent to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pair {
    /// A world rank.
    pub sender: u32,
    /// A world rank.
    pub receiver: u32,
    /// The sum of the messages' sizes.
    pub bytes: f64,
    /// Their number.
    pub messages: f64,
}

impl Matrix {
    /// Reads the `wanted` threads of `source` again, for a grid of at most `max_side` rows and that many `pairs`.
    pub fn read(
        source: &mut Source,
        summary: &Summary,
        wanted: impl Fn(ThreadId) -> bool,
        max_side: u64,
        pairs: usize,
    ) -> Result<Option<Self>, Error> {
        let mut binner = MatrixBinner::with_limits(summary, source.threads(), max_side, pairs);
        source.read_where(Rows::AsWritten, wanted, |thread, names| {
            binner.add(thread, names);
            Ok::<_, Error>(())
        })?;
        Ok(binner.finish())
    }
}

pub(super) struct MatrixBinner {
    max_pairs: usize,
    ranks: u64,
    ranks_per_cell: u64,
    cells: BTreeMap<[u64; 2], Cell>,
    heaviest: Vec<Pair>,
    /// The current sender's pairs by receiver, until all of its threads are in.
    sender: u32,
    pending: BTreeMap<u32, Pair>,
}

impl MatrixBinner {
    pub fn new(summary: &Summary, threads: &[ThreadId]) -> Self {
        Self::with_limits(summary, threads, MAX_SIDE, HEAVIEST_PAIRS)
    }

    fn with_limits(summary: &Summary, threads: &[ThreadId], max_side: u64, max_pairs: usize) -> Self {
        let receivers = summary.events().filter_map(|(id, _)| summary.names.event(id).sent_to);
        let ranks = u64::from(receivers.chain(threads.last().map(|id| id.rank)).max().unwrap_or(0)) + 1;
        let ranks_per_cell = ranks.div_ceil(max_side).next_power_of_two();
        Self {
            max_pairs,
            ranks,
            ranks_per_cell,
            cells: BTreeMap::new(),
            heaviest: Vec::new(),
            sender: 0,
            pending: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, thread: &Thread, names: &Names) {
        let sender = thread.id.rank;
        if std::mem::replace(&mut self.sender, sender) != sender {
            self.end_sender();
        }
        for row in thread.events.iter().filter(|row| row.statistics.count > 0.0) {
            // A running job may have rewritten its files since the summary was read.
            let Some(receiver) = names.event(row.id).sent_to.filter(|&rank| u64::from(rank) < self.ranks) else {
                continue;
            };
            let pair = self.pending.entry(receiver).or_insert(Pair { sender, receiver, bytes: 0.0, messages: 0.0 });
            pair.bytes += row.statistics.sum();
            pair.messages += row.statistics.count;
        }
    }

    fn end_sender(&mut self) {
        for pair in std::mem::take(&mut self.pending).into_values() {
            let place = [pair.sender, pair.receiver].map(|rank| u64::from(rank) / self.ranks_per_cell);
            let cell = self.cells.entry(place).or_insert(Cell { bytes: 0.0, messages: 0.0, heaviest: pair });
            cell.bytes += pair.bytes;
            cell.messages += pair.messages;
            if pair.bytes > cell.heaviest.bytes {
                cell.heaviest = pair;
            }
            self.heaviest.push(pair);
        }
        if self.heaviest.len() / 2 > self.max_pairs {
            self.keep_heaviest();
        }
    }

    fn keep_heaviest(&mut self) {
        sort::largest_first(&mut self.heaviest, |it| it.bytes);
        self.heaviest.truncate(self.max_pairs);
    }

    pub fn finish(mut self) -> Option<Matrix> {
        self.end_sender();
        self.keep_heaviest();
        let Self { ranks, ranks_per_cell, cells, heaviest, .. } = self;
        (!cells.is_empty()).then(|| Matrix { ranks, ranks_per_cell, cells: cells.into_values().collect(), heaviest })
    }
}
