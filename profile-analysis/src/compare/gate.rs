//! Whether new runs are slower than a limit allows. Field names are those of `rtau diff --json`, and so are fixed.

use serde::Serialize;

use super::diff::{Diff, DiffRow, Judgement};
use super::noise::Change;
use super::run::{Run, Threads};
use crate::{CaveatKind, Error};

/// The decision of a CI gate.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gate {
    /// The growth that is allowed, as a fraction of the base.
    pub limit: f64,
    /// The worst of the checks.
    pub outcome: Outcome,
    /// The whole run, and then each watched timer.
    pub checks: Vec<Check>,
}

/// One quantity against the limit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    /// `None` for the whole run.
    pub timer: Option<String>,
    /// `None` for the whole run.
    pub threads: Option<Threads>,
    /// For a timer, that of its inclusive value on the slowest rank.
    pub change: Change,
    /// How it compares with the limit.
    pub outcome: Outcome,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Within the limit, even if noise has flattered the new runs.
    Passed,
    /// The runs are too noisy to show a regression, and too noisy to rule one out.
    Undecided,
    /// Above the limit, and more than noise.
    Failed,
}

impl Outcome {
    /// With one run a side there is no estimate of noise, and the numbers are taken as they are.
    fn of(change: &Change, limit: f64) -> Self {
        let allowed = allowed_growth(change, limit);
        let margin = change.noise.map_or(0.0, |noise| noise.margin);
        match change.difference() {
            growth if growth > allowed && growth > margin => Self::Failed,
            growth if growth + margin > allowed => Self::Undecided,
            _ => Self::Passed,
        }
    }
}

/// Exactly 5% must not count as above 5% through rounding.
fn allowed_growth(change: &Change, limit: f64) -> f64 {
    change.base.abs() * (limit + 1e-12)
}

impl Gate {
    /// Checks the whole run and the `watched` timers. What cannot be judged is an error, so that it never passes.
    pub fn judge(base: &[Run], new: &[Run], limit: f64, watched: &[String]) -> Result<Self, Error> {
        base.iter().chain(new).try_for_each(check_whole)?;
        let diff = Diff::between(base, new, super::Measure::Inclusive)?;
        let check = |row: Option<&DiffRow>, change: Change| Check {
            timer: row.map(|row| row.name.clone()),
            threads: row.map(|row| row.threads),
            change,
            outcome: Outcome::of(&change, limit),
        };
        let mut checks = vec![check(None, diff.total)];
        for name in watched {
            let rows: Vec<_> = diff.timers.iter().filter(|row| row.name == name.trim()).collect();
            for (side, absent) in [(base, Judgement::Added), (new, Judgement::Removed)] {
                if rows.iter().all(|row| row.judgement == absent) {
                    let cause = format!("has no timer `{name}` to watch; `rtau diff --all` lists the names");
                    return Err(Error::new(&side[0].path, cause));
                }
            }
            // A sample misses rare long calls, so a regression could pass.
            let is_sampled = |run: &&Run| run.estimates(name.trim());
            if rows.iter().any(|row| row.estimated) {
                let run = base.iter().chain(new).find(is_sampled).unwrap_or(&new[0]);
                let cure = if rows.iter().any(|row| row.is_uncounted) {
                    "give it a timer"
                } else {
                    "run without TAU_THROTTLE"
                };
                let cause = format!("has only an estimate of `{name}`; to watch it, {cure}");
                return Err(Error::new(&run.path, cause));
            }
            checks.extend(rows.into_iter().map(|row| check(Some(row), row.max)));
        }
        let outcome = checks.iter().map(|check| check.outcome).fold(Outcome::Passed, Outcome::max);
        Ok(Self { limit, outcome, checks })
    }

    /// Whether anything was measured above the limit, even if noise may explain it.
    pub fn has_excess(&self) -> bool {
        self.checks.iter().any(|check| check.change.difference() > allowed_growth(&check.change, self.limit))
    }

    /// The timers that grew by more than the limit but are not checked.
    pub fn unwatched<'a>(&self, diff: &'a Diff) -> impl Iterator<Item = &'a DiffRow> {
        diff.timers.iter().filter(|row| {
            let is_watched = self.checks.iter().any(|check| check.timer.as_ref() == Some(&row.name));
            let grew = [row.mean, row.max].iter().any(|change| Outcome::of(change, self.limit) == Outcome::Failed);
            row.is_notable && grew && !row.is_startup && !row.estimated && !is_watched
        })
    }
}

/// A run that crashed early, or lacks its slowest rank, would look like an improvement.
fn check_whole(run: &Run) -> Result<(), Error> {
    match run.caveats.iter().find(|caveat| caveat.kind != CaveatKind::Note) {
        Some(caveat) => Err(Error::new(&run.path, format!("a gate needs whole runs. {}", caveat.text))),
        None if run.total <= 0.0 => {
            Err(Error::new(&run.path, format!("a gate needs a measured run, but its {} is 0", run.metric.name)))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    /// How often of 2,000 times a 5% gate on three runs a side passes, is undecided and fails.
    fn outcomes(growth: f64, noise: f64) -> [usize; 3] {
        let mut state = 1_u64;
        let mut run = |mean: f64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            Normal::new(mean, noise * mean).unwrap().inverse_cdf(state as f64 / u64::MAX as f64)
        };
        let mut counts = [0; 3];
        for _ in 0..2000 {
            let [base, new] = [1.0, 1.0 + growth].map(|mean| [mean; 3].map(&mut run));
            counts[Outcome::of(&Change::between(&base, &new), 0.05) as usize] += 1;
        }
        counts
    }

    #[test]
    fn noise_of_any_size_seldom_fails_the_gate_or_lets_a_regression_pass() {
        // 1 in 40 is 50 of the tries, give or take 7.
        const MOST: usize = 50 + 2 * 7;
        for noise in [0.01, 0.03, 0.1, 0.2] {
            let ([_, _, false_alarms], [missed, _, _]) = (outcomes(0.0, noise), outcomes(0.06, noise));
            assert!(false_alarms <= MOST && missed <= MOST, "{noise}: {false_alarms} and {missed}");
        }
    }

    #[test]
    fn quiet_runs_are_nearly_always_decided() {
        assert!(outcomes(0.0, 0.01)[Outcome::Passed as usize] >= 1900);
        assert!(outcomes(0.1, 0.01)[Outcome::Failed as usize] >= 1980);
    }
}
