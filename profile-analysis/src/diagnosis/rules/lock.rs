//! Threads that wait for a lock or a critical section.

use rtau_writer::names::WAITING_FOR_GIL;

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::{Evidence, LONG_STAY, Spot};
use crate::diagnosis::phrases;
use crate::words::{code, duration, percent};
use crate::{Activity, Scope, TimerId};

/// The share of the run that must be lost, and the least microseconds.
const THRESHOLD: (f64, f64) = (0.1, 50_000.0);

pub(super) struct Lock {
    saving: f64,
    ranks: Vec<u32>,
    /// The row of the waiting, or the timer that it fell into.
    timer: TimerId,
    /// Over all threads.
    time: f64,
    /// `None` if they are not counted.
    calls: Option<f64>,
    spot: Option<Spot>,
    /// For how long no thread has moved on, at the end of the run.
    stuck: Option<f64>,
}

pub(super) fn find(Evidence { summary, load, ending, .. }: &Evidence) -> Option<Lock> {
    let (saving, ranks) = load.saving_of_threads(|team| team.lock);
    (load.matters(saving, THRESHOLD.0) && saving >= THRESHOLD.1).then_some(())?;
    let rows = summary.timers(Scope::All, 0).filter(|&(id, _)| summary.names.class(id).activity == Activity::Lock);
    let rows = rows.map(|(id, row)| (id, row.exclusive.sum, Some(row.calls.sum).filter(|&calls| calls > 0.0)));
    let within = summary.threading.locks.iter().map(|(&id, &time)| (id, time, None));
    let (timer, time, calls) = rows.chain(within).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let spot = Spot::of_all(summary, timer, Scope::All).filter(|_| summary.names.class(timer).is_threading());
    let stays = ending.iter().flat_map(|ending| &ending.groups).map(|group| group.open_for_us.unwrap_or(0.0));
    let is_idle = |stay: f64| summary.ranks.iter().all(|times| times.team.work <= load.run - 0.9 * stay);
    let stuck = stays.reduce(f64::min).filter(|&stay| stay >= LONG_STAY && is_idle(stay));
    Some(Lock { saving, ranks, timer, time, calls, spot, stuck })
}

impl Claim for Lock {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        self.stuck.is_none().then_some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        self.ranks.clone()
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.spot.map_or(self.timer, |spot| spot.function)))
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let (names, timer) = (&summary.names, summary.names.timer(self.timer));
        let what = match &*timer.name {
            WAITING_FOR_GIL => "Python's global lock".to_owned(),
            name if self.calls.is_some() => code(name),
            _ => "a lock".to_owned(),
        };
        let site = match self.spot {
            Some(spot) => {
                format!(" in {}", phrases::spot(names, Spot { routine: None, wait: None, is_blocked: false, ..spot }))
            }
            None if timer.class.is_threading() => String::new(),
            None => format!(" in {}", phrases::located(names, self.timer)),
        };
        if let Some(time) = self.stuck.map(duration) {
            return Words {
                headline: format!("Stuck: threads wait for {what}{site}, and none has moved on for {time} or more."),
                details: vec![
                    "Check that all of them take their locks in the same order, and give each one back.".to_owned(),
                ],
                gist: Some("That looks like a deadlock.".to_owned()),
            };
        }
        let each = self.calls.map(|calls| format!(", {} each time", duration(self.time / calls))).unwrap_or_default();
        let details = [
            self.spot
                .filter(|spot| spot.share < 0.8)
                .map(|spot| format!("That line has {} of the waiting.", percent(spot.share))),
            (summary.sample_us == 0.0 && self.spot.is_none())
                .then(|| "With TAU_SAMPLING=1, the next run gives its line.".to_owned()),
            Some(match &*timer.name {
                WAITING_FOR_GIL => "Use processes, or move the work into code that releases the lock.".to_owned(),
                _ => "Do less while holding it, or give each thread a copy of the data and combine those at the end."
                    .to_owned(),
            }),
        ];
        Words {
            headline: format!(
                "Contended lock: threads wait for {what}{site}, for {} in all{each}.",
                duration(self.time)
            ),
            details: details.into_iter().flatten().collect(),
            gist: Some(format!("The threads wait for {what}{site}.")),
        }
    }
}
