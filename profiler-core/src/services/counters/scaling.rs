//! Scales the counts of events that were on the PMU only part of the time, and marks them.
//!
//! Each node's count is scaled by its own times. The snapshot sums the results into rows, along with columns that
//! say how much of each row's time the count covers.

use rtau_perf::Estimate;
use rtau_writer::row_data::Datum;
use rtau_writer::{Metric, Profile, Totals, Value, keys};

use super::listed;
use crate::settings::warnings::as_metadata;

const COLUMNS: usize = 4;

/// The count; nanoseconds enabled; how many of those it missed; and all of them if it never ran.
pub(super) fn columns(estimate: Estimate, enabled: u64) -> [u64; COLUMNS] {
    let missed = (enabled as f64 * (1.0 - estimate.share)).ceil() as u64;
    [estimate.value.unwrap_or(0), enabled, missed, if estimate.value.is_some() { 0 } else { enabled }]
}

/// The exclusive or the inclusive columns of one metric in one row.
#[derive(Clone, Copy)]
struct Sums {
    count: u64,
    enabled: u64,
    missed: u64,
    unseen: u64,
}

impl Sums {
    fn of(totals: &Totals, metric: usize, side: fn(&Value) -> u64) -> Self {
        let column = |index: usize| totals.values.get(1 + COLUMNS * metric + index).map_or(0, side);
        Self { count: column(0), enabled: column(1), missed: column(2), unseen: column(3) }
    }

    fn never_ran(self) -> bool {
        self.unseen > 0 && self.unseen >= self.enabled
    }

    /// The row's nodes that were never counted are taken to be like its others.
    fn scaled(self) -> u64 {
        if self.unseen == 0 || self.never_ran() {
            return self.count;
        }
        (self.count as f64 * self.enabled as f64 / (self.enabled - self.unseen) as f64).round() as u64
    }

    /// 0 and 100 are exact, never rounded.
    fn percent(self) -> u8 {
        match self.missed {
            0 => 100,
            _ if self.never_ran() => 0,
            missed => ((100.0 - 100.0 * missed as f64 / self.enabled as f64).round() as u8).clamp(1, 99),
        }
    }
}

fn exclusive(value: &Value) -> u64 {
    value.exclusive
}

fn inclusive(value: &Value) -> u64 {
    value.inclusive
}

pub(super) fn mark_as_not_counted(profile: &mut Profile, metric: &str) {
    profile.metadata.push((format!("{}{metric}", keys::COUNTED_PREFIX), keys::NOT_COUNTED.to_owned()));
}

/// Leaves each row with its time and a value for each metric that the thread counted at all. `metrics` says of each
/// whether it is partial, and so must not be scaled.
pub(super) fn finish<'a>(profile: &mut Profile, metrics: impl Iterator<Item = (&'a Metric, bool)>, is_lost: bool) {
    let (mut kept, mut scaled, mut partial, mut absent) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, (metric, is_partial)) in metrics.enumerate() {
        let whole_thread = Sums::of(&profile.timers[0].totals, index, inclusive);
        if is_lost || whole_thread.never_ran() {
            mark_as_not_counted(profile, &metric.name);
            absent.extend((!is_lost).then_some(&metric.name));
            continue;
        }
        kept.push((index, is_partial));
        profile.metrics.push(metric.clone());
        if whole_thread.missed > 0 {
            let percents = profile.timers.iter().map(|timer| Sums::of(&timer.totals, index, exclusive).percent());
            let counted = percents.map(|percent| Datum::Counted { percent, metric: metric.name.clone() });
            profile.row_data.extend(counted.enumerate());
            if is_partial { &mut partial } else { &mut scaled }.push(&metric.name);
        }
    }
    let notes = [
        ("Metrics scaled", scaled, "counted part of the time and scaled up; a timer that was never counted holds 0"),
        ("Metrics partial", partial, "counted on only some types of core, and not scaled up"),
        ("Metrics not counted", absent, "never got a counter on some threads, which have no file for it"),
    ];
    for (topic, names, sentence) in notes {
        profile
            .metadata
            .extend(listed(names.into_iter()).map(|names| as_metadata(topic, format!("{names}: {sentence}"))));
    }

    let timers = profile.timers.iter_mut().map(|timer| &mut timer.totals);
    let shares = profile.shares.iter_mut().map(|share| &mut share.totals);
    for totals in timers.chain(shares).chain(profile.paths.iter_mut().map(|path| &mut path.totals)) {
        let value = |&(index, is_partial): &(usize, bool)| {
            let sums = [exclusive, inclusive].map(|side| Sums::of(totals, index, side));
            let [exclusive, inclusive] = sums.map(|sums| if is_partial { sums.count } else { sums.scaled() });
            Value { exclusive, inclusive: inclusive.max(exclusive) }
        };
        totals.values = std::iter::once(totals.values[0]).chain(kept.iter().map(value)).collect();
    }
    (1..=kept.len()).for_each(|metric| raise_callers(profile, metric));
}

/// Rows are scaled apart, so a caller can come out below the sum of its parts, which readers do not expect.
fn raise_callers(profile: &mut Profile, metric: usize) {
    let (mut below_path, mut below_root) = (vec![0; profile.paths.len()], 0);
    let raise = |totals: &mut Totals, below: u64| {
        let value = &mut totals.values[metric];
        value.inclusive = value.inclusive.max(value.exclusive + below);
        value.inclusive
    };
    for (index, path) in profile.paths.iter_mut().enumerate().rev() {
        let inclusive = raise(&mut path.totals, below_path[index]);
        *path.parent.map_or(&mut below_root, |parent| &mut below_path[parent]) += inclusive;
    }
    raise(&mut profile.timers[0].totals, below_root);
}

#[cfg(test)]
mod tests {
    use rtau_writer::{Timer, Unit};

    use super::*;

    /// A node's scaled count, its share, and its nanoseconds.
    type Node = (Option<u64>, f64, u64);

    fn row(own: &[Node], below: &[Node]) -> Timer {
        let sum = |nodes: &[Node], column: usize| -> u64 {
            nodes.iter().map(|&(value, share, enabled)| columns(Estimate { value, share }, enabled)[column]).sum()
        };
        let value = |column| Value { exclusive: sum(own, column), inclusive: sum(own, column) + sum(below, column) };
        let values = std::iter::once(Value::default()).chain((0..COLUMNS).map(value)).collect();
        Timer {
            name: String::new(),
            location: None,
            group: String::new(),
            totals: Totals { calls: 1, subrs: 0, values },
        }
    }

    /// The root has the first timer's nodes, and calls the others.
    fn finished(timers: &[&[Node]], is_partial: bool) -> Profile {
        let rows =
            std::iter::once(row(timers[0], &timers[1..].concat())).chain(timers[1..].iter().map(|n| row(n, &[])));
        let mut profile = Profile { timers: rows.collect(), ..Profile::default() };
        let metric = Metric { name: "cycles".to_owned(), unit: Unit::Count };
        finish(&mut profile, [(&metric, is_partial)].into_iter(), false);
        profile
    }

    fn counts(profile: &Profile) -> Vec<(u64, u64)> {
        profile.timers.iter().map(|timer| timer.totals.values[1]).map(|v| (v.exclusive, v.inclusive)).collect()
    }

    fn mark(profile: &Profile) -> (&str, &str) {
        (&profile.metadata[0].0, &profile.metadata[0].1)
    }

    #[test]
    fn counts_that_always_ran_are_untouched_and_unmarked() {
        let profile = finished(&[&[(Some(1), 1.0, 10)], &[(Some(u64::MAX / 4), 1.0, 90)]], false);
        assert_eq!(counts(&profile), [(1, u64::MAX / 4 + 1), (u64::MAX / 4, u64::MAX / 4)]);
        assert!(profile.metadata.is_empty());
    }

    #[test]
    fn each_timer_is_marked_with_its_own_share() {
        let timers: [&[Node]; 4] =
            [&[(Some(0), 1.0, 10)], &[(Some(80), 0.25, 40)], &[(None, 0.0, 50)], &[(Some(5), 0.9999, 100)]];
        let profile = finished(&timers, false);
        let counted = [100, 25, 0, 99].map(|percent| Datum::Counted { percent, metric: "cycles".into() });
        assert_eq!(profile.row_data, Vec::from_iter(counted.into_iter().enumerate()));
        assert!(profile.metadata[0].1.starts_with("cycles: counted part of the time"));
    }

    #[test]
    fn paths_that_were_never_counted_are_made_up_for_in_their_timers_row() {
        let timers: [&[Node]; 2] = [&[(Some(0), 1.0, 0)], &[(Some(300), 1.0, 10), (None, 0.0, 30)]];
        assert_eq!(counts(&finished(&timers, false)), [(0, 1200), (1200, 1200)]);
        assert_eq!(counts(&finished(&timers, true)), [(0, 300), (300, 300)]);
    }

    #[test]
    fn a_metric_that_never_ran_has_no_column() {
        let profile = finished(&[&[(None, 0.0, 10)], &[(None, 0.0, 90)]], false);
        assert_eq!((profile.metrics.len(), profile.timers[1].totals.values.len()), (0, 1));
        assert_eq!(mark(&profile), ("rtau Counted: cycles", "never"));
    }
}
