//! Ranks that run something one after another.

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::patterns::Turns;
use crate::diagnosis::phrases;
use crate::words::{duration, percent};

pub(super) fn find<'a>(evidence: &'a Evidence) -> Option<&'a Turns> {
    evidence.patterns.turns.as_ref()
}

impl Claim for &Turns {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.waiting)
    }

    fn timer(&self) -> Option<Blamed> {
        self.function.map(|(function, _)| Blamed::Timer(function))
    }

    fn words(&self, Evidence { summary, load, patterns, .. }: &Evidence) -> Words {
        let (ranks, time, share) = (load.work.len(), duration(self.waiting), percent(self.waiting / load.run));
        let place = self
            .function
            .map(|(id, _)| format!(" in {}", phrases::function(summary, id, load.mpi_scope)))
            .unwrap_or_default();
        let sign = match self.function {
            Some((_, each)) => {
                let others = duration(each * (ranks - 1) as f64);
                format!(
                    "A rank spends {} there on average, and the others' times there add up to {others}.",
                    duration(each)
                )
            }
            None => format!(
                "All their work adds up to {}, in a run of {}.",
                duration(load.work_spread.sum),
                duration(load.run)
            ),
        };
        let most = patterns.sites.iter().max_by(|a, b| a.all.waiting_us.total_cmp(&b.all.waiting_us));
        let details = [
            Some(sign),
            most.map(|site| format!("They wait most in {}.", phrases::site(site))),
            Some(
                "Let them do it at the same time: use a collective call, or pass the work on in smaller pieces."
                    .to_owned(),
            ),
        ];
        Words {
            headline: format!(
                "Taking turns: the {ranks} ranks work one after another{place}, and on average wait for {time} or more, {share} of the run."
            ),
            details: details.into_iter().flatten().collect(),
            gist: Some(format!("The ranks take turns{place}, while the others wait.")),
        }
    }
}
