//! One site's calls, by their size.
//!
//! The shortest call is what the transfer costs when nobody is late. Calls of up to twice that are *quick*: they give its
//! usual cost, and the rest of a longer call is waiting.

use rtau_writer::calls::Kind;
use rtau_writer::waiting::{self, Polls, SIZE_CLASSES, size_class};

use crate::record::meter::Counter;
use crate::sys::memory::{OptionalLink, leak};

/// Times are in ticks.
pub(super) struct Site {
    pub(super) node: u32,
    pub(super) kind: Kind,
    sizes: [OptionalLink<Sizes>; SIZE_CLASSES],
    pub(super) polls: Counter,
    pub(super) in_polls: Counter,
    pub(super) between_polls: Counter,
    pub(super) from_any: Counter,
}

#[derive(Default)]
struct Sizes {
    calls: Counter,
    time: Counter,
    bytes: Counter,
    shortest: Counter,
    quick_calls: Counter,
    quick_time: Counter,
    /// The shortest call, unless that is too long to be a transfer.
    transfer: Counter,
}

impl Site {
    pub(super) fn new(node: u32, kind: Kind) -> Self {
        let [polls, in_polls, between_polls, from_any] = [const { Counter::new() }; _];
        Self {
            node,
            kind,
            sizes: std::array::from_fn(|_| OptionalLink::none()),
            polls,
            in_polls,
            between_polls,
            from_any,
        }
    }

    /// Returns the part of the call's time that seems to be waiting.
    #[inline(always)]
    pub(super) fn add(&self, time: u64, bytes: u64, ticks_per_ms: &Counter) -> u64 {
        let sizes = match self.sizes[size_class(bytes)].get() {
            Some(sizes) if time >= sizes.shortest.get() => sizes,
            _ => self.add_shortest(time, bytes, ticks_per_ms.get()),
        };
        sizes.calls.add(1);
        sizes.time.add(time);
        sizes.bytes.add(bytes);
        let is_quick = u64::from(time <= 2 * sizes.shortest.get());
        sizes.quick_calls.add(is_quick);
        sizes.quick_time.add(is_quick * time);
        u64::from(time > 2 * sizes.transfer.get()) * (time - sizes.transfer.get())
    }

    #[cold]
    #[inline(never)]
    fn add_shortest(&self, time: u64, bytes: u64, ticks_per_ms: u64) -> &'static Sizes {
        let place = &self.sizes[size_class(bytes)];
        let sizes = place.get().unwrap_or_else(|| leak(Sizes::default()));
        // The earlier ones were not quick after all.
        if sizes.quick_time.get() > (2 * time).saturating_mul(sizes.quick_calls.get()) {
            sizes.quick_calls.set(0);
            sizes.quick_time.set(0);
        }
        let longest = self.kind.longest_transfer(bytes) as f64 * 1e-6 * ticks_per_ms as f64;
        sizes.shortest.set(time);
        sizes.transfer.set(time.min(longest as u64));
        place.set(Some(sizes));
        sizes
    }

    pub(super) fn sizes(&self, site: u64, nanoseconds: &dyn Fn(u64) -> u64) -> Vec<waiting::Sizes> {
        let record = |(class, sizes): (u64, &OptionalLink<Sizes>)| {
            let Sizes { calls, time, bytes, shortest, quick_calls, quick_time, .. } = sizes.get()?;
            let [time, shortest, quick_time] = [time, shortest, quick_time].map(|ticks| nanoseconds(ticks.get()));
            let (calls, bytes, quick_calls) = (calls.get(), bytes.get(), quick_calls.get());
            Some(waiting::Sizes { site, class, calls, time, bytes, shortest, quick_calls, quick_time })
        };
        (0..).zip(&self.sizes).filter_map(record).collect()
    }

    pub(super) fn polls(&self, site: u64, nanoseconds: &dyn Fn(u64) -> u64) -> Option<Polls> {
        let [time, between, from_any] =
            [&self.in_polls, &self.between_polls, &self.from_any].map(|it| nanoseconds(it.get()));
        (time + between + from_any > 0).then(|| Polls { site, calls: self.polls.get(), time, between, from_any })
    }
}
