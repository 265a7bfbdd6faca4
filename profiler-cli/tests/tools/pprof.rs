use std::fs;
use std::process::Command;

use crate::runs::fixture;
use crate::support::{Folder, SAMPLES, command, finish, flat, with_async_worker};

#[test]
fn every_sample_prints_as_in_pprof() {
    for sample in SAMPLES {
        let lines: &[&str] = match sample {
            "ring-multi-metric" => &["pprof -f MULTI__TIME/profile", "pprof -f MULTI__CPU_TIME/profile"],
            _ => &["pprof"],
        };
        let printed: String = lines.iter().map(|line| finish(&mut command(&fixture(sample), line)).ok()).collect();
        assert_eq!(printed, fs::read_to_string(fixture(sample).join("pprof.txt")).unwrap(), "{sample}");
    }
}

/// The file is the output of TAU 2.35.2's pprof.
#[test]
fn every_flag_prints_as_in_pprof() {
    let cases: Vec<_> = include_str!("expected/pprof-flags.txt").split("$ ").skip(1).collect();
    assert_eq!(cases.len(), 12);
    for (line, expected) in cases.into_iter().map(|case| case.split_once('\n').unwrap()) {
        assert_eq!(finish(&mut command(&fixture("ring-multi-metric/MULTI__TIME"), line)).ok(), expected, "{line}");
    }
}

#[test]
fn our_own_files_print_as_in_an_installed_pprof() {
    let Some(pprof) = std::env::var_os("TAU_PPROF") else {
        return crate::skipping::skip("TAU_PPROF does not name TAU's pprof");
    };
    let folder = Folder::new();
    folder.add("solver", crate::runs::solver());
    folder.add("async", with_async_worker(0, 5_000_000));
    for run in ["solver", "async"].map(|name| folder.path(name)) {
        for flags in ["", "-a", "-c", "-b", "-m", "-e", "-i", "-v", "-r", "-sx", "-p", "-l", "-d", "-dr -n 3", "-n 2 0"]
        {
            let theirs =
                finish(Command::new(&pprof).args(flags.split_whitespace()).current_dir(&run).env_remove("PROFILEDIR"))
                    .ok();
            assert_eq!(finish(&mut command(&run, &format!("pprof {flags}"))).ok(), theirs, "{flags}");
        }
    }
}

#[test]
fn counters_have_their_own_columns() {
    let folder = Folder::new();
    let mut profile = flat(0, 0, &[("f", 1234)]);
    profile.metrics[0] = rtau_writer::Metric { name: "cycles".into(), unit: rtau_writer::Unit::Count };
    folder.add("run", [profile]);
    let printed = folder.rtau("pprof run").ok();
    assert!(printed.contains("\n%Time   Exclusive   Inclusive       #Call      #Subrs Count/Call Name\n"), "{printed}");
    assert!(printed.ends_with("\n100.0   1.234E+09   1.234E+09           1           0 1234000000 f\n"), "{printed}");
}

#[test]
fn profiledir_names_the_files() {
    let folder = Folder::with_samples();
    let printed = finish(command(&folder.path("."), "pprof -l").env("PROFILEDIR", "ring-flat")).ok();
    assert!(printed.starts_with("Reading Profile files in ring-flat/profile.*\n.TAU application\n"), "{printed}");
}

#[test]
fn a_gap_in_the_ranks_is_named_and_read_past() {
    let folder = Folder::new();
    folder.add("run", [0, 2].map(|rank| flat(rank, 0, &[("f", 10)])));
    let output = folder.rtau("pprof run");
    output.says("NODE 2;CONTEXT 0;THREAD 0:");
    output.fails(0, "no profile of rank 1");
    folder.rtau("pprof run 1").fails(1, "there is no profile of rank 1");
    folder.rtau("pprof -f run/dump").fails(1, "there are no files run/dump.N.C.T");
}

#[test]
fn time_without_calls_is_hidden_as_in_pprof_but_not_silently() {
    let folder = Folder::new();
    folder.add("run", with_async_worker(0, 70));
    let output = folder.rtau("pprof run");
    assert!(!output.stdout.contains("fetch"));
    output.fails(0, "hide rows without calls");
}
