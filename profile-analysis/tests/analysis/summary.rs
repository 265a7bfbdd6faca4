//! Statistics over ranks, and callers and callees.

use rtau_analysis::{Scope, Spread, Summary, TimerId, calls};

use crate::support::{MS, Run, text};

fn f(summary: &Summary) -> TimerId {
    summary.names.timer_ids().find(|&id| summary.names.timer(id).full == "f").unwrap()
}

#[test]
fn a_rank_without_the_timer_counts_as_zero() {
    let summary = Run::of(&[&[("f", 2)], &[("g", 1)], &[("f", 8)], &[("f", 6)]]).summary();
    let row = summary.timer(f(&summary), Scope::Main, 0).unwrap();
    let deviation = 1e7_f64.sqrt();
    assert_eq!(
        row.exclusive,
        Spread { min: 0.0, mean: 4.0 * MS, max: 8.0 * MS, max_rank: 2, deviation, sum: 16.0 * MS }
    );
    assert_eq!(row.ranks, 3);
}

#[test]
fn each_scope_takes_its_own_threads() {
    let run = Run::of(&[&[("f", 1)], &[("f", 2)]]).thread(1, 1, &[("f", 10)], &[]).thread(1, 2, &[("f", 30)], &[]);
    let summary = run.summary();
    let range = |scope| {
        let spread = summary.timer(f(&summary), scope, 0).unwrap().exclusive;
        (spread.min / MS, spread.max / MS)
    };
    let ranges = [Scope::Main, Scope::Workers, Scope::BusiestWorker, Scope::All].map(range);
    assert_eq!(ranges, [(1.0, 2.0), (0.0, 40.0), (0.0, 30.0), (1.0, 42.0)]);
    assert_eq!(summary.ranks[1].wall, 2.0 * MS);
}

#[test]
fn a_recursive_call_adds_to_an_edges_calls_but_not_to_its_inclusive_time() {
    let rows = ["\"m => f\" 1 1 1 9 0", "\"m => f => f\" 2 1 3 8 0", "\"m => f => f => f\" 4 0 5 5 0"];
    let summary = Run::new().file("profile.0.0.0", text(&rows, &[])).summary();
    let edges = calls::edges(&summary, f(&summary), Scope::Main, 0);
    let name = |id| summary.names.timer(id).name.as_str();
    let edges: Vec<_> =
        edges.iter().map(|edge| (name(edge.caller), edge.calls, edge.exclusive, edge.inclusive)).collect();
    assert_eq!(edges, [("m", 1.0, 1.0, 9.0), ("f", 6.0, 8.0, 8.0)]);
}
