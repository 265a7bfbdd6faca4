//! Books each step, with its samples, by its site, by its length, and by whether this thread was late in it.
//!
//! ```text
//! rank 0   │ work ..... │ waiting ........... │   early
//! rank 1   │ work ........................... ││  late
//! ```
//!
//! A step is equally long on all ranks that meet in it. So a reader can set the late steps of a length against the early
//! ones of that length, and the difference in their work is what the others waited for. Steps in which nobody waits have
//! lengths of their own, and so stay out of that.

use rtau_writer::waiting;

use super::held::{Held, Place};
use super::sites::Site;
use crate::record::meter::Counter;
use crate::record::table::{Entry, Table, mix};
use crate::sys::memory::OptionalLink;

/// For each thread.
const MAX_KINDS: usize = 2048;
const MAX_SHARES: usize = 16_384;
/// A thread is late in a step if it waits for less than one part in so many.
const LATE: u64 = 16;

/// A thread's running totals, in ticks.
#[derive(Clone, Copy)]
pub(super) struct Clocks {
    /// Outside the calls that can wait, and inside them.
    pub(super) work: u64,
    pub(super) calls: u64,
    pub(super) waiting: u64,
}

/// The steps of one site, length and lateness.
pub(super) struct Kind {
    pub(super) node: u32,
    class: u32,
    is_late: bool,
    count: Counter,
    work: Counter,
    in_calls: Counter,
    waiting: Counter,
    samples: Counter,
}

pub(super) struct Share {
    pub(super) kind: &'static Kind,
    pub(super) place: Place,
    pub(super) weight: Counter,
}

fn hash_of_kind(node: u32, class: u32, is_late: bool) -> u64 {
    mix(node as usize, 2 * class as usize + usize::from(is_late))
}

impl Entry for Kind {
    fn hash(&self) -> u64 {
        hash_of_kind(self.node, self.class, self.is_late)
    }
}

impl Entry for Share {
    fn hash(&self) -> u64 {
        mix(self.kind.hash() as usize, self.place.to_word() as usize)
    }
}

pub(super) struct Steps {
    /// The site of the step that is open, the clocks at its start, and its samples.
    site: OptionalLink<Site>,
    start: [Counter; 3],
    held: Held,
    pub(super) kinds: Table<Kind>,
    pub(super) shares: Table<Share>,
}

impl Steps {
    pub(super) fn new() -> Self {
        let (kinds, shares) = (Table::new(), Table::new());
        Self { site: OptionalLink::none(), start: Default::default(), held: Held::new(), kinds, shares }
    }

    pub(super) fn is_open(&self) -> bool {
        self.site.get().is_some()
    }

    pub(super) fn open(&self, site: &'static Site, start: Clocks) {
        self.site.set(Some(site));
        self.start.iter().zip([start.work, start.calls, start.waiting]).for_each(|(clock, ticks)| clock.set(ticks));
        self.held.clear();
    }

    /// That of the step that is open, up to these clocks.
    pub(super) fn work_until(&self, now: Clocks) -> u64 {
        now.work.saturating_sub(self.start[0].get())
    }

    /// For the step that is open.
    pub(super) fn add_samples(&self, samples: &Held) {
        samples.iter().for_each(|(place, weight)| self.held.add(place, weight));
    }

    pub(super) fn close(&self, end: Clocks, ticks_per_ms: u64) -> Option<()> {
        let node = self.site.get()?.node;
        self.site.set(None);
        let since = |index: usize, ticks: u64| ticks.saturating_sub(self.start[index].get());
        let (work, waiting) = (since(0, end.work), since(2, end.waiting));
        let length = work + since(1, end.calls);
        let is_late = LATE * waiting < length;
        // Steps with other work are kept apart. So are those in which a thread takes its waiting for transfer.
        let eighths = (8 * work / length.max(1)).min(7) as u32;
        let class = 8 * class_of(length as f64 * 1e6 / ticks_per_ms as f64) + eighths;

        let known = self
            .kinds
            .find(hash_of_kind(node, class, is_late), |it| (it.node, it.class, it.is_late) == (node, class, is_late));
        let kind = known.or_else(|| {
            let [count, work, in_calls, waiting, samples] = Default::default();
            (self.kinds.len() < MAX_KINDS)
                .then(|| self.kinds.insert(Kind { node, class, is_late, count, work, in_calls, waiting, samples }))
        })?;
        kind.work.add(work);
        kind.in_calls.add(length - work);
        kind.waiting.add(waiting);
        kind.count.add(1);
        for (place, weight) in self.held.iter() {
            let new = Share { kind, place, weight: Counter::new() };
            let known = self.shares.find(new.hash(), |it| std::ptr::eq(it.kind, kind) && it.place == place);
            known.or_else(|| (self.shares.len() < MAX_SHARES).then(|| self.shares.insert(new)))?.weight.add(weight);
            kind.samples.add(1);
        }
        Some(())
    }
}

/// Four times the binary logarithm. Squaring twice spares every program the maths library.
fn class_of(nanoseconds: f64) -> u32 {
    let (square, bias) = (nanoseconds.max(1.0) * nanoseconds.max(1.0), f64::MAX_EXP as u32 - 1);
    ((square * square).to_bits() >> (f64::MANTISSA_DIGITS - 1)) as u32 - bias
}

impl Kind {
    pub(super) fn length(&self) -> u64 {
        self.work.get() + self.in_calls.get()
    }

    pub(super) fn record(&self, site: u64, nanoseconds: &dyn Fn(u64) -> u64) -> waiting::Steps {
        let [work, in_calls, waiting] =
            [&self.work, &self.in_calls, &self.waiting].map(|ticks| nanoseconds(ticks.get()));
        let (class, is_late) = (self.class.into(), self.is_late.into());
        waiting::Steps {
            site,
            class,
            is_late,
            count: self.count.get(),
            work,
            in_calls,
            waiting,
            samples: self.samples.get(),
        }
    }
}
