//! What changed between two sets of runs. Field names are those of `rtau diff --json`, and so are fixed.

use rtau_writer::sort;
use serde::Serialize;

use super::matching::{Matched, match_rows};
use super::noise::{Change, discovery_limit};
use super::run::{Measure, Run, Threads};
use crate::{Error, Factor, RowSummary, words};

/// Rows below this share of the run are tested apart, or their great number would drown the evidence of the others.
const SMALL_ROW: f64 = 0.01;
/// A difference below this share of the run is not worth a look.
const SMALL_DIFFERENCE: f64 = 0.001;

/// A comparison. Values are microseconds or counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    /// Which value the rows compare.
    pub measure: Measure,
    /// Of [`Run::total`].
    pub total: Change,
    /// Of [`Run::startup`].
    pub startup: Change,
    /// The factors of the parallel efficiency that any run has, and last their product.
    pub efficiencies: Vec<FactorChange>,
    /// The largest difference comes first.
    pub timers: Vec<DiffRow>,
    /// Likewise. Empty unless every run has call paths.
    pub paths: Vec<DiffRow>,
}

/// One efficiency on both sides. A run that lacks a factor loses nothing to it, and counts with 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FactorChange {
    /// Its field in the verdict's `efficiency`.
    pub name: &'static str,
    /// For a reader.
    #[serde(skip)]
    pub label: &'static str,
    /// Of the fraction.
    #[serde(flatten)]
    pub change: Change,
}

/// A timer or a path on both sides. A run that lacks it counts with 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DiffRow {
    /// Without source locations.
    pub name: String,
    /// Whose time this is.
    pub threads: Threads,
    /// What can be said of the difference.
    pub judgement: Judgement,
    /// The mean over the ranks.
    pub mean: Change,
    /// The largest value of any rank, which shows a change on a few ranks among many.
    pub max: Change,
    /// The mean over the ranks.
    pub calls: Change,
    /// Whether `mean` and `max` rest on a sample of calls in any run.
    pub estimated: bool,
    /// Whether it is a sampled function, whose `calls` are not known.
    #[serde(rename = "sampled")]
    pub is_uncounted: bool,
    /// Whether it is `MPI_Init`, `MPI_Finalize` or a pause, or a path to one.
    #[serde(skip)]
    pub is_startup: bool,
    /// Whether it differs by more than noise, as far as that is known, and by enough to matter to the run.
    #[serde(skip)]
    pub is_notable: bool,
    /// Whether the difference would matter, but chance in the samples can explain it.
    #[serde(skip)]
    pub is_chance: bool,
    /// Whether samples alone can have moved it: they share out the exclusive value of a timer whose inclusive one stayed.
    #[serde(skip)]
    rests_on_samples: bool,
}

/// What can be said of a row's difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    /// No base run has the row.
    Added,
    /// No new run has the row.
    Removed,
    /// It grew by more than noise.
    Higher,
    /// It shrank by more than noise.
    Lower,
    /// Noise can explain the difference, if there is any.
    Noise,
    /// There is one run a side, so noise is unknown.
    Untested,
}

impl Diff {
    /// Each side needs at least one run, and the runs of a side must have the same number of ranks.
    pub fn between(base: &[Run], new: &[Run], measure: Measure) -> Result<Self, Error> {
        [base, new].into_iter().try_for_each(check_alike)?;
        let runs: Vec<&Run> = base.iter().chain(new).collect();
        let change = |value: fn(&Run) -> f64| {
            let [base, new] = [base, new].map(|side| side.iter().map(value).collect::<Vec<_>>());
            Change::between(&base, &new)
        };
        let total = change(|run| run.total);
        let (mut paths, timers): (Vec<_>, Vec<_>) = match_rows(&runs)?.into_iter().partition(|row| row.is_path);
        if (0..runs.len()).any(|run| paths.iter().all(|path| path.numbers[run].is_none())) {
            paths.clear();
        }
        let rows = |matched: Vec<Matched>| {
            let rows = matched.into_iter().map(|row| DiffRow::untested(row, base.len(), measure)).collect();
            let sample = runs.iter().map(|run| run.sample_us).fold(0.0, f64::max);
            judge(rows, total.base.max(total.new), sample / base.len().min(new.len()) as f64)
        };
        Ok(Self {
            measure,
            total,
            startup: change(|run| run.startup),
            efficiencies: efficiencies(base, new),
            timers: rows(timers),
            paths: rows(paths),
        })
    }
}

fn efficiencies(base: &[Run], new: &[Run]) -> Vec<FactorChange> {
    let fullest = base.iter().chain(new).max_by_key(|run| run.factors.len());
    let change = |&Factor { key, label, .. }: &Factor| {
        let [base, new] = [base, new].map(|side| side.iter().map(|run| run.factor(key)).collect::<Vec<_>>());
        FactorChange { name: key, label, change: Change::between(&base, &new) }
    };
    fullest.into_iter().flat_map(|run| &run.factors).map(change).collect()
}

fn check_alike(side: &[Run]) -> Result<(), Error> {
    let Some(odd) = side.iter().find(|run| run.ranks != side[0].ranks) else { return Ok(()) };
    let cause = format!(
        "has {}, but {} on the same side has {}; the runs of a side must be repeats",
        words::counted(odd.ranks, "rank"),
        side[0].path.display(),
        side[0].ranks
    );
    Err(Error::new(&odd.path, cause))
}

impl DiffRow {
    fn untested(row: Matched, base_runs: usize, measure: Measure) -> Self {
        let (base, new) = row.numbers.split_at(base_runs);
        let change = |value: &dyn Fn(&RowSummary) -> f64| {
            let [base, new] =
                [base, new].map(|side| side.iter().map(|row| row.as_ref().map_or(0.0, value)).collect::<Vec<_>>());
            Change::between(&base, &new)
        };
        let judgement = match [base, new].map(|side| side.iter().all(Option::is_none)) {
            [true, _] => Judgement::Added,
            [_, true] => Judgement::Removed,
            _ => Judgement::Untested,
        };
        let (mean, inclusive) = (change(&|row| measure.of(row).mean), change(&|row| row.inclusive.mean));
        let is_shared_out = row.class.is_root() && measure == Measure::Exclusive
            || row.class.is_useful() && inclusive.difference().abs() < mean.difference().abs() / 2.0;
        Self {
            rests_on_samples: row.class.is_uncounted() || is_shared_out,
            is_chance: false,
            mean,
            max: change(&|row| measure.of(row).max),
            calls: change(&|row| row.calls.mean),
            estimated: row.is_estimated(),
            name: row.name,
            threads: row.threads,
            judgement,
            is_uncounted: row.class.is_uncounted(),
            is_startup: row.class.is_apart(),
            is_notable: false,
        }
    }

    fn largest_difference(&self) -> f64 {
        self.mean.difference().abs().max(self.max.difference().abs())
    }
}

/// `sample` is what one sample adds to the mean of a side.
fn judge(mut rows: Vec<DiffRow>, total: f64, sample: f64) -> Vec<DiffRow> {
    let is_small = |row: &DiffRow| row.max.base.max(row.max.new) < SMALL_ROW * total;
    let limits = [false, true].map(|small| {
        let tests = rows.iter().filter(|row| is_small(row) == small).flat_map(|row| [row.mean.noise, row.max.noise]);
        discovery_limit(tests.flatten().map(|noise| noise.p_value).collect())
    });
    for row in &mut rows {
        let limit = limits[usize::from(is_small(row))];
        let mut difference = row.largest_difference();
        if row.judgement == Judgement::Untested && row.mean.noise.is_some() {
            let real =
                [row.mean, row.max].into_iter().filter(|change| change.noise.is_some_and(|n| n.p_value <= limit));
            let largest = real.map(|change| change.difference()).max_by(|a, b| a.abs().total_cmp(&b.abs()));
            difference = largest.map_or(0.0, f64::abs);
            row.judgement = match largest {
                Some(..0.0) => Judgement::Lower,
                Some(_) => Judgement::Higher,
                None => Judgement::Noise,
            };
        }
        // A few samples can fall alike in all runs of a side, which hides their error from the test.
        let error = 3.0 * (sample * (row.max.base + row.max.new)).sqrt();
        let matters = difference > SMALL_DIFFERENCE * total;
        row.is_chance = matters && row.rests_on_samples && difference <= error;
        row.is_notable = matters && !row.is_chance;
    }
    sort::largest_first(&mut rows, |it| it.largest_difference());
    rows
}
