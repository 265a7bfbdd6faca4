//! Finds ranks that run something one after another, while the rest wait.
//!
//! ```text
//! by a token                          by barriers
//! rank 0   work ... ... ... barrier   work | ... | ... |
//! rank 1   recv work .. ... barrier   ...  |work | ... |
//! rank 2   recv ... work .. barrier   ...  | ... |work |
//! ```

use rtau_writer::calls::Kind;
use rtau_writer::sort;

use super::blame::{Blame, function_of};
use super::tally::{SiteTally, Steps};
use crate::grouping::{grouped, summed};
use crate::names::Role;
use crate::{Scope, Summary, TimerId};

/// How far times may be from those of the pattern, as a share of them.
const FIT: f64 = 0.25;
/// A function is named if it has this share of the turns' samples, and so many of them.
const NOTABLE: (f64, f64) = (0.3, 8.0);

pub(crate) struct Turns<'a> {
    /// Each with its timer or its busiest line, the largest first. Empty if the samples cannot tell.
    pub functions: Vec<(&'a str, TimerId)>,
    /// That of a mean rank.
    pub waiting: f64,
}

/// `waiting` is what even the busiest rank has.
pub(crate) fn of<'a>(summary: &'a Summary, blame: &Blame<'a>, waiting: f64) -> Option<Turns<'a>> {
    if blame.for_one >= 0.5 * waiting {
        let functions = blame.causes.iter().map(|cause| (cause.function, cause.row)).collect();
        let is_shared = blame.causes.iter().all(|cause| cause.rank.is_none());
        return is_shared.then_some(Turns { functions, waiting: blame.explained.min(waiting) });
    }
    let (ranks, sites) = (summary.rank_count(Scope::All) as f64, summary.ledgers().sites());
    let fits = |time: f64, expected: f64| (time / expected - 1.0).abs() <= FIT;
    // A token that goes round and round leaves each rank waiting for all the others' work.
    let is_set_up = |steps: &Steps| steps.count <= ranks && steps.work > 0.05 * waiting * steps.count;
    let all_steps = sites.iter().flat_map(|(.., site)| site.steps.values()).filter(|steps| !is_set_up(steps));
    let (work, in_calls) = all_steps.clone().fold((0.0, 0.0), |sum, it| (sum.0 + it.work, sum.1 + it.in_calls));
    if work * (ranks - 1.0) <= (1.0 + FIT / 2.0) * in_calls && fits(work * (ranks - 1.0) / ranks, waiting) {
        return Some(Turns { functions: functions_in(summary, all_steps.collect()), waiting });
    }

    // One that passes once leaves no rank late, and each waits longer for it than the one before.
    let calls = |site: &SiteTally| site.sizes.values().fold((0.0, 0.0), |sum, it| (sum.0 + it.time, sum.1 + it.calls));
    let is_staircase = |site| fits(calls(site).0, ranks * waiting / 2.0) && fits(site.most_time, waiting);
    let is_received = |call| Kind::of(&summary.names.timer(call).name) == Kind::Wait;
    let &(.., staircase) = sites.iter().find(|&&(call, _, site)| is_received(call) && is_staircase(site))?;
    // All ranks but the first make that call, and on average wait for half of all turns.
    let turn = calls(staircase).0 / calls(staircase).1 / (ranks / 2.0);
    let senders = sites.iter().filter(|&&(call, ..)| summary.names.class(call).role == Role::Send);
    let steps = senders.flat_map(|(.., site)| site.steps.values()).filter(|it| fits(it.work / it.count, turn));
    (blame.explained <= 0.6 * waiting).then(|| Turns { functions: functions_in(summary, steps.collect()), waiting })
}

fn functions_in<'a>(summary: &'a Summary, steps: Vec<&Steps>) -> Vec<(&'a str, TimerId)> {
    let samples: f64 = steps.iter().map(|steps| steps.samples).sum();
    let rows = summed(steps.iter().flat_map(|steps| steps.shares.iter().map(|(&row, &weight)| (row, weight))));
    let weight = |rows: &[(TimerId, f64)]| rows.iter().map(|&(_, weight)| weight).sum::<f64>();
    let least = weight(&rows) * NOTABLE.0.max(NOTABLE.1 / samples);
    let mut functions = grouped(rows.iter().map(|&it| (function_of(&summary.names, it.0), it)));
    functions.retain(|(_, own)| weight(own) >= least);
    sort::largest_first(&mut functions, |(_, own)| weight(own));
    let busiest = |own: &[(TimerId, f64)]| Some(own.iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0);
    functions.iter().filter_map(|((name, _), own)| Some((*name, busiest(own)?))).collect()
}
