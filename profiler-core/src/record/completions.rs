//! How long the calls of each `async fn` took, from the first poll to completion.

use std::ptr;

use rtau_writer::row_data::Datum;

use super::meter::Counter;
use super::rows::Rows;
use super::site::Timer;
use super::table::{Entry, Table, address, mix};

/// The calls that completed on one thread.
pub(crate) struct Completions(Table<OfTimer>);

struct OfTimer {
    timer: &'static Timer,
    calls: Counter,
    ticks: Counter,
    longest: Counter,
}

impl Entry for OfTimer {
    fn hash(&self) -> u64 {
        mix(0, address(self.timer))
    }
}

impl Completions {
    pub(super) fn new() -> Self {
        Self(Table::new())
    }

    /// False if the timer needs an entry first.
    #[inline]
    pub(crate) fn add(&self, timer: &'static Timer, ticks: u64) -> bool {
        let Some(known) = self.0.find(mix(0, address(timer)), |it| ptr::eq(it.timer, timer)) else { return false };
        known.ticks.add(ticks);
        known.longest.set(known.longest.get().max(ticks));
        known.calls.add(1);
        true
    }

    pub(crate) fn add_first(&self, timer: &'static Timer, ticks: u64) {
        self.0.insert(OfTimer { timer, calls: 1.into(), ticks: ticks.into(), longest: ticks.into() });
    }

    pub(crate) fn add_to(&self, rows: &mut Rows, nanoseconds: impl Fn(u64) -> u64) {
        for OfTimer { timer, calls, ticks, longest } in self.0.iter() {
            let (calls, time, longest) = (calls.get(), nanoseconds(ticks.get()), nanoseconds(longest.get()));
            rows.data.extend(rows.position_of(timer).map(|row| (row, Datum::Completed { calls, time, longest })));
        }
    }
}
