//! What measuring cost, and which timers are not worth it.

use rtau_writer::names::{PROFILER, SAMPLE_MARK};
use rtau_writer::sort;

use crate::grouping::grouped;
use crate::{Class, Names, Origin, Row, Scope, Summary, Thread, TimerId, keys};

/// What a call that the throttle only counts costs, as a share of a timed one: 11 ns against 30 ns were measured.
const UNTIMED_SHARE: f64 = 0.36;

/// Fewer samples in the profiler's code say too little.
const LEAST_SAMPLES: f64 = 5.0;

/// What one thread spent on being measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// In all, in microseconds.
    pub us: f64,
    /// The part of that for taking samples and stacks.
    pub sampling_us: f64,
    /// For one timed call, in nanoseconds.
    pub timer_ns: f64,
    /// All calls, timed or not.
    pub calls: f64,
    /// Those that the throttle only counted.
    pub untimed_calls: f64,
}

impl Cost {
    pub(crate) fn of(thread: &Thread, names: &Names) -> Option<Self> {
        let number = |key| thread.metadata.number(key).filter(|n: &f64| n.is_finite() && *n >= 0.0);
        let timer_ns = number(keys::TIMER_COST)?;
        let is_call = |class: Class| class.origin == Origin::Timer && !class.is_paused();
        let calls = thread.timers.iter().filter(|row| is_call(names.class(row.id)));
        let calls = calls.fold(0.0, |sum, row| sum + row.calls);
        let untimed_calls = number(keys::UNTIMED_CALLS).unwrap_or(0.0).min(calls);
        let of_timers = (calls - untimed_calls + UNTIMED_SHARE * untimed_calls) * timer_ns / 1000.0;
        // Samples also see the hooks of calls that no timer counts, and what a hook costs when its memory is cold.
        let is_own = |row: &&Row<TimerId>| names.timer(row.id).name.strip_prefix(SAMPLE_MARK) == Some(PROFILER);
        let own = thread.timers.iter().filter(is_own).filter(|row| row.calls >= LEAST_SAMPLES);
        let sampled: f64 = own.map(|row| row.values[0].exclusive).sum();
        let sampling_us = number(keys::SAMPLING_COST).unwrap_or(0.0);
        Some(Self { us: of_timers.max(sampled) + sampling_us, sampling_us, timer_ns, calls, untimed_calls })
    }
}

/// Which functions are too hot and too tiny to time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    /// Some rank makes at least this many calls.
    pub min_calls: u64,
    /// A call takes less than this many microseconds on average, with its callees.
    pub max_per_call: f64,
}

/// A function that a [`Rule`] picks. A select file goes by name, so this stands for all timers with the name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tiny<'a> {
    /// Without its source location.
    pub name: &'a str,
    /// On the rank with the most.
    pub calls: f64,
    /// Microseconds with its callees, as the mean over all calls.
    pub per_call: f64,
    /// Whether `per_call` rests on a sample of the calls.
    pub is_estimated: bool,
}

impl Rule {
    /// The limits of TAU's throttle.
    pub const DEFAULT: Self = Self { min_calls: 100_000, max_per_call: 10.0 };

    /// The most called comes first. The summary's first metric must be a time.
    pub fn pick(self, summary: &Summary) -> Vec<Tiny<'_>> {
        let by_name =
            grouped(summary.timers(Scope::All, 0).filter(|&(id, _)| !summary.names.class(id).is_uncounted()).map(
                |(id, row)| {
                    let timer = summary.names.timer(id);
                    // Without its MPI calls, a rank that waits would seem to work.
                    let is_function = timer.class.is_function() && !timer.is_phase() && !timer.name.starts_with("MPI_");
                    let (name, per_call) = (timer.name.as_str(), row.inclusive.sum / row.calls.sum);
                    let tiny = Tiny { name, calls: row.calls.max, per_call, is_estimated: row.is_estimated };
                    (name, (is_function && per_call < self.max_per_call).then_some(tiny))
                },
            ));
        let hottest = |(_, namesakes): (_, Vec<Option<_>>)| {
            let all: Vec<Tiny> = namesakes.into_iter().collect::<Option<_>>()?;
            all.into_iter().max_by(|a, b| a.calls.total_cmp(&b.calls))
        };
        let mut picked: Vec<_> = by_name.into_iter().filter_map(hottest).collect();
        picked.retain(|tiny| tiny.calls >= self.min_calls as f64);
        sort::largest_first(&mut picked, |it| it.calls);
        picked
    }
}
