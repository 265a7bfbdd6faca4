//! Less than any profiler can do at an enter or an exit: it finds no thread, follows no path and counts no call.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static METERS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// Reads the clock, stops one meter and starts another.
#[inline(never)]
pub fn edge() {
    let ([stopped, started], now) = (&METERS, rtau_bench_harness::raw_clock());
    stopped.store(stopped.load(Relaxed).wrapping_add(now), Relaxed);
    started.store(started.load(Relaxed).wrapping_sub(now), Relaxed);
    black_box(());
}
