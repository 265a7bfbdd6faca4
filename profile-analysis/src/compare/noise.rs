//! Tells a change between two sets of runs from their run-to-run noise.

use rtau_writer::sort;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that noise alone is taken for a change.
const SIGNIFICANCE: f64 = 0.05;

/// One quantity in the runs of both sides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The mean over the base runs.
    pub base: f64,
    /// The mean over the new runs.
    pub new: f64,
    /// `None` with one run a side, where nothing is known about noise.
    pub noise: Option<Noise>,
}

/// How well the difference of the means is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Noise {
    /// Half the width of the difference's 95% confidence interval.
    pub margin: f64,
    /// The chance that noise alone gives a difference this large, in either direction.
    pub p_value: f64,
}

impl Change {
    /// Welch's t-test. A side with a single run is taken to be as noisy as the other side.
    pub fn between(base: &[f64], new: &[f64]) -> Self {
        let (base, new) = (Sample::of(base), Sample::of(new));
        let noise = standard_error(base, new).and_then(|(error, freedom)| {
            let t = StudentsT::new(0.0, 1.0, freedom).ok()?;
            let distance = (new.mean - base.mean).abs();
            let p_value = if distance == 0.0 { 1.0 } else { 2.0 * t.cdf(-distance / error) };
            Some(Noise { margin: error * t.inverse_cdf(1.0 - SIGNIFICANCE / 2.0), p_value })
        });
        Self { base: base.mean, new: new.mean, noise }
    }

    /// New minus base.
    pub fn difference(&self) -> f64 {
        self.new - self.base
    }

    /// The difference as a fraction of the base, which a base of 0 does not have.
    pub fn relative(&self) -> Option<f64> {
        (self.base > 0.0).then(|| self.difference() / self.base)
    }

    /// Whether the confidence interval leaves out 0.
    pub fn exceeds_noise(&self) -> Option<bool> {
        self.noise.map(|noise| self.difference().abs() > noise.margin)
    }
}

/// The largest p-value that still counts as a change among so many tests, or a negative number if none does.
///
/// Of 200 unchanged timers, 10 would pass a test each on its own. This is Benjamini and Hochberg's rule, under which
/// 5% of the reported changes are expected to be false.
pub(super) fn discovery_limit(mut p_values: Vec<f64>) -> f64 {
    sort::by(&mut p_values, f64::total_cmp);
    let step = SIGNIFICANCE / p_values.len() as f64;
    let passes = |&(index, p_value): &(usize, f64)| p_value <= (index + 1) as f64 * step;
    p_values.into_iter().enumerate().rfind(passes).map_or(-1.0, |(_, p_value)| p_value)
}

#[derive(Clone, Copy)]
struct Sample {
    runs: f64,
    mean: f64,
    variance: Option<f64>,
}

impl Sample {
    fn of(values: &[f64]) -> Self {
        let runs = values.len() as f64;
        let mean = mean(values);
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { runs, mean, variance: (values.len() > 1).then(|| squares / (runs - 1.0)) }
    }
}

/// Summed as distances from the first value, so that equal values give exactly that value however many they are.
pub(super) fn mean(values: &[f64]) -> f64 {
    values
        .first()
        .map_or(0.0, |first| first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64)
}

/// The standard error of the difference of the means, and its degrees of freedom.
fn standard_error(a: Sample, b: Sample) -> Option<(f64, f64)> {
    let pooled_freedom = a.runs + b.runs - 2.0;
    match (a.variance, b.variance) {
        (None, None) => None,
        (Some(variance), None) | (None, Some(variance)) => {
            Some(((variance / a.runs + variance / b.runs).sqrt(), pooled_freedom))
        }
        (Some(of_a), Some(of_b)) => {
            let (of_a, of_b) = (of_a / a.runs, of_b / b.runs);
            let freedom = (of_a + of_b).powi(2) / (of_a.powi(2) / (a.runs - 1.0) + of_b.powi(2) / (b.runs - 1.0));
            // Without any variance the quotient is NaN, for which `max` gives its other argument.
            Some(((of_a + of_b).sqrt(), freedom.max(1.0)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_noise(change: Change, margin: f64, p_value: f64) {
        let noise = change.noise.unwrap();
        assert!((noise.margin / margin - 1.0).abs() < 1e-3, "{noise:?}");
        assert!((noise.p_value / p_value - 1.0).abs() < 1e-3, "{noise:?}");
    }

    #[test]
    fn agrees_with_scipy() {
        assert_noise(Change::between(&[100.0, 102.0, 98.0], &[110.0, 115.0, 108.0, 111.0]), 4.8113, 0.002031);
        assert_noise(Change::between(&[100.0, 102.0], &[110.0, 115.0]), 19.886, 0.10044);
        assert_noise(Change::between(&[100.0, 102.0, 98.0], &[110.0]), 9.9366, 0.049414);
    }

    #[test]
    fn one_run_a_side_says_nothing_about_noise() {
        let change = Change::between(&[100.0], &[150.0]);
        assert_eq!((change.relative(), change.exceeds_noise()), (Some(0.5), None));
    }

    #[test]
    fn runs_without_noise_differ_exactly_when_their_values_do() {
        assert_eq!(Change::between(&[0.1; 3], &[0.1; 7]).noise, Some(Noise { margin: 0.0, p_value: 1.0 }));
        assert_eq!(Change::between(&[5.0; 2], &[6.0; 2]).noise, Some(Noise { margin: 0.0, p_value: 0.0 }));
    }

    #[test]
    fn a_lucky_test_among_many_is_no_discovery() {
        assert_eq!(discovery_limit(vec![0.04]), 0.04);
        assert_eq!(discovery_limit(vec![0.5, 0.04, 0.9, 0.001]), 0.001);
        assert!(discovery_limit(vec![0.5, 0.04, 0.9]) < 0.0);
    }
}
