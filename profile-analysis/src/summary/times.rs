//! Each rank's wall time, and where it ran.

use super::Summary;
use crate::names::Role;
use crate::threading::ThreadTimes;
use crate::{Budget, Class, Names, Thread, Value, keys, waiting};

/// Where one rank's main thread spent the first metric. That is microseconds if [`Summary::has_wall_time`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RankTimes {
    /// The rank.
    pub rank: u32,
    /// How many of its threads were read.
    pub threads: u32,
    /// The whole measured life of the main thread.
    pub wall: f64,
    /// In `MPI_Init` and `MPI_Finalize`, and before and after an only top-level timer that holds them.
    pub startup: f64,
    /// The part of `startup` that is in `MPI_Finalize`.
    pub finalize: f64,
    /// The part of `startup` that is outside every timer, where the profiler books its own work too.
    pub outside: f64,
    /// In timers below `MPI_Init` and `MPI_Finalize` that no call path names, and that so count as the run's.
    pub below_startup: f64,
    /// In writing the trace, on the thread that spent the most on it. Other ranks wait for it as they do for work.
    pub flushes: f64,
    /// While all measurement was paused.
    pub paused: f64,
    /// In [coordination](Budget::coordination) with the other ranks, and idle between polls for them.
    pub mpi: f64,
    /// The part of that which is in calls that take any rank's message.
    pub from_any: f64,
    /// The most that any one other thread spent on that.
    pub worker_mpi: f64,
    /// How all its threads used the time outside MPI.
    pub team: ThreadTimes,
}

impl RankTimes {
    /// The main thread's life without start-up, shutdown and pauses.
    pub fn run(&self) -> f64 {
        (self.wall - self.startup - self.paused).max(0.0)
    }
}

/// Where one rank ran, as far as its metadata says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The node.
    pub host: Option<String>,
    /// The CPUs that its working threads were allowed, such as `0-3,8`.
    pub cpus: Option<String>,
}

impl Summary {
    pub(super) fn add_thread_times(&mut self, rank: u32, names: &Names) {
        let main = self.ranks.last_mut().zip(self.places.last_mut()).filter(|(times, _)| times.rank == rank);
        let outside_mpi = main.as_ref().map(|(times, _)| (times.run() - times.mpi).max(0.0));
        if let Some(((team, cpus), (times, place))) = self.threading.end_rank(rank, outside_mpi, names).zip(main) {
            (times.team, place.cpus) = (team, cpus.or(place.cpus.take()));
        }
    }

    pub(super) fn add_times(&mut self, thread: &Thread, names: &Names) {
        let Budget { whole: wall, coordination: mpi, startup, paused, .. } = Budget::of(thread, names, 0);
        let (between_polls, from_any) = if self.has_wall_time() { waiting::polled(thread) } else { (0.0, 0.0) };
        let (rank, mpi) = (thread.id.rank, mpi + between_polls);
        let mut times = RankTimes { rank, threads: 1, wall, mpi, from_any, startup, paused, ..Default::default() };
        let rows =
            |is_wanted: fn(Class) -> bool| thread.timers.iter().filter(move |row| is_wanted(names.class(row.id)));
        for row in rows(Class::is_startup) {
            let Value { exclusive, inclusive } = row.values[0];
            times.below_startup += inclusive - exclusive;
            times.finalize += if names.class(row.id).role == Role::Finalize { exclusive } else { 0.0 };
        }
        let root = rows(Class::is_root).next().filter(|root| root.subrs == 1.0 && times.startup > 0.0);
        let timed = rows(|class| class.is_function() && !class.is_uncounted()).map(|row| row.values[0].inclusive);
        let flushes = thread.metadata.number::<u64>(keys::FLUSH_TIME);
        times.flushes = flushes.filter(|_| self.has_wall_time()).unwrap_or(0) as f64;
        // What a rank does before `main` or after it cannot keep the others waiting in between. Flushes can.
        if let Some((root, top_level)) = root.zip(timed.reduce(f64::max)) {
            // Samples give the root's exclusive time to functions.
            let Value { exclusive, inclusive } = root.values[0];
            let outside = if thread.sample_us > 0.0 { inclusive - top_level } else { exclusive };
            times.outside = (outside - times.flushes).max(0.0);
            times.startup += times.outside;
        }
        if thread.is_main() {
            self.ranks.push(times);
            self.places.push(Place { host: thread.metadata.get(keys::HOST), cpus: thread.metadata.get(keys::CPUS) });
        } else if let Some(main) = self.ranks.last_mut().filter(|main| main.rank == times.rank) {
            main.threads += 1;
            main.flushes = main.flushes.max(times.flushes);
            main.worker_mpi = main.worker_mpi.max(times.mpi);
        }
    }
}
