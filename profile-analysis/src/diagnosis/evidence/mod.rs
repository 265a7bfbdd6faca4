//! What the rules go by. It is all read before the first rule runs, and holds no sentence of a finding.

mod calls;
pub mod crowding;
pub mod culprit;
mod efficiency;
mod ending;
mod lateness;
mod load;
pub mod patterns;
pub mod slow_ranks;
mod spot;
mod traced;

pub use calls::{CallSite, MpiCalls, by_caller, mpi_calls};
use crowding::Crowding;
pub use efficiency::{Efficiency, Factor, ThreadEfficiency};
pub use ending::{Distortion, Ending, LONG_STAY};
pub use lateness::{BlindSpot, Diffuse, Laggards, TraceSplit, caused};
pub use load::Load;
use patterns::Patterns;
use slow_ranks::SlowRanks;
pub use spot::Spot;
pub use traced::TraceChoice;

use crate::kernel::{KernelTimes, Loss};
use crate::trace::waits::Waits;
use crate::{Caveat, Error, Source, Summary};

/// The share of the run from which time that the kernel takes is worth naming.
pub const KERNEL_SHARE: f64 = 0.05;

pub struct Evidence<'a> {
    pub summary: &'a Summary,
    pub load: Load,
    /// `None` if the threads had the CPUs that they needed.
    pub crowding: Option<Crowding<'a>>,
    /// `None` if the load is even.
    pub slow: Option<SlowRanks<'a>>,
    pub calls: MpiCalls,
    pub patterns: Patterns<'a>,
    /// `None` unless the kernel's time was recorded. In `summary` it is part of the timers above it.
    pub kernel: Option<KernelTimes>,
    /// `None` without a trace. Rules go by [`trace`](Self::trace).
    pub waits: Option<Waits>,
    pub trace_caveats: Vec<Caveat>,
    /// `None` for a run that ended normally.
    pub ending: Option<Ending>,
}

impl<'a> Evidence<'a> {
    pub fn gather(source: &mut Source, summary: &'a Summary, trace: &TraceChoice) -> Result<Self, Error> {
        let (load, kernel) = (Load::of(summary), KernelTimes::read(source, &|_| true)?);
        let patterns = Patterns::of(summary, &load);
        let calls = MpiCalls::of(summary, &load, patterns.in_files());
        let crowding = Crowding::find(summary, &load, patterns.unexplained(&load, calls.file_time));
        let is_explained = crowding.as_ref().is_some_and(|crowding| crowding.explains_imbalance(summary, &load));
        let slow = if is_explained { None } else { SlowRanks::find(source, summary, &load, &patterns.dispatchers)? };
        let (waits, trace_caveats) = traced::waits(trace, source.path(), source.keeps_going(), summary)?;
        Ok(Self {
            summary,
            load,
            crowding,
            slow,
            calls,
            patterns,
            kernel,
            waits,
            trace_caveats,
            ending: Ending::of(summary),
        })
    }

    /// The trace's waits, if they can be trusted and there are any.
    pub fn trace(&self) -> Option<&Waits> {
        self.waits.as_ref().filter(|waits| !waits.is_doubtful && waits.split.mpi_us != 0.0)
    }

    /// Why the ranks' totals cannot be compared.
    pub fn distortion(&self) -> Option<Distortion> {
        self.ending.as_ref()?.distortion
    }

    /// What each rank lost to preemption.
    pub fn losses(&self) -> Vec<Loss<'_>> {
        let ranks = &self.summary.ranks;
        let times = |rank| ranks.binary_search_by_key(&rank, |one| one.rank).ok().map(|at| &ranks[at]);
        let all = self.kernel.iter().flat_map(|kernel| &kernel.preemptions);
        all.filter_map(|one| Some(one.within_run(times(one.rank)?))).collect()
    }

    /// A rank that loses its CPU only within MPI calls may just be giving way while it waits.
    pub fn is_noisy(&self, loss: &Loss) -> bool {
        self.load.matters(loss.lost, KERNEL_SHARE) && self.load.matters(loss.lost_outside_mpi, 0.0)
    }
}
