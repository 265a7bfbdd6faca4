//! Some numbers of every thread, so that any one can be looked up.

use super::{MAX_METRICS, choice};
use crate::threading::Split;
use crate::{Budget, Error, Names, Scope, Source, Summary, Thread, ThreadId, TimerId};

/// Work, MPI, and the time that threads spend on each other.
const TOTALS: usize = 3;
const MAX_TIMERS: usize = 300;
/// Inclusive values and calls are kept if that leaves room for this many timers.
const MANY_TIMERS: usize = 60;
/// A rank's workers are summed unless there is room for this many timers of each.
const FEW_TIMERS: usize = 6;

/// One metric of every thread. The more threads there are, the fewer timers each gets.
#[derive(Clone, Debug)]
pub struct Roster {
    /// The timers that matter most.
    pub timers: Vec<TimerId>,
    /// 1 if each has its exclusive value, and 3 if that is followed by the inclusive one and the calls.
    pub measures: usize,
    /// Whether thread 1 stands for all workers of its rank.
    pub sums_workers: bool,
    /// In ascending order.
    pub threads: Vec<ThreadId>,
    /// For each thread: its work, its time in MPI, its time spent on other threads, and then the timers' measures.
    pub values: Vec<f64>,
}

impl Roster {
    /// One for each metric, with at most `room` values in all. Empty if that is too little for the totals.
    pub fn read(source: &mut Source, summary: &Summary, room: usize) -> Result<Vec<Self>, Error> {
        let metrics = summary.metrics.len().min(MAX_METRICS);
        let plans = (0..metrics).map(|metric| Self::plan(summary, metric, room / metrics));
        let Some(mut plans) = plans.collect::<Option<Vec<_>>>() else { return Ok(Vec::new()) };
        source.read_where(
            summary.rows,
            |_| true,
            |thread, names| {
                for (metric, (roster, slots)) in plans.iter_mut().enumerate() {
                    roster.add(thread, slots, metric, totals(thread, names, summary, metric));
                }
                Ok::<_, Error>(())
            },
        )?;
        Ok(plans.into_iter().map(|(roster, _)| roster).collect())
    }

    /// Also gives each timer's place among the chosen ones.
    fn plan(summary: &Summary, metric: usize, room: usize) -> Option<(Self, Vec<Option<usize>>)> {
        let sums_workers = summary.has_workers() && room / summary.threads < TOTALS + FEW_TIMERS;
        let members =
            if sums_workers { summary.threads.min(2 * summary.rank_count(Scope::All)) } else { summary.threads };
        let columns = (room / members.max(1)).checked_sub(TOTALS)?;

        let foremost = |scope| choice::rows(&choice::candidates(summary, scope, metric), MAX_TIMERS);
        let lists = [Scope::Main, Scope::Workers].map(foremost);
        let mut timers = Vec::new();
        for &(id, _) in (0..MAX_TIMERS).flat_map(|place| lists.iter().filter_map(move |list| list.get(place))) {
            timers.extend((!timers.contains(&id)).then_some(id));
        }
        let measures = if columns >= 3 * timers.len().min(MANY_TIMERS) { 3 } else { 1 };
        timers.truncate(MAX_TIMERS.min(columns / measures));
        let mut slots = vec![None; summary.names.timer_ids().len()];
        timers.iter().enumerate().for_each(|(slot, id)| slots[id.index()] = Some(slot));
        Some((Self { timers, measures, sums_workers, threads: Vec::new(), values: Vec::new() }, slots))
    }

    fn add(&mut self, thread: &Thread, slots: &[Option<usize>], metric: usize, totals: [f64; TOTALS]) {
        let number = if self.sums_workers { u32::from(!thread.is_main()) } else { thread.id.thread };
        let (id, width) =
            (ThreadId { thread: number, context: 0, ..thread.id }, TOTALS + self.timers.len() * self.measures);
        if self.threads.last() != Some(&id) {
            self.threads.push(id);
            self.values.resize(self.threads.len() * width, 0.0);
        }
        let own = &mut self.values[(self.threads.len() - 1) * width..];
        own.iter_mut().zip(totals).for_each(|(sum, value)| *sum += value);
        for row in &thread.timers {
            let Some(&Some(slot)) = slots.get(row.id.index()) else { continue };
            let values = [row.values[metric].exclusive, row.values[metric].inclusive, row.calls];
            let sums = &mut own[TOTALS + slot * self.measures..][..self.measures];
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
    }
}

fn totals(thread: &Thread, names: &Names, summary: &Summary, metric: usize) -> [f64; TOTALS] {
    if metric > 0 || !summary.has_wall_time() {
        let Budget { useful, coordination, threading, .. } = Budget::of(thread, names, metric);
        return [useful, coordination, threading];
    }
    let place =
        summary.ranks.binary_search_by_key(&thread.id.rank, |times| times.rank).ok().filter(|_| thread.is_main());
    let untimed = place.map_or(0.0, |place| summary.ranks[place].outside);
    let Split { work_us, mpi_us, waiting_us, lock_us, runtime_us, idle_us } = Split::of(thread, names);
    [(work_us - untimed).max(0.0), mpi_us, waiting_us + lock_us + runtime_us + idle_us]
}
