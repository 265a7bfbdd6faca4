//! Imbalance that moves from rank to rank, or that cancels in the ranks' totals.

use crate::ROOT;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::patterns::LATE_WORK;
use crate::diagnosis::phrases;
use crate::waiting::blame::{Blame, Cause};
use crate::words::{self, duration, percent};

pub(super) struct Moving<'a> {
    blame: &'a Blame<'a>,
    saving: f64,
}

pub(super) fn find<'a>(Evidence { patterns, load, slow, .. }: &'a Evidence) -> Option<Moving<'a>> {
    let blame = &patterns.blame;
    let saving = blame.explained.min(load.run - load.work_spread.mean);
    let hidden = saving - slow.as_ref().map_or(0.0, |slow| slow.saving);
    let matters = load.matters(hidden, LATE_WORK) || load.matters(saving, LATE_WORK) && 3.0 * hidden >= saving;
    (matters && patterns.turns.is_none()).then_some(Moving { blame, saving })
}

impl Claim for Moving<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<_> = self.blame.causes.iter().filter_map(|cause| cause.rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    fn timer(&self) -> Option<Blamed> {
        self.blame
            .causes
            .first()
            .filter(|cause| cause.function != ROOT)
            .map(|cause| Blamed::Named(cause.function.to_owned()))
    }

    fn words(&self, evidence @ Evidence { summary, load, patterns, slow, .. }: &Evidence) -> Words {
        let (names, causes) = (&summary.names, &self.blame.causes);
        let located = |cause: &Cause| phrases::work_at(names, cause.function, cause.row);
        let own = patterns.sites.iter().find(|site| site.rows == self.blame.sites[0].0);
        let after = own.map(phrases::site).unwrap_or_default();
        let what = match &causes[..] {
            [] => format!("the work before {after}"),
            _ => words::list(causes.iter().map(located), 3),
        };
        let mut details = Vec::from_iter(causes.iter().take(4).map(|cause| {
            let who =
                cause.rank.map_or("The late rank changes".to_owned(), |rank| format!("Rank {rank} is the late one"));
            format!(
                "{} causes {} of that. {who}.",
                words::capitalised(&located(cause)),
                duration(cause.waiting * self.saving / self.blame.explained)
            )
        }));
        if causes.is_empty() {
            details.push(
                "The samples are too few to name the function. A run with TAU_TRACE=1 would name its timer.".to_owned(),
            );
        }
        let most = patterns.sites.iter().max_by(|a, b| a.all.waiting_us.total_cmp(&b.all.waiting_us));
        let most = own.filter(|site| site.all.waiting_us >= 0.5 * self.saving).or(most);
        details.extend(most.map(|site| match () {
            () if site.polling_us > 0.5 * site.all.waiting_us => {
                format!("They wait by polling, in and between calls of {}.", phrases::site(site))
            }
            () if patterns.in_files() > 0.5 * self.saving => {
                format!("They wait inside {}, through no fault of the file system.", phrases::site(site))
            }
            () => format!("Much of that is in {}.", phrases::site(site)),
        }));
        details.extend(phrases::rise(evidence));
        details.push(
            "Even that work out within each step, or synchronise less often so that it evens out by itself.".to_owned(),
        );
        let (time, share) = (duration(self.saving), percent(self.saving / load.run));
        Words {
            headline: format!(
                "Imbalance that the totals hide: on average a rank waits for {time}, {share} of the run, while another is late."
            ),
            details,
            gist: Some(format!(
                "In each step the ranks wait for one that is late, in {what}.{}",
                if slow.is_none() { phrases::rise_in_brief(evidence) } else { String::new() }
            )),
        }
    }
}
