//! One thread's rows, as a [`Source`](crate::Source) hands them out.

use rtau_writer::row_data::Datum;
use serde::Serialize;
use smallvec::SmallVec;

use crate::words::Member;
use crate::{EventId, Metadata, PathId, SpellingId, ThreadId, TimerId};

/// A quantity that was measured for every timer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metric {
    /// As the files spell it, such as `TIME` or `PAPI_TOT_CYC`.
    pub name: String,
}

impl Metric {
    /// Whether the values are microseconds rather than counts. No unit is stored, so the name decides.
    pub fn is_time(&self) -> bool {
        let is_kernel_time = self.name.starts_with("KTAU_") && !self.name.starts_with("KTAU_NUM_");
        self.name.contains("TIME") || self.name.eq_ignore_ascii_case("time") || is_kernel_time
    }

    /// Whether the values are a count of bytes.
    pub fn is_bytes(&self) -> bool {
        self.name.ends_with("_BYTES")
    }

    /// `microseconds` or `count`, as exports spell it.
    pub fn unit(&self) -> &'static str {
        if self.is_time() { "microseconds" } else { "count" }
    }

    /// Whether this is one of TAU's names for elapsed time.
    pub fn is_wall_clock(&self) -> bool {
        self.order().0 < CLOCKS.len()
    }

    /// Sorts the clocks first, by trust, and then the other metrics by name.
    pub(crate) fn order(&self) -> (usize, String) {
        (
            CLOCKS.iter().position(|clock| self.name.eq_ignore_ascii_case(clock)).unwrap_or(CLOCKS.len()),
            self.name.clone(),
        )
    }
}

/// TAU's names for elapsed time, the most trusted first. PAPI's comes last, because its count can wrap round.
const CLOCKS: [&str; 6] =
    ["TIME", "GET_TIME_OF_DAY", "CLOCK_GET_TIME", "LINUX_TIMERS", "TAU_MPI_WTIME", "P_WALL_CLOCK_TIME"];

/// Everything that one thread measured. No id occurs twice in a list: rows with one name are summed.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// Whose rows these are.
    pub id: ThreadId,
    /// The keys and values of the first metric's file.
    pub metadata: Metadata,
    /// The flat rows, in the file's order.
    pub timers: Vec<Row<TimerId>>,
    /// The call-path rows. They repeat the time of the flat rows, and the root has none.
    pub paths: Vec<Row<PathId>>,
    /// What the file says about flat rows besides.
    pub row_data: Vec<(TimerId, Datum)>,
    /// What one sample stands for on average, once samples have become functions. Otherwise 0.
    pub sample_us: f64,
    /// The user events.
    pub events: Vec<EventRow>,
}

impl Thread {
    /// Whether this is the thread that stands for its rank's wall time.
    pub fn is_main(&self) -> bool {
        // A node's process has one file, whose last number is a mark and not a thread.
        let is_marked_process = || self.id.thread == 1 && self.metadata.member() == Member::Process;
        self.id.context == 0 && (self.id.thread == 0 || is_marked_process())
    }
}

/// The numbers of a timer or of a call path on one thread.
#[derive(Clone, Debug, PartialEq)]
pub struct Row<Id> {
    /// The timer or path.
    pub id: Id,
    /// The name and group as the file has them.
    pub spelling: SpellingId,
    /// How often the timer was started. An async function can have time on a thread without a call.
    pub calls: f64,
    /// How many timers were started directly below it.
    pub subrs: f64,
    /// Whether the values rest on a sample of calls. The counts are exact even then.
    pub is_estimated: bool,
    /// One for each of the source's metrics.
    pub values: SmallVec<[Value; 2]>,
}

/// A row's share of one metric: microseconds or a count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    /// Without the timers below it.
    pub exclusive: f64,
    /// With the timers below it.
    pub inclusive: f64,
}

/// One event on one thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventRow {
    /// The event.
    pub id: EventId,
    /// The name as the file has it.
    pub spelling: SpellingId,
    /// Its values.
    pub statistics: Statistics,
}

/// The statistics of a user event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Statistics {
    /// The number of values.
    pub count: f64,
    /// The smallest value.
    pub min: f64,
    /// The largest value.
    pub max: f64,
    /// Their mean.
    pub mean: f64,
    /// The sum of their squares.
    pub sum_of_squares: f64,
}

impl Statistics {
    /// The sum of the values.
    pub fn sum(&self) -> f64 {
        self.count * self.mean
    }

    /// The standard deviation of the values. `None` if it is lost in the rounding of the sum of their squares.
    pub fn deviation(&self) -> Option<f64> {
        if self.count == 0.0 || self.min == self.max {
            return Some(0.0);
        }
        let mean_square = self.sum_of_squares / self.count;
        let variance = mean_square - self.mean * self.mean;
        let rounding = (self.count + 10.0) * f64::EPSILON * mean_square;
        (variance > 100.0 * rounding).then(|| variance.sqrt())
    }

    /// Takes in the values of `other`.
    pub fn merge(&mut self, other: &Self) {
        if self.count == 0.0 {
            *self = *other;
        } else if other.count > 0.0 {
            let count = self.count + other.count;
            *self = Self {
                count,
                min: self.min.min(other.min),
                max: self.max.max(other.max),
                mean: (self.sum() + other.sum()) / count,
                sum_of_squares: self.sum_of_squares + other.sum_of_squares,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deviation_that_rounding_has_swallowed_is_not_given() {
        let deviation = |min: f64, max: f64| {
            let sum_of_squares = (0..500).fold(0.0, |sum, _| sum + min * min + max * max);
            Statistics { count: 1000.0, min, max, mean: min.midpoint(max), sum_of_squares }.deviation()
        };
        assert_eq!(
            [deviation(1e3, 1e3 + 1.0), deviation(1e9, 1e9), deviation(1e9, 1e9 + 1.0)],
            [Some(0.5), Some(0.0), None]
        );
    }
}
