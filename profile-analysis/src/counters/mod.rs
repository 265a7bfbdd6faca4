//! What counters say about each timer: ratios, and how much of its time they covered.

pub(crate) mod ratios;

pub use ratios::{Quotient, Ratio};
use rtau_writer::row_data::Datum;

use crate::grouping::combined;
use crate::{Metadata, Metric, Names, Thread, TimerId, keys};

/// Each timer's exclusive counts, over all threads that were read.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    metrics: Vec<Metric>,
    quotients: Vec<Quotient>,
    /// Indexed by timer.
    timers: Vec<Sums>,
}

#[derive(Clone, Debug)]
struct Sums {
    /// The first metric, which is time as a rule.
    time: f64,
    /// For each metric, the part of `time` during which it was not counted.
    missed: Vec<f64>,
    /// For each quotient, from the threads that counted both of its metrics in this timer.
    parts: Vec<(f64, f64)>,
}

/// The metrics that a thread has no file for.
pub(crate) fn never_counted(metadata: &Metadata) -> Vec<String> {
    let never = metadata.with_prefix(keys::COUNTED_PREFIX).into_iter().filter(|(_, mark)| mark == keys::NOT_COUNTED);
    never.filter_map(|(key, _)| Some(key.strip_prefix(keys::COUNTED_PREFIX)?.to_owned())).collect()
}

/// For each flat row, the share of its time during which a metric was counted. `None` if that was all of it.
fn shares(thread: &Thread, names: &Names, wanted: &str) -> Option<Vec<f64>> {
    let share = |(timer, datum): &(TimerId, Datum)| match datum {
        Datum::Counted { percent, metric } if metric == wanted => Some((*timer, f64::from(*percent.min(&100)) / 100.0)),
        _ => None,
    };
    let given = combined(thread.row_data.iter().filter_map(share), |last: &mut f64, share| *last = share);
    // Rows that break a timer down have no share of their own, and counters are not sampled.
    let mean =
        Some(given.iter().map(|(_, share)| share).sum::<f64>() / given.len() as f64).filter(|_| !given.is_empty())?;
    let usual = |id| if names.class(id).is_sampled() { 0.0 } else { mean };
    let of_timer =
        |id| given.binary_search_by_key(&id, |&(timer, _)| timer).map_or_else(|_| usual(id), |at| given[at].1);
    Some(thread.timers.iter().map(|row| of_timer(row.id)).collect())
}

impl Counts {
    pub(crate) fn new(metrics: &[Metric]) -> Self {
        Self { metrics: metrics.to_owned(), quotients: Ratio::among(metrics), timers: Vec::new() }
    }

    pub(crate) fn add(&mut self, thread: &Thread, names: &Names) {
        if self.metrics.len() == 1 {
            return;
        }
        let never = never_counted(&thread.metadata);
        let of_metric = |Metric { name }: &Metric| {
            if never.contains(name) { Some(vec![0.0; thread.timers.len()]) } else { shares(thread, names, name) }
        };
        let shares_of_metric: Vec<_> = self.metrics.iter().map(of_metric).collect();
        let empty =
            Sums { time: 0.0, missed: vec![0.0; self.metrics.len()], parts: vec![(0.0, 0.0); self.quotients.len()] };
        for (position, row) in thread.timers.iter().enumerate() {
            if row.id.index() >= self.timers.len() {
                self.timers.resize(row.id.index() + 1, empty.clone());
            }
            let sums = &mut self.timers[row.id.index()];
            let share = |metric: usize| shares_of_metric[metric].as_ref().map_or(1.0, |shares| shares[position]);
            let value = |metric: usize| row.values[metric].exclusive;
            sums.time += value(0);
            sums.missed.iter_mut().enumerate().for_each(|(metric, missed)| *missed += value(0) * (1.0 - share(metric)));
            for (&Quotient { numerator, denominator, .. }, (above, below)) in self.quotients.iter().zip(&mut sums.parts)
            {
                if share(numerator) > 0.0 && share(denominator) > 0.0 {
                    *above += value(numerator);
                    *below += value(denominator);
                }
            }
        }
    }

    /// The ratios that the run's metrics allow.
    pub fn ratios(&self) -> impl Iterator<Item = &'static Ratio> {
        self.quotients.iter().map(|quotient| quotient.ratio)
    }

    /// A timer's ratio, if it was counted. A rate is that of one thread while it is in the timer.
    pub fn ratio(&self, timer: TimerId, ratio: &Ratio) -> Option<f64> {
        let index = self.ratios().position(|known| known.key == ratio.key)?;
        let (numerator, denominator) = self.timers.get(timer.index())?.parts[index];
        ratio.of(numerator, denominator)
    }

    /// The share of a timer's exclusive time during which a metric was counted: 1 if always, 0 if never.
    pub fn share(&self, timer: TimerId, metric: usize) -> f64 {
        let sums = self.timers.get(timer.index()).filter(|sums| sums.time > 0.0);
        sums.map_or(1.0, |sums| 1.0 - sums.missed[metric] / sums.time)
    }

    /// The smallest [`share`](Self::share) of any metric.
    pub fn least_share(&self, timer: TimerId) -> f64 {
        (0..self.metrics.len()).map(|metric| self.share(timer, metric)).fold(1.0, f64::min)
    }
}
