//! From ticks to this node's clock, and from that to rank 0's.

use std::time::{SystemTime, UNIX_EPOCH};

use rtau_writer::trace::keys;

use crate::sys::clock::Clock;

/// What to add to the node's clock at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Offset {
    pub(super) at: u64,
    pub(super) nanoseconds: i64,
}

/// The offset at the start, and at the end if that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Correction {
    pub(super) start: Offset,
    pub(super) end: Option<Offset>,
}

impl Correction {
    /// The offset changes steadily between the two measurements. Outside them it stays, since an error in the drift
    /// would grow without bound there.
    #[inline(always)]
    pub(super) fn apply(&self, local: u64) -> u64 {
        let drift = self.end.as_ref().map_or(0, |end| self.drift(end, local));
        local.wrapping_add_signed(self.start.nanoseconds.wrapping_add(drift))
    }

    #[cold]
    #[inline(never)]
    fn drift(&self, end: &Offset, local: u64) -> i64 {
        let span = end.at.saturating_sub(self.start.at).max(1);
        let part = local.saturating_sub(self.start.at).min(span);
        (end.nanoseconds.wrapping_sub(self.start.nanoseconds) as f64 * part as f64 / span as f64) as i64
    }

    /// The inverse of [`apply`](Self::apply). Nothing replaces a correction that has an end, so that is left out.
    pub(super) fn undo(&self, common: u64) -> u64 {
        common.wrapping_add_signed(self.start.nanoseconds.wrapping_neg())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Timebase {
    /// Ticks and the node's clock at the start.
    origin: (u64, u64),
    pub(super) correction: Correction,
    /// The value of [`keys::CLOCK`].
    pub(super) quality: &'static str,
    /// The value of [`keys::CLOCK_ERROR`].
    pub(super) error: u64,
}

impl Timebase {
    /// Until more is known, times are the node's time of day.
    pub(super) fn new(clock: &Clock) -> Self {
        let origin = clock.ticks_and_node_time();
        let bracket = || {
            let (before, day, after) = (clock.node_time(), SystemTime::now(), clock.node_time());
            let day = day.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
            (after - before, day.wrapping_sub(before.midpoint(after)).cast_signed())
        };
        let start = Offset { at: origin.1, nanoseconds: bracket().min(bracket()).min(bracket()).1 };
        Self { origin, correction: Correction { start, end: None }, quality: keys::CLOCK_UNMEASURED, error: 0 }
    }

    pub(super) fn until_now(&self, clock: &Clock) -> Times {
        Times::new(self.origin, clock.ticks_and_node_time(), self.correction)
    }
}

/// Converts the ticks between two moments. The node's clock is a straight line in them.
pub(super) struct Times {
    origin: (u64, u64),
    /// Nanoseconds a tick, shifted left.
    slope: u64,
    pub(super) correction: Correction,
    /// The later moment, corrected.
    pub(super) now: u64,
}

const SLOPE_SHIFT: u32 = 52;

impl Times {
    pub(super) fn new(origin: (u64, u64), now: (u64, u64), correction: Correction) -> Self {
        let (ticks, nanoseconds) = (now.0.saturating_sub(origin.0).max(1), now.1.saturating_sub(origin.1));
        let slope = (u128::from(nanoseconds) << SLOPE_SHIFT).div_ceil(ticks.into()) as u64;
        Self { origin, slope, correction, now: correction.apply(now.1) }
    }

    #[inline(always)]
    pub(super) fn of(&self, ticks: u64) -> u64 {
        let since = (u128::from(ticks.saturating_sub(self.origin.0)) * u128::from(self.slope)) >> SLOPE_SHIFT;
        self.correction.apply(self.origin.1.wrapping_add(since as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_is_spread_between_the_measurements_and_not_beyond() {
        let (start, end) = (Offset { at: 1000, nanoseconds: 500 }, Offset { at: 2000, nanoseconds: 400 });
        let correction = Correction { start, end: Some(end) };
        assert_eq!([0, 1000, 1500, 2000, 9000].map(|local| correction.apply(local)), [500, 1500, 1950, 2400, 9400]);
    }

    #[test]
    fn a_month_of_ticks_loses_no_nanosecond() {
        const MONTH: u64 = 30 * 86_400 * 1_000_000_000;
        let correction = Correction { start: Offset { at: 0, nanoseconds: -7 }, end: None };
        let times = Times::new((90, 10), (90 + 3 * MONTH, 10 + MONTH), correction);
        assert_eq!([times.of(90), times.of(93), times.of(90 + 3 * (MONTH / 2))], [3, 4, 3 + MONTH / 2]);
    }
}
