//! A second source of samples, for a thread that keeps blocking on a busy CPU.
//!
//! A CPU timer rings only at the kernel's ticks. Such a thread also gets its CPU back at a tick, so its loop falls into
//! step with them, and the samples keep hitting the same part of it. perf's task clock owes nothing to the tick. It
//! slows each switch of tasks and may be denied, so the watching thread starts it only where it is needed.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use rtau_perf::{Machine, Overflow, Trigger};

use super::sampler::{SAMPLING, Sampler};
use crate::settings::warnings;
use crate::sys::alarm;

#[derive(Default)]
pub(crate) struct FineClock {
    /// A bit for each of the latest looks: whether the thread had waited for a CPU since the one before.
    delays: u8,
    running: Option<Overflow>,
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
            self.running = clock.as_ref().and_then(|it| it.start_for(owner, source.fine_period(), alarm::SIGNAL).ok());
            if self.running.is_none() {
                warnings::note("Samples in step", DENIED);
                self.delays = 0;
            }
        }
        sampler.has_fine_clock.store(self.running.is_some(), Relaxed);
    }
}
