//! Settles what rules found apart from each other: which claims stand, and in what order.

use rtau_writer::sort;

use super::claim::{Claim, Subject};
use super::evidence::Evidence;
use super::rules::Found;

/// A claim that could save less than this many times what a lack of CPUs costs may be only an effect of that.
const EFFECT_OF_CROWDING: f64 = 2.0;

/// How the job ended comes first, then the machine, and then what could save the most. Equals keep the order of their rules.
pub(super) fn rank<'a>(mut found: Vec<Found<'a>>, evidence: &Evidence) -> Vec<Found<'a>> {
    let urgency = |found: &Found| [Subject::Ending, Subject::Machine].map(|it| found.claim.subject() == it);
    let saving = |found: &Found| found.claim.saving_us().unwrap_or(0.0);
    sort::by(&mut found, |a, b| urgency(b).cmp(&urgency(a)).then(saving(b).total_cmp(&saving(a))));
    if evidence.distortion().is_some() {
        found.retain(|found| matches!(found.claim.subject(), Subject::Ending | Subject::Function | Subject::Memory));
    }
    if let Some(least) =
        found.iter().find(|it| it.claim.subject() == Subject::Machine).map(|it| EFFECT_OF_CROWDING * saving(it))
    {
        found.retain(|found| found.claim.subject() != Subject::Run || saving(found) >= least);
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
