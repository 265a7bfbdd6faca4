//! A second source of samples, for a thread that keeps blocking on a busy CPU.
//!
//! A CPU timer rings only at the kernel's ticks. Such a thread also gets its CPU back at a tick, so its loop falls into
//! step with them, and the samples keep hitting the same part of it. perf's task clock owes nothing to the tick. It
//! slows each switch of tasks and may be denied, so the watching thread starts it only where it is needed.
//!
//! Its period is exact, and so would fall into step with a loop whose length divides it. Random pauses prevent that.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use rtau_perf::{Machine, Overflow, Trigger};

use super::sampler::{SAMPLING, Sampler};
use crate::record::table::mix;
use crate::settings::warnings;
use crate::sys::alarm;
use crate::sys::thread::now;

/// One in so many looks pauses the clock until the next. Its period is that much shorter.
const LOOKS_PER_PAUSE: u64 = 4;

#[derive(Default)]
pub(crate) struct FineClock {
    /// A bit for each of the latest looks: whether the thread had waited for a CPU since the one before.
    delays: u8,
    running: Option<Overflow>,
    is_paused: bool,
}

impl FineClock {
    /// To be called at each look at the sampler's thread.
    pub(crate) fn follow(&mut self, sampler: &Sampler, was_delayed: bool) {
        static CLOCK: OnceLock<Option<Trigger>> = OnceLock::new();
        const DENIED: &str = "a thread that keeps blocking had to share its CPU, and perf_event_open is denied, so its \
                              samples may favour one part of its loop";
        let Some(source) = SAMPLING.get().map(|it| &it.source).filter(|source| source.is_timer()) else { return };
        self.delays = self.delays << 1 | u8::from(was_delayed);
        let (was_running, owner) = (self.running.is_some(), sampler.owner.load(Relaxed));
        let is_needed = (was_running || self.delays.count_ones() >= 4) && sampler.pace.goes_by_ticks();
        if !(is_needed && owner != 0 && alarm::handler_is_ours()) {
            self.running = None;
        } else if !was_running {
            let clock = CLOCK.get_or_init(|| Trigger::new(&Machine::detect(), "task-clock").ok());
            let period = source.fine_period() - source.fine_period() / LOOKS_PER_PAUSE;
            self.running = clock.as_ref().and_then(|it| it.start_for(owner, period, alarm::SIGNAL).ok());
            self.is_paused = false;
            if self.running.is_none() {
                warnings::note("Samples in step", DENIED);
                self.delays = 0;
            }
        }
        if let Some(clock) = &self.running {
            let pauses = (mix(now().subsec_nanos() as usize, 0) >> 32).is_multiple_of(LOOKS_PER_PAUSE);
            if std::mem::replace(&mut self.is_paused, pauses) != pauses {
                if pauses { clock.stop() } else { clock.start() }
            }
        }
        sampler.has_fine_clock.store(self.running.is_some(), Relaxed);
    }
}
