//! The diagnosis as plain data. Field names are those of `rtau report --json`, and so are fixed.

use serde::Serialize;

use crate::trace::waits::Waits;
use crate::words::{Member, counted, duration, list};
use crate::{Caveat, OpenStack, PeakMemory};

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
    /// `None` for a run without MPI calls or without wall-clock time.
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

/// What measuring cost the thread that it cost the most.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overhead {
    /// In all.
    pub cost_us: f64,
    /// As a fraction of the run and [`Verdict::outside_us`] together, since the cost falls in both.
    pub share: f64,
    /// For one timed call.
    pub timer_cost_ns: f64,
    /// All of that thread's calls.
    pub calls: f64,
    /// Those that the throttle only counted.
    pub untimed_calls: f64,
    /// With `RTAU_KERNEL`, the most that any thread had. What recording them cost is in none of these figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel_events: Option<f64>,
    /// The most that any thread spent in writing its trace, which is in none of these figures either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flush_us: Option<f64>,
    /// The functions to exclude, the most called first. Empty if the cost does not matter.
    pub exclude: Vec<String>,
}

/// How well the ranks used the run. The fractions leave out `MPI_Init`, `MPI_Finalize` and pauses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Efficiency {
    /// The longest time that a rank spent outside `MPI_Init`, `MPI_Finalize` and pauses.
    pub run_us: f64,
    /// What `MPI_Init`, `MPI_Finalize` and the time outside an only top-level timer add to the wall time.
    pub startup_us: f64,
    /// The ranks' time in MPI calls, as a fraction of their time.
    pub mpi_share: f64,
    /// The mean time outside MPI over the largest.
    pub load_balance: f64,
    /// The largest time outside MPI over `run_us`.
    pub communication_efficiency: f64,
    /// The product of the two.
    pub parallel_efficiency: f64,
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
}

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// The run did not end normally, or has not ended.
    OpenStacks,
    /// Some ranks work longer than the others.
    Imbalance,
    /// A trace shows that some ranks keep the others waiting, which their totals do not.
    Late,
    /// Even the busiest rank spends much time in MPI.
    Waiting,
    /// Much time goes to `MPI_File_*` calls.
    FileIo,
    /// Counters give a likely cause for the time of a busy timer.
    Counters,
    /// Ranks lose their CPU to other tasks.
    Noise,
    /// Page faults or system calls take much of a busy timer's time.
    KernelBound,
}

impl Verdict {
    /// What the wall time has beyond the run, such as `MPI_Init and MPI_Finalize`. Empty if there is nothing.
    pub fn left_out(&self) -> String {
        let has_startup = self.efficiency.is_some_and(|figures| figures.startup_us > 0.0);
        let parts = [
            (has_startup, "MPI_Init"),
            (has_startup, "MPI_Finalize"),
            (self.paused_us > 0.0, "pauses"),
            (self.outside_us.is_some(), "the untimed part"),
        ];
        list(parts.into_iter().filter(|part| part.0).map(|part| part.1.to_owned()), parts.len())
    }

    /// What to say of [`outside_us`](Self::outside_us).
    pub const OUTSIDE_MEANING: &str = "the profiler's own work, and what ran before and after the top timer";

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
