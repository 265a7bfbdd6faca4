//! When a thread's CPU timer is to ring next, and what its sample stands for.
//!
//! Such a timer rings at the first tick after it is due that finds the thread running. In a loop that sleeps briefly,
//! that favours the code next to the sleep. A thread that keeps blocking is therefore called at every tick that finds it
//! running, which favours nothing, and a random share of those calls become samples of equal weight.

use crate::record::meter::Counter;
use crate::record::table::mix;
use crate::sys::alarm;

#[derive(Default)]
pub(super) struct Pace {
    times_blocked: Counter,
    /// A bit for each of the latest calls, the last one lowest: whether the thread had blocked since the one before.
    history: Counter,
}

impl Pace {
    pub(super) fn restart(&self) {
        self.times_blocked.set(alarm::times_blocked());
        self.history.set(0);
    }

    fn goes_by_ticks(&self) -> bool {
        (self.history.get() as u8).count_ones() >= 3
    }

    /// To be called when the timer has rung, `used` nanoseconds after the last time. Gives what a sample now stands
    /// for if one is due, and the time until the next call.
    pub(super) fn advance(&self, period: u64, used: u64, cpu_time: u64) -> (Option<u64>, u64) {
        let (tick, times_blocked) = (alarm::tick(), alarm::times_blocked());
        let ticks = (period / tick).max(1);
        let weight = match self.goes_by_ticks() {
            true => (mix(cpu_time as usize, 0) >> 32).is_multiple_of(ticks).then_some(ticks * tick),
            false => Some(used),
        };
        // A long system call holds the signal back.
        let weight = if used > period + 8 * tick { Some(used) } else { weight };
        self.history.set(self.history.get() << 1 | u64::from(times_blocked != self.times_blocked.get()));
        self.times_blocked.set(times_blocked);
        (weight, if self.goes_by_ticks() { 0 } else { period - cpu_time % period })
    }
}
