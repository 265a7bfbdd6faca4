//! The main thread works alone while the others idle.

use rtau_writer::sort;

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::threading::ThreadTimes;
use crate::words::{self, duration, percent};
use crate::{RankTimes, Scope, TimerId};

/// The share of the run that must be lost, and the least microseconds. Every program takes a moment to start.
const THRESHOLD: (f64, f64) = (0.1, 50_000.0);
/// A function with this share of the serial part is named.
const NOTABLE: f64 = 0.1;

pub(super) struct Serial<'a> {
    saving: f64,
    ranks: Vec<u32>,
    worst: &'a RankTimes,
    /// With their shares of it, the largest first. Never empty.
    functions: Vec<(TimerId, f64)>,
}

pub(super) fn find<'a>(Evidence { summary, load, .. }: &'a Evidence) -> Option<Serial<'a>> {
    let (saving, ranks) = load.saving_of_threads(ThreadTimes::serial_loss);
    let worst = summary.ranks.iter().max_by(|a, b| a.team.serial_loss().total_cmp(&b.team.serial_loss()))?;
    let all: f64 = summary.threading.serial.values().sum();
    let mut functions: Vec<_> =
        summary.threading.serial.iter().map(|(&function, time)| (function, time / all)).collect();
    sort::by(&mut functions, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    functions.truncate(functions.partition_point(|&(_, share)| share >= NOTABLE).max(1));
    let matters = all > 0.0 && load.matters(saving, THRESHOLD.0) && saving >= THRESHOLD.1;
    matters.then_some(Serial { saving, ranks, worst, functions })
}

impl Claim for Serial<'_> {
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
        Some(Blamed::Timer(self.functions[0].0))
    }

    fn words(&self, Evidence { summary, load, .. }: &Evidence) -> Words {
        let ThreadTimes { serial, count, .. } = self.worst.team;
        let (time, share, of_rank) =
            (duration(serial), percent(serial / load.run), phrases::of_rank(summary, self.worst.rank));
        let idle = if count == 2 { "the other one idles".to_owned() } else { format!("{} others idle", count - 1) };
        let function = |id| phrases::function(summary, id, Scope::Main);
        let parts = self.functions.iter().map(|&(id, share)| format!("{} in {}", percent(share), function(id)));
        let (first, most) =
            (function(self.functions[0].0), if self.functions[0].1 > 0.5 { "mostly" } else { "most of all" });
        Words {
            headline: format!(
                "Serial part: the main thread{of_rank} works alone for {time}, {share} of the run, while {idle}."
            ),
            details: vec![
                format!("Of that, {}.", words::list(parts, 3).replacen(" in ", " is in ", 1)),
                "Share that work among the threads, or run more ranks with fewer threads each.".to_owned(),
            ],
            gist: Some(format!("The threads wait for serial code for {share} of the run, {most} in {first}.")),
        }
    }
}
