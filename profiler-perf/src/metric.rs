//! From readings to a named number: weighted sums, scaling for multiplexing, and sums over core types.

/// A named quantity that a [`Plan`](crate::Plan) counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// The usual spelling of the name that was asked for.
    pub name: String,
    /// Whether the values are nanoseconds.
    pub is_time: bool,
    /// Whether what happens in the kernel is left out.
    pub user_only: bool,
    /// Whether the kernel is left out only for lack of permission.
    pub kernel_refused: bool,
    /// Whether some core types of a hybrid CPU do not count it. It is then never scaled.
    pub partial: bool,
    /// What is counted in its place, where the CPU has only something near to it.
    pub stand_in: Option<String>,
    /// One sum for each core type, or a single one.
    pub(crate) sums: Vec<Vec<Term>>,
}

/// Indexes into the readings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Term {
    pub(crate) weight: i64,
    pub(crate) count: usize,
    /// The time enabled, which the time running follows. A clock has none.
    pub(crate) times: Option<usize>,
}

/// A metric over some stretch of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The count, scaled to the whole stretch. `None` means not counted.
    pub value: Option<u64>,
    /// The share of the stretch during which it was counted. It is exactly 1 for a value that is no estimate.
    pub share: f64,
}

impl Term {
    fn share(&self, readings: &[u64]) -> f64 {
        match self.times.map(|at| (elapsed(readings[at]), elapsed(readings[at + 1]))) {
            Some((enabled, running)) if running < enabled => running as f64 / enabled as f64,
            _ => 1.0,
        }
    }
}

/// The kernel's clock and the one extrapolated in user space differ slightly, so a difference can fall below 0.
fn elapsed(difference: u64) -> u64 {
    (difference as i64).max(0) as u64
}

impl Metric {
    /// The nanoseconds of `readings` during which it could have been counted. A clock, which always is, gives 0.
    pub fn enabled(&self, readings: &[u64]) -> u64 {
        let mut longest = 0;
        for sum in &self.sums {
            for term in sum {
                longest = term.times.map_or(0, |at| elapsed(readings[at])).max(longest);
            }
        }
        longest
    }

    /// The metric for `readings`, which may be any sum of differences between readings.
    pub fn estimate(&self, readings: &[u64]) -> Estimate {
        let weighted = |term: &Term| i128::from(term.weight) * i128::from(elapsed(readings[term.count]));
        // A derived difference is read at two instants, so it can be slightly negative.
        let natural = |count: i128| u64::try_from(count.max(0)).unwrap_or(u64::MAX);
        let (mut counted, mut covered, mut share) = (0, 0.0, 0.0);
        for sum in &self.sums {
            let shares = || sum.iter().map(|term| term.share(readings));
            let (least, most) = (shares().fold(1.0, f64::min), shares().fold(0.0, f64::max));
            if least > 0.0 {
                // Terms in different groups ran for different times: bring each to the longest.
                counted += sum.iter().map(|term| scale(weighted(term), most / term.share(readings))).sum::<i128>();
                covered += most;
                share += least;
            }
        }
        let factor = if self.partial { 1.0 } else { 1.0 / f64::min(covered, 1.0) };
        Estimate { value: (share > 0.0).then(|| natural(scale(counted, factor))), share: f64::min(share, 1.0) }
    }
}

fn scale(count: i128, factor: f64) -> i128 {
    if factor == 1.0 { count } else { (count as f64 * factor).round() as i128 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each term is in a group of its own, whose readings are enabled, running and the count.
    fn estimate(weights: &[&[i64]], partial: bool, readings: &[u64]) -> (Option<u64>, f64) {
        let mut starts = (0..).step_by(3);
        let mut term = |&weight| starts.next().map(|at| Term { weight, count: at + 2, times: Some(at) }).unwrap();
        let sums = weights.iter().map(|sum| sum.iter().map(&mut term).collect()).collect();
        let metric = Metric {
            name: String::new(),
            is_time: false,
            user_only: true,
            kernel_refused: false,
            partial,
            stand_in: None,
            sums,
        };
        let estimate = metric.estimate(readings);
        (estimate.value, estimate.share)
    }

    #[test]
    fn a_count_that_always_ran_is_exact_however_large() {
        assert_eq!(estimate(&[&[1]], false, &[70, 70, (1 << 62) + 1]), (Some((1 << 62) + 1), 1.0));
        assert_eq!(estimate(&[&[1]], false, &[0, 0, 12]), (Some(12), 1.0));
    }

    #[test]
    fn a_multiplexed_count_is_scaled_without_overflow() {
        assert_eq!(estimate(&[&[1]], false, &[1 << 50, 1 << 48, 1 << 50]), (Some(1 << 52), 0.25));
    }

    #[test]
    fn each_term_is_scaled_by_its_own_group() {
        assert_eq!(estimate(&[&[1, 4]], false, &[100, 50, 10, 100, 25, 3]), (Some(20 + 4 * 12), 0.25));
    }

    #[test]
    fn one_term_that_never_ran_makes_the_metric_not_counted() {
        assert_eq!(estimate(&[&[1, 1]], false, &[100, 100, 10, 100, 0, 0]), (None, 0.0));
    }

    #[test]
    fn differences_stop_at_zero() {
        assert_eq!(estimate(&[&[1, -1]], false, &[9, 9, 5, 9, 9, 6]), (Some(0), 1.0));
        assert_eq!(estimate(&[&[1]], false, &[3_u64.wrapping_neg(), 3_u64.wrapping_neg(), 8]), (Some(8), 1.0));
    }

    #[test]
    fn core_types_are_summed_and_scaled_only_for_time_that_none_counted() {
        assert_eq!(estimate(&[&[1], &[1]], false, &[100, 75, 900, 100, 25, 50]), (Some(950), 1.0));
        assert_eq!(estimate(&[&[1], &[1]], false, &[101, 0, 0, 100, 100, 50]), (Some(50), 1.0));
        assert_eq!(estimate(&[&[1], &[1]], false, &[100, 25, 300, 100, 25, 50]), (Some(700), 0.5));
    }

    #[test]
    fn a_count_from_one_core_type_is_not_stretched_over_the_others() {
        assert_eq!(estimate(&[&[1]], true, &[100, 25, 40]), (Some(40), 0.25));
    }
}
