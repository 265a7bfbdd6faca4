//! Whether threads had to wait for a CPU, which looks like work, like waiting and like imbalance.

use super::load::Load;
use crate::grouping::grouped;
use crate::threading::union_of;
use crate::{RankTimes, Summary};

/// The share of the run that must be lost, and the least microseconds. Looks at the threads are 10 ms apart.
const THRESHOLD: (f64, f64) = (0.1, 50_000.0);
/// Threads that use less of their CPUs for work are not short of them, however many spin or yield beside it.
const BUSY: f64 = 0.2;

/// The ranks on one node.
pub struct Node<'a> {
    pub host: &'a str,
    pub ranks: usize,
    /// Those that work.
    pub threads: usize,
    /// That any of them is allowed.
    pub cpus: usize,
    /// The CPU time of their work.
    running: f64,
}

pub struct Crowding<'a> {
    /// What CPUs of their own would save the run.
    pub saving: f64,
    /// The ranks that lose at least half as much as the one that loses the most.
    pub ranks: Vec<u32>,
    /// That rank, its loss, its CPUs and its node.
    pub worst: &'a RankTimes,
    pub loss: f64,
    pub cpus: &'a str,
    pub node: Node<'a>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// A rank is allowed only so many CPUs, which are fewer than its threads.
    Binding(usize),
    /// Ranks are bound to the same CPUs, or the node has too few.
    Oversubscribed,
    /// The job's own threads would have fitted.
    OtherTasks,
}

/// Empty unless every rank says where it ran.
pub fn nodes(summary: &Summary) -> Vec<Node<'_>> {
    let ranks = summary.places.iter().zip(&summary.ranks);
    let ranks = ranks.map(|(place, times)| Some((place.host.as_deref()?, (place.cpus.as_deref()?, times.team))));
    let node = |(host, ranks): (_, Vec<(&str, crate::threading::ThreadTimes)>)| Node {
        host,
        ranks: ranks.len(),
        threads: ranks.iter().map(|(_, team)| team.count.max(1) as usize).sum(),
        cpus: union_of(ranks.iter().map(|&(cpus, _)| cpus)).len(),
        running: ranks.iter().map(|(_, team)| team.delays.running).sum(),
    };
    let mut nodes: Vec<_> =
        grouped(ranks.collect::<Option<Vec<_>>>().unwrap_or_default().into_iter()).into_iter().map(node).collect();
    nodes.retain(|node| node.cpus > 0);
    nodes
}

impl<'a> Crowding<'a> {
    /// `unexplained` is the time in MPI that has no other cause.
    pub fn find(summary: &'a Summary, load: &Load, unexplained: f64) -> Option<Self> {
        let is_notable = |loss: f64| load.matters(loss, THRESHOLD.0) && loss >= THRESHOLD.1;
        summary.ranks.iter().find(|times| is_notable(times.team.delays.all))?;
        let mut nodes = nodes(summary);
        let judge = |(times, place): (&'a RankTimes, &'a crate::Place)| {
            let at = nodes.binary_search_by_key(&place.host.as_deref()?, |node| node.host).ok()?;
            let (node, team, list) = (&nodes[at], times.team, place.cpus.as_deref()?);
            let cpus = union_of([list].into_iter()).len();
            let is_busy = |running: f64, cpus: usize| running >= BUSY * times.run() * cpus as f64;
            // Where threads take turns, one also waits for its CPU when a barrier or a message has woken it.
            let in_turns = |length: f64| team.delays.all.min(length - team.undelayed);
            let (cause, loss) = if team.count as usize > cpus && is_busy(team.delays.running, cpus) {
                (Cause::Binding(cpus), in_turns(times.run() - times.mpi))
            } else if node.threads > node.cpus && is_busy(node.running, node.cpus) {
                (Cause::Oversubscribed, in_turns(times.run()))
            } else if node.threads > node.cpus {
                // A message then waits for its receiver to get a CPU.
                let in_mpi =
                    Some(team.delays.all.min(unexplained)).filter(|&loss| load.matters(loss, 2.0 * THRESHOLD.0));
                (Cause::Oversubscribed, team.delays.in_work.max(in_mpi.unwrap_or(0.0)))
            } else {
                (Cause::OtherTasks, team.delays.in_work)
            };
            Some((times, loss, list, at, cause))
        };
        let all: Vec<_> = summary.ranks.iter().zip(&summary.places).filter_map(judge).collect();
        let &(worst, loss, cpus, at, cause) = all.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        // A rank that would have waited for the others anyway loses the run nothing.
        let longest = summary.ranks.iter().map(|times| times.team.undelayed).fold(0.0, f64::max);
        let most = load.run - longest;
        // Threads that share a CPU also sleep at barriers while the other runs, which is no delay to the scheduler.
        let saving = if matches!(cause, Cause::Binding(_)) {
            most.min(load.work_spread.max - longest).max(loss.min(most))
        } else {
            loss.min(most)
        };
        is_notable(loss.min(most)).then_some(())?;
        let ranks = all.iter().filter(|it| it.1 >= loss / 2.0).map(|it| it.0.rank).collect();
        Some(Self { saving, ranks, worst, loss, cpus, node: nodes.swap_remove(at), cause })
    }

    /// Whether the ranks' work would be about even without it.
    pub fn explains_imbalance(&self, summary: &Summary, load: &Load) -> bool {
        let undelayed = crate::Spread::of(summary.ranks.iter().map(|times| (times.rank, times.team.undelayed)));
        let is_notable = |loss| load.matters(loss, 0.05) && loss >= 0.15 * undelayed.max;
        !is_notable(undelayed.max - undelayed.mean)
    }
}
