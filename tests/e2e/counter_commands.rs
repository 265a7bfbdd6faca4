//! `rtau stat`, `rtau events` and `rtau cache-plot`, and counters under MPI.

use std::fs;
use std::process::Command;

use rtau_perf::{Machine, Plan, Subject};
use serde_json::{Value, json};

use crate::support::run::{Run, Sandbox, workspace_binary};
use crate::support::skip;

/// What `counter-scenarios` writes to.
const STORES: &str = "mem:0x10000000/8:w";

fn can_count(event: &str) -> bool {
    let complaints = Plan::new(&Machine::detect(), &[event], Subject::Commands).complaints();
    complaints.iter().for_each(|complaint| skip(complaint));
    complaints.is_empty()
}

fn rtau(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(workspace_binary("rtau"));
    command.args(arguments).env("SCENARIOS", workspace_binary("counter-scenarios")).env("TAU_PROFILE", "0");
    command
}

/// The exit status and the JSON for a shell script.
fn stat(options: &[&str], script: &str) -> (Option<i32>, Value) {
    let sandbox = Sandbox::new();
    let outcome = rtau(&sandbox, &["stat", "--json", "-o", "out"]).args(options).args(["--", "sh", "-c", script]).run();
    let text = fs::read_to_string(sandbox.path().join("out")).unwrap_or_else(|_| panic!("{outcome:#?}"));
    (outcome.status.code(), serde_json::from_str(&text).unwrap())
}

#[test]
fn stat_counts_threads_and_children_exactly_in_each_repeat() {
    if can_count(STORES) {
        let (status, json) = stat(&["-e", STORES, "-r", "3"], "$SCENARIOS threads; $SCENARIOS fork");
        assert_eq!((status, &json["events"][0]["values"]), (Some(0), &json!([1443, 1443, 1443])));
        assert_eq!((&json["events"][0]["deviation"], &json["events"][0]["counted"]), (&json!(0.0), &json!(1.0)));
    }
}

#[test]
fn stat_agrees_with_perf_stat() {
    for (event, scenario) in [("page-faults", "nested"), ("instructions:u", "loops 100000000")] {
        let sandbox = Sandbox::new();
        let mut perf = sandbox.command("perf");
        perf.args(["stat", "-x,", "-e", event, "sh", "-c", &format!("\"$0\" {scenario}")]);
        let outcome = perf.arg(workspace_binary("counter-scenarios")).env("TAU_PROFILE", "0").run();
        // A hybrid CPU has a line for each core type, which perf scales to the whole run.
        let counts: Vec<f64> = outcome.stderr.lines().filter_map(|line| line.split(',').next()?.parse().ok()).collect();
        let ([theirs], true) = (&counts[..], outcome.status.success()) else {
            skip(&format!("`perf stat` gives no single count of {event} here"));
            continue;
        };
        let ours = stat(&["-e", event], &format!("$SCENARIOS {scenario}")).1["events"][0]["mean"].as_f64().unwrap();
        assert!((ours / theirs - 1.0).abs() < 0.02, "{event}: {ours} against {theirs}");
    }
}

#[test]
fn stat_passes_on_the_status_and_stops_repeating_at_a_failure() {
    let (status, json) = stat(&["-r", "5"], "test -e second && exit 7; test -e first && touch second; touch first");
    assert_eq!((status, &json["runs"], &json["exit_status"]), (Some(7), &json!(2), &json!(7)));
    assert_eq!(stat(&[], "kill -KILL $$").0, Some(137));
}

#[test]
fn stat_hands_a_termination_on_and_still_writes() {
    assert_eq!(stat(&[], "trap 'exit 9' TERM; kill -TERM $PPID; while :; do sleep 0.05; done").0, Some(9));
}

#[test]
fn stat_leaves_stdout_to_the_command() {
    let outcome = rtau(&Sandbox::new(), &["stat", "echo", "-n", "hello"]).run();
    assert_eq!(outcome.stdout, "hello");
    assert!(outcome.stderr.contains("Counts for `echo -n hello`") && outcome.stderr.contains("elapsed"));
}

#[test]
fn stat_runs_nothing_after_a_mistake() {
    let mistakes: [(&[&str], i32, &str); 3] = [
        (&["-e", "page-fualts", "touch"], 2, "did you mean page-faults?"),
        (&["-o", "no/such/folder", "touch"], 1, "cannot write no/such/folder"),
        (&["-o", "out", "no-such-program"], 127, "cannot run no-such-program"),
    ];
    for (arguments, status, message) in mistakes {
        let sandbox = Sandbox::new();
        let outcome = rtau(&sandbox, &["stat"]).args(arguments).arg("ran").run();
        assert!(outcome.status.code() == Some(status) && outcome.stderr.contains(message), "{outcome:#?}");
        assert_eq!(sandbox.files(), [""; 0]);
    }
}

#[test]
fn stat_says_not_counted_and_never_zero() {
    if !Machine::detect().core_pmus().is_empty() {
        return skip("this machine has a PMU");
    }
    let (status, json) = stat(&["-e", "ipc"], ":");
    assert_eq!((status, &json["events"][0]["mean"], &json["ratios"]), (Some(0), &Value::Null, &json!({})));
    assert!(json["events"][0]["refusal"].is_string());
}

#[test]
fn stat_gives_each_rank_a_file() {
    let sandbox = Sandbox::new();
    let mut mpirun = sandbox.mpirun(3, workspace_binary("rtau"));
    assert!(mpirun.args(["stat", "--json", "-o", "counts.json", "true"]).run().status.success());
    for rank in 0..3 {
        let text = fs::read_to_string(sandbox.path().join(format!("counts.json.{rank}"))).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["rank"], rank);
    }
}

#[test]
fn an_mpi_job_complains_once_and_its_report_has_the_counts() {
    if !can_count("page-faults") {
        return;
    }
    let sandbox = Sandbox::new();
    let outcome =
        sandbox.mpirun(3, crate::support::mpi::program("ring")).env("TAU_METRICS", "TIME,page-faults,cylces").run();
    assert!(matches!(outcome.warnings()[..], [line] if line.contains("did you mean cycles?")), "{outcome:#?}");
    let report: Value = serde_json::from_str(&rtau(&sandbox, &["report", "--json"]).run().stdout).unwrap();
    let send = report["counters"].as_array().unwrap().iter().find(|row| row["name"] == "MPI_Send()").unwrap();
    assert_eq!((&report["verdict"]["ranks"], &send["counted"]["page-faults"]), (&json!(3), &json!(1.0)));
    assert!(send["ratios"]["page_faults_per_s"].is_number());
}

#[test]
fn events_says_what_really_opens() {
    let listing = rtau(&Sandbox::new(), &["events"]).run_cleanly().stdout;
    for name in ["THREAD_CPU_TIME", "page-faults", "cycles", "PAPI_FP_OPS", "LLC-load-misses"] {
        let opens = Plan::new(&Machine::detect(), &[name], Subject::Thread).refused().is_empty();
        let status = listing.lines().find_map(|line| line.strip_prefix(&format!("  {name} "))).unwrap().trim_start();
        assert!(status.starts_with(if opens { "yes" } else { "no: " }), "{name} {status}");
    }
}

#[test]
fn events_filters_in_any_case_and_suggests_a_name() {
    let listing = rtau(&Sandbox::new(), &["events", "MAJOR-faults"]).run_cleanly().stdout;
    assert!(listing.contains("major-faults") && !listing.contains("minor-faults"), "{listing}");
    let outcome = rtau(&Sandbox::new(), &["events", "cylces"]).run();
    assert!(outcome.status.code() == Some(1) && outcome.stderr.contains("did you mean cycles?"), "{outcome:#?}");
}

#[test]
fn the_sweep_is_plotted_with_time_alone_or_with_misses() {
    // Any machine can count this, and it stands in for a PMU's misses.
    let stand_in = "software/config=2,name=PAPI_L1_DCM/";
    for (metrics, has_misses) in [("TIME", false), (stand_in, true)] {
        if has_misses && !can_count(stand_in) {
            return;
        }
        let sandbox = Sandbox::new();
        let mut sweep = sandbox.command(workspace_binary("cache-sweep"));
        sweep.args(["--max-kib", "256", "--accesses", "1000"]).env("TAU_METRICS", metrics).run_cleanly();
        let outcome = rtau(&sandbox, &["cache-plot"]).env_remove("TAU_PROFILE").run();
        let svg = fs::read_to_string(sandbox.path().join("cache-sweep.svg")).unwrap();
        assert_eq!([outcome.stdout.contains("time alone"), svg.contains("time alone")], [!has_misses; 2]);
        assert_eq!(svg.contains("misses per access"), has_misses);
        if let Some(first) = Machine::detect().caches().first().filter(|cache| cache.bytes <= 256 << 10) {
            assert!(svg.contains(&format!("L1 {} KiB", first.bytes >> 10)), "{svg}");
        }
    }
}

#[test]
fn another_programs_profile_is_not_plotted_as_a_sweep() {
    let sandbox = Sandbox::new();
    sandbox.serial("nested").run_cleanly();
    let outcome = rtau(&sandbox, &["cache-plot"]).run();
    assert!(outcome.status.code() == Some(1) && outcome.stderr.contains("no run of cache-sweep"), "{outcome:#?}");
}
