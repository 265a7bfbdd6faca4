//! Ranks that run something one after another.

use crate::ROOT;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::waiting::turns::Turns;
use crate::words::{self, duration, percent};

pub(super) fn find<'a>(evidence: &'a Evidence) -> Option<&'a Turns<'a>> {
    evidence.patterns.turns.as_ref()
}

impl Claim for &Turns<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.waiting)
    }

    fn timer(&self) -> Option<Blamed> {
        self.functions.first().filter(|&&(name, _)| name != ROOT).map(|&(name, _)| Blamed::Named(name.to_owned()))
    }

    fn words(&self, Evidence { summary, load, patterns, .. }: &Evidence) -> Words {
        let (ranks, time, share) = (load.work.len(), duration(self.waiting), percent(self.waiting / load.run));
        let functions =
            words::list(self.functions.iter().map(|&(name, row)| phrases::work_at(&summary.names, name, row)), 3);
        let place = if self.functions.is_empty() { String::new() } else { format!(" in {functions}") };
        let most = patterns.sites.iter().max_by(|a, b| a.all.waiting_us.total_cmp(&b.all.waiting_us));
        let details = [
            most.map(|site| format!("They wait most in {}.", phrases::site(site))),
            self.functions.is_empty().then(|| {
                "Too few samples fell into the turns to name their function. A run with TAU_TRACE=1 would show its timer.".to_owned()
            }),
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
