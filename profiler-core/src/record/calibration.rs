//! What measuring costs, found by measuring nothing on a recorder of its own.

use std::hint::black_box;

use super::meter::{Gauge, Reading};
use super::recorder::{Recorder, Start};
use super::site::{Site, Timer};
use super::throttle::Policy;
use super::tree::Bounds;

static EMPTY: Site = Site::named("(calibration)", "");

pub(crate) fn uses(timer: &Timer) -> bool {
    std::ptr::eq(timer.site, &EMPTY)
}

/// Keeps these calls out of the thread's trace.
struct Untraced<'a, G>(&'a G);

impl<G: Gauge> Gauge for Untraced<'_, G> {
    #[inline(always)]
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        self.0.read(|reading| consume(Reading { trace: None, ..reading }))
    }
}

/// Ticks for one enter and exit, in the best of a few batches.
pub(crate) fn timer_cost(gauge: &impl Gauge, count_width: usize) -> u64 {
    const BATCHES: usize = 4;
    let gauge = &Untraced(gauge);
    // Reading counters can take a microsecond, which needs no long batch to be seen.
    let calls = if count_width == 0 { 64 } else { 4 };
    let recorder = Recorder::new(Bounds::DEFAULT, count_width);
    let batch = |_| {
        let start = gauge.read(|reading| reading.after);
        for _ in 0..calls {
            let predicted = recorder.enter_predicted(&EMPTY, gauge);
            recorder.exit(predicted.unwrap_or_else(|| recorder.enter(&EMPTY, Start::Call, gauge)), gauge);
        }
        gauge.read(|reading| reading.before).saturating_sub(start) / calls
    };
    (0..BATCHES).map(batch).min().unwrap_or(0)
}

/// What the throttle would estimate for an empty function if it did not allow for the clock: the median of a few runs.
pub(crate) fn sampled_clock_cost(gauge: &impl Gauge) -> u64 {
    const CALLS: u64 = 8192;
    let policy = Policy { calls: 1, tiny: u64::MAX, clock_cost: 0 };
    let recorder = Recorder::new(Bounds::DEFAULT, 0);
    recorder.begin(gauge);
    // The estimate is capped at what the caller has.
    recorder.tree.root.exclusive.add_time(1 << 50);
    recorder.exit(recorder.enter(&EMPTY, Start::Call, gauge), gauge);
    let total = || recorder.tree.nodes.iter().map(|node| node.exclusive.closed_time()).sum::<u64>();
    let mut runs = [0; 5].map(|_| {
        let before = total();
        for _ in 0..CALLS {
            let token = recorder.enter_throttled(&EMPTY, gauge, || &policy);
            recorder.exit_throttled(black_box(token.unwrap_or_default()), gauge, || &policy);
        }
        (total() - before) / CALLS
    });
    runs.sort_unstable();
    runs[runs.len() / 2]
}
