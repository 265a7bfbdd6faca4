//! What a thread did lately between its blocking calls, in bounded memory.

use foldhash::HashMap;

use crate::trace::Symbol;

/// Past this many, the older stretches are joined in pairs, so that detail fades with age.
const MAX_STRETCHES: usize = 32;
/// The most timers that a stretch remembers.
const MAX_TIMERS: usize = 16;

/// Exclusive nanoseconds by timer. `None` is the time outside every timer.
type Times = Vec<(Option<Symbol>, u64)>;

/// The time from one blocking call to the next, or several of those.
#[derive(Clone)]
struct Stretch {
    start: u64,
    end: u64,
    /// Outside blocking calls.
    work: u64,
    times: Times,
}

impl Stretch {
    /// The fraction of it that lies between two times.
    fn part(&self, from: u64, to: u64) -> f64 {
        self.end.min(to).saturating_sub(self.start.max(from)) as f64 / (self.end - self.start) as f64
    }

    fn joined(&self, next: &Self) -> Self {
        let times = largest(self.times.iter().chain(&next.times).copied().collect());
        Self { start: self.start, end: next.end, work: self.work + next.work, times }
    }
}

fn largest(mut times: Times) -> Times {
    times.sort_unstable();
    times.dedup_by(|later, kept| {
        later.0 == kept.0 && {
            kept.1 += later.1;
            true
        }
    });
    times.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    times.truncate(MAX_TIMERS);
    times.shrink_to_fit();
    times
}

#[derive(Default)]
pub(super) struct History {
    stretches: Vec<Stretch>,
    /// The stretch that is under way: its start, its end so far, and its times.
    open: Option<(u64, u64)>,
    times: HashMap<Option<Symbol>, u64>,
}

impl History {
    pub fn add(&mut self, timer: Option<Symbol>, from: u64, to: u64) {
        if from < to {
            self.open = Some((self.open.map_or(from, |(start, _)| start), to));
            *self.times.entry(timer).or_default() += to - from;
        }
    }

    /// A blocking call starts.
    pub fn end_stretch(&mut self) {
        self.stretches.extend(self.open_stretch());
        self.open = None;
        self.times.clear();
        if self.stretches.len() == MAX_STRETCHES {
            let older = self.stretches[..MAX_STRETCHES / 2].chunks(2);
            let joined: Vec<_> = older.map(|pair| pair[0].joined(&pair[1])).collect();
            self.stretches.splice(..MAX_STRETCHES / 2, joined);
        }
    }

    fn open_stretch(&self) -> Option<Stretch> {
        let times = || largest(self.times.iter().map(|(&timer, &time)| (timer, time)).collect());
        self.open.map(|(start, end)| Stretch { start, end, work: end - start, times: times() })
    }

    fn visit(&self, from: u64, to: u64, mut visit: impl FnMut(&Stretch)) {
        let open = self.open.filter(|&(start, _)| start < to).and_then(|_| self.open_stretch());
        let recent = &self.stretches[self.stretches.partition_point(|stretch| stretch.end <= from)..];
        recent.iter().chain(&open).filter(|stretch| stretch.start < to && stretch.end > from).for_each(&mut visit);
    }

    /// When the thread last entered a blocking call between two times.
    pub fn last_blocked(&self, from: u64, to: u64) -> Option<u64> {
        self.stretches.iter().rev().map(|stretch| stretch.end).find(|&end| end <= to).filter(|&end| end > from)
    }

    /// The nanoseconds outside blocking calls between two times.
    pub fn work(&self, from: u64, to: u64) -> f64 {
        let mut work = 0.0;
        self.visit(from, to, |stretch| work += stretch.work as f64 * stretch.part(from, to));
        work
    }

    /// The timers in which this thread spent more before it arrived than `other` did before it began to wait, each
    /// with its share of that excess. Both count from `in_step`.
    pub fn excess(&self, other: &Self, in_step: u64, waits_from: u64, arrival: u64) -> Vec<(Option<Symbol>, f64)> {
        // A stretch has no order within it, so a part of one would mix up its timers.
        let mut since = in_step;
        self.visit(in_step, arrival, |stretch| since = since.min(stretch.start));
        let mut excess: Vec<(Option<Symbol>, f64)> = Vec::new();
        for (history, until, sign) in [(self, arrival, 1.0), (other, waits_from, -1.0)] {
            history.visit(since, until, |stretch| {
                let weight = sign * stretch.part(since, until);
                excess.extend(stretch.times.iter().map(|&(timer, time)| (timer, weight * time as f64)));
            });
        }
        excess.sort_by_key(|&(timer, _)| timer);
        let sums = excess.chunk_by(|a, b| a.0 == b.0).map(|parts| (parts[0].0, parts.iter().map(|part| part.1).sum()));
        let sums: Vec<_> = sums.filter(|&(_, time): &(_, f64)| time > 0.0).collect();
        let total: f64 = sums.iter().map(|sum| sum.1).sum();
        sums.into_iter().map(|(timer, time)| (timer, time / total)).collect()
    }
}
