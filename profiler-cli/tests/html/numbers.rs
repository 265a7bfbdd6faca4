//! The numbers that a page holds, in microseconds.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::runs::{Page, floats, handover, in_group, phased, sent, solver, thread, with_calls, with_key};

fn name<'a>(data: &'a Value, item: &Value) -> &'a str {
    item["timer"].as_f64().map_or("(others)", |id| data["timers"][id.to_string()]["short"].as_str().unwrap())
}

fn names<'a>(data: &'a Value, list: &Value) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| name(data, item)).collect()
}

fn find<'a>(data: &Value, list: &'a Value, timer: &str) -> &'a Value {
    &list[names(data, list).iter().position(|&name| name == timer).unwrap()]
}

#[test]
fn wall_time_and_sums_over_threads_are_separate_views() {
    let data = Page::of_threads(solver()).data();
    let [wall, summed] = data["views"].as_array().unwrap().as_slice() else { panic!("expected two views") };
    assert_eq!((&wall["all_threads"], &wall["total"]), (&json!(false), &json!(9.1e6)));
    assert_eq!((&summed["all_threads"], &summed["total"]), (&json!(true), &json!(39.1e6)));

    let layers = ["relax", "write_output", "step", "main", "MPI_Allreduce()", "(others)"];
    assert_eq!(names(&data, &wall["layers"]), layers);
    let bar = json!({"rank": 2, "outside_mpi": 7.6e6, "values": [6e6, 1e6, 5e5, 1e5, 1.5e6, 9e5]});
    assert_eq!(wall["bins"][2]["busiest"], floats(bar));
    assert_eq!(summed["bins"][2]["busiest"]["outside_mpi"], 37.6e6);
    assert_eq!((&wall["frames"][0]["busiest"][0], &summed["frames"][0]["busiest"][0]), (&json!(10e6), &json!(40e6)));
    for list in ["rows", "frames"] {
        assert!(!names(&data, &wall[list]).contains(&"smooth"));
        assert_eq!(find(&data, &summed[list], "smooth")["inclusive"][1], 30e6);
    }
}

#[test]
fn a_long_name_is_shortened_in_the_verdict_and_whole_in_its_chart() {
    let long = format!("app::relax<{}>", "Grid, ".repeat(30));
    let rank = |rank, work| thread(rank, 0, &[(0, &long, work), (0, "MPI_Barrier()", 9000 - work)]);
    let data = Page::of_threads([rank(0, 1000), rank(1, 8000)]).data();
    assert!(data["verdict"]["headline"].as_str().unwrap().ends_with("`app::relax<…>`."));
    let timer = data["verdict"]["findings"][0]["timer"].as_f64().unwrap();
    assert_eq!(
        data["timers"][timer.to_string()],
        json!({"name": long, "short": "app::relax<…>", "kind": "compute", "is_root": false})
    );
}

#[test]
fn a_bin_keeps_its_extremes_and_counts_only_the_ranks_that_are_there() {
    // 301 ranks make bins of two. Rank 1 is absent, and only rank 4 has `rare`.
    let ranks = (0..=301).filter(|&rank| rank != 1).map(|rank| match rank {
        4 => thread(rank, 0, &[(0, "work", 10), (0, "rare", 500)]),
        _ => thread(rank, 0, &[(0, "work", 100 + u64::from(rank))]),
    });
    let data = Page::of_threads(ranks).data();
    let view = &data["views"][0];
    let range = |bin: usize| json!(["first", "last", "ranks"].map(|key| &view["bins"][bin][key]));
    assert_eq!(
        [range(0), range(1), range(150)],
        [[0, 2, 2], [3, 4, 2], [301, 301, 1]].map(|range| floats(json!(range)))
    );

    assert_eq!(names(&data, &view["layers"]), ["work", "rare"]);
    let bin = &view["bins"][1];
    assert_eq!(bin["mean"], json!([56_500.0, 250_000.0]));
    assert_eq!(bin["busiest"], floats(json!({"rank": 4, "outside_mpi": 510_000, "values": [10_000, 500_000]})));
    assert_eq!(bin["idlest"], floats(json!({"rank": 3, "outside_mpi": 103_000, "values": [103_000, 0]})));
    let spread = |timer| &find(&data, &view["rows"], timer)["binned"]["exclusive"][1];
    assert_eq!(*spread("work"), floats(json!([10_000, 56_500, 103_000, 3, 4])));
    assert_eq!(*spread("rare"), floats(json!([0, 250_000, 500_000, 4, 3])));
}

#[test]
fn a_cell_sums_its_pairs_and_a_pair_sums_its_threads() {
    let sender = |rank, id, events| rtau_writer::Profile { events, ..thread(rank, id, &[(0, "work", 1)]) };
    let threads = [
        sender(0, 0, vec![sent(198, 1, 50.0), sent(199, 2, 20.0)]),
        sender(0, 1, vec![sent(199, 3, 10.0)]),
        sender(1, 0, vec![sent(0, 4, 0.0), sent(199, 1, 60.0)]),
    ];
    let matrix = json!({
        "ranks": 200,
        "ranks_per_cell": 2,
        "cells": [[0, 4, [1, 0, 0, 4]], [180, 7, [0, 199, 70, 5]]],
        "heaviest": [[0, 199, 70, 5], [1, 199, 60, 1], [0, 198, 50, 1], [1, 0, 0, 4]],
    });
    assert_eq!(Page::of_threads(threads).data()["matrix"], floats(matrix));
}

#[test]
fn parameter_rows_and_paths_cut_by_depth_are_not_counted_twice() {
    let folder = TempDir::new().unwrap();
    let profile = r#"6 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls #
".TAU application" 1 1 10 100 0 GROUP="TAU_DEFAULT"
"main" 1 1 20 90 0 GROUP="TAU_DEFAULT"
"f" 2 0 70 70 0 GROUP="TAU_USER"
"f [ <size> = <100> ]" 1 0 60 60 0 GROUP="TAU_PARAM|TAU_USER"
".TAU application => main" 1 1 20 90 0 GROUP="TAU_CALLPATH|TAU_DEFAULT"
"main => f" 2 0 70 70 0 GROUP="TAU_CALLPATH|TAU_USER"
0 aggregates
"#;
    fs::write(folder.path().join("profile.0.0.0"), profile).unwrap();
    let data = Page::of(folder.path()).data();
    let view = &data["views"][0];
    assert_eq!((&view["total"], &view["bins"][0]["mean"]), (&json!(100.0), &json!([70.0, 20.0, 10.0])));
    assert_eq!(names(&data, &view["frames"]), ["(outside every timer)", "main"]);
    assert_eq!(view["unrooted_paths"], 1.0);
}

#[test]
fn overhead_estimates_and_pauses_are_on_the_page() {
    let profile = thread(0, 0, &[(0, "loop", 300), (1, "tiny", 200), (0, "(paused)", 700)]);
    let profile = in_group(in_group(profile, "RTAU_ESTIMATED", &["tiny"]), "RTAU_PAUSED", &["(paused)"]);
    let data = Page::of_threads([with_key(with_calls(profile, "tiny", 999_999), "rtau Timer Cost", "50")]).data();
    let figures =
        data["verdict"]["figures"].as_array().unwrap().iter().map(|figure| [&figure["label"], &figure["value"]]);
    assert_eq!(
        json!(Vec::from_iter(figures)),
        json!([["Wall time", "1.20 s"], ["Paused", "700 ms"], ["Profiler overhead", "10%"]])
    );
    assert!(data["verdict"]["notes"][0].as_str().unwrap().contains("Exclude `tiny`: run `rtau select -o select.tau`"));
    let view = &data["views"][0];
    assert_eq!(names(&data, &view["layers"]), ["loop", "tiny [estimated]", "(others)"]);
    assert_eq!(
        (&view["layers"][2]["kind"], &view["bins"][0]["busiest"]["outside_mpi"]),
        (&json!("paused"), &json!(5e5))
    );
}

#[test]
fn the_timers_of_a_phase_stand_side_by_side_and_fill_it() {
    let data = Page::of_threads([phased(0, 60, 10)]).data();
    let frames = data["views"][0]["frames"].as_array().unwrap().iter();
    let frames =
        frames.map(|frame| json!([name(&data, frame), frame["parent"], frame["inclusive"][1], frame["busiest"][0]]));
    let expected = json!([
        ["(outside every timer)", null, 1e5, 1e5],
        ["step", 0, 1e5, 1e5],
        ["solve", 1, 2e4, 2e4],
        ["kernel", 1, 6e4, 6e4],
        ["MPI_Barrier()", 1, 1e4, 1e4],
    ]);
    assert_eq!(Value::from_iter(frames), floats(expected));
}

#[test]
fn a_launchers_frame_keeps_wall_time_and_the_workers_sum_apart() {
    let data = Page::of_threads(handover()).data();
    let frames = &data["views"][1]["frames"];
    assert_eq!(names(&data, frames), ["(outside every timer)", "main", "solve", "kernel", "split"]);
    assert_eq!((&frames[2]["handed_over"], &frames[3]["parent"]), (&json!([1e5, 1.7e5]), &json!(2.0)));
    assert_eq!(data["sheets"][0]["blocks"][1]["rows"][2][0], "2 (pool 2)");
}
