//! How long each rank works.

use super::efficiency::{Efficiency, ThreadEfficiency};
use crate::threading::ThreadTimes;
use crate::{Paradigm, RankTimes, Scope, Spread, Summary};

/// A loss below this many microseconds is the scheduler's jitter, whatever share of a run it is.
const NOISE_FLOOR: f64 = 1000.0;

/// All times are wall-clock microseconds.
pub struct Load {
    /// The longest life of a main thread.
    pub wall: f64,
    /// The longest without start-up, shutdown and pauses.
    pub run: f64,
    /// The same with the time outside an only top-level timer, and so with all of the profiler's work.
    pub gross_run: f64,
    pub paused: Spread,
    /// Each rank with its time outside MPI, or the mean work of its threads if they hide some of its MPI calls.
    pub work: Vec<(u32, f64)>,
    pub work_spread: Spread,
    /// The threads whose MPI calls count as their rank's.
    pub mpi_scope: Scope,
    pub has_mpi: bool,
    /// The most that a worker thread spends in MPI, if workers spend a notable time there.
    pub worker_mpi: Option<f64>,
    /// The least time that any rank spends in MPI, with its wait in `MPI_Finalize`.
    pub least_mpi: f64,
    /// Whether any rank waits there for a notable part of that.
    pub counts_finalize: bool,
    /// The mean time in `MPI_Finalize` beyond that of the quickest rank.
    pub finalize_wait: f64,
    /// The same as `least_mpi` for the rank with the most work.
    busiest_mpi: f64,
    pub flushes: Spread,
    pub below_startup: f64,
    mpi_share: f64,
    startup: f64,
    /// In the order of `work`. Empty unless some rank has several threads at work, and their waits are known.
    teams: Vec<ThreadTimes>,
}

impl Load {
    pub fn of(summary: &Summary) -> Self {
        let ranks = &summary.ranks;
        let sum = |part: &dyn Fn(&RankTimes) -> f64| ranks.iter().map(part).sum::<f64>();
        let max = |part: &dyn Fn(&RankTimes) -> f64| ranks.iter().map(part).fold(0.0, f64::max);
        let run = RankTimes::run;
        let has_teams = ranks.iter().any(|it| it.team.count > 1) && ranks.iter().all(|it| it.team.is_known);

        // A main thread that leaves MPI to another looks busy for as long as that one waits.
        let workers_communicate = sum(&|times| times.worker_mpi) > 0.05 * sum(&run);
        let only_workers = summary.only_workers_communicate();
        let mpi = |times: &RankTimes| (if only_workers { times.worker_mpi } else { times.mpi }).clamp(0.0, run(times));

        let has_teams = has_teams && !only_workers;
        let busy = |RankTimes { team, .. }: &RankTimes| match has_teams && team.count > 1 {
            true => team.work + team.serial_loss() + team.overhead,
            false => 0.0,
        };
        let work: Vec<_> = ranks.iter().map(|it| (it.rank, (run(it) - mpi(it)).max(busy(it)).min(run(it)))).collect();
        let quickest_finalize = ranks.iter().map(|times| times.finalize).fold(f64::INFINITY, f64::min);
        let finalize_wait = |times: &RankTimes| times.finalize - quickest_finalize;
        let all_mpi = |times: &RankTimes| mpi(times) + finalize_wait(times);
        let busiest = ranks.iter().zip(&work).max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1));
        let busiest_mpi = busiest.map_or(0.0, |(times, _)| all_mpi(times));
        let is_mpi = |id| summary.names.class(id).paradigm == Paradigm::Mpi;
        Self {
            wall: max(&|times| times.wall),
            run: max(&run),
            gross_run: max(&|times| run(times) + times.outside),
            paused: Spread::of(ranks.iter().map(|times| (times.rank, times.paused))),
            startup: max(&|times| times.wall) - max(&|times| times.wall - times.startup),
            work_spread: Spread::of(work.iter().copied()),
            work,
            mpi_scope: if only_workers { Scope::BusiestWorker } else { Scope::Main },
            has_mpi: summary.names.timer_ids().any(is_mpi),
            worker_mpi: workers_communicate.then(|| max(&|times| times.worker_mpi)),
            least_mpi: ranks.iter().map(all_mpi).fold(f64::INFINITY, f64::min),
            counts_finalize: ranks.iter().any(|times| finalize_wait(times) > 0.02 * all_mpi(times)),
            finalize_wait: sum(&finalize_wait) / ranks.len() as f64,
            busiest_mpi,
            flushes: Spread::of(ranks.iter().map(|times| (times.rank, times.flushes))),
            below_startup: max(&|times| times.below_startup),
            mpi_share: sum(&mpi) / sum(&run),
            teams: ranks.iter().filter(|_| has_teams).map(|times| times.team).collect(),
        }
    }

    pub fn efficiency(&self) -> Option<Efficiency> {
        let Spread { mean, max, .. } = self.work_spread;
        let threads = ThreadEfficiency::of(self.work.iter().map(|&(_, work)| work).zip(self.teams.iter().copied()));
        let mpi_efficiency = mean / self.run;
        ((self.has_mpi || threads.is_some()) && self.run > 0.0).then(|| Efficiency {
            run_us: self.run,
            startup_us: self.startup,
            has_mpi: self.has_mpi,
            is_parallel: self.work.len() > 1,
            mpi_share: self.mpi_share,
            load_balance: if max > 0.0 { mean / max } else { 1.0 },
            communication_efficiency: max / self.run,
            mpi_efficiency,
            threads,
            parallel_efficiency: mpi_efficiency * threads.map_or(1.0, |threads| threads.product()),
        })
    }

    /// What the run would gain if every rank's threads lost that much less, and the ranks that lose at least half of it.
    pub fn saving_of_threads(&self, loss: fn(&ThreadTimes) -> f64) -> (f64, Vec<u32>) {
        let ranks = || self.work.iter().zip(&self.teams).map(|(&(rank, work), team)| (rank, work, loss(team)));
        let longest = ranks().map(|(_, work, loss)| work - loss).reduce(f64::max);
        let saving = longest.map_or(0.0, |longest| self.work_spread.max - longest.max(0.0));
        let losers: Vec<u32> = ranks().filter(|&(.., loss)| loss >= saving / 2.0).map(|(rank, ..)| rank).collect();
        (saving, if losers.len() < self.work.len() { losers } else { Vec::new() })
    }

    /// What the run leaves out beside MPI's own start-up and pauses, unless that is too little to mention.
    pub fn notable_outside(&self) -> Option<f64> {
        Some(self.gross_run - self.run).filter(|&outside| outside > 0.01 * self.run)
    }

    /// What the run would gain if every rank had the mean load.
    pub fn imbalance(&self) -> f64 {
        self.work_spread.max - self.work_spread.mean
    }

    /// What the run would gain if the busiest rank never had to wait.
    pub fn communication(&self) -> f64 {
        // That rank's run can also fall short by pauses and by the profiler's own work, which are not MPI's doing.
        (self.run - self.work_spread.max).min(self.busiest_mpi)
    }

    /// Whether a loss is at least `share` of the run, and more than jitter.
    pub fn matters(&self, loss: f64, share: f64) -> bool {
        loss >= NOISE_FLOOR.max(share * self.run)
    }

    /// Whether a loss that matters could hide in jitter.
    pub fn is_too_short(&self) -> bool {
        self.run < 10.0 * NOISE_FLOOR
    }
}
