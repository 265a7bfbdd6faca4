//! What a trace adds to the findings: who was late, and whether that bears out the profiles.

use std::collections::BTreeMap;

use super::load::Load;
use super::{Finding, FindingKind};
use crate::ROOT;
use crate::trace::waits::{LateRank, Waits};
use crate::words::{RankSet, capitalised, code, duration, percent};

/// The share of the run that must be lost to waiting for the late ranks.
const THRESHOLD: f64 = 0.05;
/// How much of the waiting they must cause. Some rank is always last, even in a balanced run.
const DOMINANT_SHARE: f64 = 2.0 / 3.0;
/// How many times as much as another rank each must cause.
const CONTRAST: f64 = 3.0;

/// Ranks that cause far more waiting than the others.
struct Laggards {
    ranks: Vec<u32>,
    /// Of the waiting that any rank caused.
    share: f64,
    /// The one that has half of theirs.
    timer: Option<String>,
}

pub(super) fn amend(findings: &mut Vec<Finding>, waits: &Waits, load: &Load) {
    if waits.is_doubtful || waits.split.mpi_us == 0.0 {
        return;
    }
    let laggards = Laggards::find(waits, load);
    let lead = if waits.whole { "The trace" } else { "The traced part of the run" };
    let mut is_known = false;
    for finding in findings.iter_mut() {
        let loss = finding.saving_us.unwrap_or(0.0);
        let agrees = laggards.as_ref().is_some_and(|late| late.ranks.iter().all(|rank| finding.ranks.contains(rank)));
        let is_unexplained = match finding.kind {
            FindingKind::Imbalance => !agrees && waits.split.waiting_us() < 0.5 * loss.max(waits.split.other_us),
            FindingKind::Waiting => waits.whole && waits.split.mpi_us < 0.25 * loss,
            _ => false,
        };
        match (finding.kind, &laggards) {
            _ if is_unexplained => {
                let why = blind_spot(waits, load, loss).map(|why| format!(": {why}")).unwrap_or_default();
                finding.details.push(format!("{lead} does not explain the waiting{why}."));
            }
            (FindingKind::Imbalance, Some(late)) => {
                is_known = agrees;
                let verdict = if is_known { "agrees" } else { "points elsewhere" };
                finding.details.push(format!("{lead} {verdict}: {}.", late.sentence()));
            }
            (FindingKind::Imbalance, None) => {
                let theirs: Vec<_> = waits.late.iter().filter(|late| finding.ranks.contains(&late.rank)).collect();
                let (who, time) = (RankSet::from_iter(finding.ranks.iter().copied()), duration(caused(theirs)));
                let all = duration(waits.split.waiting_us());
                finding.details.push(format!(
                    "{lead} singles out no rank: of the {all} that a rank waits on average, {time} are for {who} at work."
                ));
            }
            (FindingKind::Waiting, _) => {
                let explanation = explain(waits, laggards.is_some());
                // The last sentence guesses at what the trace knows, if it knows most of it.
                if waits.whole && waits.split.other_us < 0.5 * waits.split.mpi_us {
                    finding.details.pop();
                }
                finding.details.push(format!("{lead} shows that {explanation}."));
            }
            _ => {}
        }
    }
    let finding = laggards.filter(|_| !is_known).map(|late| Finding {
        kind: FindingKind::Late,
        saving_us: None,
        headline: format!("{}.", capitalised(&late.sentence())),
        details: vec![format!("{lead} shows that {}.", explain(waits, true))],
        ranks: late.ranks,
        timer: late.timer.filter(|timer| timer != ROOT),
    });
    let after_savings = findings.partition_point(|finding| finding.saving_us.is_some());
    findings.splice(after_savings..after_savings, finding);
}

/// Why the trace ties little of a loss to late ranks, if it can be told.
fn blind_spot(waits: &Waits, load: &Load, loss: f64) -> Option<String> {
    let call = waits.calls.iter().max_by(|a, b| a.split.other_us.total_cmp(&b.split.other_us))?;
    if waits.split.other_us.max(load.finalize_wait) < 0.25 * loss {
        None
    } else if waits.split.other_us >= load.finalize_wait {
        Some(format!("it does not show whom {} waited for", code(&call.name)))
    } else {
        Some("it leaves out `MPI_Finalize`".to_owned())
    }
}

fn explain(waits: &Waits, has_laggards: bool) -> String {
    let split = waits.split;
    let (waiting, transfer) = (split.waiting_us() / split.mpi_us, split.transfer_us / split.mpi_us);
    let mut text = format!(
        "{} of the time in MPI is waiting for a late rank, and {} is transfer",
        percent(waiting),
        percent(transfer)
    );
    if split.other_us >= 0.1 * split.mpi_us {
        text += &format!(". It does not explain the other {}", percent(split.other_us / split.mpi_us));
    }
    if !has_laggards && waiting > 0.5 {
        text += ". No rank stands out as the late one";
        if waits.passed_on_us > 0.5 * split.waiting_us() {
            text += ": mostly the awaited rank was itself in MPI";
        } else if let Some(timer) = main_timer(&waits.late) {
            text += &format!(", but most of the delay arises {}", place(&timer));
        }
    }
    text
}

impl Laggards {
    fn find(waits: &Waits, load: &Load) -> Option<Self> {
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

    fn sentence(&self) -> String {
        let who = RankSet::from_iter(self.ranks.iter().copied());
        let (is, causes) = if who.len() == 1 { ("is", "causes") } else { ("are", "cause") };
        let why = self.timer.as_deref().map(|timer| format!(", mostly {}", place(timer))).unwrap_or_default();
        format!("{who} {is} late and {causes} {} of the waiting for ranks at work{why}", percent(self.share))
    }
}

fn caused<'a>(ranks: impl IntoIterator<Item = &'a LateRank>) -> f64 {
    ranks.into_iter().fold(0.0, |sum, late| sum + late.caused_us)
}

fn main_timer(ranks: &[LateRank]) -> Option<String> {
    let mut timers = BTreeMap::<&str, f64>::new();
    for timer in ranks.iter().flat_map(|late| &late.timers) {
        *timers.entry(&timer.name).or_default() += timer.caused_us;
    }
    let half = 0.5 * caused(ranks);
    timers.into_iter().find(|&(_, time)| time > half).map(|(name, _)| name.to_owned())
}

fn place(timer: &str) -> String {
    if timer == ROOT { "outside every timer".to_owned() } else { format!("in {}", code(timer)) }
}
