//! What the writer writes, the reader reads.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rtau_analysis::{Error, ROOT, Row, Source, Summary, ThreadId};
use rtau_writer::{Event, Location, Metric, Path, Profile, Timer, Totals, Unit, Value, write_profile};

use crate::support::{Run, fixture};

pub fn config() -> Config {
    Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn name() -> impl Strategy<Value = String> {
    let pieces = vec![
        "f",
        "g::h",
        " ",
        "\"",
        " => ",
        " [{",
        "}]",
        "GROUP=\"",
        "\n",
        "\r",
        " 1 2",
        "<",
        "&",
        "#",
        "]]>",
        "é漢",
        " : ",
        "|",
        " [THROTTLED]",
    ];
    vec(prop::sample::select(pieces), 0..6).prop_map(|pieces| pieces.concat())
}

/// Nanoseconds up to three hours, and a count.
fn totals() -> impl Strategy<Value = Totals> {
    let value =
        (0..10_u64.pow(13), 0..10_u64.pow(13)).prop_map(|(exclusive, inclusive)| Value { exclusive, inclusive });
    (1..1_u64 << 50, 0..1_u64 << 50, vec(value, 2)).prop_map(|(calls, subrs, values)| Totals { calls, subrs, values })
}

prop_compose! {
    pub fn profile()(
        root in totals(),
        timers in vec((name(), prop::option::of(name()), name(), totals()), 1..6),
        paths in vec((any::<prop::sample::Index>(), totals()), 0..6),
        events in vec((name(), 1..1000_u64, -1e12..1e12_f64), 0..4),
        value in name(),
        (rank, thread) in (any::<u32>(), 0..3_u32),
    ) -> Profile {
        let root = Timer { name: ROOT.into(), location: None, group: "TAU_UTILITY".into(), totals: root };
        let location = |file| Location { file, start: (3, 1), end: (9, 2) };
        let timer = |(name, file, group, totals): (_, Option<_>, _, _)| Timer { name, location: file.map(location), group, totals };
        let count = timers.len();
        let path = |(at, (timer, totals)): (usize, (prop::sample::Index, _))| {
            Path { parent: at.checked_sub(1), timer: 1 + timer.index(count), totals }
        };
        let event = |(name, count, min): (_, _, f64)| Event { name, count, min, max: min + 1.0, sum: min, sum_of_squares: 1.0 };
        Profile {
            row_data: Vec::new(),
            shares: Vec::new(),
            id: ThreadId { rank, context: 0, thread },
            metadata: vec![("Key".into(), value)],
            metrics: [("TIME", Unit::Nanoseconds), ("cycles", Unit::Count)].map(|(name, unit)| Metric { name: name.into(), unit }).into(),
            timers: [root].into_iter().chain(timers.into_iter().map(timer)).collect(),
            paths: paths.into_iter().enumerate().map(path).collect(),
            events: events.into_iter().map(event).collect(),
        }
    }
}

fn as_written<Id>(row: &Row<Id>) -> Totals {
    let value = |(value, scale): (&rtau_analysis::Value, f64)| Value {
        exclusive: (value.exclusive * scale).round() as u64,
        inclusive: (value.inclusive * scale).round() as u64,
    };
    Totals {
        calls: row.calls as u64,
        subrs: row.subrs as u64,
        values: row.values.iter().zip([1e3, 1.0]).map(value).collect(),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_row_comes_back_apart_from_the_others_with_its_numbers(profile in profile()) {
        let run = Run::new();
        write_profile(run.path(), &profile).unwrap();
        let mut read = None;
        let mut source = Source::open(run.path()).unwrap();
        source.read(|thread, _| Ok::<_, Error>(()).map(|()| read = Some(thread.clone()))).unwrap();
        let (thread, names) = (read.unwrap(), source.names());

        prop_assert_eq!(thread.id, profile.id);
        prop_assert_eq!(thread.metadata.get("Key"), Some(profile.metadata[0].1.clone()));
        prop_assert_eq!((thread.timers.len(), thread.paths.len()), (profile.timers.len(), profile.paths.len()));
        // The root's time is rounded to whole microseconds.
        for (row, timer) in thread.timers.iter().zip(&profile.timers).skip(1) {
            prop_assert_eq!(&as_written(row), &timer.totals);
            prop_assert_eq!(names.timer(row.id).location.is_some(), timer.location.is_some());
        }
        for (depth, (row, path)) in thread.paths.iter().zip(&profile.paths).enumerate() {
            prop_assert_eq!(&as_written(row), &path.totals);
            prop_assert_eq!((names.leaf(row.id), names.frames(row.id).len()), (thread.timers[path.timer].id, depth + 2));
        }
        let events: Vec<_> = thread.events.iter().map(|row| (row.statistics.count as u64, row.statistics.min, row.statistics.max)).collect();
        prop_assert_eq!(events, profile.events.iter().map(|event| (event.count, event.min, event.max)).collect::<Vec<_>>());
    }

    #[test]
    fn a_changed_sample_is_read_or_refused_by_name(is_xml: bool, changes in vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let (case, name) = if is_xml { ("ring-merged", "tauprofile.xml") } else { ("ring-callpath-matrix", "profile.0.0.0") };
        let mut bytes = std::fs::read(fixture(case).join(name)).unwrap();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        let run = Run::new().file(name, bytes);
        if let Err(error) = Source::open(run.path()).and_then(|mut source| Summary::read(&mut source)) {
            prop_assert_eq!(error.path, run.path().join(name));
        }
    }
}
