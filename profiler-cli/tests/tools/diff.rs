use rtau_writer::{Location, Profile, keys};
use serde_json::{Value, json};

use crate::runs::thread;
use crate::support::{Folder, Output, command, finish, flat, with_async_worker};

fn row<'a>(rows: &'a Value, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {rows}"))
}

fn sides(change: &Value) -> [f64; 2] {
    ["base", "new"].map(|side| change[side].as_f64().unwrap())
}

fn located(mut profile: Profile, places: &[(&str, u32)]) -> Profile {
    for (timer, &(file, line)) in profile.timers[1..].iter_mut().zip(places) {
        timer.location = Some(Location { file: file.into(), start: (line, 1), end: (line + 5, 1) });
    }
    profile
}

/// Compares runs of `solve` that took these milliseconds.
fn compare(base: &[u64], new: &[u64], options: &str) -> Output {
    let folder = Folder::new();
    let [base, new] = [("base", base), ("new", new)].map(|(side, times)| {
        let add = |(index, &time)| {
            folder.add_serial(&format!("{side}{index}"), &[("solve", time)]);
            format!("--{side} {side}{index} ")
        };
        times.iter().enumerate().map(add).collect::<String>()
    });
    folder.rtau(&format!("diff {base} {new} {options}"))
}

#[test]
fn timers_and_paths_match_when_their_lines_and_files_move() {
    let folder = Folder::new();
    let run = |relax| thread(0, 0, &[(0, "main", 100), (1, "relax", relax)]);
    folder.add("a", [located(run(400), &[("/ci/1/main.rs", 3), ("/ci/1/main.rs", 20)])]);
    folder.add("b", [located(run(600), &[("/ci/2/main.rs", 9), ("/ci/2/grid.rs", 7)])]);
    let diff = folder.rtau("diff a b --json").json();
    assert_eq!(sides(&diff["total"]), [500e3, 700e3]);
    assert_eq!(diff["timers"][0]["name"], "relax");
    assert_eq!(sides(&diff["timers"][0]["mean"]), [400e3, 600e3]);
    assert_eq!(sides(&row(&diff["paths"], ".TAU application => main => relax")["mean"]), [400e3, 600e3]);
    let inclusive = folder.rtau("diff a b --json --inclusive").json();
    assert_eq!(sides(&row(&inclusive["timers"], "main")["mean"]), [500e3, 700e3]);
    let text = folder.rtau("diff a b");
    text.says("Wall time rose from 500 ms to 700 ms (+40.0%). With one run a side, any difference may be noise.");
    text.says("400 ms 600 ms +200 ms +50.0% main => relax");
}

#[test]
fn namesakes_are_apart_in_two_files_and_merged_rank_by_rank_in_one() {
    let folder = Folder::new();
    let rank = |rank, times: [u64; 3]| {
        located(flat(rank, 0, &times.map(|time| ("init", time))), &[("a.c", 1), ("b.c", 1), ("b.c", 50)])
    };
    folder.add("a", [rank(0, [5, 10, 30]), rank(1, [5, 30, 10])]);
    folder.add("b", [rank(0, [9, 10, 30]), rank(1, [9, 30, 10])]);
    let timers = &folder.rtau("diff a b --json").json()["timers"];
    assert_eq!(sides(&row(timers, "init (a.c)")["max"]), [5e3, 9e3]);
    assert_eq!(sides(&row(timers, "init (b.c)")["max"]), [40e3, 40e3]);
}

#[test]
fn a_renamed_timer_is_removed_and_added() {
    let folder = Folder::new();
    folder.add_serial("a", &[("old", 100)]);
    folder.add_serial("b", &[("young", 100)]);
    let text = folder.rtau("diff a b --fail-above 0%");
    text.says("100 ms 0 -100 ms removed -100% old 0 100 ms +100 ms added from 0 young");
    text.ok();
    folder.rtau("diff a b --fail-above 5% --watch old").fails(1, "b: has no timer `old` to watch");
}

#[test]
fn one_slow_rank_among_many_shows() {
    let folder = Folder::new();
    let run =
        |extra| (0..100).map(move |rank| flat(rank, 0, &[("solve", 1000), ("io", 10 + extra * u64::from(rank == 7))]));
    folder.add("a", run(0));
    folder.add("b", run(80));
    let output = folder.rtau("diff a b --fail-above 5%");
    output.says("10.0 ms 10.8 ms +800 µs +8.0% +80.0 ms io");
    assert_eq!(output.status, 3);
}

#[test]
fn time_without_calls_is_compared_apart_from_wall_time() {
    let folder = Folder::new();
    folder.add("a", with_async_worker(0, 200));
    folder.add("b", with_async_worker(0, 300));
    let output = folder.rtau("diff a b --fail-above 5%");
    output.says("Wall time is unchanged at 1.00 s.");
    output.says("other threads base new change % timer 200 ms 300 ms +100 ms +50.0% fetch");
    output.says("Above the limit, but not checked without --watch: `fetch`.");
    output.ok();
    assert_eq!(folder.rtau("diff a b --fail-above 5% --watch fetch").status, 3);
}

#[test]
fn the_gate_tells_a_regression_from_noise() {
    let cases: [(&[u64], &[u64], &str, i32); 8] = [
        (&[1000, 1010, 990], &[1005, 995, 1012], "passed", 0),
        (&[1000, 1010, 990], &[1100, 1090, 1112], "failed", 3),
        (&[1000, 1010, 990], &[800, 790, 810], "passed", 0),
        // Real, but allowed.
        (&[1000, 1001, 999], &[1020, 1021, 1019], "passed", 0),
        // The means are 10% apart, which this much noise does easily.
        (&[1000, 1300, 700], &[1100, 1400, 800], "undecided", 4),
        // The means are equal, but so much noise could hide 5%.
        (&[1000, 1300, 700], &[1000, 1200, 800], "undecided", 0),
        (&[1000, 1010, 990], &[1200], "failed", 3),
        (&[1000, 1300, 700], &[1200], "undecided", 4),
    ];
    for (base, new, outcome, status) in cases {
        let output = compare(base, new, "--fail-above 5% --json");
        assert_eq!((&output.json()["gate"]["outcome"], output.status), (&json!(outcome), status), "{base:?} {new:?}");
        let is_undecided = outcome == "undecided";
        assert_eq!(output.stderr.contains("too noisy"), is_undecided);
        assert_eq!(compare(base, new, "--fail-above 5% --strict").status, if is_undecided { 4 } else { status });
    }
}

#[test]
fn a_noisy_timer_is_not_listed_as_changed() {
    let noisy = compare(&[1000, 1300, 700], &[1100, 1400, 800], "");
    noisy.says("No timer's exclusive time changed by more than noise");
    noisy.says("Large differences that may be noise: `solve` (+100 ms).");
    let judgement = |new| compare(&[1000, 1010, 990], new, "--json").json()["timers"][0]["judgement"].clone();
    assert_eq!(judgement(&[1100, 1090, 1112]), "higher");
    assert_eq!(judgement(&[900, 890, 912]), "lower");
    assert_eq!(judgement(&[1005, 995, 1012]), "noise");
}

#[test]
fn with_one_run_a_side_the_gate_takes_the_numbers_as_they_are_and_says_so() {
    compare(&[1000], &[1050], "--fail-above 5%").fails(0, "With one run a side the gate cannot tell noise from change");
    compare(&[1000], &[1051], "--fail-above 5").fails(3, "With one run a side");
    compare(&[1000], &[1051], "--fail-above 0.05").fails(2, "could mean 0.05% or 5%");
    compare(&[1000], &[1051], "--fail-above NaN%").fails(2, "expected a percentage");
}

#[test]
fn slow_start_up_does_not_fail_the_gate_but_time_outside_timers_does() {
    let folder = Folder::new();
    folder.add_serial("a", &[("MPI_Init()", 200), ("solve", 100)]);
    folder.add_serial("b", &[("MPI_Init()", 900), ("solve", 100)]);
    let output = folder.rtau("diff a b --fail-above 5%");
    output.says("That leaves out MPI_Init and MPI_Finalize (200 ms, then 900 ms).");
    output.ok();
    let mut slower = flat(0, 0, &[("MPI_Init()", 200), ("solve", 100)]);
    slower.timers[0].totals.values[0] = rtau_writer::Value { exclusive: 50_000_000, inclusive: 350_000_000 };
    folder.add("c", [slower]);
    assert_eq!(folder.rtau("diff a c --fail-above 5%").status, 3);
}

#[test]
fn a_run_that_is_not_whole_never_passes_the_gate() {
    let folder = Folder::new();
    let with = |key: &str, value: &str| {
        let mut profile = flat(0, 0, &[("solve", 10)]);
        profile.metadata.push((key.into(), value.into()));
        [profile]
    };
    folder.add_serial("base", &[("solve", 1000)]);
    folder.add("aborted", with(keys::ENDING, "MPI_Abort"));
    folder.add("lacking", with(keys::JOB_SIZE, "2"));
    for run in ["aborted", "lacking"] {
        folder.rtau(&format!("diff base {run} --fail-above 5%")).fails(1, "a gate needs whole runs");
        folder.rtau(&format!("diff base {run}")).fails(0, &format!("warning: {run}: "));
    }
}

#[test]
fn a_closed_pipe_keeps_the_status_of_the_gate() {
    let folder = Folder::new();
    folder.add_serial("a", &[("solve", 100)]);
    folder.add_serial("b", &[("solve", 200)]);
    assert_eq!(folder.rtau_into_closed_pipe("diff a b --fail-above 5%").status, 3);
}

#[test]
fn runs_that_cannot_be_compared_are_refused() {
    let folder = Folder::with_samples();
    folder
        .rtau("diff ring-flat ring-multi-metric/MULTI__CPU_TIME")
        .fails(1, "measures CPU_TIME, but ring-flat measures TIME");
    folder
        .rtau("diff --base ring-flat ring-multi-metric --new ring-flat")
        .fails(1, "the runs of a side must be repeats");
    folder.rtau("diff --base ring-flat ./ring-flat --new ring-merged").fails(1, "given twice");
    folder.rtau("diff ring-multi-metric ring-flat --metric CPU_TIME").fails(1, "ring-flat: no metric `CPU_TIME`");
}

#[test]
fn paths_are_compared_only_if_every_run_has_them() {
    assert_eq!(Folder::with_samples().rtau("diff ring-flat ring-callpath-matrix --json").json()["paths"], json!([]));
}

#[test]
fn a_narrow_terminal_shows_the_end_of_a_path() {
    let folder = Folder::new();
    let run = |time| [thread(0, 0, &[(0, "int main(int, char **) C", 1), (1, "step", 1), (2, "MPI_Recv()", time)])];
    folder.add("a", run(100));
    folder.add("b", run(150));
    let output = finish(command(&folder.path("."), "diff a b").env("COLUMNS", "60"));
    output.says("+50.0% … => step => MPI_Recv()");
}

#[test]
fn a_doubt_over_several_ranks_gives_the_mean_and_the_max() {
    let folder = Folder::new();
    for (name, time) in [("a", 1000), ("b", 1300), ("c", 700), ("x", 1100), ("y", 1400), ("z", 800)] {
        folder.add(name, [flat(0, 0, &[("solve", time)]), flat(1, 0, &[("solve", 100)])]);
    }
    folder.rtau("diff --base a b c --new x y z").says("`solve` (mean +50.0 ms, max rank +100 ms).");
}

#[test]
fn the_root_has_the_reports_names_in_text_and_its_own_in_json() {
    let folder = Folder::new();
    for (name, ranks) in [("a", 1), ("b", 2)] {
        folder.add(name, (0..ranks).map(|rank| flat(rank, 0, &[("solve", 100)])));
    }
    for command in ["diff", "scaling"] {
        let output = |options| folder.rtau(&format!("{command} a b --all {options}"));
        output("").says("(outside every timer)");
        assert!(!output("").ok().contains(".TAU") && output("--json").ok().contains(".TAU application"));
    }
    folder.rtau("diff a b --all --inclusive").says("(whole thread)");
    let mut gate = command(&folder.path(""), "diff a a --fail-above 5% --watch");
    finish(gate.arg("(outside every timer)")).says("PASSED: `(whole thread)` 0%");
}

#[test]
fn a_run_that_lacked_its_cpu_gets_a_warning_also_on_the_page() {
    let folder = Folder::new();
    folder.add_serial("idle", &[("f", 1000)]);
    let mut busy = crate::support::flat(0, 0, &[("f", 2000)]);
    let keys = [
        ("Thread CPUs", "0"),
        ("Run Delay", "1000000"),
        ("Run Delay in Work", "1000000"),
        ("CPU Time in Work", "1000000"),
    ];
    busy.metadata.extend(keys.map(|(key, value)| (format!("rtau {key}"), value.to_owned())));
    folder.add("busy", [busy]);
    let warning = "busy: It lacked a CPU for 50% of the run, because of other tasks on its node";
    assert!(folder.rtau("diff idle busy --html page.html").stderr.contains(warning));
    assert!(folder.read("page.html").contains(warning));
}

#[test]
fn ranks_that_never_call_a_function_are_not_averaged_with_those_that_do() {
    let folder = Folder::new();
    let rank = |rank, name, time| crate::support::flat(rank, 0, &[(name, time), ("MPI_Barrier()", 9000 - time)]);
    folder.add("run", [rank(0, "pairs", 9000), rank(1, "pairs", 4000), rank(2, "mesh", 4000)]);
    folder.rtau("report run").says("Of the other ranks, 1 does not call it; those that do spend 4.00 s there.");
}
