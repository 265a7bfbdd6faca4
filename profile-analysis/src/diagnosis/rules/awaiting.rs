//! An `async fn` whose calls take far longer than their polls.

use crate::Scope;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::latency::{self, Latency};
use crate::words::{self, duration, percent};

/// The share of the run that its calls together must wait for.
const THRESHOLD: f64 = 0.2;

pub(super) struct Awaiting<'a>(Latency<'a>);

/// Calls overlap, so there is no saying what a cure would save.
pub(super) fn find<'a>(Evidence { summary, load, .. }: &'a Evidence) -> Option<Awaiting<'a>> {
    let latency = latency::of(summary).into_iter().next()?;
    // A task that is ready also waits for as long as others keep the threads busy.
    let polled =
        summary.completed.keys().filter_map(|&id| summary.timer(id, Scope::All, 0)).map(|row| row.inclusive.sum);
    let threads = summary.ranks.iter().map(|times| f64::from(times.team.count.max(1))).sum::<f64>();
    let polled = polled.fold(0.0, f64::max);
    // It may also wait for work that it has handed to other threads, which is then what is slow.
    let running = summary.ranks.iter().map(|times| times.team.delays.running).sum::<f64>();
    let is_busy = polled >= 0.8 * load.run * threads || running - polled >= 0.5 * load.run * summary.ranks.len() as f64;
    let mostly_waits = latency.own_waiting_us >= 0.5 * latency.completed.total_us;
    (!is_busy && mostly_waits && load.matters(latency.own_waiting_us / summary.ranks.len() as f64, THRESHOLD))
        .then_some(Awaiting(latency))
}

impl Claim for Awaiting<'_> {
    fn subject(&self) -> Subject {
        Subject::Function
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.0.timer))
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let Latency { timer, completed, own_waiting_us, .. } = self.0;
        let (name, each) = (phrases::located(&summary.names, timer), duration(completed.total_us / completed.calls));
        let share = percent(own_waiting_us / completed.total_us);
        let calls = words::counted(completed.calls as usize, "call");
        Words {
            headline: format!("{name} takes {each} a call, and spends {share} of that waiting at its own awaits."),
            details: vec![
                format!(
                    "That is the mean of {calls}, from the first poll to completion. The longest took {}.",
                    duration(completed.longest_us)
                ),
                "Look at what it awaits. Its polls are not what makes it slow.".to_owned(),
            ],
            gist: None,
        }
    }
}
