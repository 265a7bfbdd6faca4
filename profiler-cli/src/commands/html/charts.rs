//! The numbers of a run's page. What there is much of is an array, for size.

use rtau_analysis::binning::{Extent, Matrix, Pair, View};
use rtau_analysis::{Metric, Scope, Spread, Summary};
use serde_json::{Value, json};

pub fn view(view: &View, metric: &Metric, metric_name: &str, summary: &Summary) -> Value {
    let names = &summary.names;
    let rows = view.rows.iter().enumerate().map(|(place, (timer, row))| {
        let over_bins = |measure: usize| -> Option<Value> {
            view.bins.iter().map(|bin| Some(extent(&bin.timers.get(place)?[measure]))).collect()
        };
        json!({
            "timer": timer.index(),
            "calls": (!names.class(*timer).is_uncounted()).then_some(row.calls.mean),
            "exclusive": spread(&row.exclusive),
            "inclusive": spread(&row.inclusive),
            // A sum's rounding must not pass for a difference between equal values.
            "excess": if row.exclusive.max > row.exclusive.min { row.exclusive.max - row.exclusive.mean } else { 0.0 },
            "counted": summary.counts.share(*timer, view.metric),
            "threads": view.busiest_threads.get(place).map(|most| most.map(|(id, value)| json!([id.rank, id.thread, value]))),
            "binned": over_bins(0).map(|exclusive| json!({"exclusive": exclusive, "inclusive": over_bins(1)})),
        })
    });
    let layers = view.layers.iter().map(|layer| json!({"timer": layer.timer.map(|id| id.index()), "kind": layer.kind}));
    let bins = view.bins.iter().map(|bin| {
        json!({
            "first": bin.first, "last": bin.last, "ranks": bin.ranks,
            "mean": bin.mean, "busiest": bin.busiest, "idlest": bin.idlest,
        })
    });
    let frames = view.flame.frames.iter().map(|frame| {
        json!({
            "parent": frame.parent, "path": frame.path.map(|id| id.index()), "timer": frame.timer.index(),
            "inclusive": spread(&frame.inclusive), "exclusive": frame.exclusive,
            "handed_over": frame.handed_over,
            "busiest": [frame.on_busiest_rank.inclusive, frame.on_busiest_rank.exclusive],
        })
    });
    let edges = view.edges.iter().map(|edge| {
        let calls = (!names.class(edge.callee).is_uncounted()).then_some(edge.calls);
        json!([edge.caller.index(), edge.callee.index(), edge.inclusive, calls])
    });
    json!({
        "edges": Value::from_iter(edges),
        "metric_index": view.metric,
        "metric": metric_name,
        "is_time": metric.is_time(),
        "is_bytes": metric.is_bytes(),
        "by_phase": view.flame.by_phase,
        "is_wall_clock": metric.is_wall_clock(),
        "all_threads": view.scope == Scope::All,
        "total": view.total,
        "rows": Value::from_iter(rows),
        "rows_left_out": view.rows_left_out,
        "layers": Value::from_iter(layers),
        "bins": Value::from_iter(bins),
        "frames": Value::from_iter(frames),
        "frames_left_out": view.flame.left_out,
        "unrooted_paths": view.flame.unrooted,
        "busiest_rank": view.busiest_rank,
    })
}

pub fn matrix(matrix: &Matrix) -> Value {
    let pair = |pair: &Pair| json!([pair.sender, pair.receiver, pair.bytes, pair.messages]);
    let cells = matrix.cells.iter().map(|cell| json!([cell.bytes, cell.messages, pair(&cell.heaviest)]));
    json!({
        "ranks": matrix.ranks,
        "ranks_per_cell": matrix.ranks_per_cell,
        "cells": Value::from_iter(cells),
        "heaviest": Value::from_iter(matrix.heaviest.iter().map(pair)),
    })
}

fn spread(spread: &Spread) -> Value {
    json!([spread.min, spread.mean, spread.max, spread.max_rank])
}

fn extent(extent: &Extent) -> Value {
    let Spread { min, mean, max, max_rank, .. } = extent.spread();
    json!([min, mean, max, max_rank, extent.min_rank()])
}
