//! The processor's raw counter, and its conversion to nanoseconds.

use std::time::Instant;

/// What the kernel calls the raw counter among its clock sources.
const KERNEL_NAME: Option<&str> = if cfg!(target_arch = "x86_64") {
    Some("tsc")
} else if cfg!(target_arch = "aarch64") {
    Some("arch_sys_counter")
} else {
    None
};

#[inline(always)]
pub(crate) fn raw_counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    {
        let ticks;
        // SAFETY: Linux lets user space read `cntvct_el0`, and the read touches no memory.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    0
}

/// The kernel drops a counter from this list when it finds that it drifts or differs between cores.
pub(crate) fn kernel_trusts_raw_counter() -> bool {
    std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource")
        .is_ok_and(|sources| sources.split_whitespace().any(|source| Some(source) == KERNEL_NAME))
}

/// The source of the ticks that timers record.
pub(crate) struct Clock {
    pub(crate) is_raw: bool,
    start: Instant,
    start_ticks: u64,
}

impl Clock {
    pub(crate) fn start(is_raw: bool) -> Self {
        let (start, start_ticks) = if is_raw { simultaneous_readings() } else { (Instant::now(), 0) };
        Self { is_raw, start, start_ticks }
    }

    #[inline]
    pub(crate) fn ticks(&self) -> u64 {
        if self.is_raw { raw_counter() } else { self.start.elapsed().as_nanos() as u64 }
    }

    pub(crate) fn elapsed(&self) -> std::time::Duration {
        self.start.elapsed()
    }

    /// Nanoseconds on a clock that all processes of a node share, and that is a straight line in the ticks.
    pub(crate) fn node_time(&self) -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        unsafe {
            libc::clock_gettime(if self.is_raw { libc::CLOCK_MONOTONIC_RAW } else { libc::CLOCK_MONOTONIC }, &mut time)
        };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }

    /// Both at one moment.
    pub(crate) fn ticks_and_node_time(&self) -> (u64, u64) {
        let bracket = |_| {
            let (before, time, after) = (self.ticks(), self.node_time(), self.ticks());
            (after.saturating_sub(before), (before.midpoint(after), time))
        };
        (0..5).map(bracket).min().unwrap_or_default().1
    }

    /// The rate over the whole run so far, so no calibration pause is needed.
    pub(crate) fn rate(&self) -> Rate {
        if !self.is_raw {
            return Rate { nanoseconds: 1, ticks: 1 };
        }
        let (now, ticks) = simultaneous_readings();
        Rate { nanoseconds: (now - self.start).as_nanos() as u64, ticks: ticks.saturating_sub(self.start_ticks).max(1) }
    }
}

/// The tightest of a few tries, since the thread can lose its core between the two readings.
fn simultaneous_readings() -> (Instant, u64) {
    let bracket = || {
        let (before, now, after) = (raw_counter(), Instant::now(), raw_counter());
        (after.saturating_sub(before), now, before.midpoint(after))
    };
    let (_, now, ticks) = bracket().min(bracket()).min(bracket());
    (now, ticks)
}

#[derive(Clone, Copy)]
pub(crate) struct Rate {
    nanoseconds: u64,
    ticks: u64,
}

impl Rate {
    pub(crate) fn ticks(self, nanoseconds: u64) -> u64 {
        Self { nanoseconds: self.ticks, ticks: self.nanoseconds.max(1) }.nanoseconds(nanoseconds)
    }

    pub(crate) fn nanoseconds(self, ticks: u64) -> u64 {
        (u128::from(ticks) * u128::from(self.nanoseconds) / u128::from(self.ticks)) as u64
    }
}
