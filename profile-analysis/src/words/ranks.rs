//! Sets of ranks, and what ranks are called.

use std::fmt;
use std::ops::RangeInclusive;

use rtau_writer::sort;

use super::{counted, list};

/// What the first number in a profile's name counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Member {
    /// The ranks of a job.
    #[default]
    Rank,
    /// The processes of a node, in a `Kprofile` directory.
    Process,
}

impl Member {
    /// The singular.
    pub fn one(self) -> &'static str {
        if self == Self::Rank { "rank" } else { "process" }
    }

    /// The plural.
    pub fn many(self) -> &'static str {
        if self == Self::Rank { "ranks" } else { "processes" }
    }
}

/// Ranks as runs of neighbours. Displays as `rank 3`, `ranks 0-2 and 7`, or `40 ranks (1, 3, 5, 7, …)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankSet(Vec<RangeInclusive<u32>>);

impl RankSet {
    /// Adds a rank that is not below any added before.
    pub fn push(&mut self, rank: u32) {
        match self.0.last_mut() {
            Some(run) if rank <= run.end().saturating_add(1) => *run = *run.start()..=rank.max(*run.end()),
            _ => self.0.push(rank..=rank),
        }
    }

    /// The number of ranks.
    pub fn len(&self) -> usize {
        self.0.iter().map(|run| (run.end() - run.start()) as usize + 1).sum()
    }

    /// Whether there is no rank.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As it is displayed, with a choice of the noun.
    pub fn called(&self, member: Member) -> String {
        const SHOWN: usize = 4;
        let parts = self.0.iter().flat_map(|run| match run.end() - run.start() {
            0 | 1 => run.clone().map(|rank| rank.to_string()).collect(),
            _ => vec![format!("{}-{}", run.start(), run.end())],
        });
        let parts: Vec<String> = parts.take(SHOWN + 1).collect();
        match self.len() {
            0 => format!("no {}", member.one()),
            1 => format!("{} {}", member.one(), parts[0]),
            _ if parts.len() <= SHOWN => format!("{} {}", member.many(), list(parts, SHOWN)),
            ranks => format!("{} ({}, …)", counted(ranks, member.one()), parts[..SHOWN].join(", ")),
        }
    }

    pub(crate) fn contains(&self, rank: u32) -> bool {
        self.0.get(self.0.partition_point(|run| *run.end() < rank)).is_some_and(|run| run.contains(&rank))
    }

    pub(crate) fn last(&self) -> Option<u32> {
        self.0.last().map(|run| *run.end())
    }

    /// The ranks in any of the ranges that are not in this set.
    pub(crate) fn absent_from_any(&self, ranges: &[RangeInclusive<u32>]) -> Self {
        let mut gaps: Vec<_> = ranges.iter().flat_map(|range| self.absent_from(range.clone()).0).collect();
        sort::by_key(&mut gaps, |gap| *gap.start());
        gaps.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        Self(gaps)
    }

    pub(crate) fn absent_from(&self, all: RangeInclusive<u32>) -> Self {
        let starts = [Some(*all.start())].into_iter().chain(self.0.iter().map(|run| run.end().checked_add(1)));
        let ends = self.0.iter().map(|run| run.start().checked_sub(1)).chain([Some(*all.end())]);
        let gaps = starts.zip(ends).filter_map(|(start, end)| Some(start?.max(*all.start())..=end?.min(*all.end())));
        Self(gaps.filter(|gap| !gap.is_empty()).collect())
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        let mut ranks: Vec<u32> = ranks.into_iter().collect();
        ranks.sort_unstable();
        let mut set = Self::default();
        ranks.into_iter().for_each(|rank| set.push(rank));
        set
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.called(Member::Rank))
    }
}
