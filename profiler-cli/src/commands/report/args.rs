//! The command line of `rtau report`.

use std::cmp::Ordering;
use std::num::NonZero;
use std::path::PathBuf;

use rtau_analysis::{RowSummary, ThreadId, TraceChoice};

use super::views::View;
use crate::input::{self, Input, MetricChoice};
use crate::labels;

const EXAMPLES: &str = "\
Examples:
  rtau report                        The verdict and the top timers
  rtau report out --tree             The call tree of the profiles in out/
  rtau report --timer relax          Who calls `relax`, and what it calls
  rtau report --rank 3 --thread 0    One thread's timers
  rtau report --matrix               Who sends how much to whom
  rtau report --sort imbalance --filter solver::
  rtau report --json | jq -r .verdict.headline";

/// Say which rank is slow and why, and show where the time goes
#[derive(clap::Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub(super) input: Input,
    #[command(flatten)]
    pub(super) metric: MetricChoice,
    /// Print JSON for scripts
    #[arg(long)]
    pub(super) json: bool,
    /// Follow a running job: report again after each of its saves, until it ends
    #[arg(long)]
    pub(super) watch: bool,
    /// Split the time in MPI by this trace, however large [default: one beside the profiles, up to 1 GiB]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::AnyPath, conflicts_with_all = ["View", "rank", "thread"])]
    trace: Option<PathBuf>,
    /// Judge by the profiles alone
    #[arg(long, conflicts_with = "trace")]
    no_trace: bool,
    #[command(flatten)]
    pub(super) view: View,
    /// Only this rank
    #[arg(long, value_name = "N", help_heading = "Rows")]
    pub(super) rank: Option<u32>,
    /// Only this thread of each rank; 0 is the main thread
    #[arg(long, value_name = "N", help_heading = "Rows")]
    pub(super) thread: Option<u32>,
    /// Only names that contain this text, in any letter case
    #[arg(long, value_name = "TEXT", help_heading = "Rows")]
    pub(super) filter: Option<String>,
    /// The order of the timers [default: exclusive, and inclusive in the tree]
    #[arg(long, value_name = "KEY", help_heading = "Rows")]
    pub(super) sort: Option<Sort>,
    /// At most this many rows in a table
    #[arg(long, value_name = "N", help_heading = "Rows")]
    pub(super) top: Option<NonZero<usize>>,
    /// Every row, however small
    #[arg(long, help_heading = "Rows", conflicts_with = "top")]
    pub(super) all: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Sort {
    /// The mean without the timers below
    Exclusive,
    /// The mean with the timers below
    Inclusive,
    /// The largest exclusive value of any rank
    Max,
    /// How far that is above the mean
    Imbalance,
    /// The mean number of calls
    Calls,
    /// Alphabetical
    Name,
}

impl Sort {
    /// Equal rows go by name.
    pub fn compare(self, a: (&str, &RowSummary), b: (&str, &RowSummary)) -> Ordering {
        let key = |row: &RowSummary| match self {
            Self::Exclusive => row.exclusive.mean,
            Self::Inclusive => row.inclusive.mean,
            Self::Max => row.exclusive.max,
            Self::Imbalance => row.exclusive.max - row.exclusive.mean,
            Self::Calls => row.calls.mean,
            Self::Name => 0.0,
        };
        key(b.1).total_cmp(&key(a.1)).then_with(|| a.0.cmp(b.0))
    }
}

impl Args {
    /// For a reader who cannot ask for more: the long form of each section, with up to `rows` in a table.
    pub fn in_full(rows: usize) -> Self {
        Self {
            view: View { sites: true, samples: true, ..View::default() },
            top: NonZero::new(rows),
            ..Self::default()
        }
    }

    pub(super) fn selects_threads(&self) -> bool {
        self.rank.is_some() || self.thread.is_some()
    }

    pub(super) fn selects(&self, id: ThreadId) -> bool {
        self.rank.is_none_or(|rank| rank == id.rank) && self.thread.is_none_or(|thread| thread == id.thread)
    }

    pub(super) fn trace_choice(&self) -> anyhow::Result<TraceChoice> {
        Ok(match &self.trace {
            Some(path) => TraceChoice::At(input::locate_trace(path)?),
            None if self.no_trace => TraceChoice::Ignored,
            None => TraceChoice::Beside,
        })
    }

    pub(super) fn has_verdict(&self) -> bool {
        self.view == View::default() && !self.selects_threads()
    }

    pub(super) fn passes_filter(&self, name: &str) -> bool {
        let contains = |text: &str| name.to_lowercase().contains(&text.to_lowercase());
        self.filter.as_ref().is_none_or(|text| contains(text) || contains(labels::timer_name(text)))
    }

    /// A script wants every row unless it says otherwise.
    pub(super) fn wants_everything(&self) -> bool {
        self.all || (self.json && self.top.is_none())
    }

    /// Cuts `rows` to the number asked for, and returns how many that removed.
    pub(super) fn limit<T>(&self, rows: &mut Vec<T>, default: usize) -> usize {
        let (before, limit) = (rows.len(), self.top.map_or(default, NonZero::get));
        if !self.wants_everything() {
            rows.truncate(limit);
        }
        before - rows.len()
    }
}
