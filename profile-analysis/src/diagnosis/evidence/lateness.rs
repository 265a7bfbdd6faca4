//! What a trace says about the waiting: who was late, and what it cannot show.

use super::load::Load;
use crate::grouping::summed;
use crate::trace::waits::{LateRank, Waits};

/// The share of the run that must be lost to waiting for the late ranks.
const THRESHOLD: f64 = 0.05;
/// How much of the waiting they must cause. Some rank is always last, even in a balanced run.
const DOMINANT_SHARE: f64 = 2.0 / 3.0;
/// How many times as much as another rank each must cause.
const CONTRAST: f64 = 3.0;

/// Ranks that cause far more waiting than the others.
pub struct Laggards {
    pub ranks: Vec<u32>,
    /// Of the waiting that any rank caused.
    pub share: f64,
    /// The one that has half of theirs.
    pub timer: Option<String>,
}

impl Laggards {
    pub fn find(waits: &Waits, load: &Load) -> Option<Self> {
        let (all, most, ranks) = (caused(&waits.late), waits.late.first()?.caused_us, load.work.len());
        let count = waits.late.partition_point(|late| late.caused_us > (most + all / ranks as f64) / 2.0);
        let late = Some(&waits.late[..count]).filter(|_| count > 0 && 2 * count <= ranks)?;
        let theirs = caused(late);
        let stand_out = theirs >= DOMINANT_SHARE * all
            && theirs / count as f64 >= CONTRAST * (all - theirs) / (ranks - count) as f64;
        // Only a late rank's neighbours wait for it directly. The rest of the job waits for those.
        let matter = load.matters(theirs * ranks as f64, THRESHOLD)
            && load.matters(waits.split.waiting_us() * theirs / all, THRESHOLD);
        let mut ranks: Vec<_> = late.iter().map(|late| late.rank).collect();
        ranks.sort_unstable();
        (stand_out && matter).then(|| Self { ranks, share: theirs / all, timer: main_timer(late) })
    }
}

/// Shares of the time in MPI.
pub struct TraceSplit {
    pub waiting: f64,
    pub transfer: f64,
    /// What is neither, if that is much.
    pub other: Option<f64>,
    /// `None` if there are laggards, or little is waiting.
    pub spread: Option<Diffuse>,
}

/// Where waiting comes from that is no one rank's doing.
pub enum Diffuse {
    /// The awaited rank was itself in MPI.
    PassedOn,
    In(String),
    Anywhere,
}

impl TraceSplit {
    pub fn of(waits: &Waits, load: &Load) -> Self {
        let split = waits.split;
        let waiting = split.waiting_us() / split.mpi_us;
        let spread = (waiting > 0.5 && Laggards::find(waits, load).is_none()).then(|| {
            match waits.passed_on_us > 0.5 * split.waiting_us() {
                true => Diffuse::PassedOn,
                false => main_timer(&waits.late).map_or(Diffuse::Anywhere, Diffuse::In),
            }
        });
        let other = (split.other_us >= 0.1 * split.mpi_us).then(|| split.other_us / split.mpi_us);
        Self { waiting, transfer: split.transfer_us / split.mpi_us, other, spread }
    }
}

/// Why a trace ties little of a loss to late ranks.
pub enum BlindSpot {
    /// It does not show whom this call waited for.
    Call(String),
    Finalize,
    Unknown,
}

impl BlindSpot {
    pub fn of(waits: &Waits, load: &Load, loss: f64) -> Self {
        match waits.calls.iter().max_by(|a, b| a.split.other_us.total_cmp(&b.split.other_us)) {
            _ if waits.split.other_us.max(load.finalize_wait) < 0.25 * loss => Self::Unknown,
            None => Self::Unknown,
            Some(call) if waits.split.other_us >= load.finalize_wait => Self::Call(call.name.clone()),
            Some(_) => Self::Finalize,
        }
    }
}

pub fn caused<'a>(ranks: impl IntoIterator<Item = &'a LateRank>) -> f64 {
    ranks.into_iter().fold(0.0, |sum, late| sum + late.caused_us)
}

fn main_timer(ranks: &[LateRank]) -> Option<String> {
    let timers = summed(ranks.iter().flat_map(|late| &late.timers).map(|timer| (timer.name.as_str(), timer.caused_us)));
    let half = 0.5 * caused(ranks);
    timers.into_iter().find(|&(_, time)| time > half).map(|(name, _)| name.to_owned())
}
