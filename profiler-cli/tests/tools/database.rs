use std::fs;
use std::process::Stdio;

use rusqlite::Connection;

use crate::runs::{fixture, sent, solver};
use crate::support::{Folder, SAMPLES, command, flat, with_async_worker};

fn open(folder: &Folder) -> Connection {
    Connection::open(folder.path("runs.db")).unwrap()
}

fn number(folder: &Folder, sql: &str) -> f64 {
    open(folder).query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn every_command_prints_the_same_from_a_trial_as_from_its_files() {
    let folder = Folder::with_samples();
    folder.add("solver", solver());
    folder.add("async", with_async_worker(0, 70));
    let mut odd = flat(0, 0, &[("'); DROP TABLE trial; --", 5)]);
    odd.metadata.push(("a <key>".into(), "two\nlines & more".into()));
    odd.events.push(rtau_writer::Event { sum: f64::NAN, min: f64::NAN, max: f64::INFINITY, ..sent(0, 1, 8.0) });
    folder.add("odd", [odd]);
    folder.add("wide", (0..5).map(|rank| flat(rank, 0, &[("f", 5)])));
    let lines = [
        "report @",
        "report @ --json",
        "pprof @ -d -a",
        "export @ --format json",
        "export @ --format csv",
        "export @ --format svg",
        "diff @ solver --json",
        "scaling @ wide --json",
    ];
    for run in SAMPLES.into_iter().chain(["solver", "async", "odd"]) {
        let trial = folder.rtau(&format!("export {run} --format sqlite -o runs.db")).ok();
        assert_eq!(trial, format!("runs.db:{run}\n"));
        for line in lines {
            let [files, stored] = [run, trial.trim()].map(|source| folder.rtau(&line.replace('@', source)));
            assert_eq!(stored.stderr.replace("runs.db:", ""), files.stderr, "{run}: {line}");
            assert_eq!(stored.ok().replace("runs.db:", ""), files.ok(), "{run}: {line}");
        }
    }
}

#[test]
fn a_database_of_schema_1_stays_readable() {
    let folder = Folder::new();
    open(&folder).execute_batch(include_str!("expected/schema-1.sql")).unwrap();
    let expected = fs::read_to_string(fixture("threads-recursion-throttle/pprof.txt")).unwrap();
    assert_eq!(folder.rtau("pprof runs.db").ok(), expected.replacen("profile.*", "runs.db/profile.*", 1));
    folder.add_serial("run", &[("f", 1)]);
    folder.rtau("export run --format sqlite -o runs.db").ok();
}

#[test]
fn the_view_answers_in_sql_and_deleting_a_trial_leaves_nothing() {
    let folder = Folder::new();
    folder.add("solver", solver());
    folder.rtau("export solver --format sqlite -o runs.db --trial v1").ok();
    let slowest = "SELECT max(exclusive) FROM profile WHERE trial = 'v1' AND metric = 'TIME' AND timer = 'relax'";
    assert_eq!(number(&folder, slowest), 6e6);
    open(&folder).execute_batch("PRAGMA foreign_keys = ON; DELETE FROM trial WHERE name = 'v1'").unwrap();
    for table in ["caveat", "metric", "timer", "event", "thread", "metadata", "measurement", "sample"] {
        assert_eq!(number(&folder, &format!("SELECT count(*) FROM {table}")), 0.0, "{table}");
    }
}

#[test]
fn a_damaged_run_adds_nothing_unless_asked_and_then_stays_marked() {
    let folder = Folder::new();
    folder.add("run", (0..3).map(|rank| flat(rank, 0, &[("f", 1)])));
    folder.rtau("export run --format sqlite -o runs.db --trial whole").ok();
    let before = fs::read(folder.path("runs.db")).unwrap();
    fs::write(folder.path("run/profile.2.0.0"), "").unwrap();
    folder.rtau("export run --format sqlite -o runs.db").fails(1, "profile.2.0.0:1: the file is empty");
    assert!(fs::read(folder.path("runs.db")).unwrap() == before);

    folder.rtau("export run --format sqlite -o runs.db --trial part --keep-going").ok();
    folder.rtau("export runs.db:part --format csv").fails(0, "Rank 2, thread 0 is left out");
    folder.rtau("diff runs.db:whole runs.db:part --fail-above 5%").fails(1, "a gate needs whole runs");
}

#[test]
fn trials_are_never_replaced_or_guessed() {
    let folder = Folder::new();
    folder.add_serial("run", &[("f", 1)]);
    assert_eq!(folder.rtau("export run --format sqlite -o runs.db").ok(), "runs.db:run\n");
    assert_eq!(folder.rtau("export run/ --format sqlite -o runs.db").ok(), "runs.db:run-2\n");
    folder.rtau("export run --format sqlite -o runs.db --trial run").fails(1, "there is a trial `run` already");
    folder.rtau("export runs.db:run --format sqlite -o ./runs.db").fails(1, "in this database already");
    folder.rtau("export run --format csv -o runs.db").fails(2, "the output is a database");
    folder.rtau("report runs.db").fails(1, "choose a trial, as in `runs.db:run-2`");
    folder.rtau("report runs.db:v9").fails(1, "there is no trial `v9`; the database holds `run-2` and `run`");
    folder.rtau("export run --format sqlite -o runs.db --trial fix/a:b").ok();
    assert_eq!(folder.rtau("export runs.db:fix/a:b --format sqlite -o other.db").ok(), "other.db:fix/a:b\n");
}

#[test]
fn foreign_and_newer_databases_are_left_alone() {
    let folder = Folder::new();
    folder.add_serial("run", &[("f", 1)]);
    fs::write(folder.path("notes.txt"), "not a database, but someone's notes").unwrap();
    folder.rtau("export run --format sqlite -o notes.txt").fails(1, "notes.txt: file is not a database");
    assert_eq!(folder.read("notes.txt"), "not a database, but someone's notes");
    Connection::open(folder.path("other.db")).unwrap().execute_batch("CREATE TABLE recipe (name)").unwrap();
    folder.rtau("export run --format sqlite -o other.db").fails(1, "not made by `rtau export`");

    folder.rtau("export run --format sqlite -o runs.db").ok();
    open(&folder).pragma_update(None, "user_version", 2).unwrap();
    folder.rtau("report runs.db").fails(1, "the schema has version 2");
    folder.rtau("export run --format sqlite -o runs.db").fails(1, "the schema has version 2");
}

#[test]
fn jobs_that_add_at_once_all_get_their_trial() {
    let folder = Folder::new();
    folder.add("run", solver());
    let start = |_| command(&folder.path("."), "export run --format sqlite -o runs.db").stdout(Stdio::null()).spawn();
    for job in [(); 4].map(start) {
        assert!(job.unwrap().wait().unwrap().success());
    }
    assert_eq!(number(&folder, "SELECT count(*) FROM thread"), 4.0 * 8.0);
}

#[test]
fn a_trial_inherits_nothing_from_one_that_was_deleted_without_its_rows() {
    let folder = Folder::new();
    folder.add("old", solver());
    folder.add_serial("run", &[("f", 1)]);
    folder.rtau("export old --format sqlite -o runs.db").ok();
    open(&folder).execute_batch("PRAGMA foreign_keys = OFF; DELETE FROM trial").unwrap();
    folder.rtau("export run --format sqlite -o runs.db").ok();
    assert_eq!(folder.rtau("export runs.db --format csv").ok(), folder.rtau("export run --format csv").ok());
}

#[test]
fn a_zeroed_block_is_refused_or_changes_nothing() {
    const BLOCK: usize = 512;
    let folder = Folder::with_samples();
    folder.rtau("export ring-callpath-matrix --format sqlite -o runs.db").ok();
    folder.rtau("merge ring-callpath-matrix -o merged.xml").ok();
    for (file, stride) in [("runs.db", 5), ("merged.xml", 3), ("ring-callpath-matrix/profile.0.0.0", 1)] {
        let whole = std::fs::read(folder.path(file)).unwrap();
        let name = file.rsplit('/').next().unwrap();
        let export = |bytes: &[u8]| {
            std::fs::write(folder.path(name), bytes).unwrap();
            folder.rtau(&format!("export {name} --format json"))
        };
        let expected = export(&whole).ok();
        for start in (0..whole.len() - BLOCK).step_by(stride * BLOCK) {
            let output = export(&[&whole[..start], &[0; BLOCK], &whole[start + BLOCK..]].concat());
            assert!(output.status == 1 || output.stdout == expected, "{file}, from byte {start}");
        }
    }
}
