//! `TAU_METRICS`. `make test-pmu` runs these tests again on an emulated PMU.

#[allow(dead_code)]
#[path = "../e2e/support"]
mod support {
    pub mod profile;
    pub mod readers;
    pub mod run;
    #[path = "../../skipping.rs"]
    mod skipping;

    pub use skipping::skip;
}

mod kernel;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rtau_perf::{Machine, Plan, Refusal, Subject};

use crate::support::profile::{Profile, ROOT};
use crate::support::run::{Run, Sandbox};
use crate::support::{readers, skip};

const SCENARIOS: &str = env!("CARGO_BIN_EXE_counter-scenarios");
const STORES: &str = "mem:0x10000000/8:w";
const STORES_DIRECTORY: &str = "mem_0x10000000_8_w";

/// Whether this is the guest of `make test-pmu`, where counts are exact and no test may be skipped.
fn is_emulated() -> bool {
    std::env::var_os("RTAU_TEST_EMULATED_PMU").is_some()
}

/// Says why not, if the machine cannot count these.
fn can_count(metrics: &[&str]) -> bool {
    let complaints = Plan::new(&Machine::detect(), metrics, Subject::Thread).complaints();
    assert!(complaints.is_empty() || !is_emulated(), "{complaints:?}");
    complaints.iter().for_each(|complaint| skip(complaint));
    complaints.is_empty()
}

fn command(sandbox: &Sandbox, metrics: &str, arguments: &[&str]) -> Command {
    fs::set_permissions(sandbox.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let mut command = sandbox.command(SCENARIOS);
    command.args(arguments).env("TAU_METRICS", metrics);
    command
}

/// A finished run, or `None` if the machine cannot count the metrics.
fn run(metrics: &[&str], arguments: &[&str]) -> Option<Sandbox> {
    let sandbox = can_count(metrics).then(Sandbox::new)?;
    command(&sandbox, &format!("TIME,{}", metrics.join(",")), arguments).run_cleanly();
    Some(sandbox)
}

fn profile(sandbox: &Sandbox, metric: &str, thread: u32) -> Profile {
    Profile::read(&sandbox.path().join(format!("MULTI__{metric}/profile.0.0.{thread}")))
}

fn exclusive<const N: usize>(profile: &Profile, paths: [&str; N]) -> [f64; N] {
    paths.map(|path| profile.paths[path].exclusive)
}

#[test]
fn faults_and_stores_are_exact_on_each_path_for_any_user() {
    for arguments in [&["nested"][..], &["nested", "--nobody"]] {
        if arguments.len() > 1 && Machine::detect().paranoia() > Some(2) {
            return skip("perf_event_paranoid allows an ordinary user nothing");
        }
        let Some(sandbox) = run(&["page-faults", STORES], arguments) else { return };
        let paths = ["outer", "outer => work", "outer => inner", "outer => inner => work"];
        let faults = profile(&sandbox, "page-faults", 0);
        assert_eq!(exclusive(&faults, paths), [30.0, 300.0, 0.0, 3000.0]);
        assert_eq!((faults.flat["work"].exclusive, faults.flat["outer"].inclusive), (3300.0, 3330.0));
        assert_eq!(exclusive(&profile(&sandbox, STORES_DIRECTORY, 0), paths), [6.0, 21.0, 0.0, 210.0]);
    }
}

#[test]
fn each_thread_has_its_own_counts_even_one_that_is_still_running() {
    let Some(sandbox) = run(&["page-faults", STORES, "CPU_TIME"], &["threads"]) else { return };
    let stores = [0, 1, 2].map(|thread| profile(&sandbox, STORES_DIRECTORY, thread));
    assert_eq!(stores.each_ref().map(|profile| profile.flat[ROOT].inclusive), [1.0, 30.0, 400.0]);
    assert_eq!(stores[2].flat["never stopped"].exclusive, 400.0);
    assert_eq!([0, 1].map(|thread| profile(&sandbox, "page-faults", thread).flat["work"].exclusive), [1.0, 20.0]);
    assert!(profile(&sandbox, "THREAD_CPU_TIME", 2).flat["never stopped"].exclusive > 0.0);
}

#[test]
fn a_main_thread_without_timers_is_counted_too() {
    let Some(sandbox) = run(&["task-clock", STORES], &["only-a-worker"]) else { return };
    assert!(profile(&sandbox, "task-clock", 0).flat[ROOT].inclusive > 0.0);
    assert_eq!([0, 1].map(|thread| profile(&sandbox, STORES_DIRECTORY, thread).flat[ROOT].inclusive), [0.0, 5.0]);
}

#[test]
fn threads_in_turn_add_up_and_leave_no_descriptor() {
    let Some(sandbox) = run(&[STORES], &["threads-in-turn"]) else { return };
    assert_eq!(profile(&sandbox, STORES_DIRECTORY, 1).flat["work"].exclusive, 100.0);
}

#[test]
fn a_forked_child_neither_crashes_nor_counts() {
    let Some(sandbox) = run(&[STORES, if is_emulated() { "instructions" } else { "faults" }], &["fork"]) else {
        return;
    };
    assert_eq!(profile(&sandbox, STORES_DIRECTORY, 0).flat["work"].exclusive, 10.0);
}

#[test]
fn threads_that_get_no_descriptor_keep_their_time_and_write_no_zeros() {
    if !can_count(&[STORES]) {
        return;
    }
    let sandbox = Sandbox::new();
    let mut shell = sandbox.command("sh");
    let outcome =
        shell.args(["-c", "ulimit -n 40; exec \"$0\" many-threads", SCENARIOS]).env("TAU_METRICS", STORES).run();
    assert!(outcome.status.success(), "{outcome:#?}");
    assert!(matches!(outcome.warnings()[..], [line] if line.ends_with("raise `ulimit -n`")), "{outcome:#?}");
    let is_counted = |thread: &u32| {
        let mark = profile(&sandbox, "TIME", *thread).metadata.remove(&format!("rtau Counted: {STORES}"));
        let has_file = sandbox.files().contains(&format!("MULTI__{STORES_DIRECTORY}/profile.0.0.{thread}"));
        assert_eq!(mark.as_deref(), (!has_file).then_some("never"));
        has_file && profile(&sandbox, STORES_DIRECTORY, *thread).flat["work"].exclusive == 3.0
    };
    assert!((5..=10).contains(&(1..=60).filter(is_counted).count()));
}

#[test]
fn a_program_that_closes_the_descriptors_keeps_its_time() {
    if !can_count(&["page-faults"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let outcome = command(&sandbox, "page-faults", &["close-descriptors"]).run();
    assert!(matches!(outcome.warnings()[..], [line] if line.contains("closed their descriptors")), "{outcome:#?}");
    assert_eq!(sandbox.files(), ["MULTI__TIME/profile.0.0.0"]);
    assert_eq!(profile(&sandbox, "TIME", 0).flat["work"].calls, 2);
}

#[test]
fn a_misspelt_name_gets_a_suggestion_and_the_others_go_on() {
    let sandbox = Sandbox::new();
    let outcome = command(&sandbox, " time:Cpu_Time:cylces\r", &["nested"]).run();
    assert!(matches!(outcome.warnings()[..], [line] if line.contains("did you mean cycles?")), "{outcome:#?}");
    assert_eq!(sandbox.files(), ["MULTI__THREAD_CPU_TIME/profile.0.0.0", "MULTI__TIME/profile.0.0.0"]);
}

#[test]
fn without_a_pmu_one_line_says_why_and_no_zeros_are_written() {
    if !Machine::detect().core_pmus().is_empty() {
        return skip("this machine has a PMU");
    }
    if !can_count(&["page-faults"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let outcome = command(&sandbox, "TIME,cycles,page-faults,PAPI_L1_DCM", &["nested"]).run();
    let line = format!("cannot count cycles, PAPI_L1_DCM: {}", Refusal::NoPmu);
    assert_eq!(outcome.warnings(), [&line]);
    assert_eq!(sandbox.files(), ["MULTI__TIME/profile.0.0.0", "MULTI__page-faults/profile.0.0.0"]);
    assert!(profile(&sandbox, "TIME", 0).metadata["rtau Note: Metrics left out"].starts_with("cannot count cycles"));
}

#[test]
fn other_readers_find_the_counts() {
    let Some(sandbox) = run(&["page-faults", STORES, "CPU_TIME"], &["nested"]) else { return };
    if let Some(rows) = readers::hatchet(sandbox.path()) {
        let row = rows.iter().find(|row| row["path"].ends_with("outer => inner => work")).unwrap();
        assert_eq!(["page-faults", STORES].map(|metric| row[metric].parse::<f64>().unwrap()), [3000.0, 210.0]);
    }
    if let Some(rows) = readers::paraprof(sandbox.path()) {
        let row = rows.iter().find(|row| row["Function"].starts_with("work")).unwrap();
        let count = |metric| row[&format!("Exclusive {metric}")].parse::<f64>().unwrap();
        assert_eq!(["page-faults", STORES].map(count), [3300.0, 231.0]);
    }
    if let Some(listing) = readers::pprof(&sandbox.path().join("MULTI__page-faults"), &["-a"]) {
        assert!(listing.lines().any(|line| line.contains(" 3300 ") && line.contains(" work")), "{listing}");
    }
}

#[test]
fn a_known_loop_has_its_instructions_in_nested_functions() {
    let instructions = |rounds| {
        let profile = profile(&run(&["instructions"], &["loops", rounds])?, "instructions", 0);
        Some(exclusive(&profile, ["loops", "loops => leaf", "loops => empty"]))
    };
    let (Some(short), Some(long)) = (instructions("1"), instructions("10000001")) else { return };
    // What remains in the short run is the profiler's own. It varies a little with the addresses that it hashes.
    let tolerance = if is_emulated() { 2000.0 } else { 20_000.0 };
    for ((short, long), expected) in short.into_iter().zip(long).zip([2e7, 4e7, 0.0]) {
        assert!((long - short - expected).abs() < tolerance, "{long} - {short} is not {expected}");
        assert!(short < 100_000.0, "{short}");
    }
}

#[test]
fn twelve_multiplexed_events_are_scaled_and_marked_for_each_timer() {
    if !is_emulated() {
        return skip("this needs the emulated PMU of `make test-pmu`");
    }
    // Arm's driver ignores the bits above 16, so these are twelve distinct events that all count instructions.
    let names: Vec<String> = (1..=12).map(|high| format!("r{high:x}0008")).collect();
    let sandbox = run(&names.iter().map(String::as_str).collect::<Vec<_>>(), &["loops", "30000000"]).unwrap();
    let mut marks_of_empty = Vec::new();
    for name in &names {
        // A caller's estimate covers a callee that was never counted, so these rows need not add up.
        let file = sandbox.path().join(format!("MULTI__{name}/profile.0.0.0"));
        let profile = Profile::parse(&fs::read_to_string(file).unwrap());
        for (count, expected) in exclusive(&profile, ["loops", "loops => leaf"]).into_iter().zip([6e7, 12e7]) {
            assert!((count / expected - 1.0).abs() < 0.01, "{name}: {count} is not {expected}");
        }
        let marks = profile.metadata["rtau Row Data"].split("&#10;").skip(1).map(|row| {
            let mut marks = row.split("&#9;").filter_map(|datum| datum.strip_prefix("counted ")?.strip_suffix(name));
            marks.next().unwrap().trim().parse().unwrap()
        });
        let [_root, 40..=60, 40..=60, empty] = marks.collect::<Vec<u32>>()[..] else { panic!("{profile:?}") };
        marks_of_empty.push(empty);
    }
    // It is far shorter than one turn on the PMU.
    marks_of_empty.sort_unstable();
    assert_eq!(marks_of_empty, [[0; 6], [100; 6]].concat());
}
