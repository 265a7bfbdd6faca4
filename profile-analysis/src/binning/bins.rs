//! Neighbouring ranks as one column of a chart.

use super::{Layer, LayerKind, Limits, View, add};
use crate::diagnosis::Load;
use crate::spread::Tally;
use crate::{Class, Scope, Spread, Summary, Thread, ThreadId, Value};

/// Some neighbouring ranks.
#[derive(Clone, Debug)]
pub struct Bin {
    /// The lowest rank.
    pub first: u32,
    /// The highest rank.
    pub last: u32,
    /// How many ranks were read. Absent ones count for nothing.
    pub ranks: usize,
    /// The ranks' mean for each layer.
    pub mean: Vec<f64>,
    /// The first rank with the most outside MPI.
    pub busiest: Bar,
    /// The first rank with the least outside MPI.
    pub idlest: Bar,
    /// The exclusive and the inclusive values of the view's first rows.
    pub timers: Vec<[Extent; 2]>,
}

/// One rank's stacked bar.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Bar {
    /// The rank.
    pub rank: u32,
    /// What the load balance is made of, or where that does not apply, the sum of the layers outside MPI.
    pub outside_mpi: f64,
    /// The exclusive value of each layer.
    pub values: Vec<f64>,
}

/// How a value varies within a bin. A rank that lacks the timer counts with 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    tally: Tally,
    least: Option<(u32, f64)>,
}

impl Extent {
    /// The min, mean and max, and the rank of the max.
    pub fn spread(&self) -> Spread {
        self.tally.spread(self.tally.ranks as usize)
    }

    /// The first rank that has the smallest value.
    pub fn min_rank(&self) -> u32 {
        self.least.map_or(0, |(rank, _)| rank)
    }

    fn add(&mut self, rank: u32, value: f64) {
        self.tally.add(rank, value);
        if self.least.is_none_or(|(_, least)| value < least) {
            self.least = Some((rank, value));
        }
    }
}

/// Where a timer's values go.
#[derive(Clone, Copy, Default)]
struct Slots {
    layer: Option<u8>,
    row: Option<u16>,
}

pub(super) struct Binner {
    metric: usize,
    scope: Scope,
    ranks_per_bin: usize,
    /// By timer.
    slots: Vec<Slots>,
    compute_layers: usize,
    /// Each rank with its time outside MPI and its untimed part, as the verdict has them. Empty for other metrics.
    loads: Vec<(u32, f64, f64)>,
    /// The layers that the untimed part moves from and to.
    untimed: Option<(usize, usize)>,
    /// By row: the thread with the largest exclusive value, and that with the largest inclusive one.
    busiest_threads: Vec<[(ThreadId, f64); 2]>,
    /// The current rank and its numbers, until all of its threads are in.
    rank: Option<u32>,
    layers: Vec<f64>,
    rows: Vec<Value>,
    bins: Vec<Bin>,
}

impl Binner {
    pub fn new(summary: &Summary, view: &View, limits: Limits) -> Self {
        let ranks = summary.rank_count(view.scope).max(1);
        // A power of two, so that bins tend to hold whole nodes.
        let ranks_per_bin = ranks.div_ceil(limits.bins).next_power_of_two();
        let binned_rows = view.rows.len().min(limits.binned_values / ranks.div_ceil(ranks_per_bin));

        let slots_of = |id| {
            let kind = LayerKind::of(summary.names.class(id));
            let takes = |layer: &Layer| Some(layer.kind) == kind && layer.timer.is_none_or(|timer| timer == id);
            Slots { layer: view.layers.iter().position(takes).map(|layer| layer as u8), row: None }
        };
        let mut slots: Vec<_> = summary.names.timer_ids().map(slots_of).collect();
        for (row, (id, _)) in (0..).zip(&view.rows) {
            slots[id.index()].row = Some(row);
        }
        let is_timed = view.scope == Scope::Main && view.metric == 0 && summary.has_wall_time();
        let work = if is_timed { Load::of(summary).work } else { Vec::new() };
        let layer_of = |is_wanted: fn(Class) -> bool| {
            let mut timers = summary.names.timer_ids().filter(|&id| is_wanted(summary.names.class(id)));
            timers.find_map(|id| slots[id.index()].layer).map(usize::from)
        };
        let untimed = layer_of(Class::is_root).zip(layer_of(Class::is_startup));
        Self {
            metric: view.metric,
            scope: view.scope,
            ranks_per_bin,
            slots,
            compute_layers: view.layers.iter().filter(|layer| layer.kind == LayerKind::Compute).count(),
            loads: work.iter().zip(&summary.ranks).map(|(&(rank, work), times)| (rank, work, times.outside)).collect(),
            untimed,
            busiest_threads: vec![Default::default(); if view.scope == Scope::All { view.rows.len() } else { 0 }],
            rank: None,
            layers: vec![0.0; view.layers.len()],
            rows: vec![Value::default(); binned_rows],
            bins: Vec::new(),
        }
    }

    pub fn add(&mut self, thread: &Thread) {
        if self.scope == Scope::Main && !thread.is_main() {
            return;
        }
        if self.rank != Some(thread.id.rank) {
            self.end_rank();
            self.rank = Some(thread.id.rank);
        }
        for row in &thread.timers {
            // A running job can have gained timers since the summary was made.
            let Slots { layer, row: slot } = self.slots.get(row.id.index()).copied().unwrap_or_default();
            let value = row.values[self.metric];
            if let Some(layer) = layer {
                self.layers[usize::from(layer)] += value.exclusive;
            }
            let Some(slot) = slot.map(usize::from) else { continue };
            if let Some(sum) = self.rows.get_mut(slot) {
                add(sum, value);
            }
            for (most, value) in
                self.busiest_threads.get_mut(slot).into_iter().flatten().zip([value.exclusive, value.inclusive])
            {
                if value > most.1 {
                    *most = (thread.id, value);
                }
            }
        }
    }

    fn end_rank(&mut self) {
        let Some(rank) = self.rank else { return };
        let load = self.loads.binary_search_by_key(&rank, |load| load.0).ok().map(|at| self.loads[at]);
        if let Some(((.., time), (from, to))) = load.zip(self.untimed) {
            let time = time.min(self.layers[from]);
            self.layers[from] -= time;
            self.layers[to] += time;
        }
        let outside_mpi = load.map_or_else(|| self.layers[..self.compute_layers].iter().sum(), |(_, work, _)| work);
        let bar = || Bar { rank, outside_mpi, values: self.layers.clone() };
        let mut bin = self.bins.pop_if(|bin| bin.ranks < self.ranks_per_bin).unwrap_or_else(|| Bin {
            first: rank,
            last: rank,
            ranks: 0,
            mean: vec![0.0; self.layers.len()],
            busiest: bar(),
            idlest: bar(),
            timers: vec![Default::default(); self.rows.len()],
        });
        (bin.last, bin.ranks) = (rank, bin.ranks + 1);
        if outside_mpi > bin.busiest.outside_mpi {
            bin.busiest = bar();
        } else if outside_mpi < bin.idlest.outside_mpi {
            bin.idlest = bar();
        }
        for (mean, value) in bin.mean.iter_mut().zip(&mut self.layers) {
            *mean += (std::mem::take(value) - *mean) / bin.ranks as f64;
        }
        for ([exclusive, inclusive], value) in bin.timers.iter_mut().zip(&mut self.rows) {
            let value = std::mem::take(value);
            exclusive.add(rank, value.exclusive);
            inclusive.add(rank, value.inclusive);
        }
        self.bins.push(bin);
    }

    pub fn finish(mut self, view: &mut View) {
        self.end_rank();
        let bars = self.bins.iter().rev().map(|bin| &bin.busiest);
        view.busiest_rank = bars.max_by(|a, b| a.outside_mpi.total_cmp(&b.outside_mpi)).map_or(0, |bar| bar.rank);
        (view.bins, view.busiest_threads) = (self.bins, self.busiest_threads);
    }
}
