//! Parallel regions that have too little work to pay for starting and joining their threads.

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::threading::Tally;
use crate::words::{self, capitalised, duration, percent};

/// The share of the run that must be lost, and the least microseconds. The first region also pays for making the threads.
const THRESHOLD: (f64, f64) = (0.1, 50_000.0);

pub(super) struct SmallRegions<'a> {
    saving: f64,
    ranks: Vec<u32>,
    /// The one that loses the most, and its share of what all do.
    region: &'a Tally,
    share: f64,
}

pub(super) fn find<'a>(Evidence { summary, load, .. }: &'a Evidence) -> Option<SmallRegions<'a>> {
    let ((saving, ranks), all) = (load.saving_of_threads(|team| team.small), summary.threading.teams.values());
    let region = all.clone().max_by(|a, b| a.small.total_cmp(&b.small))?;
    let share = region.small / all.map(|tally| tally.small).sum::<f64>();
    (load.matters(saving, THRESHOLD.0) && saving >= THRESHOLD.1).then_some(SmallRegions {
        saving,
        ranks,
        region,
        share,
    })
}

impl Claim for SmallRegions<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        self.ranks.clone()
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.region.worst.timer))
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let team = &self.region.worst;
        let (place, each) =
            (phrases::located(&summary.names, team.timer), |time: f64| duration(time / team.calls.max(1.0)));
        let (work, loss) = (each(team.mean_work()), each(team.losses.small));
        let calls = words::count(team.calls);
        let runs = if team.calls > 1.0 { format!("runs {calls} times, each time") } else { "runs once,".to_owned() };
        let details = [
            (self.share < 0.8).then(|| format!("It has {} of what all regions lose in this way.", percent(self.share))),
            Some(
                "Put the region round the outer loop, merge loops, make chunks and tasks larger, or add an if clause."
                    .to_owned(),
            ),
        ];
        Words {
            headline: format!(
                "Too small to pay: {place} {runs} with {work} of work for a thread and {loss} in OpenMP itself."
            ),
            details: details.into_iter().flatten().collect(),
            gist: Some(format!("{} has too little work at a time to pay for its threads.", capitalised(&place))),
        }
    }
}
