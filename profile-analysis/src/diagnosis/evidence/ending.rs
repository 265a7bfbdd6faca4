//! A run that crashed, hung, was stopped or is still going.

use foldhash::HashMap;
use rtau_writer::endings;

use crate::{Class, OpenStack, Paradigm, Summary};

/// A call that has been open for this many microseconds is worth a remark.
pub const LONG_STAY: f64 = 1e6;
/// Totals are not compared once a standstill, or the time between two ranks' saves, is this share of the run.
const DISTORTING_SHARE: f64 = 0.05;

pub struct Ending {
    /// The odd ones come first. Never empty.
    pub groups: Vec<OpenStack>,
    /// For how long the whole job has waited in MPI.
    pub standstill: Option<f64>,
    /// Ranks of which each waits for the next.
    pub circle: Option<Vec<u32>>,
    pub distortion: Option<Distortion>,
}

/// Why the ranks' totals cannot be compared.
#[derive(Clone, Copy)]
pub enum Distortion {
    Standstill,
    /// The ranks' profiles cover times that differ by this much.
    Gap(f64),
}

impl Ending {
    pub fn of(summary: &Summary) -> Option<Self> {
        let groups = Some(summary.whereabouts.open_stacks()).filter(|groups| !groups.is_empty())?;
        let mains: Vec<_> = groups.iter().filter(|group| !group.workers).collect();
        let (standstill, circle) = (standstill(&mains), circle(&mains));
        let walls = || summary.ranks.iter().map(|rank| rank.wall);
        let (shortest, wall) = (walls().fold(f64::INFINITY, f64::min), walls().fold(0.0, f64::max));
        let distortion = match standstill {
            _ if summary.ranks.len() < 2 => None,
            Some(time) if time > DISTORTING_SHARE * wall => Some(Distortion::Standstill),
            _ => Some(wall - shortest).filter(|&gap| gap > DISTORTING_SHARE * wall).map(Distortion::Gap),
        };
        Some(Self { groups, standstill, circle, distortion })
    }

    pub fn odd(&self) -> &OpenStack {
        &self.groups[0]
    }

    pub fn mains(&self) -> impl Iterator<Item = &OpenStack> {
        self.groups.iter().filter(|group| !group.workers)
    }

    /// A job that hit its time limit, or is watched, still has a slow rank to name.
    /// So has one whose ranks all ran to their end, and gave a status there.
    pub fn leaves_an_answer(&self) -> bool {
        let ran_to_end = self.groups.iter().all(|group| group.ending == endings::EXIT);
        (!self.odd().has_failed() || ran_to_end) && self.standstill.is_none() && self.distortion.is_none()
    }
}

/// For how long every rank that has not ended has been in one MPI call. A rank in its own code may be at work.
fn standstill(mains: &[&OpenStack]) -> Option<f64> {
    let stay = |group: &&OpenStack| {
        let is_in_mpi = group.stack.last().is_some_and(|frame| Class::of(frame, "").paradigm == Paradigm::Mpi);
        group.open_for_us.filter(|_| is_in_mpi).unwrap_or(0.0)
    };
    let waiting = mains.iter().filter(|group| !group.ended_normally() && !group.has_failed());
    waiting.map(stay).reduce(f64::min).filter(|&time| time >= LONG_STAY)
}

/// Ranks of which each has long waited for the next, and the last for the first.
fn circle(mains: &[&OpenStack]) -> Option<Vec<u32>> {
    // Ranks are saved at slightly different moments, so any that exchange messages can seem to wait for each other.
    let lasting = mains.iter().filter(|group| group.open_for_us.is_some_and(|time| time >= LONG_STAY));
    let waits = lasting.flat_map(|group| &group.waits);
    let mut peers: HashMap<u32, u32> = waits.filter_map(|wait| Some((wait.rank, wait.peer?))).collect();
    let mut starts: Vec<u32> = peers.keys().copied().collect();
    starts.sort_unstable();
    for start in starts {
        let mut chain: Vec<_> = std::iter::successors(Some(start), |rank| peers.remove(rank)).collect();
        let end = chain.pop()?;
        if let Some(first) = chain.iter().position(|&rank| rank == end) {
            return Some(chain.split_off(first));
        }
    }
    None
}
