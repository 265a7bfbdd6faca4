//! Where the ranks were when their profiles were written, and how much memory they had used by then.

use std::collections::BTreeMap;

use rtau_writer::names::PATH_SEPARATOR;
use rtau_writer::{endings, sort};
use serde::Serialize;

use crate::{Thread, keys};

/// The ranks that have one ending and one stack of open timers.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OpenStack {
    /// In ascending order.
    pub ranks: Vec<u32>,
    /// Whether the stack is that of worker threads of these ranks, and not of their main threads.
    pub workers: bool,
    /// What caused the save, such as `SIGTERM` or `periodic`.
    pub ending: String,
    /// The status of an exit that was a failure.
    pub exit_status: Option<u8>,
    /// Whether the ranks failed on these threads, with this stack.
    pub is_cause: bool,
    /// The open timers, outermost first.
    pub stack: Vec<String>,
    /// The call stack, outermost first, as `name (file:line)`. Empty without samples.
    pub functions: Vec<String>,
    /// The innermost timer has been open at least this long on all of the ranks.
    pub open_for_us: Option<f64>,
    /// Whom the ranks wait for, as far as their MPI calls name that.
    pub waits: Vec<Wait>,
}

/// What one rank's MPI call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Wait {
    /// The rank that waits.
    pub rank: u32,
    /// A world rank. `None` for a wildcard.
    pub peer: Option<u32>,
    /// `None` for a wildcard.
    pub tag: Option<i32>,
}

/// The largest resident size of each rank, over the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PeakMemory {
    /// The mean over the ranks.
    pub mean_bytes: f64,
    /// The largest of any rank.
    pub max_bytes: f64,
    /// The first rank that has it.
    pub max_rank: u32,
}

/// `workers`, `ending`, `exit_status`, `is_cause`, `stack` and `functions`.
type GroupKey = (bool, String, Option<u8>, bool, String, String);

/// What the threads' metadata says about the moment of the save.
#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    groups: BTreeMap<GroupKey, OpenStack>,
    /// The ranks whose process may still write again.
    unfinished: usize,
    peaks: Vec<(u32, f64)>,
}

impl OpenStack {
    /// Whether the ranks went on running after the save.
    pub(crate) fn is_live(&self) -> bool {
        matches!(&*self.ending, endings::PERIODIC | endings::DUMP)
    }

    pub(crate) fn ended_normally(&self) -> bool {
        endings::NORMAL.contains(&&*self.ending) && self.exit_status.is_none()
    }

    /// Whether the ranks ended by a fault of their own, as opposed to being stopped.
    pub(crate) fn has_failed(&self) -> bool {
        !self.is_live() && !self.ended_normally() && !endings::STOPS.contains(&&*self.ending)
    }
}

impl Whereabouts {
    pub(crate) fn add(&mut self, thread: &Thread) {
        let (rank, workers, pairs) = (thread.id.rank, !thread.is_main(), thread.metadata.with_prefix("rtau "));
        let get = |wanted: &str| pairs.iter().find(|(key, _)| key == wanted).map(|(_, value)| value.trim());
        let amount = |text: &str| text.trim().parse::<u64>().ok().map(|amount| amount as f64);
        let Some(ending) = get(keys::ENDING) else { return };
        if !workers {
            let kilobytes = thread.metadata.get(keys::PEAK_MEMORY).and_then(|text| amount(&text));
            self.peaks.extend(kilobytes.map(|kilobytes| (rank, 1024.0 * kilobytes)));
            let goes_on = [endings::PERIODIC, endings::DUMP, endings::FINALIZE].contains(&ending)
                && get(keys::MERGED_IN_FINALIZE).is_none();
            self.unfinished += usize::from(goes_on || get(keys::HANDLED_SIGNAL) == Some(ending));
        }
        let exit_status = failure_status(ending, get(keys::EXIT_STATUS));
        let is_cause = get(keys::ENDING_THREAD).is_some_and(|number| number.parse() == Ok(thread.id.thread));
        let functions = get(keys::CALL_STACK).unwrap_or_default();
        let Some(stack) = get(keys::OPEN_STACK).or((!workers || is_cause || !functions.is_empty()).then_some(""))
        else {
            return;
        };
        let open_for = get(keys::OPEN_FOR).and_then(amount);
        let frames = stack.split(PATH_SEPARATOR).filter(|frame| !frame.is_empty());
        let key = (workers, ending.to_owned(), exit_status, is_cause, stack.to_owned(), functions.to_owned());
        let group = self.groups.entry(key).or_insert_with(|| OpenStack {
            ranks: Vec::new(),
            workers,
            ending: ending.to_owned(),
            exit_status,
            is_cause,
            stack: frames.map(|frame| frame.strip_suffix("()").unwrap_or(frame).to_owned()).collect(),
            functions: functions.split(PATH_SEPARATOR).filter(|frame| !frame.is_empty()).map(str::to_owned).collect(),
            open_for_us: open_for,
            waits: Vec::new(),
        });
        group.open_for_us = group.open_for_us.zip(open_for).map(|(a, b)| a.min(b));
        if group.ranks.last() != Some(&rank) {
            group.ranks.push(rank);
        }
        let peer = get(keys::AWAITED_RANK).and_then(|text| text.parse().ok());
        let tag = get(keys::AWAITED_TAG).and_then(|text| text.parse().ok());
        group.waits.extend((peer.is_some() || tag.is_some()).then_some(Wait { rank, peer, tag }));
    }

    /// The threads that failed come first, then main threads, the smaller groups first. Empty after a normal end.
    pub(crate) fn open_stacks(&self) -> Vec<OpenStack> {
        if self.groups.values().all(OpenStack::ended_normally) {
            return Vec::new();
        }
        let mut groups: Vec<_> = self.groups.values().cloned().collect();
        sort::by_key(&mut groups, |group| {
            (!group.is_cause, group.workers, !group.has_failed(), group.ranks.len(), group.ranks[0])
        });
        groups
    }

    /// Whether every rank has written its last profile.
    pub fn is_over(&self) -> bool {
        self.unfinished == 0
    }

    /// `None` if no profile gives it.
    pub(crate) fn peak_memory(&self) -> Option<PeakMemory> {
        let &(max_rank, max_bytes) = self.peaks.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let mean_bytes = self.peaks.iter().map(|peak| peak.1).sum::<f64>() / self.peaks.len() as f64;
        Some(PeakMemory { mean_bytes, max_bytes, max_rank })
    }
}

/// The status of an exit, unless it is 0. A panic has an ending of its own.
pub(crate) fn failure_status(ending: &str, status: Option<&str>) -> Option<u8> {
    status.filter(|_| ending == endings::EXIT)?.trim().parse().ok().filter(|&status| status != 0)
}

impl PeakMemory {
    /// The rest of a line that starts with the largest value.
    pub fn remark(&self, ranks: usize) -> String {
        let mean = crate::words::bytes(self.mean_bytes);
        if ranks > 1 { format!("resident, on rank {}; the mean is {mean}", self.max_rank) } else { "resident".into() }
    }
}
