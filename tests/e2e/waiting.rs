//! Planted reasons for ranks to wait are named from a default profile.

use serde_json::{Value, json};

use crate::support::preload::mpicc;
use crate::support::readers;
use crate::support::run::{Run, Sandbox};
use crate::support::verdict::{assert_finds, assert_finds_nothing, findings, place, report};

const FILE: &str = "planted/waits.c";

fn run(word: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!(r#"{} -O2 -g "$P/{FILE}" -o app"#, mpicc()));
    sandbox.mpirun_preloaded(4, &["./app", word]).run_cleanly();
    let verdict = report(&sandbox, "")["verdict"].take();
    (sandbox, verdict)
}

fn at(function: &str) -> String {
    format!("`{function}` ({})", place(FILE, function))
}

/// On a busy machine the ranks really wait for longer than was planted. `tests/simulation` checks the sizes closely.
#[track_caller]
fn assert_saves(verdict: &Value, kind: &str, words: &[&str], milliseconds: f64) {
    assert_finds(verdict, kind, words, None);
    let saving = findings(verdict).next().unwrap()["saving_us"].as_f64().unwrap() / 1000.0;
    assert!((0.8..1.5).contains(&(saving / milliseconds)), "{milliseconds}: {verdict:#}");
}

#[test]
fn imbalance_that_moves_or_cancels_is_named_by_its_functions() {
    let words = [&*at("react"), "The late rank changes", &place(FILE, "meets")];
    assert_saves(&run("moving").1, "moving_imbalance", &words, 1440.0);
    let words = [&*at("react"), &at("radiate"), "Rank 1 is the late one", "Rank 2 is the late one"];
    assert_saves(&run("cancelling").1, "moving_imbalance", &words, 1800.0);
    assert_saves(&run("one-way").1, "moving_imbalance", &[&at("react")], 960.0);
    assert_finds_nothing(&run("even").1);
}

#[test]
fn timers_alone_name_it_too() {
    let sandbox = Sandbox::new();
    sandbox.mpi(4, "moving").run_cleanly();
    let verdict = report(&sandbox, "")["verdict"].take();
    assert_saves(&verdict, "moving_imbalance", &["waits::react`"], 1440.0);
    assert!(!findings(&verdict).next().unwrap().to_string().contains("radiate"), "{verdict:#}");
}

#[test]
fn waiting_in_a_collective_write_is_not_the_file_systems() {
    let verdict = run("write").1;
    assert_saves(&verdict, "moving_imbalance", &[&at("react")], 1440.0);
    assert!(findings(&verdict).all(|finding| finding["kind"] != "file_io"), "{verdict:#}");
}

#[test]
fn imbalance_that_starts_late_and_memory_that_grows_are_dated() {
    let (sandbox, verdict) = run("later");
    assert_finds(&verdict, "imbalance", &[&at("react"), "after the start"], None);
    let growth = findings(&verdict).find(|finding| finding["kind"] == "memory_growth");
    assert_eq!(growth.map(|finding| &finding["ranks"]), Some(&json!([2])), "{verdict:#}");
    assert!((12..=72).contains(&report(&sandbox, "")["over_time"]["bins"].as_array().unwrap().len()));
}

#[test]
fn polling_is_waiting() {
    assert_finds(&run("polling").1, "imbalance", &["rank 1 is by polling", &place(FILE, "polls"), &at("react")], None);
}

#[test]
fn turns_and_a_dispatcher_are_named_as_such() {
    assert_saves(&run("turns").1, "turns", &[&at("radiate")], 2160.0);
    assert_saves(&run("dispatch").1, "dispatcher", &["rank 0", &place(FILE, "asks")], 500.0);
}

#[test]
fn a_site_has_its_exact_calls_and_bytes_by_size() {
    let sandbox = run("sizes").0;
    let sites = report(&sandbox, "--sites")["call_sites"].take();
    let [site] = &sites.as_array().unwrap()[..] else { panic!("{sites:#}") };
    assert_eq!(format!("waits.c:{}", site["line"]), place(FILE, "swaps"));
    let sizes: Vec<_> = site["sizes"].as_array().unwrap().iter().map(|it| json!([it["calls"], it["bytes"]])).collect();
    assert_eq!(sizes, [json!([1000.0, 16_000.0]), json!([10.0, f64::from(20 << 20)])]);
    let [waiting, transfer] = ["waiting_us", "transfer_us"].map(|key| site[key].as_f64().unwrap());
    let timed = (0..4).map(|rank| sandbox.profile(rank, 0).flat["MPI_Sendrecv()"].inclusive).sum::<f64>() / 4.0;
    assert!(((waiting + transfer) / timed - 1.0).abs() < 0.02, "{timed}: {site}");
    if let Some(table) = readers::paraprof(sandbox.path()) {
        assert!(format!("{table:?}").contains("MPI_Sendrecv()"));
    }
}
