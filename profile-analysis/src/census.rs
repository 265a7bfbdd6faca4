//! Whether the files that were read are one whole run, and what they say about themselves.

use std::collections::BTreeMap;

use rtau_writer::endings;
use serde::{Deserialize, Serialize};

use crate::whereabouts::failure_status;
use crate::words::{self, Member, RankSet};
use crate::{Names, Thread, ThreadId, keys};

/// A list of sentences of one kind ends after this many.
const MAX_LISTED: usize = 10;

/// Something that a reader of the numbers should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Caveat {
    /// What it is about.
    pub kind: CaveatKind,
    /// A whole sentence.
    pub text: String,
}

/// What a [`Caveat`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaveatKind {
    /// A file could not be read and was left out.
    Damaged,
    /// Ranks or threads have no file.
    Absent,
    /// The files are not all from one run.
    MixedRuns,
    /// The files were not written by a normal exit.
    Ending,
    /// Something was folded, estimated or left out while measuring.
    Note,
}

/// Sentences of one kind, of which a long list keeps the first.
pub(crate) fn listed(kind: CaveatKind, mut texts: Vec<String>) -> impl Iterator<Item = Caveat> {
    if texts.len() > MAX_LISTED + 1 {
        let more = texts.split_off(MAX_LISTED).len();
        texts.push(format!("There are {} more messages of this kind.", words::count(more as f64)));
    }
    texts.into_iter().map(move |text| Caveat { kind, text })
}

/// The ranks that gave each value of a key.
type RanksByValue<T> = BTreeMap<T, RankSet>;

#[derive(Default)]
pub(crate) struct Census {
    run_ids: RanksByValue<String>,
    job_sizes: RanksByValue<u32>,
    /// With the status of an exit that was a failure.
    endings: RanksByValue<(String, Option<u8>)>,
    notes: RanksByValue<String>,
    thread_counts: BTreeMap<u32, u32>,
    /// Microseconds since the epoch, and the rank.
    last_start: Option<(u64, u32)>,
    first_end: Option<(u64, u32)>,
    pub member: Member,
}

impl Census {
    pub fn add(&mut self, thread: &Thread) {
        let rank = thread.id.rank;
        let (mut ending, mut status) = (None, None);
        let mut is_merged = false;
        for (key, value) in thread.metadata.with_prefix("rtau ") {
            is_merged |= key == keys::MERGED_IN_FINALIZE;
            match (key.as_str(), value.parse()) {
                (keys::RUN_ID, _) => self.run_ids.entry(value).or_default().push(rank),
                (rtau_writer::kernel::PROCESS, _) => self.member = Member::Process,
                (keys::ENDING, _) => ending = Some(value),
                (keys::EXIT_STATUS, _) => status = Some(value),
                (keys::JOB_SIZE, Ok(size)) => self.job_sizes.entry(size).or_default().push(rank),
                (keys::THREAD_COUNT, Ok(count)) => {
                    let known = self.thread_counts.entry(rank).or_insert(count);
                    // A save writes thread 0 last, so a new thread's file may be ahead. Run ids expose leftovers.
                    *known = if self.run_ids.is_empty() { *known } else { count.max(*known) };
                }
                _ if key.starts_with(keys::NOTE_PREFIX) => {
                    let note = format!("{}: {}.", &key[keys::NOTE_PREFIX.len()..], value.trim_end_matches('.'));
                    self.notes.entry(note).or_default().push(rank);
                }
                _ => {}
            }
        }
        // Only a merged file is meant to end in MPI_Finalize. Any other would have been written again at the exit.
        if let Some(ending) = ending.filter(|ending| !(is_merged && ending == endings::FINALIZE)) {
            let status = failure_status(&ending, status.as_deref());
            self.endings.entry((ending, status)).or_default().push(rank);
        }
        if thread.is_main() && self.run_ids.is_empty() {
            // TAU's merged format gives 0 for the end.
            let time = |key| Some((thread.metadata.number(key).filter(|&time| time > 0)?, rank));
            self.last_start = self.last_start.max(time(keys::START_TIME));
            self.first_end = self.first_end.into_iter().chain(time(keys::END_TIME)).min();
        }
    }

    pub fn caveats(&self, threads: &[ThreadId], damage: Vec<String>, names: &Names) -> Vec<Caveat> {
        let ranks: RankSet = threads.iter().map(|id| id.rank).collect();
        let absent = || self.absent_ranks(&ranks).into_iter().chain(self.absent_threads(threads)).collect();
        let lists = [
            (CaveatKind::Damaged, damage),
            (CaveatKind::MixedRuns, self.mixed_runs(threads).into_iter().collect()),
            // Gaps between process ids mean nothing.
            (CaveatKind::Absent, if self.member == Member::Process { Vec::new() } else { absent() }),
            (CaveatKind::Ending, self.endings(&ranks)),
            (CaveatKind::Note, self.notes(&ranks).chain(throttling(names)).collect()),
        ];
        lists.into_iter().flat_map(|(kind, texts)| listed(kind, texts)).collect()
    }

    fn mixed_runs(&self, threads: &[ThreadId]) -> Option<String> {
        // The clocks of two nodes may differ by this many microseconds.
        const CLOCK_SKEW: u64 = 2_000_000;
        fn groups<T>(values: &RanksByValue<T>, member: Member) -> Option<String> {
            let listed: Vec<_> = values.values().take(3).map(|ranks| ranks.called(member)).collect();
            let more = if values.len() > listed.len() { "; …" } else { "" };
            (values.len() > 1).then(|| format!("{} runs ({}{more})", values.len(), listed.join("; ")))
        }
        let is_left_over = |id: &&ThreadId| {
            self.job_sizes.keys().next().is_some_and(|&size| id.rank >= size)
                || self.thread_counts.get(&id.rank).is_some_and(|&count| id.thread >= count)
        };
        if let Some(runs) = groups(&self.run_ids, self.member).or_else(|| groups(&self.job_sizes, self.member)) {
            Some(format!("These files are from {runs}, so figures over {} mix them.", self.member.many()))
        } else if let Some(id) = threads.iter().find(is_left_over) {
            Some(format!("{} is left over from another run: this one had no such thread.", id.file_name()))
        } else {
            let ((start, late), (end, early)) = (self.last_start?, self.first_end?);
            (start.saturating_sub(end) > CLOCK_SKEW).then(|| {
                let gap = words::duration((start - end) as f64);
                format!(
                    "These files seem to be from different runs: rank {late} started {gap} after rank {early} ended."
                )
            })
        }
    }

    fn absent_ranks(&self, present: &RankSet) -> Option<String> {
        let size = self.job_sizes.keys().next_back().copied();
        let last = size.map_or(present.last()?, |size| size.saturating_sub(1));
        let absent = present.absent_from(0..=last);
        let of_size = size.map(|size| format!(" of {}", words::count(size.into()))).unwrap_or_default();
        (!absent.is_empty()).then(|| format!("There is no profile of {absent}{of_size}; the figures cover the others."))
    }

    fn absent_threads(&self, threads: &[ThreadId]) -> Option<String> {
        let is_incomplete = |of_rank: &&[ThreadId]| {
            let highest = of_rank.iter().map(|id| id.thread as usize).max().unwrap_or(0);
            let announced = self.thread_counts.get(&of_rank[0].rank).map_or(0, |&count| count as usize);
            of_rank.len() < announced.max(highest + 1)
        };
        let ranks: RankSet =
            threads.chunk_by(|a, b| a.rank == b.rank).filter(is_incomplete).map(|ids| ids[0].rank).collect();
        (!ranks.is_empty()).then(|| format!("Some threads of {ranks} have no profile."))
    }

    fn endings(&self, all: &RankSet) -> Vec<String> {
        let sentence = |((ending, status), ranks): (&(String, Option<u8>), &RankSet)| {
            let when = match (ending.as_str(), status) {
                (_, Some(status)) => format!("at an exit with status {status}"),
                (endings::EXIT | endings::EXEC | endings::DAEMON, None) => return None,
                (endings::PERIODIC | endings::DUMP, _) => "while the program was running".to_owned(),
                (endings::PANIC | endings::STACK_OVERFLOW, _) => format!("after a {ending}"),
                _ => format!("on {ending}"),
            };
            let who = if ranks == all {
                "The profile".to_owned()
            } else {
                format!("The profile of {}", ranks.called(self.member))
            };
            Some(format!("{who} was written {when}, and covers the run until then."))
        };
        self.endings.iter().filter_map(sentence).collect()
    }

    fn notes(&self, all: &RankSet) -> impl Iterator<Item = String> {
        self.notes.iter().map(move |(note, ranks)| {
            if ranks == all { note.clone() } else { format!("{note} That concerns {}.", ranks.called(self.member)) }
        })
    }
}

fn throttling(names: &Names) -> Option<String> {
    let throttled: Vec<_> = names.timer_ids().map(|id| names.timer(id)).filter(|timer| timer.throttled).collect();
    let which = words::list(throttled.iter().map(|timer| words::code(&timer.name)), 3);
    (!throttled.is_empty()).then(|| {
        format!("Throttling switched off {which}: later calls are not counted, and their time is the caller's.")
    })
}
