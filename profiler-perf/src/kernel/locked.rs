//! How large a ring may be, within the limits on locked memory.
//!
//! The kernel charges a ring first to an allowance that all processes of a user share: `perf_event_mlock_kb` for each
//! online CPU. Only the rest counts against the process's own `ulimit -l`, which the MPI library needs too.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::sources::Sources;
use super::sys;
use crate::machine::{expand_ranges, read, read_number};
use crate::ring::page_bytes;
use crate::text::{cut, field, in_base, split};

/// About 30 ms of nothing but system calls, or of nothing but page faults.
const TRACED_BYTES: usize = 4 << 20;
const PLAIN_BYTES: usize = 512 << 10;
const LEAST_BYTES: usize = 8 << 10;
/// The rings of all CPUs together take no more.
const MAX_BYTES: usize = 128 << 20;

/// What this process's rings hold.
pub(super) static LOCKED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Powers of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RingSize {
    /// If the user's allowance has room for it.
    pub(super) most: usize,
    /// If it is charged to the process.
    pub(super) own: usize,
}

struct Limits {
    process: usize,
    allowance_per_cpu: usize,
    cpus: usize,
}

impl RingSize {
    /// For each of some rings.
    pub(super) fn new(sources: &Sources, rings: usize) -> Self {
        const CAP_IPC_LOCK: u64 = 1 << 14;
        let capabilities = status("CapEff", 16).unwrap_or(0);
        let kibibytes = read_number("/proc/sys/kernel", "perf_event_mlock_kb");
        let limits = Limits {
            process: if capabilities & CAP_IPC_LOCK == 0 { sys::lock_limit() } else { usize::MAX },
            allowance_per_cpu: kibibytes.unwrap_or(0) as usize * 1024,
            cpus: online_cpus().len(),
        };
        limits.ring_size(LOCKED_BYTES.load(Relaxed), sources.has_tracepoints(), rings)
    }
}

impl Limits {
    fn ring_size(&self, locked: usize, is_traced: bool, rings: usize) -> RingSize {
        let (wanted, parts) = if is_traced { (TRACED_BYTES, 4) } else { (PLAIN_BYTES, 16) };
        let own = self.process.saturating_sub(locked) / parts / rings;
        // A rank on each CPU gets its share, and half of the allowance stays for the small rings of later threads.
        let half = self.allowance_per_cpu * self.cpus / 2;
        let shared = (half.saturating_sub(locked) / rings).min(self.allowance_per_cpu);
        let size =
            |bytes: usize| 1 << bytes.min(wanted).min(MAX_BYTES / rings).max(LEAST_BYTES).max(page_bytes()).ilog2();
        RingSize { most: size(own.max(shared)), own: size(own) }
    }
}

/// Empty if `/sys` does not say.
pub(super) fn online_cpus() -> Vec<usize> {
    read("/sys/devices/system/cpu", "online").and_then(|list| expand_ranges(&list)).unwrap_or_default()
}

/// What counts against `ulimit -l`. Nothing else tells how much of the allowance other processes have taken.
pub(super) fn charged_bytes() -> usize {
    status("VmPin", 10).unwrap_or(0) as usize * 1024
}

/// A number in `/proc/self/status`, without its unit.
fn status(key: &str, base: u32) -> Option<u64> {
    let status = read("/proc/self", "status")?;
    let value = field(&split(&status, "\n"), key)?;
    in_base(cut(value, " ").map_or(value, |(digits, _)| digits), base)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `most` and `own` for a ring without tracepoints. All amounts are KiB.
    fn sizes(process: usize, cpus: usize, locked: usize, rings: usize) -> [usize; 2] {
        let limits = Limits { process: process << 10, allowance_per_cpu: 516 << 10, cpus };
        let size = limits.ring_size(locked << 10, false, rings);
        [size.most >> 10, size.own >> 10]
    }

    fn least() -> usize {
        LEAST_BYTES.max(page_bytes()) >> 10
    }

    #[test]
    fn a_low_limit_still_gives_a_whole_ring_from_the_allowance() {
        assert_eq!(sizes(64, 2, 0, 1), [512, least()]);
        assert_eq!(sizes(0, 128, 63 * 516, 1), [512, least()]);
    }

    #[test]
    fn half_of_the_allowance_stays_for_later_threads() {
        assert_eq!(sizes(64, 2, 516, 1), [least(), least()]);
        assert_eq!(sizes(64, 128, 0, 128), [256, least()]);
    }

    #[test]
    fn a_high_limit_needs_no_allowance() {
        assert_eq!(sizes(8192, 0, 0, 1), [512, 512]);
        assert_eq!(sizes(8192, 2, 516, 1), [256, 256]);
        assert_eq!(sizes(1 << 40, 1024, 0, 1024), [128, 128]);
    }
}
