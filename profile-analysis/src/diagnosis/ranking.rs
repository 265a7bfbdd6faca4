//! Settles what rules found apart from each other: which claims stand, and in what order.

use rtau_writer::sort;

use super::claim::{Claim, Subject};
use super::evidence::Evidence;
use super::rules::Found;

/// How the job ended comes first, and then what could save the most. Equals keep the order of their rules.
pub(super) fn rank<'a>(mut found: Vec<Found<'a>>, evidence: &Evidence) -> Vec<Found<'a>> {
    let is_ending = |found: &Found| found.claim.subject() == Subject::Ending;
    let saving = |found: &Found| found.claim.saving_us().unwrap_or(0.0);
    sort::by(&mut found, |a, b| is_ending(b).cmp(&is_ending(a)).then(saving(b).total_cmp(&saving(a))));
    if evidence.distortion().is_some() {
        found.retain(|found| matches!(found.claim.subject(), Subject::Ending | Subject::Function));
    }
    let mut ranked: Vec<Found> = Vec::new();
    for next in found {
        if !ranked.iter().any(|earlier| repeats(&*next.claim, &*earlier.claim)) {
            ranked.push(next);
        }
    }
    ranked
}

/// Whether `claim` calls only ranks slow that `earlier` has named.
fn repeats(claim: &dyn Claim, earlier: &dyn Claim) -> bool {
    let named = earlier.ranks();
    [claim, earlier].iter().all(|claim| claim.subject() == Subject::SlowRanks)
        && claim.ranks().iter().all(|rank| named.binary_search(rank).is_ok())
}
