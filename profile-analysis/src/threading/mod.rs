//! How the threads of each rank used their time.
//!
//! ```text
//! a thread's rows ─► member ─► the rank's teams ─► what each team loses ─► the rank's times, and a tally for each team
//! ```
//!
//! A team is the threads of one parallel region, or a pool: threads that start in the same function. Only the current
//! rank's threads are held.

mod member;
mod rank;
mod split;
mod team;
pub mod view;

use foldhash::HashMap;
use rtau_writer::cpus;

use self::member::Member;
pub use self::rank::ThreadTimes;
pub use self::split::Split;
pub(crate) use self::team::Team;
use crate::{Names, Thread, TimerId};

/// What is kept of all ranks' teams.
#[derive(Clone, Debug, Default)]
pub(crate) struct Threading {
    members: Vec<Member>,
    /// By the region, or by the function in which a pool's threads start.
    pub teams: HashMap<TimerId, Tally>,
    /// The main threads' work while the others had none, by function.
    pub serial: HashMap<TimerId, f64>,
    /// The waiting for locks that has no row of its own, by the timer that it fell into.
    pub locks: HashMap<TimerId, f64>,
}

/// One team over the ranks.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    /// Sums.
    pub uneven: f64,
    pub small: f64,
    /// The rank on which it loses the most, and how it does there.
    pub rank: u32,
    pub worst: Team,
}

impl Threading {
    pub fn add(&mut self, thread: &Thread, names: &Names) {
        self.members.push(Member::of(thread, names));
    }

    /// `outside_mpi` is the main thread's run without its MPI calls. Also gives the CPUs of the threads that count.
    pub fn end_rank(
        &mut self,
        rank: u32,
        outside_mpi: Option<f64>,
        names: &Names,
    ) -> Option<(ThreadTimes, Option<String>)> {
        let members = std::mem::take(&mut self.members);
        let judged = rank::judge(&members, outside_mpi?, names)?;
        for team in judged.teams {
            let tally =
                self.teams.entry(team.timer).or_insert(Tally { uneven: 0.0, small: 0.0, rank, worst: team.clone() });
            (tally.uneven, tally.small) = (tally.uneven + team.notable_unevenness(), tally.small + team.losses.small);
            if team.losses.sum() > tally.worst.losses.sum() {
                (tally.rank, tally.worst) = (rank, team);
            }
        }
        judged.serial.into_iter().for_each(|(function, time)| *self.serial.entry(function).or_default() += time);
        for (timer, time) in judged.counted.iter().flat_map(|member| &member.locks) {
            *self.locks.entry(*timer).or_default() += time;
        }
        let lists = judged.counted.iter().filter_map(|member| member.cpus.as_deref());
        Some((judged.times, Some(cpus::spell(&union_of(lists))).filter(|list| !list.is_empty())))
    }
}

/// The CPUs that are in any of lists such as `0-3,8`, in ascending order.
pub(crate) fn union_of<'a>(lists: impl Iterator<Item = &'a str>) -> Vec<u32> {
    let lists: foldhash::HashSet<_> = lists.collect();
    let mut all: Vec<u32> = lists.into_iter().filter_map(cpus::parse).flatten().flatten().collect();
    all.sort_unstable();
    all.dedup();
    all
}
