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
    /// See [`alarm::time_at_ticks`].
    at_ticks: [Counter; 2],
    /// A bit for each of the latest calls, the last one lowest: whether the thread had blocked since the one before.
    history: Counter,
}

/// What to do now that the timer has rung. Times are in nanoseconds.
#[derive(Default)]
pub(super) struct Step {
    /// What a sample stands for, if one is due.
    pub(super) weight: Option<u64>,
    /// Whether the program has run on with the signal blocked, so that the present place says nothing.
    pub(super) was_held: bool,
    pub(super) until_next: u64,
}

impl Pace {
    pub(super) fn restart(&self) {
        self.times_blocked.set(alarm::times_blocked());
        self.take_time_at_ticks();
        self.history.set(0);
    }

    fn take_time_at_ticks(&self) -> [u64; 2] {
        let now = alarm::time_at_ticks();
        [0, 1].map(|clock| {
            let before = self.at_ticks[clock].get();
            self.at_ticks[clock].set(now[clock]);
            now[clock].saturating_sub(before)
        })
    }

    pub(super) fn goes_by_ticks(&self) -> bool {
        (self.history.get() as u8).count_ones() >= 3
    }

    /// `used` is the CPU time since the timer last rang.
    pub(super) fn advance(&self, period: u64, used: u64, cpu_time: u64) -> Step {
        let (tick, times_blocked, [seen, in_user_space]) =
            (alarm::tick(), alarm::times_blocked(), self.take_time_at_ticks());
        let (ticks, too_long) = ((period / tick).max(1), period + 8 * tick);
        // A long system call holds the signal back too, but that is where its time belongs. And on a busy CPU, a thread
        // can run for long between the ticks, with nothing held back.
        let was_held = used > too_long && in_user_space > too_long.max(used / 2);
        let weight = match self.goes_by_ticks() && used.min(seen) <= too_long {
            true => (mix(cpu_time as usize, 0) >> 32).is_multiple_of(ticks).then_some(ticks * tick),
            false => Some(used),
        };
        self.history.set(self.history.get() << 1 | u64::from(times_blocked != self.times_blocked.get()));
        self.times_blocked.set(times_blocked);
        Step { weight, was_held, until_next: if self.goes_by_ticks() { 0 } else { period - cpu_time % period } }
    }
}
