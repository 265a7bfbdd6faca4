//! What a timer costs in this process, and the throttle's policy that follows from it.

use super::state::Runtime;
use super::thread::Thread;
use crate::record::calibration;
use crate::record::throttle::Policy;
use crate::sys::clock::raw_counter;

/// Unless `TAU_THROTTLE_PERCALL` says otherwise, a path is throttled if a timer costs more than 1% of its calls.
const TIMERS_IN_A_TINY_CALL: u64 = 100;

impl Runtime {
    /// Only a thread itself can read its counters at their true cost, so the first thread does this as it starts.
    pub(super) fn measure_timer_cost(&self, thread: &Thread) {
        self.timer_cost.get_or_init(|| match thread.gauge.count_width() {
            0 if self.clock.is_raw => calibration::timer_cost(&raw_counter, 0),
            width => calibration::timer_cost(&thread.gauge, width),
        });
    }

    pub(super) fn timer_cost_in_nanoseconds(&self) -> Option<f64> {
        Some(self.clock.rate().nanoseconds(10 * self.timer_cost.get()?) as f64 / 10.0)
    }

    #[inline]
    pub(crate) fn throttle_policy(thread: &Thread) -> &'static Policy {
        const NEVER: &Policy = &Policy { calls: u64::MAX, tiny: 0, clock_cost: 0 };
        Self::get().map_or(NEVER, |runtime| runtime.throttle_policy.get_or_init(|| runtime.new_policy(thread)))
    }

    #[cold]
    fn new_policy(&self, thread: &Thread) -> Policy {
        Policy {
            calls: self.settings.throttle_calls.max(1).into(),
            tiny: match self.settings.throttle_microseconds {
                Some(microseconds) => self.clock.rate().ticks((microseconds.0 * 1000.0) as u64),
                None => TIMERS_IN_A_TINY_CALL * self.timer_cost.get().unwrap_or(&0),
            },
            clock_cost: calibration::sampled_clock_cost(&thread.gauge),
        }
    }
}
