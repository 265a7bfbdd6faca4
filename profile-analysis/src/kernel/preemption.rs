//! What preemption cost a rank's main thread. Times are microseconds.

use rtau_writer::kernel::{self, Split};

use super::Parts;
use crate::{Class, RankTimes, Thread};

/// Over the thread's whole life.
#[derive(Clone, Debug, Default)]
pub(crate) struct Preemption {
    pub rank: u32,
    host: Option<String>,
    cpu: Option<String>,
    rivals: Vec<(String, f64)>,
    root: Parts,
    code: Parts,
    mpi: Parts,
    mpi_startup: Parts,
}

/// The part that is certain to lie within the run.
pub(crate) struct Loss<'a> {
    pub rank: u32,
    pub host: Option<&'a str>,
    /// The CPU on which more than half of it began.
    pub cpu: Option<&'a str>,
    /// To all but the profiler's own threads.
    pub lost: f64,
    /// The part of that outside MPI.
    pub lost_outside_mpi: f64,
    /// The tasks that took the CPU first, each with its share of `lost`. Known only with tracepoints.
    pub rivals: Vec<(&'a str, f64)>,
    pub lost_to_profiler: f64,
}

impl Preemption {
    pub(super) fn of(thread: &Thread) -> Self {
        let amounts = |prefix: &str| -> Vec<(String, f64)> {
            let pairs = thread.metadata.with_prefix(prefix).into_iter();
            let amount = |value: String| value.parse::<u64>().ok().map(|nanoseconds| nanoseconds as f64);
            pairs.filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.to_owned(), amount(value)?))).collect()
        };
        let cpus = amounts(kernel::PREEMPTED_ON_PREFIX);
        let all = cpus.iter().map(|(_, time)| time).sum::<f64>().max(1.0);
        Self {
            rank: thread.id.rank,
            host: thread.metadata.get(crate::keys::HOST),
            cpu: cpus.into_iter().find(|(_, time)| *time > all / 2.0).map(|(cpu, _)| cpu),
            rivals: amounts(kernel::PREEMPTED_BY_PREFIX).into_iter().map(|(name, time)| (name, time / all)).collect(),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, class: Class, own_us: f64, split: Split) {
        match class {
            _ if class.is_root() => self.root.add(own_us, split),
            _ if class.is_useful() || class.is_threading() => self.code.add(own_us, split),
            _ if class.is_mpi() => self.mpi.add(own_us, split),
            _ if class.is_startup() => self.mpi_startup.add(own_us, split),
            _ => {}
        }
    }

    /// `times` are this rank's, with the kernel's time folded in.
    ///
    /// Where a row's time is partly start-up, nothing says when its preemptions came, so start-up gets them first.
    pub fn within_run(&self, times: &RankTimes) -> Loss<'_> {
        let startup = (times.startup - self.mpi_startup.total()).max(0.0);
        let startup_in_code = (startup - self.root.total()).max(0.0);
        let outside_mpi =
            (self.root.preempted_us - startup).max(0.0) + (self.code.preempted_us - startup_in_code).max(0.0);
        let all = outside_mpi + self.mpi.preempted_us;

        let rivals = self.rivals.iter().map(|(name, share)| (name.as_str(), *share));
        let (own, others): (Vec<_>, Vec<_>) = rivals.partition(|(name, _)| kernel::HELPERS.contains(name));
        let rest = (1.0 - own.iter().map(|(_, share)| share).sum::<f64>()).max(0.0);
        Loss {
            rank: self.rank,
            host: self.host.as_deref(),
            cpu: self.cpu.as_deref(),
            lost: all * rest,
            lost_outside_mpi: outside_mpi * rest,
            rivals: others.into_iter().map(|(name, share)| (name, (share / rest).min(1.0))).collect(),
            lost_to_profiler: all * (1.0 - rest),
        }
    }
}
