//! Profiles that TAU wrote, against what TAU's pprof printed for them.

use std::collections::BTreeMap;
use std::fs;

use rtau_analysis::{Error, Source};

use crate::support::{fixture, path_name, verdict};

/// By metric, thread and name.
type Rows = BTreeMap<(usize, String, String), Vec<f64>>;

fn printed_by_pprof(case: &str) -> Rows {
    let (mut rows, mut runs, mut thread, mut columns) = (Rows::new(), 0, None, 6);
    for line in fs::read_to_string(fixture(case).join("pprof.txt")).unwrap().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if line.starts_with("Reading Profile") {
            runs += 1;
        } else if line.starts_with("NODE ") {
            let numbers: Vec<_> = line.split([' ', ';', ':']).filter(|word| word.parse::<u32>().is_ok()).collect();
            (thread, columns) = (Some(numbers.join(".")), 6);
        } else if line.starts_with("USER EVENTS") {
            columns = 5;
        } else if line.starts_with("FUNCTION SUMMARY") {
            thread = None;
        } else if let Some(thread) = thread.clone().filter(|_| words.len() > columns)
            && let Ok(numbers) = words[..columns].iter().map(|word| word.replace(',', "").parse()).collect()
        {
            rows.insert((runs - 1, thread, words[columns..].join(" ").replace(" [THROTTLED]", "")), numbers);
        }
    }
    rows
}

/// In pprof's columns, and with its rounding.
fn read_by_us(case: &str) -> Rows {
    let milliseconds =
        |microseconds: f64| if microseconds < 1e3 { microseconds / 1e3 } else { (microseconds / 1e3).floor() };
    let four_digits = |value: f64| format!("{value:.3e}").parse::<f64>().unwrap();
    let mut source = Source::open(&fixture(case)).unwrap();
    let (mut rows, metrics) = (Rows::new(), source.metrics().len());
    let read = source.read(|thread, names| {
        for metric in 0..metrics {
            let whole = thread.timers[0].values[metric].inclusive;
            let timers = thread
                .timers
                .iter()
                .map(|row| (names.timer(row.id).name.clone(), row.calls, row.subrs, row.values[metric]));
            let paths = thread
                .paths
                .iter()
                .map(|row| (path_name(names, row.id, |timer| &timer.name), row.calls, row.subrs, row.values[metric]));
            for (name, calls, subrs, value) in timers.chain(paths) {
                let percent = format!("{:.1}", 100.0 * value.inclusive / whole).parse().unwrap();
                let [exclusive, inclusive] = [value.exclusive, value.inclusive].map(milliseconds);
                let per_call = (value.inclusive / calls).round_ties_even();
                rows.insert(
                    (metric, thread.id.to_string(), name),
                    vec![percent, exclusive, inclusive, calls, subrs, per_call],
                );
            }
            for row in &thread.events {
                let (name, samples) = (names.event(row.id).without_locations(), row.statistics);
                let numbers = [samples.count, samples.max, samples.min, samples.mean, samples.deviation().unwrap()];
                rows.insert((metric, thread.id.to_string(), name), numbers.map(four_digits).to_vec());
            }
        }
        Ok::<_, Error>(())
    });
    read.unwrap();
    rows
}

#[test]
fn every_row_of_every_sample_equals_pprof() {
    for case in ["ring-flat", "ring-callpath-matrix", "ring-multi-metric", "ring-merged", "threads-recursion-throttle"]
    {
        let (ours, theirs) = (read_by_us(case), printed_by_pprof(case));
        assert!(theirs.len() > 30, "{case}");
        for (key, numbers) in &theirs {
            assert_eq!(ours.get(key), Some(numbers), "{case} {key:?}");
        }
        assert_eq!(ours.len(), theirs.len(), "{case}");
    }
}

/// In `ring-callpath-matrix`, rank 2 also lost 35 ms outside `main`, which kept nobody waiting.
#[test]
fn the_ring_whose_work_grows_with_the_rank_blames_the_last() {
    for (case, last) in [("ring-flat", 3), ("ring-callpath-matrix", 3), ("ring-multi-metric", 1), ("ring-merged", 3)] {
        let verdict = verdict(&fixture(case));
        assert_eq!(
            verdict.headline,
            format!("Rank {last} is slow: it spends the extra time in `void compute(int) C`.")
        );
    }
}
