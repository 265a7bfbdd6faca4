//! A trace shows ranks that keep the others waiting.

use crate::ROOT;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::{Evidence, Laggards, TraceSplit};
use crate::diagnosis::phrases;
use crate::trace::waits::Waits;
use crate::words::capitalised;

pub(super) struct Late<'a> {
    waits: &'a Waits,
    laggards: Laggards,
    split: TraceSplit,
}

pub(super) fn find<'a>(evidence: &'a Evidence) -> Option<Late<'a>> {
    let (waits, load) = (evidence.trace()?, &evidence.load);
    Some(Late { waits, laggards: Laggards::find(waits, load)?, split: TraceSplit::of(waits, load) })
}

impl Claim for Late<'_> {
    fn subject(&self) -> Subject {
        Subject::SlowRanks
    }

    fn ranks(&self) -> Vec<u32> {
        self.laggards.ranks.clone()
    }

    fn timer(&self) -> Option<Blamed> {
        self.laggards.timer.clone().filter(|timer| timer != ROOT).map(Blamed::Named)
    }

    fn words(&self, _: &Evidence) -> Words {
        let headline = format!("{}.", capitalised(&phrases::who_is_late(&self.laggards)));
        Words { headline, details: vec![phrases::trace_split(self.waits, &self.split)], gist: None }
    }
}
