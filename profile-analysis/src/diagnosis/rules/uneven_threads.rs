//! A loop or a pool whose threads wait for the busiest of them.

use rtau_writer::sort;

use crate::Scope;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::slow_ranks::DEVIATIONS;
use crate::diagnosis::phrases;
use crate::threading::{Tally, Team};
use crate::words::{self, RankSet, capitalised, code, duration};

/// The share of the run that one team must lose, or else all together.
const THRESHOLDS: (f64, f64) = (0.05, 0.15);

pub(super) struct UnevenThreads<'a> {
    saving: f64,
    ranks: Vec<u32>,
    /// The one that loses the most comes first. Never empty.
    teams: Vec<&'a Tally>,
}

pub(super) fn find<'a>(Evidence { summary, load, .. }: &'a Evidence) -> Option<UnevenThreads<'a>> {
    let (saving, ranks) = load.saving_of_threads(|team| team.uneven);
    let mut teams: Vec<_> =
        summary.threading.teams.values().filter(|tally| load.matters(tally.worst.notable_unevenness(), 0.0)).collect();
    sort::by(&mut teams, |a, b| b.uneven.total_cmp(&a.uneven).then(a.worst.timer.cmp(&b.worst.timer)));
    let of_first = teams.first()?.worst.notable_unevenness().min(saving);
    let matters = load.matters(of_first, THRESHOLDS.0) || load.matters(saving, THRESHOLDS.1);
    let is_sure = teams[0].worst.is_region || of_first > error_of_pool(&teams[0].worst);
    (matters && is_sure).then_some(UnevenThreads { saving, ranks, teams })
}

/// A pool's waits are estimates, from a look at each thread about every 10 ms.
fn error_of_pool(pool: &Team) -> f64 {
    const LOOK: f64 = 10_000.0;
    let (work, length) = (pool.mean_work(), pool.length);
    (DEVIATIONS * (LOOK * work * (1.0 - work / length)).sqrt()).max(DEVIATIONS * LOOK)
}

/// `thread 3`, or `threads 0-2`.
fn threads(numbers: impl Iterator<Item = u32>) -> String {
    RankSet::from_iter(numbers).to_string().replace("rank", "thread")
}

impl Claim for UnevenThreads<'_> {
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
        let team = &self.teams[0].worst;
        Some(Blamed::Timer(if team.is_region { team.timer } else { team.function }))
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let (names, Tally { rank, worst: team @ Team { work, losses, .. }, .. }) = (&summary.names, self.teams[0]);
        let (mean, of_rank) = (team.mean_work(), phrases::of_rank(summary, *rank));
        let place = phrases::located(names, team.timer);
        let what = if team.is_region { place } else { format!("the pool that runs {place}") };
        let function = phrases::function(summary, team.function, Scope::All);
        let mut details = Vec::new();
        let headline = if losses.steady >= losses.moving {
            let (busy, rest): (Vec<(u32, f64)>, Vec<_>) =
                work.iter().partition(|it| it.1 >= mean + losses.steady / 2.0);
            let each = |side: &[(u32, f64)]| {
                let time = duration(side.iter().map(|it| it.1).sum::<f64>() / side.len().max(1) as f64);
                if side.len() > 1 { time + " on average" } else { time }
            };
            let [first, others] = [&busy, &rest].map(|side| threads(side.iter().map(|it| it.0)));
            details.extend((function != what).then(|| format!("The extra work is mostly in {function}.")));
            let works = if busy.len() == 1 { "works" } else { "work" };
            format!(
                "Uneven threads: in {what}, {first}{of_rank} {works} for {}, {others} for {}.",
                each(&busy),
                each(&rest)
            )
        } else {
            details.push("Their totals are about even, so the busiest thread is another each time, or there is too little work for all.".to_owned());
            let (count, waiting) = (work.len(), duration(losses.steady + losses.moving));
            format!(
                "Uneven threads: in {what}, the {count} threads{of_rank} each wait for {waiting} of {} on average.",
                duration(team.length)
            )
        };
        let others = self.teams[1..].iter().map(|it| {
            format!("{} ({})", code(&names.timer(it.worst.timer).name), duration(it.worst.notable_unevenness()))
        });
        if self.teams.len() > 1 {
            let loss = duration(team.notable_unevenness());
            details.push(format!("That loses {loss}. Also uneven: {}.", words::list(others, 3)));
        }
        details.push(match team.is_region {
            true => "If it has loops, try schedule(dynamic) or schedule(guided). Otherwise share out what one thread does alone there.",
            false => "Cut the work into smaller pieces, which each thread takes when it is free.",
        }.to_owned());
        let gist = format!(
            "{} is uneven{}: threads wait for the busiest one.",
            capitalised(&what),
            if self.ranks.is_empty() {
                String::new()
            } else {
                format!(" on {}", RankSet::from_iter(self.ranks.iter().copied()))
            }
        );
        Words { headline, details, gist: Some(gist) }
    }
}
