//! Planted faults in pools of pthreads and of rayon, and in async code.

use serde_json::Value;

use crate::support::run::{Run, SERIAL, Sandbox};
use crate::support::verdict::{assert_finds, assert_finds_nothing, findings, place, report};

fn verdict(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.shell(command).run_cleanly();
    report(sandbox, "")["verdict"].take()
}

#[test]
fn faults_in_a_pool_of_pthreads_are_named() {
    let (sandbox, file) = (Sandbox::new(), "planted/threads.c");
    if sandbox.has("GCC with OpenMP", &format!(r#"gcc -O2 -g -fopenmp "$P/{file}" -o app"#)) {
        let verdict = |word: &str| verdict(&sandbox, &format!("rtau run ./app {word}"));
        assert_finds(&verdict("pool-skewed"), "uneven_threads", &["`share`", "thread 1 works"], Some(600.0));
        assert_finds(&verdict("pool-serial"), "serial", &[&place(file, "prepare")], Some(750.0));
        assert_finds(&verdict("pool-mutex"), "lock", &[&format!("`share` ({})", place(file, "mutex"))], Some(1200.0));
        assert_finds_nothing(&verdict("pool-even"));
        assert_finds_nothing(&verdict("roles"));
        sandbox.shell("timeout 4 rtau run ./app deadlock || true").run();
        let verdict = report(&sandbox, "")["verdict"].take();
        let lock = findings(&verdict).find(|finding| finding["kind"] == "lock").map(|it| it["headline"].to_string());
        assert!(lock.is_some_and(|headline| headline.contains("Stuck: ")), "{verdict:#}");
    }
}

fn faults_in_rayon_are_named(variables: &str) {
    let sandbox = Sandbox::new();
    let verdict = |word: &str| verdict(&sandbox, &format!("{variables} {SERIAL} {word}"));
    let skewed = verdict("pool-skewed");
    assert_finds(&skewed, "uneven_threads", &["pools::item`"], Some(600.0));
    assert_eq!(skewed["efficiency"]["threads"]["count"], 4);
    assert_finds(&verdict("pool-serial"), "serial", &["pools::prepare`"], Some(750.0));
    assert_finds(&verdict("pool-mutex"), "lock", &["pools::tally`"], Some(1200.0));
    assert_finds_nothing(&verdict("pool-even"));
}

#[test]
fn faults_in_rayon_are_named_from_timers_alone() {
    faults_in_rayon_are_named("");
}

#[test]
fn faults_in_rayon_are_named_with_samples() {
    faults_in_rayon_are_named("TAU_SAMPLING=1");
}

#[test]
fn a_slow_wait_is_named_and_its_row_keeps_the_time_of_its_polls() {
    let sandbox = Sandbox::new();
    let verdict = verdict(&sandbox, &format!("{SERIAL} slow-wait"));
    assert_finds(&verdict, "awaiting", &["pools::query`", "20 calls"], None);
    let first = report(&sandbox, "")["async_calls"][0].take();
    let polled = sandbox.profile(0, 0).flat[first["name"].as_str().unwrap()].inclusive;
    let [total, waiting] = ["total_us", "waiting_us"].map(|key| first[key].as_f64().unwrap());
    assert!(total >= 20.0 * 500_000.0 && (total - waiting - polled).abs() < 0.01, "{polled}: {first}");
    assert_finds_nothing(&self::verdict(&sandbox, &format!("{SERIAL} no-wait")));
    // Naming the workers' samples takes long, and is no serial work of the main thread's.
    let sampled = self::verdict(&sandbox, &format!("TAU_SAMPLING=1 {SERIAL} pool-even"));
    assert!(sampled["efficiency"]["threads"]["serial"].as_f64().unwrap() > 0.85, "{sampled:#}");
}
