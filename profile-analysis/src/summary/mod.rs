//! What is kept of a run: a few numbers for each rank, and each row's statistics over the ranks.

mod table;
mod times;

use std::collections::BTreeSet;

use foldhash::HashMap;
use rtau_writer::row_data::Datum;
pub use table::RowSummary;
pub(crate) use table::Table;
pub use times::{Place, RankTimes};

use crate::counters::Counts;
use crate::latency::Completed;
use crate::overhead::Cost;
use crate::threading::Threading;
use crate::waiting::Tallies;
use crate::waiting::course::Course;
use crate::{
    Caveat, Error, EventId, Metadata, Metric, Names, PathId, Rows, Source, Statistics, Thread, ThreadId, TimerId, keys,
};

/// The names of further threads are not kept.
const MAX_THREAD_NAMES: usize = 100;

/// Which threads make up a rank's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Thread 0 alone, so that times are wall time.
    Main,
    /// The sum over the other threads.
    Workers,
    /// The largest value that any one of the other threads has.
    BusiestWorker,
    /// The sum over all threads.
    All,
}

/// A run's statistics. Its size depends on the number of distinct names, and hardly on the number of ranks.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// What it was made of.
    pub rows: Rows,
    /// The ids are those of the source.
    pub names: Names,
    /// At least one. Wall-clock time comes first if it was measured.
    pub metrics: Vec<Metric>,
    /// The ranks whose main thread was read, in ascending order.
    pub ranks: Vec<RankTimes>,
    /// Where each of `ranks` ran.
    pub places: Vec<Place>,
    /// Where the ranks were when they were saved.
    pub whereabouts: crate::Whereabouts,
    /// How many threads were read.
    pub threads: usize,
    /// The first thread that was read.
    pub first_thread: ThreadId,
    /// That of the first thread.
    pub metadata: Metadata,
    /// What a reader of these numbers should know.
    pub caveats: Vec<Caveat>,
    /// The ratios that follow from counters, and how much of the time they ran.
    pub counts: Counts,
    /// What measuring cost the thread that it cost the most. `None` if the files do not say what a timer costs.
    pub cost: Option<Cost>,
    /// The most that a sample stands for on any main thread, or else on any thread. 0 without sampled functions.
    pub sample_us: f64,
    /// What the calls from each call site sent and received, over all threads.
    pub bytes: HashMap<TimerId, f64>,
    /// The calls of each `async fn` that has completed any.
    pub completed: HashMap<TimerId, Completed>,
    /// The run over time.
    pub course: Course,
    /// Of the main threads, and of the workers.
    ledgers: [Tallies; 2],
    pub(crate) threading: Threading,
    /// The names of the threads other than main threads.
    pub worker_names: BTreeSet<String>,
    /// Indexed by [`Scope`].
    scopes: [Tables; 4],
    events: Vec<Statistics>,
    current_rank: Option<u32>,
    ranks_with_any_thread: usize,
    has_workers: bool,
}

#[derive(Clone, Debug, Default)]
struct Tables {
    timers: Table,
    paths: Table,
}

impl Tables {
    fn add(&mut self, thread: &Thread, combine: impl Fn(f64, f64) -> f64 + Copy) {
        thread.timers.iter().for_each(|row| self.timers.add(row.id.index(), row, combine));
        thread.paths.iter().for_each(|row| self.paths.add(row.id.index(), row, combine));
    }
}

impl Summary {
    /// Reads the whole source, with its call paths.
    pub fn read(source: &mut Source) -> Result<Self, Error> {
        Self::read_where(source, Rows::ByCaller, &|_| true)
    }

    /// Reads some of the threads.
    pub fn read_where(source: &mut Source, rows: Rows, wanted: &dyn Fn(ThreadId) -> bool) -> Result<Self, Error> {
        let mut summary = Self::new(rows, source.metrics());
        summary.caveats = source.read_with_caveats(rows, wanted, |thread, names| {
            summary.add(thread, names);
            Ok::<_, Error>(())
        })?;
        summary.finish(source.names());
        Ok(summary)
    }

    pub(crate) fn finish(&mut self, names: &Names) {
        self.end_rank(names);
        self.names = names.clone();
    }

    /// The variance of a rank's estimate of `time`, out of a `whole` that was measured and shared out by samples.
    pub(crate) fn sampling_variance(&self, time: f64, whole: f64) -> f64 {
        self.sample_us * (time * (1.0 - time / whole).max(0.0) + self.sample_us / 4.0)
    }

    /// Whether `time`, a sum over threads, was measured, or has enough samples to be three times its error.
    pub(crate) fn is_reliable(&self, timer: TimerId, time: f64) -> bool {
        !self.names.class(timer).is_uncounted() || time >= 9.0 * self.sample_us
    }

    /// Whether the main threads leave MPI to their workers.
    pub(crate) fn only_workers_communicate(&self) -> bool {
        let sum = |part: fn(&RankTimes) -> f64| self.ranks.iter().map(part).sum::<f64>();
        let of_workers = sum(|times| times.worker_mpi);
        of_workers > 0.05 * sum(RankTimes::run) && sum(|times| times.mpi) < 0.01 * of_workers
    }

    /// Those of the threads that make the MPI calls.
    pub(crate) fn ledgers(&self) -> &Tallies {
        &self.ledgers[usize::from(self.ledgers[0].is_empty() || self.only_workers_communicate())]
    }

    /// Whether the first metric is elapsed time.
    pub fn has_wall_time(&self) -> bool {
        self.metrics[0].is_wall_clock()
    }

    /// Whether any thread other than a main thread was read.
    pub fn has_workers(&self) -> bool {
        self.has_workers
    }

    /// How many ranks the statistics of a scope are over. Ranks without workers count for the workers' scopes.
    pub fn rank_count(&self, scope: Scope) -> usize {
        if scope == Scope::Main { self.ranks.len() } else { self.ranks_with_any_thread }
    }

    /// One timer, or `None` if no thread in the scope has its row.
    pub fn timer(&self, id: TimerId, scope: Scope, metric: usize) -> Option<RowSummary> {
        self.tables(scope).timers.get(id.index(), metric, self.rank_count(scope))
    }

    /// One path, or `None` if no thread in the scope has its row.
    pub fn path(&self, id: PathId, scope: Scope, metric: usize) -> Option<RowSummary> {
        self.tables(scope).paths.get(id.index(), metric, self.rank_count(scope))
    }

    /// Every timer that has a row in the scope, [repeats](crate::Class::is_repeat) included.
    pub fn timers(&self, scope: Scope, metric: usize) -> impl Iterator<Item = (TimerId, RowSummary)> {
        self.names.timer_ids().filter_map(move |id| Some((id, self.timer(id, scope, metric)?)))
    }

    /// Every path that has a row in the scope, callers first.
    pub fn paths(&self, scope: Scope, metric: usize) -> impl Iterator<Item = (PathId, RowSummary)> {
        self.names.path_ids().filter_map(move |id| Some((id, self.path(id, scope, metric)?)))
    }

    /// Every event that has values, over all threads.
    pub fn events(&self) -> impl Iterator<Item = (EventId, Statistics)> {
        self.names.event_ids().zip(self.events.iter().copied()).filter(|(_, statistics)| statistics.count > 0.0)
    }

    fn tables(&self, scope: Scope) -> &Tables {
        &self.scopes[if scope == Scope::All && !self.has_workers() { Scope::Main } else { scope } as usize]
    }

    pub(crate) fn new(rows: Rows, metrics: &[Metric]) -> Self {
        Self {
            rows,
            metrics: metrics.to_owned(),
            counts: Counts::new(metrics),
            scopes: [(); 4].map(|()| Tables { timers: Table::new(metrics.len()), paths: Table::new(metrics.len()) }),
            ..Self::default()
        }
    }

    pub(crate) fn add(&mut self, thread: &Thread, names: &Names) {
        if self.current_rank != Some(thread.id.rank) {
            self.end_rank(names);
            self.current_rank = Some(thread.id.rank);
            self.ranks_with_any_thread += 1;
        }
        if self.threads == 0 {
            (self.first_thread, self.metadata) = (thread.id, thread.metadata.clone());
        }
        self.threads += 1;
        self.whereabouts.add(thread);
        self.add_rows(thread);
        self.counts.add(thread, names);
        if thread.is_main() || self.sample_us == 0.0 {
            self.sample_us = self.sample_us.max(thread.sample_us);
        }
        for (timer, datum) in &thread.row_data {
            match *datum {
                Datum::Bytes(bytes) => *self.bytes.entry(*timer).or_default() += bytes as f64,
                Datum::Completed { calls: calls @ 1.., time, longest } => {
                    let sum = self.completed.entry(*timer).or_default();
                    (sum.calls, sum.total_us) = (sum.calls + calls as f64, sum.total_us + time as f64 / 1000.0);
                    sum.longest_us = sum.longest_us.max(longest as f64 / 1000.0);
                }
                _ => {}
            }
        }
        self.add_times(thread, names);
        self.threading.add(thread, names);
        self.ledgers[usize::from(!thread.is_main())].add(thread);
        if thread.is_main() {
            self.course.add(thread);
        }
        self.cost = self.cost.into_iter().chain(Cost::of(thread, names)).max_by(|a, b| a.us.total_cmp(&b.us));
        if !thread.is_main() && self.worker_names.len() < MAX_THREAD_NAMES {
            self.worker_names.extend(thread.metadata.get(keys::THREAD_NAME).filter(|name| !name.is_empty()));
        }
        self.events.resize(names.event_ids().len(), Statistics::default());
        thread.events.iter().for_each(|row| self.events[row.id.index()].merge(&row.statistics));
    }

    fn add_rows(&mut self, thread: &Thread) {
        let sum = |a, b| a + b;
        let [main, workers, busiest_worker, all] = &mut self.scopes;
        if thread.is_main() {
            main.add(thread, sum);
        } else {
            // Until now the main threads were all there is, and `all` was not kept.
            if !std::mem::replace(&mut self.has_workers, true) {
                *all = main.clone();
            }
            workers.add(thread, sum);
            busiest_worker.add(thread, f64::max);
        }
        if self.has_workers {
            all.add(thread, sum);
        }
    }

    fn end_rank(&mut self, names: &Names) {
        let Some(rank) = self.current_rank else { return };
        self.add_thread_times(rank, names);
        for tables in &mut self.scopes {
            tables.timers.end_rank(rank);
            tables.paths.end_rank(rank);
        }
    }
}
