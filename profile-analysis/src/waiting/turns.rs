//! Finds ranks that run something one after another, while the rest wait.
//!
//! ```text
//! by a token                          by barriers
//! rank 0   work ... ... ... barrier   work | ... | ... |
//! rank 1   recv work .. ... barrier   ...  |work | ... |
//! rank 2   recv ... work .. barrier   ...  | ... |work |
//! ```

use rtau_writer::calls::Kind;

use super::blame::{Blame, function_of};
use super::tally::{SiteTally, Steps};
use crate::grouping::{grouped, summed};
use crate::{Scope, Summary, TimerId};

/// How far times may be from those of the pattern, as a share of them.
const FIT: f64 = 0.25;

pub(crate) struct Turns<'a> {
    /// With its timer or its busiest line. `None` if the samples cannot tell.
    pub function: Option<(&'a str, TimerId)>,
    /// That of a mean rank.
    pub waiting: f64,
}

/// `waiting` is what even the busiest rank has.
pub(crate) fn of<'a>(summary: &'a Summary, blame: &Blame<'a>, waiting: f64) -> Option<Turns<'a>> {
    if blame.for_one >= 0.5 * waiting {
        let cause = blame.causes.first();
        let turns = Turns { function: cause.map(|it| (it.function, it.row)), waiting: blame.explained.min(waiting) };
        return cause.is_none_or(|cause| cause.rank.is_none()).then_some(turns);
    }
    // A token leaves no rank late, and each waits longer for it than the one before.
    let (ranks, sites) = (summary.rank_count(Scope::All) as f64, summary.ledgers().sites());
    let fits = |time: f64, expected: f64| (time / expected - 1.0).abs() <= FIT;
    let is_staircase = |site: &SiteTally| {
        fits(site.most_time, waiting) && fits(site.sizes.values().map(|calls| calls.time).sum(), ranks * waiting / 2.0)
    };
    let is_received = |call| Kind::of(&summary.names.timer(call).name) == Kind::Wait;
    let &(.., staircase) = sites.iter().find(|&&(call, _, site)| is_received(call) && is_staircase(site))?;
    (blame.explained <= 0.6 * waiting).then_some(())?;

    // All ranks but the first make that call once in each round.
    let turn = waiting / staircase.sizes.values().map(|calls| calls.calls).sum::<f64>();
    let is_turn = |steps: &&Steps| steps.count > 0.0 && fits(steps.work / steps.count, turn);
    let others = sites.iter().filter(|&&(.., site)| !std::ptr::eq(site, staircase));
    let steps = others.flat_map(|(.., site)| site.steps.values()).filter(is_turn);
    let rows = summed(steps.flat_map(|steps| steps.shares.iter().map(|(&row, &weight)| (row, weight))));
    let weight = |rows: &[(TimerId, f64)]| rows.iter().map(|&(_, weight)| weight).sum::<f64>();
    let functions = grouped(rows.iter().map(|&it| (function_of(&summary.names, it.0), it)));
    let function = functions.into_iter().find(|(_, own)| weight(own) > 0.6 * weight(&rows));
    let function =
        function.and_then(|((name, _), rows)| Some((name, rows.iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0)));
    Some(Turns { function, waiting })
}
