//! What `rtau` makes of real files with throttling, pauses, phases, handovers and allocations.

use serde_json::{Value, json};

use crate::support::run::{Run, Sandbox, workspace_binary};

const TINY: &str = "serial_scenarios::control::tiny";

fn rtau(sandbox: &Sandbox, line: &str) -> String {
    sandbox.command(workspace_binary("rtau")).args(line.split(' ')).run_cleanly().stdout
}

fn report(sandbox: &Sandbox, view: &str) -> Value {
    serde_json::from_str(&rtau(sandbox, format!("report --json {view}").trim_end())).unwrap()
}

fn after(scenario: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.serial(scenario).run_cleanly();
    sandbox
}

#[test]
fn a_function_that_select_lists_is_gone_from_the_next_run() {
    let sandbox = after("hot-and-tiny");
    assert_eq!(report(&sandbox, "")["verdict"]["overhead"]["calls"], 300_003.0);
    // On a loaded machine any call can be slow.
    rtau(&sandbox, "select --max-per-call 1000 -o select.tau");
    sandbox.serial("hot-and-tiny").env("TAU_SELECT_FILE", "select.tau").run_cleanly();
    assert!(!sandbox.profile(0, 0).flat.contains_key(TINY));
    assert_eq!(report(&sandbox, "")["verdict"]["overhead"]["calls"], 3.0);
}

#[test]
fn a_throttled_function_is_an_estimate_with_exact_calls() {
    let sandbox = Sandbox::new();
    sandbox.serial("hot-and-tiny").envs([("TAU_THROTTLE", "1"), ("TAU_THROTTLE_PERCALL", "1000")]).run_cleanly();
    let row = &report(&sandbox, "--timer tiny")["timer"][0]["timer"];
    assert_eq!([&row["name"], &row["estimated"], &row["calls"]["sum"]], [&json!(TINY), &json!(true), &json!(3e5)]);
}

#[test]
fn the_paused_time_is_that_of_its_row() {
    let sandbox = after("pauses");
    assert_eq!(report(&sandbox, "")["verdict"]["paused_us"], sandbox.profile(0, 0).flat["(paused)"].exclusive);
}

#[test]
fn the_calls_of_all_workers_are_under_their_launcher() {
    let solve = &report(&after("handovers"), "--tree")["tree"][0]["rows"][1];
    let kernel = &solve["workers"]["rows"][0];
    assert_eq!(
        [&solve["name"], &kernel["name"], &kernel["calls"]["sum"]],
        [&json!("solve"), &json!("kernel"), &json!(1002.0)]
    );
}

#[test]
fn phases_and_parameters_break_a_timer_down() {
    let phases = after("phases");
    assert!(rtau(&phases, "report --timer kernel").contains("\nPhases  this timer within each\n"));
    let timer = &report(&phases, "--timer kernel")["timer"][0];
    let calls = |list: &str, name: &str| {
        timer[list].as_array().unwrap().iter().find(|row| row["name"] == name).map(|row| row["calls"].as_f64().unwrap())
    };
    assert_eq!(
        [calls("callers", "solve"), calls("phases", "step[1]"), calls("phases", "solve")],
        [Some(3.0), Some(2.0), None]
    );
    let timer = &report(&after("parameters"), "--timer send")["timer"][0];
    assert_eq!(timer["parameters"].as_array().unwrap().len(), 5);
}

#[test]
fn allocated_bytes_have_their_unit() {
    let sandbox = Sandbox::new();
    sandbox.command(env!("CARGO_BIN_EXE_allocations")).run_cleanly();
    assert!(rtau(&sandbox, "report --metric ALLOCATED_BYTES").contains("3.30 kB    3.30 kB      3  grow\n"));
}
