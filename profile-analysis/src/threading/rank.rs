//! Finds a rank's teams, and the threads that count for its efficiency.

use foldhash::HashSet;

use super::member::{Delays, Member, Part};
use super::team::{Share, Team};
use crate::grouping::{grouped, summed};
use crate::{Activity, Names, TimerId};

/// The share of its rank's time for which a thread outside every team has to run to count. One that logs does not.
const HELPER: f64 = 0.05;
/// The same where the teams leave it no CPU.
const RIVAL: f64 = 0.3;
/// The same for all the work of a pool.
const POOL: f64 = 0.01;

/// How a rank's threads used its time outside MPI. Times are in microseconds of wall time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThreadTimes {
    /// How many threads work side by side. A main thread that only waits for its workers is not one of them.
    pub count: u32,
    /// Whether their waits are told from their work. If not, only `count` is of use.
    pub is_known: bool,
    /// Their mean work.
    pub work: f64,
    /// For how long the main thread works alone.
    pub serial: f64,
    /// What locks and the runtime cost the mean thread.
    pub overhead: f64,
    /// What even shares in all teams would save.
    pub uneven: f64,
    /// What the lack of any wait for a lock would.
    pub lock: f64,
    /// What larger regions would.
    pub small: f64,
    /// The most of any thread, but for `running`, which is their sum.
    pub(crate) delays: Delays,
    /// How long the rank's work would take if each thread had a CPU to itself.
    pub(crate) undelayed: f64,
}

impl ThreadTimes {
    /// What sharing out the serial part would save.
    pub fn serial_loss(&self) -> f64 {
        self.serial - self.serial / f64::from(self.count.max(1))
    }
}

pub(super) struct Judged<'a> {
    pub times: ThreadTimes,
    pub counted: Vec<&'a Member>,
    pub teams: Vec<Team>,
    /// The main thread's serial work, by function.
    pub serial: Vec<(TimerId, f64)>,
}

pub(super) fn judge<'a>(members: &'a [Member], outside_mpi: f64, names: &Names) -> Option<Judged<'a>> {
    let (main, workers) = members.split_first().filter(|(main, _)| main.is_main)?;
    let regions = regions(members);
    let has_regions = !regions.is_empty();
    let pool = (!has_regions).then(|| pool(main, workers, outside_mpi, names)).flatten();
    let all_shares = || regions.iter().chain(&pool).flat_map(|(_, shares)| shares);
    let in_teams: HashSet<u32> = all_shares().map(|share| share.0).collect();
    let cpus = super::union_of(members.iter().filter_map(|member| member.cpus.as_deref())).len();
    // Such as those of a BLAS library, which run now and then beside a team that has every CPU.
    let least = if (1..=in_teams.len()).contains(&cpus) { RIVAL } else { HELPER };
    let counts = |member: &&Member| in_teams.contains(&member.number) || member.running() >= least * outside_mpi;
    let mut counted: Vec<&Member> = workers.iter().filter(counts).collect();

    let shared: HashSet<_> =
        all_shares().filter(|it| it.0 == main.number).flat_map(|it| &it.1).map(|&it| it as *const Part).collect();
    let is_own = |part: &Part| !shared.contains(&(part as *const Part));
    let own_work = if main.parts.is_empty() { main.split.work_us } else { main.split_where(is_own).work_us };
    // Threads that OpenMP has not started can be at work while the main thread is.
    let others = counted.iter().filter(|member| !member.has_regions()).map(|it| it.split.work_us + it.split.lock_us);
    let serial = own_work.min(outside_mpi - others.fold(main.split.work_us - own_work, f64::max)).max(0.0);
    let works_beside = own_work - serial >= 2.0 * HELPER * outside_mpi && main.running() >= HELPER * outside_mpi;
    let main_counts = counted.is_empty() || in_teams.contains(&main.number) || works_beside;
    let count = (counted.len() + usize::from(main_counts)) as f64;
    let work =
        counted.iter().map(|it| it.split.work_us).sum::<f64>() + if main_counts { main.split.work_us } else { serial };
    counted.push(main);

    let teams = regions.iter().map(|(region, shares)| Team::new(*region, shares, None));
    let teams: Vec<_> =
        teams.chain(pool.iter().map(|(entry, shares)| Team::new(*entry, shares, Some(outside_mpi - serial)))).collect();
    let sum = |loss: &dyn Fn(&Team) -> f64| teams.iter().map(loss).fold(0.0, |a, b| a + b);
    let mean_lock = counted.iter().map(|it| it.split.lock_us).sum::<f64>() / count;
    let lock = if teams.is_empty() && count > 1.0 { mean_lock } else { sum(&|team| team.losses.lock) };
    let weighted = sum(&|team| (team.losses.lock + team.losses.runtime) * team.work.len() as f64 / count);
    let delays = || counted.iter().filter_map(|member| member.delays);
    let undelayed = |member: &&Member| {
        let own = if member.is_main { 0.0 } else { serial };
        member.split.work_us + own - member.delays.map_or(0.0, |delays| delays.in_work)
    };
    // No sharing out makes more of the CPUs than all of them.
    let unused = outside_mpi - delays().map(|it| it.running).sum::<f64>() / cpus.max(1) as f64;
    let times = ThreadTimes {
        count: count as u32,
        is_known: has_regions || counted.iter().all(|member| member.is_watched),
        work: work / count,
        serial,
        overhead: if teams.is_empty() { lock } else { weighted },
        uneven: sum(&Team::notable_unevenness).min(if has_regions || cpus == 0 {
            f64::INFINITY
        } else {
            unused.max(0.0)
        }),
        lock,
        small: sum(&|team| team.losses.small),
        delays: Delays {
            all: delays().map(|it| it.all).fold(0.0, f64::max),
            in_work: delays().map(|it| it.in_work).fold(0.0, f64::max),
            running: delays().map(|it| it.running).sum(),
        },
        undelayed: counted.iter().map(undelayed).fold(0.0, f64::max)
            + if count > 1.0 { lock } else { main.split.lock_us },
    };
    // A single other thread may be there for a task of its own, and not to share the work.
    let could_share = !teams.is_empty() || counted.iter().filter(|member| !member.is_main).count() > 1;
    let own_parts = main.parts.iter().filter(|part| is_own(part) && could_share && own_work > 0.0);
    let serial = summed(own_parts.map(|part| (part.function, part.split.work_us * serial / own_work)));
    Some(Judged { times, counted, teams: if times.is_known { teams } else { Vec::new() }, serial })
}

/// A region that one thread runs alone is serial work.
fn regions(members: &[Member]) -> Vec<(TimerId, Vec<Share<'_>>)> {
    let shares = members.iter().flat_map(|member| {
        let parts = grouped(member.parts.iter().filter_map(|part| Some((part.region?, part))));
        parts.into_iter().map(|(region, parts)| (region, (member.number, parts)))
    });
    let mut regions = grouped(shares);
    regions.retain(|(_, shares)| shares.len() > 1);
    regions
}

/// The workers that start in the function which has the most of their work, and the main thread if it calls that too.
fn pool<'a>(
    main: &'a Member,
    workers: &'a [Member],
    outside_mpi: f64,
    names: &Names,
) -> Option<(TimerId, Vec<Share<'a>>)> {
    let entries =
        workers.iter().flat_map(|member| &member.parts).filter_map(|part| Some((part.entry?, part.split.work_us)));
    let (entry, work) = summed(entries).into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let from_entry = |member: &'a Member| {
        member.parts.iter().filter(move |part| part.entry == Some(entry) && part.split.work_us > 0.0)
    };
    let work_of = |member: &'a Member| from_entry(member).map(|part| part.split.work_us).sum::<f64>();
    // Many programs start threads of every kind in one function. Those of a pool also call the same one from there,
    // and not only to read or write for the others.
    let task = |part: &Part| {
        let path = std::iter::successors(part.path, |&path| names.parent(path)).map(|path| names.leaf(path));
        let is_file = path.clone().any(|timer| names.class(timer).activity == Activity::File);
        (path.take_while(|&timer| timer != entry).filter(|&timer| names.class(timer).is_function()).last(), is_file)
    };
    let busiest = workers.iter().max_by(|a, b| work_of(a).total_cmp(&work_of(b)))?;
    let tasks = summed(from_entry(busiest).map(|part| (task(part), part.split.work_us))).into_iter();
    let tasks: HashSet<_> = tasks
        .filter(|&((_, is_file), work)| !is_file || work >= 0.2 * work_of(busiest))
        .map(|(task, _)| task)
        .collect();
    let is_member = |member: &&'a Member| {
        let alike = from_entry(member).filter(|part| tasks.contains(&task(part))).map(|part| part.split.work_us);
        alike.sum::<f64>() > 0.5 * work_of(member)
    };
    let mut shares: Vec<Share> =
        workers.iter().filter(is_member).map(|it| (it.number, it.parts.iter().collect())).collect();

    let is_below = |part: &&Part| {
        let mut path = std::iter::successors(part.path, |&path| names.parent(path));
        part.function == entry || path.any(|path| names.leaf(path) == entry)
    };
    let of_main: Vec<_> = main.parts.iter().filter(is_below).collect();
    // One that only hands the work out has next to none of it.
    if of_main.iter().map(|part| part.split.work_us).sum::<f64>() >= 2.0 * HELPER * work / shares.len() as f64 {
        shares.insert(0, (main.number, of_main));
    }
    (shares.len() > 1 && work >= POOL * outside_mpi).then_some((entry, shares))
}
