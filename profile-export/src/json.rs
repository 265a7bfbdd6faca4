//! A run as one JSON document, written a thread at a time. The field names are fixed.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;
use rtau_analysis::{Caveat, Class, Metric, Names, Origin, Row, Rows, Source, Statistics, Thread};
use serde::Serialize;
use serde_json::json;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
struct ThreadJson<'a> {
    rank: u32,
    context: u32,
    thread: u32,
    metadata: BTreeMap<String, String>,
    timers: Vec<TimerJson<'a>>,
    paths: Vec<PathJson<'a>>,
    events: Vec<EventJson<'a>>,
}

#[derive(Serialize)]
struct TimerJson<'a> {
    id: usize,
    name: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    groups: &'a str,
    kind: &'static str,
    is_detail: bool,
    is_throttled: bool,
    #[serde(flatten)]
    numbers: Numbers,
}

#[derive(Serialize)]
struct PathJson<'a> {
    frames: Vec<&'a str>,
    timer_ids: Vec<usize>,
    kind: &'static str,
    #[serde(flatten)]
    numbers: Numbers,
}

/// The lists have a value for each of the document's metrics.
#[derive(Serialize)]
struct Numbers {
    calls: f64,
    subrs: f64,
    exclusive: Vec<f64>,
    inclusive: Vec<f64>,
}

#[derive(Serialize)]
struct EventJson<'a> {
    name: &'a str,
    #[serde(flatten)]
    statistics: Statistics,
}

/// Returns what a reader of the numbers should know.
pub fn write(source: &mut Source, rows: Rows, metrics: Range<usize>, out: &mut dyn Write) -> Result<Vec<Caveat>> {
    let described = |metric: &Metric| json!({ "name": metric.name, "unit": metric.unit() });
    let list: Vec<_> = source.metrics()[metrics.clone()].iter().map(described).collect();
    write!(out, r#"{{"version":{FORMAT_VERSION},"metrics":{},"threads":["#, json!(list))?;
    let mut separator = "";
    let caveats = source.read_with_caveats(
        rows,
        |_| true,
        |thread, names| {
            writeln!(out, "{}", std::mem::replace(&mut separator, ","))?;
            serde_json::to_writer(&mut *out, &thread_json(thread, names, &metrics)).map_err(io::Error::from)?;
            anyhow::Ok(())
        },
    )?;
    writeln!(out, "\n],\"caveats\":{}}}", json!(caveats))?;
    Ok(caveats)
}

fn thread_json<'a>(thread: &Thread, names: &'a Names, metrics: &Range<usize>) -> ThreadJson<'a> {
    let timers = thread.timers.iter().map(|row| {
        let timer = names.timer(row.id);
        let (file, line) = timer.location.as_ref().map(|(file, line)| (file.as_str(), *line)).unzip();
        TimerJson {
            id: row.id.index(),
            name: &timer.name,
            file,
            line,
            groups: &timer.group,
            kind: kind(timer.class),
            is_detail: timer.class.is_repeat(),
            is_throttled: names.spelling(row.spelling).name.contains("[THROTTLED]"),
            numbers: numbers(row, metrics),
        }
    });
    let paths = thread.paths.iter().map(|row| {
        let frames = names.frames(row.id).into_iter().map(|id| (names.timer(id).name.as_str(), id.index()));
        let (frames, timer_ids) = frames.unzip();
        PathJson { frames, timer_ids, kind: kind(names.class(names.leaf(row.id))), numbers: numbers(row, metrics) }
    });
    let events =
        thread.events.iter().map(|row| EventJson { name: &names.event(row.id).full, statistics: row.statistics });
    ThreadJson {
        rank: thread.id.rank,
        context: thread.id.context,
        thread: thread.id.thread,
        metadata: thread.metadata.pairs().into_iter().collect(),
        timers: timers.collect(),
        paths: paths.collect(),
        events: events.collect(),
    }
}

fn kind(class: Class) -> &'static str {
    match class.origin {
        Origin::Timer | Origin::Root => "timer",
        Origin::Function => "function",
        Origin::Routine => "library",
        _ if class.is_sampled() => "sample",
        _ => "detail",
    }
}

fn numbers<Id>(row: &Row<Id>, metrics: &Range<usize>) -> Numbers {
    let values = row.values[metrics.clone()].iter().map(|value| (value.exclusive, value.inclusive));
    let (exclusive, inclusive) = values.unzip();
    Numbers { calls: row.calls, subrs: row.subrs, exclusive, inclusive }
}
