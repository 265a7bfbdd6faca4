//! A run that crashed, hung, was stopped or is still going: where each rank was.

use std::collections::BTreeMap;

use rtau_writer::endings;

use super::{Finding, FindingKind, Verdict};
use crate::words::{self, RankSet, capitalised, code, duration};
use crate::{Caveat, CaveatKind, OpenStack, Summary};

const LISTED_GROUPS: usize = 8;
/// A call that has been open for this many microseconds is worth a remark.
const LONG_STAY: f64 = 1e6;
/// Totals are not compared once a standstill, or the time between two ranks' saves, is this share of the run.
const DISTORTING_SHARE: f64 = 0.05;

/// Puts the open stacks before all other findings.
pub(super) fn amend(verdict: &mut Verdict, summary: &Summary) {
    let groups = summary.whereabouts.open_stacks();
    let Some(odd) = groups.first() else { return };
    let mains: Vec<_> = groups.iter().filter(|group| !group.workers).collect();
    let standstill = standstill(&mains);
    let circle = circle(&mains).map(|ranks| describe_circle(&ranks, standstill.is_some()));
    let is_live = mains.iter().any(|group| group.is_live());
    let headline = match standstill {
        _ if odd.has_failed() => failure(odd),
        Some(time) => {
            let odd_one = if mains.len() > 1 { "the odd one out is " } else { "" };
            let (has, who) = (if is_live { "has" } else { "had" }, who(odd).to_lowercase());
            format!("The job {has} stood still for {} or more: {odd_one}{who} {}.", duration(time), place(odd, 2))
        }
        None if is_live => "The job was still running at its latest save.".to_owned(),
        None => {
            let stopped = mains.iter().find(|group| !group.ended_normally()).unwrap_or(&odd);
            let having = if odd.ended_normally() { format!(" having {},", how(odd)) } else { String::new() };
            let who = who(odd).to_lowercase();
            format!("The job was stopped by {}, with {who}{having} {}.", stopped.ending, place(odd, 2))
        }
    };

    let has_one_ending = groups.iter().all(|group| how(group) == how(odd));
    let mut details: Vec<_> = groups.iter().take(LISTED_GROUPS).map(|group| describe(group, has_one_ending)).collect();
    if groups.len() > LISTED_GROUPS {
        details.push(format!("--json lists {} more.", words::counted(groups.len() - LISTED_GROUPS, "stack")));
    }
    details.extend(circle);

    let walls = || summary.ranks.iter().map(|rank| rank.wall);
    let (shortest, wall) = (walls().fold(f64::INFINITY, f64::min), walls().fold(0.0, f64::max));
    let distortion = if standstill.is_some_and(|time| time > DISTORTING_SHARE * wall) {
        Some("the standstill is in their totals".to_owned())
    } else {
        let gap = wall - shortest;
        (summary.has_wall_time() && gap > DISTORTING_SHARE * wall)
            .then(|| format!("their profiles cover times that differ by up to {}", duration(gap)))
    };
    if let Some(reason) = distortion.filter(|_| summary.ranks.len() > 1) {
        verdict.findings.retain(|finding| finding.kind == FindingKind::Counters);
        (verdict.efficiency, verdict.headline) = (None, String::new());
        let text = format!("The ranks' loads are not compared, because {reason}.");
        verdict.caveats.push(Caveat { kind: CaveatKind::Note, text });
    }
    // A job that hit its time limit, or is watched, still has a slow rank to name.
    // So has one whose ranks all ran to their end, and gave a status there.
    let ran_to_end = groups.iter().all(|group| group.ending == endings::EXIT);
    let keeps_answer = (!odd.has_failed() || ran_to_end) && standstill.is_none() && !verdict.headline.is_empty();
    verdict.headline = if keeps_answer { format!("{headline} {}", verdict.headline) } else { headline };
    let is_odd = mains.len() > 1 || odd.has_failed();
    let finding = Finding {
        kind: FindingKind::OpenStacks,
        saving_us: None,
        headline: format!("Open timers at the {} save, the odd ones first:", if is_live { "latest" } else { "last" }),
        details,
        ranks: if is_odd { odd.ranks.clone() } else { Vec::new() },
        timer: odd.stack.last().cloned(),
    };
    verdict.findings.insert(0, finding);
    verdict.open_stacks = groups;
}

fn failure(group: &OpenStack) -> String {
    let place = match (group.is_cause, group.stack.is_empty()) {
        (true, true) if group.exit_status.is_some() => String::new(),
        (true, _) => format!(", {}", place(group, 2)),
        _ if group.ending == endings::PANIC => "; Rust's message says where".to_owned(),
        _ => ", on a thread that has no timers".to_owned(),
    };
    format!("{} {}{place}.", who(group), how(group))
}

/// For how long every rank that has not ended has been in one MPI call. A rank in its own code may be at work.
fn standstill(mains: &[&OpenStack]) -> Option<f64> {
    let stay = |group: &&OpenStack| {
        group.open_for_us.filter(|_| group.stack.last().is_some_and(|frame| frame.starts_with("MPI_"))).unwrap_or(0.0)
    };
    let waiting = mains.iter().filter(|group| !group.ended_normally() && !group.has_failed());
    waiting.map(stay).reduce(f64::min).filter(|&time| time >= LONG_STAY)
}

/// Ranks of which each waits for the next, and the last for the first.
fn circle(mains: &[&OpenStack]) -> Option<Vec<u32>> {
    let waits = mains.iter().flat_map(|group| &group.waits);
    let mut peers: BTreeMap<u32, u32> = waits.filter_map(|wait| Some((wait.rank, wait.peer?))).collect();
    while let Some((&start, _)) = peers.first_key_value() {
        let mut chain: Vec<_> = std::iter::successors(Some(start), |rank| peers.remove(rank)).collect();
        let end = chain.pop()?;
        if let Some(first) = chain.iter().position(|&rank| rank == end) {
            return Some(chain.split_off(first));
        }
    }
    None
}

fn describe_circle(ranks: &[u32], is_lasting: bool) -> String {
    let who = match ranks {
        [rank] => format!("Rank {rank} waits for itself"),
        [a, b] => format!("Ranks {a} and {b} wait for each other"),
        _ => format!("Ranks {} each wait for the next, in a circle", words::list(ranks.iter().map(u32::to_string), 8)),
    };
    // Ranks are saved at slightly different moments, and a message may be on its way.
    who + if is_lasting { ": that looks like a deadlock." } else { ": a deadlock, unless they were just passing." }
}

fn describe(group: &OpenStack, has_one_ending: bool) -> String {
    let stay = group.open_for_us.filter(|&time| time >= LONG_STAY);
    let stay = stay.map(|time| format!(", for {} or more", duration(time))).unwrap_or_default();
    let ending = if has_one_ending { String::new() } else { format!(" ({})", how(group)) };
    format!("{}{ending}: {}{stay}.", who(group), place(group, 6))
}

fn who(group: &OpenStack) -> String {
    let ranks = group.ranks.iter().copied().collect::<RankSet>().to_string();
    match group.ranks.len() {
        1 if group.workers && group.is_cause => format!("A worker thread of {ranks}"),
        _ if group.workers => format!("Worker threads of {ranks}"),
        count @ 4.. if ranks.starts_with("ranks ") => format!("{} ({})", words::counted(count, "rank"), &ranks[6..]),
        _ => capitalised(&ranks),
    }
}

fn how(group: &OpenStack) -> String {
    match &*group.ending {
        endings::PANIC => "panicked".to_owned(),
        endings::STACK_OVERFLOW => "overflowed a stack".to_owned(),
        endings::EXIT => group.exit_status.map_or("exited".to_owned(), |status| format!("exited with status {status}")),
        endings::MPI_ABORT | endings::FINALIZE => format!("called {}", group.ending),
        _ if group.is_live() => "running then".to_owned(),
        signal if group.has_failed() => format!("crashed with {signal}"),
        signal => format!("stopped by {signal}"),
    }
}

/// The innermost timer, whom it waits for, and its nearest callers.
fn place(group: &OpenStack, frames: usize) -> String {
    let Some((call, callers)) = group.stack.split_last() else { return "outside every timer".to_owned() };
    let callers: String =
        callers.iter().rev().take(frames - 1).map(|frame| format!(" under {}", code(frame))).collect();
    format!("in {}{}{callers}", code(call), awaited(group, call))
}

fn awaited(group: &OpenStack, call: &str) -> String {
    let towards = match call.to_lowercase() {
        name if name.contains("sendrecv") => "for",
        name if name.contains("recv") || name.contains("probe") => "from",
        name if name.contains("send") => "to",
        _ => "for",
    };
    let Some(first) = group.waits.first() else { return String::new() };
    let peers = match group.waits.iter().map(|wait| wait.peer).collect::<Option<RankSet>>() {
        Some(peers) if group.waits.len() >= group.ranks.len() => format!(" {towards} {peers}"),
        _ => String::new(),
    };
    let is_common =
        |_: &i32| group.waits.len() >= group.ranks.len() && group.waits.iter().all(|wait| wait.tag == first.tag);
    peers + &first.tag.filter(is_common).map(|tag| format!(" with tag {tag}")).unwrap_or_default()
}
