//! What samples are taken by: `TAU_EBS_SOURCE` and `TAU_EBS_PERIOD`.

use rtau_perf::{Machine, Overflow, Plan, Refusal, Subject, Trigger, TriggerKind};
use rtau_writer::keys::SAMPLE_TIMER as TIMER;

use crate::settings::warnings;
use crate::sys::alarm::{self, CpuTimer};

const TIMER_NAMES: [&str; 4] = [TIMER, "TIME", "CPU_TIME", rtau_perf::THREAD_CPU_TIME];
const DEFAULT_MICROSECONDS: u64 = 10_000;

pub(super) struct Source {
    /// `None` for the timer.
    trigger: Option<Trigger>,
    /// In microseconds or in events.
    pub(super) period: u64,
}

/// One thread's share of a [`Source`].
pub(super) enum Alarm {
    Timer(CpuTimer),
    Overflow(Overflow),
}

impl Source {
    /// Falls back on CPU time, as TAU does.
    pub(super) fn choose(name: &str, period: Option<u64>, rank: u32, kernel_takes_samples: bool) -> Self {
        let warn = |topic, sentence: String| warnings::warn_for_job(rank, topic, sentence);
        let mut period = period;
        if !is_timer(name) {
            match Self::of_event(name, period) {
                Ok(source) => {
                    if period.is_some_and(|asked| asked != source.period) {
                        let least = source.period;
                        warn("TAU_EBS_PERIOD", format!("TAU_EBS_PERIOD is raised to {least}, the least for {name}"));
                    }
                    if let Some(sentence) =
                        Plan::new(&Machine::detect(), &[name], Subject::Thread).approximations().pop()
                    {
                        warnings::note("Samples approximated", sentence);
                    }
                    return source;
                }
                Err(why) => warn("TAU_EBS_SOURCE", format!("sampling by CPU time, and not by {name}: {why}")),
            }
            period = None;
        }
        // The timer would give the kernel's time to the code that called it, and so count it twice.
        if kernel_takes_samples && let Ok(source) = Self::of_event("task-clock", period) {
            return source;
        }
        let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        if timers_interrupt_system_calls(&release) {
            if let Ok(source) = Self::of_event("task-clock", period) {
                return source;
            }
            let sentence = "on this kernel, and without perf_event_open, a sample can make a call such as poll \
                            fail with EINTR";
            warn("Sampling signal", sentence.to_owned());
        }
        Self { trigger: None, period: period.unwrap_or(DEFAULT_MICROSECONDS) }
    }

    fn of_event(name: &str, period: Option<u64>) -> Result<Self, Refusal> {
        let trigger = Trigger::new(&Machine::detect(), name)?;
        // Primes do not fall into step with loops. Below the least period, the handler would set off its next call.
        let (least, usual) = match trigger.kind {
            TriggerKind::Clock => (100, DEFAULT_MICROSECONDS),
            TriggerKind::Hardware => (10_000, 10_000_019),
            TriggerKind::Software => (1, 101),
        };
        let source = Self { period: period.unwrap_or(usual).max(least), trigger: Some(trigger.clone()) };
        trigger.open(source.kernel_period(), alarm::SIGNAL).map(|_| source)
    }

    pub(super) fn name(&self) -> &str {
        self.trigger.as_ref().map_or(TIMER, |trigger| &trigger.name)
    }

    pub(super) fn is_timer(&self) -> bool {
        self.trigger.is_none()
    }

    pub(super) fn is_time(&self) -> bool {
        self.trigger.as_ref().is_none_or(|trigger| trigger.kind == TriggerKind::Clock)
    }

    /// For a reader of the files.
    pub(super) fn meaning(&self) -> String {
        let each = match self.is_time() {
            true => "their times are CPU time, or time spent blocked".to_owned(),
            false => format!("each stands for {} {}, and the CPU time since the one before", self.period, self.name()),
        };
        format!(
            "[SAMPLE], [UNWIND] and [CONTEXT] rows are estimates of what the timers' rows already hold; calls are samples; \
             {each}; other counters are not sampled, and hold 0"
        )
    }

    /// In nanoseconds or in events.
    pub(super) fn kernel_period(&self) -> u64 {
        if self.is_time() { self.period * 1000 } else { self.period }
    }

    /// What a sample of a [`FineClock`](super::FineClock) stands for, in nanoseconds. It is no more frequent than the timer.
    pub(super) fn fine_period(&self) -> u64 {
        self.kernel_period().max(alarm::tick())
    }

    /// For the calling thread.
    pub(super) fn open(&self) -> Result<Alarm, String> {
        match &self.trigger {
            Some(it) => it.open(self.kernel_period(), alarm::SIGNAL).map(Alarm::Overflow).map_err(|e| e.to_string()),
            None => CpuTimer::new().map(Alarm::Timer).map_err(|error| format!("no timer ({error}); see `ulimit -i`")),
        }
    }
}

pub(super) fn is_timer(name: &str) -> bool {
    TIMER_NAMES.iter().any(|timer| timer.eq_ignore_ascii_case(name))
}

/// Since `CONFIG_POSIX_CPU_TIMERS_TASK_WORK`, a CPU timer's signal is raised on the way back to user space. Before,
/// the tick raised it, even in a system call that was about to sleep.
fn timers_interrupt_system_calls(release: &str) -> bool {
    let first_safe = if cfg!(target_arch = "x86_64") { [5, 10] } else { [5, 16] };
    let mut numbers = release.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
    [(); 2].map(|()| numbers.next().unwrap_or(0)) < first_safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_unknown_kernels_are_not_trusted_with_the_timer() {
        let releases = ["4.18.0-553.el8_10.x86_64\n", "5.4.0", "", "5.16.1", "6.1.0-13-amd64", "10.0-rc1"];
        assert_eq!(releases.map(timers_interrupt_system_calls), [true, true, true, false, false, false]);
    }
}
