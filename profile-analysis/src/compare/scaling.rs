//! Speed-up and efficiency over rank counts. Field names are those of `rtau scaling --json`, and so are fixed.

use rtau_writer::sort;
use serde::Serialize;

use super::matching::match_rows;
use super::noise::mean;
use super::run::{Measure, Run, Threads};
use crate::{Error, Factor, RowSummary, words};

/// A timer that loses less than this share of the largest run is not named, however badly it scales.
const SMALL_LOSS: f64 = 0.02;

/// What stays the same as ranks are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The problem, so twice the ranks should take half the time.
    Strong,
    /// The work of each rank, so the time should stay the same.
    Weak,
}

/// A scaling study. Values are microseconds or counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scaling {
    /// What stays the same.
    pub mode: Mode,
    /// Whether the runs differ in their threads for each rank. Sizes then count threads, and not ranks.
    pub by_threads: bool,
    /// Which value the timers' curves are of.
    pub measure: Measure,
    /// Of [`Run::total`].
    pub total: Curve,
    /// The factors of the parallel efficiency that any run has, and last their product.
    pub efficiencies: Vec<FactorCurve>,
    /// The one that loses the most comes first. `MPI_Init` and `MPI_Finalize` are left out, as in the total.
    pub timers: Vec<TimerCurve>,
}

/// One efficiency over the sizes. A run that lacks a factor loses nothing to it, and counts with 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FactorCurve {
    /// Its field in the verdict's `efficiency`.
    pub name: &'static str,
    /// For a reader.
    #[serde(skip)]
    pub label: &'static str,
    /// For each of the total's points.
    pub values: Vec<f64>,
}

/// A timer's value on the rank that has the most of it.
///
/// A mean over the ranks would make work that rank 0 does alone seem to scale perfectly.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimerCurve {
    /// Without its source location.
    pub name: String,
    /// Whose time this is.
    pub threads: Threads,
    /// Whether it stops scaling and loses enough to matter. Never said of an estimate.
    pub is_bottleneck: bool,
    /// Whether its values rest on a sample of calls in any run.
    pub estimated: bool,
    /// Whether it is a function that is known from samples, which is judged beyond their error.
    #[serde(skip)]
    pub is_sampled: bool,
    /// Whether it is a call of MPI's, whose time is mostly the sign of some other timer's.
    #[serde(skip)]
    pub is_mpi: bool,
    /// Its values.
    #[serde(flatten)]
    pub curve: Curve,
}

/// One quantity over the rank counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Curve {
    /// By ascending [size](Point::size); at least two.
    pub points: Vec<Point>,
    /// At the largest rank count, the value minus what ideal scaling would give.
    pub lost: f64,
    /// The last size before efficiency falls below 70% for good, if it does.
    pub stops_after: Option<usize>,
}

/// A quantity at one rank count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Point {
    /// The rank count.
    pub ranks: usize,
    /// The threads of each rank. 1 unless [`Scaling::by_threads`].
    pub threads: usize,
    /// How many runs `value` is the mean of.
    pub runs: usize,
    /// A run that lacks the timer counts with 0.
    pub value: f64,
    /// Over the smallest rank count; in weak scaling, of the work done per second. `None` if either value is 0.
    pub speedup: Option<f64>,
    /// The speed-up over the ideal one.
    pub efficiency: Option<f64>,
}

impl Point {
    /// The ranks, or all their threads.
    pub fn size(&self) -> usize {
        self.ranks * self.threads
    }
}

impl Scaling {
    /// Scaling has stopped where efficiency stays below this.
    const GOOD_EFFICIENCY: f64 = 0.7;

    /// Runs with the same numbers of ranks and threads are repeats. `runs` must not be empty.
    pub fn of(runs: &[Run], mode: Mode, measure: Measure) -> Result<Self, Error> {
        if let Some(run) = runs.iter().find(|run| run.member == words::Member::Process) {
            return Err(Error::new(&run.path, "scaling needs the ranks of a job, but these are a node's processes"));
        }
        let mut runs: Vec<&Run> = runs.iter().collect();
        let by_threads = runs.iter().any(|run| run.threads != runs[0].threads);
        let shape = |run: &Run| (run.ranks, if by_threads { run.threads } else { 1 });
        let size = |run: &Run| run.ranks * shape(run).1;
        sort::by_key(&mut runs, |run| (size(run), run.ranks));
        if runs.iter().all(|run| size(run) == size(runs[0])) {
            let size = words::counted(size(runs[0]), if by_threads { "thread" } else { "rank" });
            let cause = format!(
                "scaling needs runs with different numbers of ranks or threads, but every run given has {size}"
            );
            return Err(Error::new(&runs[0].path, cause));
        }
        let curve = |values: Vec<f64>| Curve::new(runs.iter().map(|run| shape(run)).zip(values).collect(), mode);
        let total = curve(runs.iter().map(|run| run.total).collect());
        let mut timers = Vec::new();
        for row in match_rows(&runs)?.into_iter().filter(|row| !row.is_path && !row.class.is_apart()) {
            // The root's inclusive value is the total again, but with start-up.
            if row.class.is_root() && measure == Measure::Inclusive {
                continue;
            }
            // More workers share the same sum, and a run without workers does their part on its main thread.
            let is_shared = by_threads && row.threads == Threads::Workers;
            let value = |(numbers, run): (&Option<RowSummary>, &&Run)| {
                let sharers = if is_shared { (run.threads - 1).max(1) } else { 1 };
                numbers.map_or(0.0, |numbers| measure.of(&numbers).max) / sharers as f64
            };
            let curve = curve(row.numbers.iter().zip(&runs).map(value).collect());
            let estimated = row.is_estimated();
            // A loss of a few samples is chance.
            let sample = runs.iter().map(|run| run.sample_us).fold(0.0, f64::max);
            let is_sure =
                !estimated || row.class.is_uncounted() && curve.lost > 3.0 * (sample * curve.last().value).sqrt();
            let is_judged = is_sure && !(is_shared && (runs[0].threads == 1 || row.class.is_root()));
            let is_bottleneck =
                is_judged && curve.stops_after.is_some() && curve.lost >= SMALL_LOSS * total.last().value;
            timers.push(TimerCurve {
                name: row.name,
                threads: row.threads,
                is_bottleneck,
                estimated,
                is_sampled: row.class.is_uncounted(),
                is_mpi: row.class.is_mpi(),
                curve,
            });
        }
        sort::largest_first(&mut timers, |it| it.curve.lost);
        let factor = |&Factor { key, label, .. }: &Factor| {
            let points = curve(runs.iter().map(|run| run.factor(key)).collect()).points;
            FactorCurve { name: key, label, values: points.iter().map(|point| point.value).collect() }
        };
        let fullest = runs.iter().max_by_key(|run| run.factors.len());
        let efficiencies = fullest.into_iter().flat_map(|run| &run.factors).map(factor).collect();
        Ok(Self { mode, by_threads, measure, total, efficiencies, timers })
    }
}

impl Curve {
    /// `values` has each run's ranks, threads and value, by ascending size.
    fn new(values: Vec<((usize, usize), f64)>, mode: Mode) -> Self {
        let measured = values.chunk_by(|a, b| a.0 == b.0).map(|repeats| {
            let value = mean(&repeats.iter().map(|&(_, value)| value).collect::<Vec<_>>());
            let (ranks, threads) = repeats[0].0;
            Point { ranks, threads, runs: repeats.len(), value, speedup: None, efficiency: None }
        });
        let mut points: Vec<Point> = measured.collect();
        let first = points[0];
        let growth = |point: &Point| point.size() as f64 / first.size() as f64;
        let ideal = |point: &Point| if mode == Mode::Strong { first.value / growth(point) } else { first.value };
        for point in points.iter_mut().filter(|point| first.value > 0.0 && point.value > 0.0) {
            point.efficiency = Some(ideal(point) / point.value);
            point.speedup = point.efficiency.map(|efficiency| efficiency * growth(point));
        }
        let last = points[points.len() - 1];
        let last_good = points.iter().rfind(|point| ideal(point) >= Scaling::GOOD_EFFICIENCY * point.value);
        let stops_after = last_good.map(Point::size).filter(|&size| size < last.size());
        Self { points, lost: last.value - ideal(&last), stops_after }
    }

    /// At the smallest rank count.
    pub fn first(&self) -> &Point {
        &self.points[0]
    }

    /// At the largest rank count.
    pub fn last(&self) -> &Point {
        &self.points[self.points.len() - 1]
    }
}
