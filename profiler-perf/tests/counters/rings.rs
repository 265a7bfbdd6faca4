//! The size of a ring under a low `ulimit -l`.

use std::fs;

use rtau_perf::kernel::{Sources, Stream};

use crate::skipping::skip;
use crate::support::*;

/// The KiB of each of this process's rings, with the page of positions.
fn mapped_rings() -> Vec<u64> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let address = |digits| u64::from_str_radix(digits, 16).unwrap();
    let ranges = maps.lines().filter(|line| line.ends_with("[perf_event]"));
    let ranges = ranges.map(|line| line.split(' ').next().unwrap().split_once('-').unwrap());
    ranges.map(|(start, end)| (address(end) - address(start)) / 1024).collect()
}

#[test]
fn a_low_limit_leaves_the_first_ring_whole() {
    if !is_in_own_process() {
        return;
    }
    let allowance = fs::read_to_string("/proc/sys/kernel/perf_event_mlock_kb").unwrap_or_default();
    // A user of its own, whose allowance no other test shares.
    let user = 1_000_000_000 + std::process::id();
    // SAFETY: the limit is a valid structure, and the other calls take no pointer.
    let is_set_up = unsafe {
        libc::sysconf(libc::_SC_NPROCESSORS_ONLN) > 1
            && libc::setrlimit(libc::RLIMIT_MEMLOCK, &libc::rlimit { rlim_cur: 64 << 10, rlim_max: 64 << 10 }) == 0
            && libc::setuid(user) == 0
    };
    let (true, "516", Ok(sources)) = (is_set_up, allowance.trim(), Sources::find()) else {
        return skip("this needs root, two CPUs, the default perf_event_mlock_kb, and perf_event_open for any user");
    };
    let _stream = Stream::of_thread(&sources, 0, None).unwrap();
    assert_eq!(mapped_rings(), [516]);
}
