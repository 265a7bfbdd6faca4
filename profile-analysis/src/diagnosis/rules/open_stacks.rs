//! A run that crashed, hung, was stopped or is still going: where each rank was.

use rtau_writer::endings;

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::{Ending, Evidence, LONG_STAY};
use crate::words::{self, RankSet, capitalised, code, duration};
use crate::{Class, OpenStack, Paradigm};

const LISTED_GROUPS: usize = 8;

pub(super) fn find<'a>(evidence: &'a Evidence) -> Option<&'a Ending> {
    evidence.ending.as_ref()
}

impl Claim for &Ending {
    fn subject(&self) -> Subject {
        Subject::Ending
    }

    fn ranks(&self) -> Vec<u32> {
        if self.mains().count() > 1 || self.odd().has_failed() { self.odd().ranks.clone() } else { Vec::new() }
    }

    fn timer(&self) -> Option<Blamed> {
        self.odd().stack.last().cloned().map(Blamed::Named)
    }

    fn words(&self, _: &Evidence) -> Words {
        let (Ending { groups, standstill, circle, .. }, odd) = (self, self.odd());
        let is_live = self.mains().any(OpenStack::is_live);
        let gist = match *standstill {
            _ if odd.has_failed() => failure(odd),
            Some(time) => {
                let odd_one = if self.mains().count() > 1 { "the odd one out is " } else { "" };
                let (has, who) = (if is_live { "has" } else { "had" }, who(odd).to_lowercase());
                format!("The job {has} stood still for {} or more: {odd_one}{who} {}.", duration(time), place(odd, 2))
            }
            None if is_live => "The job was still running at its latest save.".to_owned(),
            None => {
                let stopped = self.mains().find(|group| !group.ended_normally()).unwrap_or(odd);
                let having = if odd.ended_normally() { format!(" having {},", how(odd)) } else { String::new() };
                let who = who(odd).to_lowercase();
                format!("The job was stopped by {}, with {who}{having} {}.", stopped.ending, place(odd, 2))
            }
        };

        let is_bare_exit =
            |it: &OpenStack| it.ending == endings::EXIT && it.stack.is_empty() && it.functions.is_empty();
        if groups.len() == 1 && is_bare_exit(odd) {
            let detail = "It ran to its end, but that status counts as a failure for the gate of `rtau diff`.";
            return Words { headline: gist, details: vec![detail.to_owned()], gist: None };
        }
        let has_one_ending = groups.iter().all(|group| how(group) == how(odd));
        let mut details: Vec<_> =
            groups.iter().take(LISTED_GROUPS).map(|group| describe(group, has_one_ending)).collect();
        if groups.len() > LISTED_GROUPS {
            details.push(format!("--json lists {} more.", words::counted(groups.len() - LISTED_GROUPS, "stack")));
        }
        details.extend(circle.as_ref().map(|ranks| describe_circle(ranks)));

        let what = if groups.iter().all(|group| group.functions.is_empty()) { "Open timers" } else { "Stacks" };
        let headline = format!("{what} at the {} save, the odd ones first:", if is_live { "latest" } else { "last" });
        Words { headline, details, gist: Some(gist) }
    }
}

fn failure(group: &OpenStack) -> String {
    let place = match (group.is_cause, group.stack.is_empty() && group.functions.is_empty()) {
        (true, true) if group.exit_status.is_some() => String::new(),
        (true, _) => format!(", {}", place(group, 2)),
        _ if group.ending == endings::PANIC => "; Rust's message says where".to_owned(),
        _ => ", on a thread that has no timers".to_owned(),
    };
    format!("{} {}{place}.", who(group), how(group))
}

fn describe_circle(ranks: &[u32]) -> String {
    let who = match ranks {
        [rank] => format!("Rank {rank} waits for itself"),
        [a, b] => format!("Ranks {a} and {b} wait for each other"),
        _ => format!("Ranks {} each wait for the next, in a circle", words::list(ranks.iter().map(u32::to_string), 8)),
    };
    who + ": that looks like a deadlock."
}

fn describe(group: &OpenStack, has_one_ending: bool) -> String {
    let stay = group.open_for_us.filter(|&time| time >= LONG_STAY);
    let stay = stay.map(|time| format!(", for {} or more", duration(time))).unwrap_or_default();
    let ending = if has_one_ending { String::new() } else { format!(" ({})", how(group)) };
    format!("{}{ending}: {}{stay}.", who(group), place(group, if group.functions.is_empty() { 6 } else { 12 }))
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
        endings::MPI_ABORT | endings::FINALIZE | endings::EXEC | endings::DAEMON => format!("called {}", group.ending),
        _ if group.is_live() => "running then".to_owned(),
        signal if group.has_failed() => format!("crashed with {signal}"),
        signal => format!("stopped by {signal}"),
    }
}

/// The innermost timer, whom it waits for, and its nearest callers.
fn place(group: &OpenStack, frames: usize) -> String {
    let is_call = |timer: &&String| Class::of(timer, "").paradigm == Paradigm::Mpi;
    let call = group.stack.last().filter(|timer| group.functions.is_empty() || is_call(timer));
    let callers: Vec<_> = match &group.functions[..] {
        [] => group.stack.iter().rev().map(|timer| code(timer)).collect(),
        functions => {
            call.map(|call| code(call)).into_iter().chain(functions.iter().rev().map(|frame| located(frame))).collect()
        }
    };
    let Some((innermost, callers)) = callers.split_first() else { return "outside every timer".to_owned() };
    let callers: String = callers.iter().take(frames - 1).map(|frame| format!(" under {frame}")).collect();
    format!("in {innermost}{}{callers}", call.map(|call| awaited(group, call)).unwrap_or_default())
}

/// For a frame that is `name (file:line)`, or a name alone.
fn located(frame: &str) -> String {
    let has_line =
        frame.strip_suffix(')').and_then(|it| it.rsplit_once(':')).is_some_and(|it| it.1.parse::<u32>().is_ok());
    match frame.rsplit_once(" (").filter(|_| has_line) {
        Some((name, place)) => format!("{} ({}", code(name), place.rsplit('/').next().unwrap_or(place)),
        None => code(frame),
    }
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
