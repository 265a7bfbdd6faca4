//! Tests or probes that keep failing, on all ranks, with no late work to explain that.

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::waiting::sites::Site;
use crate::words::{self, duration, percent};

/// The share of the run that must have no other cause.
const THRESHOLD: f64 = 0.2;

/// With the time in those calls, less the profiler's own. In the gaps, a little work looks like none.
pub(super) struct Polling<'a>(&'a Site<'a>, f64);

pub(super) fn find<'a>(Evidence { summary, patterns, load, calls, .. }: &'a Evidence) -> Option<Polling<'a>> {
    let site = patterns.polling().filter(|_| load.matters(patterns.unexplained(load, calls.file_time), THRESHOLD))?;
    let measuring = summary.cost.as_ref().map_or(0.0, |cost| site.all.calls * cost.timer_ns / 1000.0);
    Some(Polling(site, site.in_polls_us - measuring))
}

impl Claim for Polling<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.1).filter(|&saving| saving > 0.0)
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.0.rows.0))
    }

    fn words(&self, Evidence { load, .. }: &Evidence) -> Words {
        let (site, time) = (phrases::site(self.0), self.0.polling_us);
        let calls = words::count(self.0.all.calls - self.0.sizes.iter().map(|part| part.calls).sum::<f64>());
        let details = [
            format!("They and the gaps between them take {}, {} of the run.", duration(time), percent(time / load.run)),
            "That includes the cost of measuring them, and any work of under 400 ns between two.".to_owned(),
            "If the program works between them, poll less often. If it only waits, a run with TAU_TRACE=1 can show for whom.".to_owned(),
        ];
        Words {
            headline: format!("Polling: on average a rank makes {calls} calls of {site} that find nothing."),
            details: details.into(),
            gist: Some(format!("All ranks poll a lot, most of all with {site}.")),
        }
    }
}
