//! Times code against the floor: a function that reads the raw clock twice.
//!
//! Absolute times drift on shared machines, so each figure is a ratio to a floor that is timed in the same process,
//! in batches that alternate with the subject's. The best batch of each counts.

use std::hint::black_box;
use std::time::Instant;

const BATCHES: usize = 301;
const CALLS_IN_A_BATCH: u32 = 12_800;

/// The processor's counter.
#[allow(unsafe_code)]
#[inline(always)]
pub fn raw_clock() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    {
        let ticks;
        // SAFETY: Linux lets user space read `cntvct_el0`.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }
}

#[inline(never)]
fn floor() -> u64 {
    let start = raw_clock();
    raw_clock().wrapping_sub(start)
}

/// Nanoseconds for one call, in the best batch.
#[derive(Clone, Copy)]
pub struct Timing {
    /// Of what was measured.
    pub subject: f64,
    /// Of what it is compared with.
    pub floor: f64,
}

/// Nanoseconds a call in one batch, where `round` makes `calls` calls.
fn batch(calls: u32, round: &mut impl FnMut()) -> f64 {
    let rounds = CALLS_IN_A_BATCH / calls;
    let start = Instant::now();
    (0..rounds).for_each(|_| round());
    start.elapsed().as_secs_f64() * 1e9 / f64::from(rounds * calls)
}

fn best<const N: usize>(mut batches: impl FnMut() -> [f64; N]) -> [f64; N] {
    (0..BATCHES).fold([f64::INFINITY; N], |best, _| {
        let latest = batches();
        std::array::from_fn(|index| best[index].min(latest[index]))
    })
}

fn floor_batch() -> f64 {
    batch(1, &mut || _ = black_box(floor()))
}

/// The whole cost of each of the `calls` calls that `round` makes.
pub fn whole(calls: u32, round: impl FnMut()) -> Timing {
    whole_with_reset(calls, round, || ())
}

/// As [`whole`], with an untimed `reset` after each batch.
pub fn whole_with_reset(calls: u32, mut round: impl FnMut(), mut reset: impl FnMut()) -> Timing {
    let [subject, floor] = best(|| {
        let timings = [batch(calls, &mut round), floor_batch()];
        reset();
        timings
    });
    Timing { subject, floor }
}

/// The whole cost of a call that now and then does work for many, in batches of `calls` that each hold their share.
pub fn amortised(calls: u32, mut call: impl FnMut()) -> Timing {
    const LONG_BATCHES: usize = 21;
    let long_batch = |call: &mut dyn FnMut()| {
        let start = Instant::now();
        call();
        start.elapsed().as_secs_f64() * 1e9 / f64::from(calls)
    };
    (0..LONG_BATCHES).fold(Timing { subject: f64::INFINITY, floor: f64::INFINITY }, |best, _| Timing {
        subject: best.subject.min(long_batch(&mut || (0..calls).for_each(|_| call()))),
        floor: best.floor.min(long_batch(&mut || (0..calls).for_each(|_| _ = black_box(floor())))),
    })
}

/// What each of the `calls` calls in `round` costs more than in `bare`.
pub fn added(calls: u32, mut round: impl FnMut(), mut bare: impl FnMut()) -> Timing {
    let [with, without, floor] = best(|| [batch(calls, &mut round), batch(calls, &mut bare), floor_batch()]);
    Timing { subject: with - without, floor }
}

/// The cost of `round` against a floor of its own.
pub fn against(mut round: impl FnMut(), mut other_floor: impl FnMut()) -> Timing {
    let [subject, floor] = best(|| [batch(1, &mut round), batch(1, &mut other_floor)]);
    Timing { subject, floor }
}

/// Prints the heading of the table that [`Timing::print`] adds rows to.
pub fn print_heading() {
    println!("{:<58} {:>8} {:>8} {:>7}  target", "", "ns", "floor ns", "ratio");
}

impl Timing {
    /// Prints a row of the table.
    pub fn print(self, label: &str, target: Option<f64>) {
        let Self { subject, floor } = self;
        let ratio = subject / floor;
        let verdict = |target| format!("{target}x, {}", if ratio <= target { "met" } else { "MISSED" });
        println!("{label:<58} {subject:>8.1} {floor:>8.1} {ratio:>6.2}x  {}", target.map_or(String::new(), verdict));
    }
}
