//! A timer's numbers over threads, in a form that two ranks can add up.

use std::io;

use super::wire::{Packer, Unpacker};

/// A column has the calls, the child calls, or a metric's exclusive or inclusive value. One that is missing is 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Statistics {
    /// How many threads have the timer.
    pub(super) threads: u64,
    columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Column {
    pub(super) sum: f64,
    /// The sum of the squared distances from the mean. Plain squares would cancel for nearly equal threads.
    scatter: f64,
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Statistics {
    pub(super) fn of_one_thread(numbers: &[f64]) -> Self {
        let column = |&number| Column { sum: number, scatter: 0.0, min: number, max: number };
        Self { threads: 1, columns: numbers.iter().map(column).collect() }
    }

    pub(super) fn column(&self, index: usize) -> Column {
        self.columns.get(index).copied().unwrap_or_default()
    }

    /// The same with each metric's columns moved to the place that `metrics` gives.
    pub(super) fn rearranged(self, metrics: &[u32]) -> Self {
        if (0..metrics.len()).all(|place| metrics[place] as usize == place) {
            return self;
        }
        let mut columns = vec![Column::default(); 4 + 2 * metrics.iter().max().map_or(0, |&last| last as usize)];
        (columns[0], columns[1]) = (self.column(0), self.column(1));
        for (place, &metric) in metrics.iter().enumerate() {
            let (from, to) = (2 + 2 * place, 2 + 2 * metric as usize);
            (columns[to], columns[to + 1]) = (self.column(from), self.column(from + 1));
        }
        Self { threads: self.threads, columns }
    }

    pub(super) fn add(&mut self, other: Self) {
        if self.threads == 0 {
            *self = other;
        } else if other.threads > 0 {
            self.columns.resize(self.columns.len().max(other.columns.len()), Column::default());
            for (index, column) in self.columns.iter_mut().enumerate() {
                *column = column.joined(self.threads, other.column(index), other.threads);
            }
            self.threads += other.threads;
        }
    }

    pub(super) fn pack(&self, packer: &mut Packer) {
        packer.number(self.threads);
        packer.list(&self.columns, |packer, &Column { sum, scatter, min, max }| {
            for number in &[sum, scatter, min, max] {
                packer.number(number.to_bits());
            }
        });
    }

    pub(super) fn unpack(unpacker: &mut Unpacker) -> io::Result<Self> {
        let column = |unpacker: &mut Unpacker| {
            let mut next = || unpacker.number().map(f64::from_bits);
            Ok(Column { sum: next()?, scatter: next()?, min: next()?, max: next()? })
        };
        Ok(Self { threads: unpacker.number()?, columns: unpacker.list(column)? })
    }
}

impl Column {
    /// Neither count is 0.
    fn joined(self, count: u64, other: Self, other_count: u64) -> Self {
        let (ours, theirs) = (count as f64, other_count as f64);
        let distance = self.sum / ours - other.sum / theirs;
        Self {
            sum: self.sum + other.sum,
            scatter: self.scatter + other.scatter + distance * distance * ours * theirs / (ours + theirs),
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    /// The population's standard deviation over `all` threads, of which `count` are in this column and the rest 0.
    pub(super) fn deviation(self, count: u64, all: u64) -> f64 {
        let whole = if all > count { self.joined(count, Self::default(), all - count) } else { self };
        (whole.scatter / all as f64).sqrt()
    }
}
