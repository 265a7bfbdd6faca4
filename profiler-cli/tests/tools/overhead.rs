//! The cost of measuring, `rtau select`, estimates and pauses.

use rtau_writer::groups::{ESTIMATED, PAUSED};
use rtau_writer::{Location, Profile, keys};
use serde_json::json;

use crate::runs::{floats, in_group, thread, with_calls, with_key};
use crate::support::{Folder, command, finish, flat};

fn folder_with(threads: impl IntoIterator<Item = Profile>) -> Folder {
    let folder = Folder::new();
    folder.add("run", threads);
    folder
}

/// One second, in which timers cost 50 ns.
fn hot(tiny_calls: u64) -> Profile {
    let profile = flat(0, 0, &[("tiny", 100), ("long", 899), ("MPI_Test()", 1)]);
    let profile = with_calls(with_calls(profile, "tiny", tiny_calls), "long", 1000);
    with_key(with_calls(profile, "MPI_Test()", 199_000), keys::TIMER_COST, "50")
}

#[test]
fn a_cost_that_matters_comes_with_the_functions_to_exclude() {
    let folder = folder_with([hot(1_800_000)]);
    let overhead = json!({
        "cost_us": 100_000, "share": 0.1, "timer_cost_ns": 50, "calls": 2_000_000, "untimed_calls": 0,
        "exclude": ["tiny"],
    });
    assert_eq!(folder.rtau("report run --json").json()["verdict"]["overhead"], floats(overhead));
    let text = folder.rtau("report run");
    text.says("Profiler overhead 10% about 100 ms for 2.00 M calls");
    text.says("Exclude `tiny`: run `rtau select -o select.tau` on these profiles");
}

#[test]
fn an_untimed_call_costs_36_percent_of_a_timed_one_and_a_small_cost_gets_no_advice() {
    let folder = folder_with([with_key(hot(1_800_000), keys::UNTIMED_CALLS, "1750000")]);
    let verdict = &folder.rtau("report run --json").json()["verdict"];
    let overhead = &verdict["overhead"];
    assert_eq!(
        [&overhead["cost_us"], &overhead["exclude"], &verdict["caveats"]],
        [&json!(44e3), &json!([]), &json!([])]
    );
}

#[test]
fn the_advice_lowers_the_limit_for_a_short_run_and_tau_gives_no_cost() {
    let folder = Folder::with_samples();
    folder.add("run", [with_key(with_calls(flat(0, 0, &[("tiny", 10)]), "tiny", 60_000), keys::TIMER_COST, "50")]);
    folder.rtau("report run").says("run `rtau select --min-calls 60000 -o select.tau`");
    folder.rtau("select run --min-calls 60000").says("\"tiny\"");
    assert_eq!(folder.rtau("report ring-flat --json").json()["verdict"]["overhead"], json!(null));
}

#[test]
fn select_lists_hot_and_tiny_functions_with_their_numbers_and_no_mpi_call() {
    let folder = folder_with([hot(400_000)]);
    let expected = "\
# For TAU_SELECT_FILE: the functions with at least 100,000 calls on a rank and under 10.0 µs a call.
BEGIN_EXCLUDE_LIST
# 400,000 calls, 250 ns a call
\"tiny\"
END_EXCLUDE_LIST
";
    assert_eq!(folder.rtau("select run").ok(), expected);
    folder.rtau("select run -o s.tau").says("Wrote s.tau, which excludes 1 function.");
    assert_eq!(folder.read("s.tau"), expected);
    folder
        .rtau("select run --min-calls 1000 --max-per-call 900")
        .says("\"tiny\" # 1,000 calls, 899 µs a call \"long\" END");
    for limit in ["--min-calls 400001", "--max-per-call 0.25"] {
        let output = folder.rtau(&format!("select run {limit}"));
        output.says("BEGIN_EXCLUDE_LIST END_EXCLUDE_LIST");
        output.fails(0, "so the file excludes nothing");
    }
    folder.rtau("select run --max-per-call 2us").fails(2, "expected microseconds above 0");
}

#[test]
fn select_spares_a_name_that_a_long_function_shares() {
    let mut profile = hot(400_000);
    profile.timers[2].name = "tiny".into();
    profile.timers[2].location = Some(Location { file: "b.rs".into(), start: (1, 1), end: (2, 1) });
    folder_with([profile]).rtau("select run").says("BEGIN_EXCLUDE_LIST END_EXCLUDE_LIST");
}

#[test]
fn select_reads_taus_profiles() {
    let output = Folder::with_samples().rtau("select ring-flat --min-calls 8 --max-per-call 1e6");
    output.says("BEGIN_EXCLUDE_LIST # 8 calls, 3.43 ms a call \"void compute(int) C\" END_EXCLUDE_LIST");
}

/// Rank 1 is slow in `tiny`, which only it has throttled.
fn throttled(tiny: u64) -> [Profile; 2] {
    let rank = |rank, tiny| {
        thread(rank, 0, &[(0, "read", 100), (0, "loop", 50), (1, "tiny", tiny), (0, "MPI_Barrier()", 850 - tiny)])
    };
    [rank(0, 100), in_group(rank(1, tiny), ESTIMATED, &["loop", "tiny"])]
}

#[test]
fn a_row_is_marked_if_any_of_its_threads_estimates_it() {
    let folder = folder_with(throttled(800));
    folder.rtau("export run --format sqlite -o runs.db").ok();
    for view in ["run", "run --tree", "run --timer tiny", "run --timer loop", "runs.db:run"] {
        folder.rtau(&format!("report {view}")).says("tiny [estimated]");
    }
    let is_estimated = |rank| {
        folder.rtau(&format!("report run --json --filter tiny {rank}")).json()["timers"][0]["rows"][0]["estimated"]
            .clone()
    };
    assert_eq!(["", "--rank 0", "--rank 1"].map(is_estimated), [true, false, true]);
}

#[test]
fn a_finding_names_the_caller_whose_inclusive_time_is_exact_instead_of_an_estimate() {
    let json = folder_with(throttled(800)).rtau("report run --json").json();
    let finding = &json["verdict"]["findings"][0];
    assert_eq!(finding["timer"], "loop");
    assert_eq!(finding["details"][0], "The extra time is in `loop` and what it calls: 850 ms against 150 ms.");
}

#[test]
fn without_an_exact_caller_a_finding_names_no_function() {
    let without_paths = throttled(800).map(|profile| Profile { paths: Vec::new(), ..profile });
    let json = folder_with(without_paths).rtau("report run --json").json();
    assert_eq!(json["verdict"]["headline"], "Rank 1 is slow.");
    assert_eq!(
        json["verdict"]["findings"][0]["details"][0],
        "The extra 700 ms may be in functions whose times are estimates. Run without TAU_THROTTLE to see where."
    );
}

#[test]
fn diff_marks_estimates_and_its_gate_refuses_to_watch_one() {
    let folder = folder_with(throttled(400));
    folder.add("new", throttled(800));
    folder.rtau("diff run new").says("tiny [estimated]");
    folder.rtau("diff run new --fail-above 5% --watch read").says("PASSED: `read`");
    folder.rtau("diff run new --fail-above 5% --watch tiny").fails(1, "run: has only an estimate of `tiny`");
}

#[test]
fn scaling_calls_no_estimate_a_bottleneck() {
    let folder = folder_with(throttled(800));
    folder.add_serial("one", &[("tiny", 100)]);
    let json = folder.rtau("scaling one run --json").json();
    let tiny = json["timers"].as_array().unwrap().iter().find(|timer| timer["name"] == "tiny").unwrap();
    assert_eq!([&tiny["estimated"], &tiny["is_bottleneck"]], [true, false]);
}

fn paused(rank: u32, work: u64, pause: u64) -> Profile {
    let outline = [(0, "work", work), (0, "write", 0), (1, "(paused)", pause), (0, "MPI_Barrier()", 100 - work)];
    in_group(thread(rank, 0, &outline), PAUSED, &["(paused)"])
}

#[test]
fn a_pause_is_neither_work_nor_mpi() {
    let folder = folder_with([paused(0, 90, 900), paused(1, 90, 400)]);
    let verdict = &folder.rtau("report run --json").json()["verdict"];
    let efficiency = json!({
        "run_us": 100_000, "startup_us": 0, "mpi_share": 0.1, "load_balance": 1, "communication_efficiency": 0.9,
        "mpi_efficiency": 0.9, "threads": null, "parallel_efficiency": 0.9,
    });
    assert_eq!(
        [&verdict["efficiency"], &verdict["paused_us"], &verdict["findings"]],
        [&floats(efficiency), &json!(9e5), &json!([])]
    );
    let text = folder.rtau("report run");
    text.says("Rank 0 paused measuring for 500 ms longer than another rank.");
    text.says("Wall time 1.00 s (100 ms without pauses) Paused 900 ms");
    text.says("90% 90.0 ms 90.0 ms 90.0 ms 0 90.0 ms 1 work");
    text.says("- 400 ms 650 ms 900 ms 0 650 ms 1 (paused)");
}

#[test]
fn the_function_round_a_longer_pause_is_not_blamed() {
    let rank = |rank, part, pause| {
        let outline = [(0, "a", part), (0, "b", part), (0, "c", part), (0, "write", 0), (1, "(paused)", pause)];
        in_group(thread(rank, 0, &outline), PAUSED, &["(paused)"])
    };
    let json = folder_with([rank(0, 100, 0), rank(1, 200, 200)]).rtau("report run --json").json();
    assert_eq!(json["verdict"]["findings"][0]["details"][0], "No single function has most of the extra 300 ms.");
}

#[test]
fn a_longer_pause_does_not_fail_the_gate() {
    let folder = folder_with([paused(0, 90, 100)]);
    folder.add("new", [paused(0, 90, 900)]);
    let output = folder.rtau("diff run new --fail-above 5%");
    output.says("unchanged at 100 ms. That leaves out pauses, MPI_Init and MPI_Finalize (100 ms, then 900 ms).");
    output.ok();
}

#[test]
fn the_overhead_line_is_never_cut() {
    let traced = with_key(hot(1_800_000), keys::FLUSH_TIME, "2000");
    let folder = folder_with([traced, flat(0, 1, &[("long", 1)])]);
    let remark = "about 100 ms for 2.00 M calls on the thread with the most, not counting 2.00 ms of writing the trace";
    assert!(folder.rtau("report run").ok().contains(remark));
    finish(command(&folder.path(""), "report run").env("COLUMNS", "60")).says(remark);
}
