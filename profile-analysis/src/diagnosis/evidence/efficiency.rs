//! The share of all threads' time that is work, as a product of factors.
//!
//! ```text
//! parallel efficiency ─┬─ MPI ─────┬─ load balance
//!                      │           └─ communication
//!                      └─ threads ─┬─ parallel part
//!                                  ├─ balance
//!                                  └─ overhead
//! ```
//!
//! Each factor is what is left after one kind of loss, over what was left before it. Every rank weighs the same.

use serde::Serialize;

use crate::threading::ThreadTimes;

/// How well the ranks and their threads used the run. The fractions leave out `MPI_Init`, `MPI_Finalize` and pauses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Efficiency {
    /// The longest time that a rank spent outside `MPI_Init`, `MPI_Finalize` and pauses.
    pub run_us: f64,
    /// What `MPI_Init`, `MPI_Finalize` and the time outside an only top-level timer add to the wall time.
    pub startup_us: f64,
    /// Whether any MPI call was measured.
    #[serde(skip)]
    pub has_mpi: bool,
    /// Whether there are several ranks.
    #[serde(skip)]
    pub is_parallel: bool,
    /// The ranks' time in MPI calls, as a fraction of their time.
    pub mpi_share: f64,
    /// The mean time outside MPI over the largest.
    pub load_balance: f64,
    /// The largest time outside MPI over `run_us`.
    pub communication_efficiency: f64,
    /// The product of the two.
    pub mpi_efficiency: f64,
    /// `None` unless several threads of a rank work, and their waits are known.
    pub threads: Option<ThreadEfficiency>,
    /// The product of all factors.
    pub parallel_efficiency: f64,
}

/// How well the threads used their ranks' time outside MPI.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ThreadEfficiency {
    /// The most threads that work side by side in a rank.
    pub count: u32,
    /// What is left when they idle while the main thread works alone.
    pub serial: f64,
    /// What is left of that when they wait for each other, or for work.
    pub balance: f64,
    /// What is left of that after locks and their runtime.
    pub overhead: f64,
}

/// One fraction of the hierarchy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factor {
    /// Its field in [`Efficiency`]'s JSON.
    pub key: &'static str,
    /// For a reader.
    pub label: &'static str,
    /// What it means.
    pub remark: &'static str,
    /// From 0 to 1.
    pub value: f64,
}

impl ThreadEfficiency {
    /// Each rank comes with its time outside MPI.
    pub(super) fn of(ranks: impl Iterator<Item = (f64, ThreadTimes)>) -> Option<Self> {
        let (mut count, mut left) = (0, [0.0; 4]);
        for (time, team) in ranks {
            let parallel = (time - team.serial_loss()).max(0.0);
            let work = if team.count > 1 { team.work.min(parallel) } else { parallel };
            let steps = [time, parallel, (work + team.overhead).min(parallel), work];
            left.iter_mut().zip(steps).for_each(|(sum, step)| *sum += step);
            count = count.max(team.count);
        }
        let [serial, balance, overhead] =
            [0, 1, 2].map(|at| if left[at] > 0.0 { left[at + 1] / left[at] } else { 1.0 });
        (count > 1).then_some(Self { count, serial, balance, overhead })
    }

    /// The share of the threads' time outside MPI that is work.
    pub fn product(&self) -> f64 {
        self.serial * self.balance * self.overhead
    }
}

impl Efficiency {
    /// The factors that the run has, and last their product.
    pub fn factors(&self, has_workers: bool) -> Vec<Factor> {
        let factor = |key, label, remark, value| Factor { key, label, remark, value };
        let mut factors = Vec::new();
        if self.has_mpi || self.is_parallel {
            let [balance, communication] = match has_workers {
                true => ["MPI only: mean / max time outside MPI", "MPI only: max time outside MPI / run"],
                false => ["mean / max time outside MPI", "max time outside MPI / run"],
            };
            factors.push(factor("load_balance", "Load balance", balance, self.load_balance));
            factors.push(factor(
                "communication_efficiency",
                "Comm. efficiency",
                communication,
                self.communication_efficiency,
            ));
        }
        if let Some(ThreadEfficiency { serial, balance, overhead, .. }) = self.threads {
            factors.extend([
                factor("threads.serial", "Parallel part", "100% unless threads idle for the main one", serial),
                factor(
                    "threads.balance",
                    "Thread balance",
                    "100% unless they wait for each other or for work",
                    balance,
                ),
                factor(
                    "threads.overhead",
                    "Runtime efficiency",
                    "100% unless locks or thread management take time",
                    overhead,
                ),
            ]);
        }
        let remark = match self.threads {
            Some(_) => "the product: all threads' work / their time",
            None if has_workers => "MPI only: the product of the two",
            None => "the product of the two",
        };
        factors.push(factor("parallel_efficiency", "Parallel efficiency", remark, self.parallel_efficiency));
        factors
    }
}
