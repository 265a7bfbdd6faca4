//! ParaProf's packed profiles, and gzipped files.

use std::fs;
use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use proptest::{prelude::*, test_runner::RngSeed};
use rtau_analysis::{Error, Scope, Source, Summary, diagnose};

/// As Java's `DataOutput` writes.
#[derive(Default)]
struct Output(Vec<u8>);

impl Output {
    fn ints(&mut self, numbers: &[i32]) -> &mut Self {
        self.0.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    fn doubles(&mut self, numbers: &[f64]) -> &mut Self {
        self.0.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    fn texts(&mut self, texts: &[&str]) -> &mut Self {
        self.0.extend(texts.iter().flat_map(|text| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()));
        self
    }
}

/// Two ranks. Its counter comes before its time, and one row is of ParaProf's own making.
fn archive(version: i32) -> Vec<u8> {
    let mut out = Output(b"\0P\0P\0K".to_vec());
    out.ints(&[version, 1, 0]);
    if version >= 2 {
        out.ints(&[0, 1]).texts(&["Hostname", "all"]).ints(&[1, 1, 0, 0, 1]).texts(&["Hostname", "nö"]);
    }
    out.ints(&[2]).texts(&["PAPI_TOT_CYC", "TIME"]).ints(&[3]).texts(&["TAU_USER", "MPI", "TAU_CALLPATH_DERIVED"]);
    out.ints(&[3]).texts(&["solve"]).ints(&[1, 0]).texts(&["MPI_Wait()"]).ints(&[1, 1]).texts(&["copy"]).ints(&[1, 2]);
    out.ints(&[1]).texts(&["size"]).ints(&[2]);
    for (rank, work) in [(0, 1e6), (1, 3e6)] {
        out.ints(&[rank, 0, 0, 3]);
        out.ints(&[0]).doubles(&[1.0, 5.0, 70.0, 80.0, work, 3e6]);
        out.ints(&[1]).doubles(&[5.0, 0.0, 10.0, 10.0, 3e6 - work, 3e6 - work]);
        out.ints(&[2]).doubles(&[1.0; 6]);
        out.ints(&[1, 0, 2]).doubles(&[1.0, 3.0, 2.0, 10.0]);
    }
    out.0
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn read(name: &str, bytes: &[u8]) -> Result<(Summary, String), Error> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(name), bytes).unwrap();
    let judge = |mut source: Source| {
        let summary = Summary::read(&mut source)?;
        diagnose(&mut source, &summary).map(|verdict| (summary, verdict.headline))
    };
    Source::open(directory.path()).and_then(judge).inspect_err(|error| assert!(error.path.ends_with(name), "{error}"))
}

#[test]
fn both_versions_give_their_numbers_with_time_first() {
    for (version, hosts) in [(1, [None, None]), (2, [Some("all"), Some("nö")])] {
        let (summary, headline) = read("run.ppk", &gzip(&archive(version))).unwrap();
        assert_eq!(headline, "Rank 1 is slow: it spends the extra time in `solve`.");
        let rows = |metric| {
            Vec::from_iter(summary.timers(Scope::Main, metric).map(|(_, row)| (row.calls.sum, row.exclusive.sum)))
        };
        assert_eq!([rows(0), rows(1)], [[(2.0, 4e6), (10.0, 2e6)], [(2.0, 140.0), (10.0, 20.0)]]);
        let (_, sizes) = summary.events().next().unwrap();
        assert_eq!([sizes.count, sizes.min, sizes.max, sizes.mean], [4.0, 1.0, 3.0, 2.0]);
        assert_eq!(Vec::from_iter(summary.places.iter().map(|place| place.host.as_deref())), hosts);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    for whole in [archive(2), gzip(&archive(2))] {
        for length in 6..whole.len() {
            let error = read("run.ppk", &whole[..length]).unwrap_err();
            assert!(error.cause.contains("cut short"), "{length}: {error}");
        }
    }
}

#[test]
fn a_gzipped_merged_file_has_its_errors_by_line() {
    let error = read("tauprofile.xml.gz", &gzip(b"<profile_xml>\n\n<thread/>")).unwrap_err();
    assert_eq!((error.line, &*error.cause), (Some(3), "<thread> lacks the attribute `node`"));
}

#[test]
fn a_file_that_would_fill_the_disk_is_refused() {
    let error = read("run.ppk", &gzip(&vec![0; 1 << 20]).repeat(10_000)).unwrap_err();
    assert!(error.cause.contains("it grows more than 500 times"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn damage_gives_an_error_or_a_run(changes in prop::collection::vec((6..archive(2).len(), any::<u8>()), 1..4)) {
        let mut bytes = archive(2);
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        prop_assert!(read("run.ppk", &bytes).map_or_else(|error| !error.cause.is_empty(), |(_, headline)| !headline.is_empty()));
    }
}
