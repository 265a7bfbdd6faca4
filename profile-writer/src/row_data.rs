//! What rtau knows about a row beyond TAU's columns. It is all in one metadata value, keyed by the row's name.
//!
//! The first line has the version and the thread's metrics. Each further line has a flat row's name and its data. Tabs
//! separate the parts, and a reader passes over kinds of data that it does not know.
//!
//! ```text
//! 1       TIME                cycles
//! solve   kernel 0 870 0 0 0  counted 50 cycles  path 2 1 4 0 8.5 8.5 9000 9000
//! ```
//!
//! | Datum | Means |
//! |---|---|
//! | `kernel W P F S I` | Nanoseconds that were moved to kernel rows: waiting, preempted, faults, system calls, interrupts |
//! | `counted PERCENT METRIC` | The share of the exclusive time during which a scaled counter ran |
//! | `bytes B` | What the calls from a call site sent and received |
//! | `waited T L` | Nanoseconds of the exclusive time in which the thread was seen waiting for threads, and for a lock |
//! | `completed CALLS SUM MAX` | The calls of an `async fn` that completed on this thread, with their nanoseconds from the first poll |
//! | `site KEY` | This row makes the MPI calls of a site. The key is the same on all ranks |
//! | `sizes KEY CLASS CALLS NS BYTES SHORTEST QUICK QUICK_NS` | A site's calls of one size, and those within twice the shortest. Class 0 is below 256 bytes, and each doubling adds 1 |
//! | `polls KEY CALLS NS BETWEEN FROM_ANY` | Its tests and probes that failed, the nanoseconds between them, and those in calls that take any source |
//! | `steps KEY CLASS LATE COUNT WORK IN_CALLS WAITING SAMPLES` | Its steps of one kind, in nanoseconds |
//! | `share KEY CLASS LATE WEIGHT` | This row's part of the samples in those steps |
//! | `path N CALLER CALLS SUBRS EXCL INCL…` | In a file with phases, call path N, which ends in this timer. Caller 0 is the root. There are two values for each metric |
//!
//! pprof reads only 64 KiB of line 2. Row data that would pass that go on a last line, which TAU's readers pass over.

use std::fmt::{self, Write};

use crate::kernel::Split;
use crate::waiting::{Polls, Share, Sizes, Steps};

/// The metadata key.
pub const KEY: &str = "rtau Row Data";
const VERSION: &str = "1";

/// One fact about a timer on one thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    /// The nanoseconds that were moved from its exclusive time to kernel rows.
    Kernel(Split),
    /// A metric was not counted all the time.
    Counted {
        /// Of the timer's exclusive time.
        percent: u8,
        /// The metric's name.
        metric: String,
    },
    /// What the calls from a call site sent and received.
    Bytes(u64),
    /// The nanoseconds of its exclusive time for which the thread was seen blocked on other threads.
    Waited {
        /// For work, or for them to finish.
        threads: u64,
        /// For a lock.
        lock: u64,
    },
    /// The calls of an `async fn` that completed on this thread, in nanoseconds from their first polls.
    Completed {
        /// How many there were.
        calls: u64,
        /// Their sum.
        time: u64,
        /// The longest.
        longest: u64,
    },
    /// The site with this key calls from the row's line, or within its timer.
    Site(u64),
    /// A site's calls of one size.
    Sizes(Sizes),
    /// Its polling.
    Polls(Polls),
    /// The steps that end at it.
    Steps(Steps),
    /// The row's part in those.
    Share(Share),
    /// A call path that ends in the timer, in a file whose own path rows are those of phases.
    Path {
        /// Counts from 1, callers first.
        number: usize,
        /// The caller's number, or 0 for the root.
        caller: usize,
        /// The calls, the child calls, and the exclusive and inclusive value of each metric.
        numbers: String,
    },
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel([a, b, c, d, e]) => write!(f, "kernel {a} {b} {c} {d} {e}"),
            Self::Counted { percent, metric } => write!(f, "counted {percent} {metric}"),
            Self::Bytes(bytes) => write!(f, "bytes {bytes}"),
            Self::Waited { threads, lock } => write!(f, "waited {threads} {lock}"),
            Self::Completed { calls, time, longest } => write!(f, "completed {calls} {time} {longest}"),
            Self::Site(key) => write!(f, "site {key}"),
            Self::Sizes(sizes) => write!(f, "sizes {sizes}"),
            Self::Polls(polls) => write!(f, "polls {polls}"),
            Self::Steps(steps) => write!(f, "steps {steps}"),
            Self::Share(share) => write!(f, "share {share}"),
            Self::Path { number, caller, numbers } => write!(f, "path {number} {caller} {numbers}"),
        }
    }
}

impl Datum {
    /// The outer `None` is for a fault, and the inner one for a kind from a later release.
    #[inline]
    fn parse(text: &str) -> Option<Option<Self>> {
        let (kind, rest) = text.split_once(' ')?;
        let (first, others) = rest.split_once(' ').unwrap_or((rest, ""));
        Some(Some(match kind {
            "kernel" => Self::Kernel(numbers(rest)?),
            "counted" => Self::Counted { percent: first.parse().ok()?, metric: others.to_owned() },
            "bytes" => Self::Bytes(rest.parse().ok()?),
            "waited" => numbers(rest).map(|[threads, lock]| Self::Waited { threads, lock })?,
            "completed" => numbers(rest).map(|[calls, time, longest]| Self::Completed { calls, time, longest })?,
            "site" => Self::Site(rest.parse().ok()?),
            "sizes" => Self::Sizes(Sizes::parse(rest)?),
            "polls" => Self::Polls(Polls::parse(rest)?),
            "steps" => Self::Steps(Steps::parse(rest)?),
            "share" => Self::Share(Share::parse(rest)?),
            "path" => {
                let (caller, numbers) = others.split_once(' ')?;
                Self::Path { number: first.parse().ok()?, caller: caller.parse().ok()?, numbers: numbers.to_owned() }
            }
            _ => return Some(None),
        }))
    }
}

/// Exactly `N` of them, with one space between.
#[inline]
pub(crate) fn numbers<const N: usize>(text: &str) -> Option<[u64; N]> {
    let (mut numbers, mut words) = ([0; N], text.split(' '));
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    words.next().is_none().then_some(numbers)
}

/// The value of [`KEY`], taken apart.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct RowData {
    /// The metrics of the numbers in a [`Datum::Path`].
    pub metrics: Vec<String>,
    /// Each row's name, as the file spells it.
    pub rows: Vec<(String, Vec<Datum>)>,
}

impl RowData {
    /// The error is the cause.
    #[inline]
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut lines = text.lines().map(|line| line.split('\t'));
        let mut heading = lines.next().into_iter().flatten();
        if heading.next() != Some(VERSION) {
            return Err(format!("`{KEY}` is not of version {VERSION}; use a newer rtau"));
        }
        let mut data = Self { metrics: heading.map(str::to_owned).collect(), rows: Vec::new() };
        for mut parts in lines {
            let (name, mut of_row) = (parts.next().unwrap_or_default(), Vec::new());
            for part in parts {
                of_row.extend(Datum::parse(part).ok_or_else(|| format!("`{KEY}` is damaged for the row {name:?}"))?);
            }
            data.rows.push((name.to_owned(), of_row));
        }
        Ok(data)
    }

    pub(crate) fn text(&self) -> String {
        let mut text = format!("{VERSION}\t{}", self.metrics.join("\t"));
        for (name, data) in self.rows.iter().filter(|(_, data)| !data.is_empty()) {
            let _ = write!(text, "\n{name}");
            for datum in data {
                let _ = write!(text, "\t{datum}");
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_come_back_as_written_and_later_kinds_are_passed_over() {
        let counted = Datum::Counted { percent: 50, metric: "cpu/event=1,umask=2/".into() };
        let path = Datum::Path { number: 2, caller: 1, numbers: "4 0 8.5 8.5".into() };
        let rows = vec![("f [{a.c} {1,1}-{2,2}]".into(), vec![Datum::Kernel([1, 2, 3, 4, 5]), counted, path])];
        let data = RowData { metrics: vec!["TIME".into()], rows };
        assert_eq!(RowData::parse(&(data.text() + "\tenergy 5")), Ok(data));
        assert_eq!(RowData::parse("1\nf\tkernel 1 2"), Err("`rtau Row Data` is damaged for the row \"f\"".into()));
        assert_eq!(RowData::parse("2\tTIME"), Err("`rtau Row Data` is not of version 1; use a newer rtau".into()));
    }
}
