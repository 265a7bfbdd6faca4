//! The ranks that work longest, set against the others.

use super::load::Load;
use crate::{Error, PathId, RowSummary, Scope, Source, Spread, Summary, TimerId};

/// The share of the run that an even load must be able to save before any rank is called slow.
const IMBALANCE_THRESHOLD: f64 = 0.05;

/// How far beyond its standard error a difference of sampled times has to be.
pub const DEVIATIONS: f64 = 3.0;

pub struct SlowRanks<'a> {
    /// In ascending order. Never empty, and never all.
    pub ranks: Vec<u32>,
    /// The time outside MPI.
    pub work: Means,
    /// What the run would gain if every rank that works had the mean load.
    pub saving: f64,
    all: &'a Summary,
    /// The others' sums follow from this and `all`.
    slow: Summary,
}

/// One number's mean over the slow ranks, and over the others.
#[derive(Clone, Copy, Debug)]
pub struct Means {
    pub slow: f64,
    pub others: f64,
}

impl Means {
    pub fn extra(self) -> f64 {
        self.slow - self.others
    }
}

/// Picks a column of a row.
pub type Column = fn(&RowSummary) -> Spread;
pub const CALLS: Column = |row| row.calls;
pub const EXCLUSIVE: Column = |row| row.exclusive;
pub const INCLUSIVE: Column = |row| row.inclusive;

impl<'a> SlowRanks<'a> {
    /// A rank is slow if its work is nearer to the largest than to the mean. Dispatchers are idle by design.
    pub fn find(
        source: &mut Source,
        all: &'a Summary,
        load: &Load,
        dispatchers: &[u32],
    ) -> Result<Option<Self>, Error> {
        let work = load.work.iter().copied().filter(|(rank, _)| dispatchers.binary_search(rank).is_err());
        let Spread { mean, max, .. } = Spread::of(work.clone());
        if !load.matters(max - mean, IMBALANCE_THRESHOLD) {
            return Ok(None);
        }
        let (slow, others): (Vec<_>, Vec<_>) = work.partition(|&(_, work)| work >= mean.midpoint(max));
        let ranks: Vec<u32> = slow.iter().map(|&(rank, _)| rank).collect();
        let work = Means { slow: Spread::of(slow).mean, others: Spread::of(others).mean };
        let slow = Summary::read_where(source, all.rows, &|id| ranks.binary_search(&id.rank).is_ok())?;
        Ok(Some(Self { ranks, work, saving: max - mean, all, slow }))
    }

    pub fn contains(&self, rank: u32) -> bool {
        self.ranks.binary_search(&rank).is_ok()
    }

    pub fn timer(&self, id: TimerId, scope: Scope, metric: usize, column: Column) -> Means {
        self.means(scope, |summary| summary.timer(id, scope, metric).as_ref().map(column))
    }

    pub fn path(&self, id: PathId, scope: Scope, metric: usize, column: Column) -> Means {
        self.means(scope, |summary| summary.path(id, scope, metric).as_ref().map(column))
    }

    /// How many other ranks there are, and how many of them have the timer.
    pub fn others_with(&self, id: TimerId, scope: Scope) -> (usize, usize) {
        let having = |summary: &Summary| summary.timer(id, scope, 0).map_or(0, |row| row.ranks);
        let others = self.all.rank_count(scope).saturating_sub(self.slow.rank_count(scope));
        (others, having(self.all).saturating_sub(having(&self.slow)))
    }

    /// How a timer's exclusive time differs among the slow ranks.
    pub fn spread(&self, id: TimerId, scope: Scope) -> Spread {
        self.slow.timer(id, scope, 0).map(|row| row.exclusive).unwrap_or_default()
    }

    /// Whether chance in the samples is an unlikely cause of a sampled function's extra time.
    pub fn exceeds_sampling_error(&self, time: Means, scope: Scope) -> bool {
        let ranks = [self.ranks.len(), self.all.ranks.len() - self.ranks.len()].map(|count| count.max(1) as f64);
        let wholes = if scope == Scope::Main { [self.work.slow, self.work.others] } else { [f64::INFINITY; 2] };
        let variance = |side: usize, time| self.all.sampling_variance(time, wholes[side]) / ranks[side];
        time.extra() > DEVIATIONS * (variance(0, time.slow) + variance(1, time.others)).sqrt()
    }

    fn means(&self, scope: Scope, spread: impl Fn(&Summary) -> Option<Spread>) -> Means {
        let (all, slow) = (spread(self.all).unwrap_or_default(), spread(&self.slow).unwrap_or_default());
        let other_ranks = self.all.rank_count(scope).saturating_sub(self.slow.rank_count(scope));
        // What is left of two equal sums is rounding, not time.
        let others_sum = Some(all.sum - slow.sum).filter(|&sum| sum > 1e-12 * all.sum).unwrap_or(0.0);
        Means { slow: slow.mean, others: others_sum / other_ranks.max(1) as f64 }
    }
}
