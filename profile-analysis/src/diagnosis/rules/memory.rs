//! Memory that is still growing when the run ends.

use crate::diagnosis::claim::{Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::waiting::course::Growth;
use crate::words::{RankSet, bytes, duration};

/// In microseconds. A shorter run may still be filling its arrays for the first time.
const SHORTEST_RUN: f64 = 1e6;

pub(super) struct MemoryGrowth<'a> {
    all: &'a [Growth],
    most: &'a Growth,
}

pub(super) fn find<'a>(Evidence { summary, load, .. }: &'a Evidence) -> Option<MemoryGrowth<'a>> {
    let (all, gain) = (&summary.course.growths, |it: &Growth| it.to.1 - it.from.1);
    let most = all.iter().max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
    (load.run >= SHORTEST_RUN).then_some(MemoryGrowth { all, most })
}

impl Claim for MemoryGrowth<'_> {
    fn subject(&self) -> Subject {
        Subject::Memory
    }

    fn ranks(&self) -> Vec<u32> {
        self.all.iter().map(|growth| growth.rank).collect()
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let Growth { rank, from, to } = *self.most;
        let (of_rank, rate) = (phrases::of_rank(summary, rank), bytes(1e6 * (to.1 - from.1) / (to.0 - from.0)));
        let others = RankSet::from_iter(self.ranks().into_iter().filter(|&other| other != rank));
        let details = [
            Some(format!("It goes from {} at {} after the start to {} at the end, by {rate}/s.", bytes(from.1), duration(from.0), bytes(to.1))),
            (!others.is_empty()).then(|| format!("It also grows on {others}.")),
            Some("If that is not meant, a run with TAU_EBS_SOURCE=page-faults and `rtau report --samples` name the lines that touch new memory.".to_owned()),
        ];
        Words {
            headline: format!("The memory{of_rank} keeps growing."),
            details: details.into_iter().flatten().collect(),
            gist: None,
        }
    }
}
