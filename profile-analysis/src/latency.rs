//! How long the calls of each `async fn` took from their first poll to completion, and what they waited in.

use rtau_writer::sort;
use serde::Serialize;

use crate::{Scope, Summary, TimerId};

/// The completed calls of one function, over all threads and ranks. Times are in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Completed {
    /// How many there were.
    pub calls: f64,
    /// Their sum.
    pub total_us: f64,
    /// The longest.
    pub longest_us: f64,
}

/// Those of one function, taken apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Latency<'a> {
    /// Without its source location.
    pub name: &'a str,
    /// Which timer of that name.
    #[serde(skip)]
    pub timer: TimerId,
    /// What was measured.
    #[serde(flatten)]
    pub completed: Completed,
    /// The part of the total between polls.
    pub waiting_us: f64,
    /// The part of that which no profiled `async fn` below it has.
    pub own_waiting_us: f64,
}

/// The one that waits the most by itself comes first.
pub fn of(summary: &Summary) -> Vec<Latency<'_>> {
    let names = &summary.names;
    let waiting_per_call = |timer: TimerId| {
        let (completed, row) = (summary.completed.get(&timer)?, summary.timer(timer, Scope::All, 0)?);
        Some((completed.total_us / completed.calls - row.inclusive.sum / row.calls.sum.max(1.0)).max(0.0))
    };
    let mut below = foldhash::HashMap::<TimerId, f64>::default();
    let paths = summary.paths(Scope::All, 0).take_while(|_| !summary.completed.is_empty());
    for (path, calls, each) in
        paths.filter_map(|(path, row)| Some((path, row.calls.sum, waiting_per_call(names.leaf(path))?)))
    {
        let mut callers =
            std::iter::successors(names.parent(path), |&path| names.parent(path)).map(|path| names.leaf(path));
        if let Some(caller) = callers.find(|it| summary.completed.contains_key(it)).filter(|&it| it != names.leaf(path))
        {
            *below.entry(caller).or_default() += calls * each;
        }
    }
    let latency = |timer: TimerId| {
        let completed = *summary.completed.get(&timer)?;
        let waiting_us = waiting_per_call(timer)? * completed.calls;
        let own_waiting_us = (waiting_us - below.get(&timer).unwrap_or(&0.0)).max(0.0);
        Some(Latency { name: &names.timer(timer).name, timer, completed, waiting_us, own_waiting_us })
    };
    let mut all: Vec<_> = names.timer_ids().filter(|_| summary.has_wall_time()).filter_map(latency).collect();
    sort::largest_first(&mut all, |latency| latency.own_waiting_us);
    all
}
