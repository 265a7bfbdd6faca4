//! The diagnosis as plain data. Field names are those of `rtau report --json`, and so are fixed.

use serde::Serialize;

use super::evidence::Efficiency;
use super::overhead::Overhead;
use super::rules::FindingKind;
use crate::trace::waits::Waits;
use crate::words::{Member, counted, duration, list, percent};
use crate::{Caveat, OpenStack, PeakMemory, Scope, Summary, TimerId};

/// What there is to say about a run. In sentences, names stand between backticks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The answer in one sentence.
    pub headline: String,
    /// How many ranks were read.
    pub ranks: usize,
    /// How many threads were read, main threads included.
    pub threads: usize,
    /// The longest life of a main thread. `None` if wall-clock time was not measured.
    pub wall_us: Option<f64>,
    /// The longest that a main thread ran without start-up, shutdown and pauses. Shares of the run are of this.
    #[serde(skip)]
    pub run_us: f64,
    /// What `run_us` leaves out because it is outside an only top-level timer: the time before and after that timer,
    /// and the profiler's own work. `None` unless it is over 1% of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_us: Option<f64>,
    /// The longest that measurement was paused on a main thread.
    pub paused_us: f64,
    /// `None` if the files do not say what a timer costs, as TAU's do not.
    pub overhead: Option<Overhead>,
    /// `None` for a run with neither MPI calls nor threads that work side by side, or without wall-clock time.
    pub efficiency: Option<Efficiency>,
    /// `None` if the profiles do not give it.
    pub peak_memory: Option<PeakMemory>,
    /// `None` without a trace of the run.
    pub waits: Option<Waits>,
    /// The ranks by where they were, the odd ones first. Empty for a run that ended normally.
    pub open_stacks: Vec<OpenStack>,
    /// After the open stacks, the one that could save the most time comes first.
    pub findings: Vec<Finding>,
    /// What limits the trust in all of this.
    pub caveats: Vec<Caveat>,
}

/// One thing that costs time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// What was found.
    pub kind: FindingKind,
    /// The most wall time that a cure could save, if that can be told.
    pub saving_us: Option<f64>,
    /// The finding in one sentence.
    pub headline: String,
    /// Sentences with the evidence.
    pub details: Vec<String>,
    /// The ranks that cause it, in ascending order. Empty if it is not down to some of them.
    pub ranks: Vec<u32>,
    /// The timer to look at, without its source location.
    pub timer: Option<String>,
    /// Which timer of that name. `None` if the name comes from a trace or an open stack.
    #[serde(skip)]
    pub timer_id: Option<TimerId>,
}

impl Verdict {
    /// What can be said of any profiles.
    pub(super) fn bare(summary: &Summary, headline: String) -> Self {
        Self {
            headline,
            ranks: summary.rank_count(Scope::All),
            threads: summary.threads,
            wall_us: None,
            run_us: 0.0,
            outside_us: None,
            paused_us: 0.0,
            overhead: None,
            efficiency: None,
            peak_memory: summary.whereabouts.peak_memory(),
            waits: None,
            open_stacks: Vec::new(),
            findings: Vec::new(),
            caveats: summary.caveats.clone(),
        }
    }

    /// What the wall time has beyond the run, such as `MPI_Init and MPI_Finalize`. Empty if there is nothing.
    pub fn left_out(&self) -> String {
        let has_startup = self.efficiency.is_some_and(|figures| figures.has_mpi && figures.startup_us > 0.0);
        let parts = [
            (has_startup, "MPI_Init"),
            (has_startup, "MPI_Finalize"),
            (self.paused_us > 0.0, "pauses"),
            (self.outside_us.is_some(), "the untimed part"),
        ];
        list(parts.into_iter().filter(|part| part.0).map(|part| part.1.to_owned()), parts.len())
    }

    /// What to say of a finding's `saving_us`.
    pub fn saving(&self, time: f64) -> String {
        let share = (self.run_us > 0.0).then(|| format!(", {} of the run", percent(time / self.run_us)));
        format!("Could save up to {}{}.", duration(time), share.unwrap_or_default())
    }

    /// What to say after the overhead's cost, if its share is of more than the run.
    pub fn overhead_basis(&self) -> String {
        self.outside_us.map(|outside| format!(" of {}", duration(self.run_us + outside))).unwrap_or_default()
    }

    /// Such as `2 ranks, 6 threads`. Of a node's processes only the files can be counted, since one may sum them all.
    pub fn size(&self, member: Member, separator: &str) -> String {
        match member {
            Member::Process => counted(self.threads, "profile"),
            _ if self.threads > self.ranks => {
                [counted(self.ranks, "rank"), counted(self.threads, "thread")].join(separator)
            }
            _ => counted(self.ranks, "rank"),
        }
    }
}
