//! A run as CSV.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;
use rtau_analysis::{Caveat, Source, ThreadId, TimerName, words};

const COLUMNS: [&str; 9] = ["rank", "thread", "metric", "timer", "calls", "subrs", "exclusive", "inclusive", "kind"];

/// Returns what a reader of the numbers should know.
pub fn write(source: &mut Source, metrics: Range<usize>, out: &mut dyn Write) -> Result<Vec<Caveat>> {
    let metric_names: Vec<String> = source.metrics().iter().map(|metric| text_cell(&metric.name)).collect();
    let mut timer_names = HashMap::new();
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(COLUMNS)?;
    let caveats = source.read(|thread, names| {
        let ThreadId { rank, context, thread: number } = thread.id;
        let number = if context == 0 { number.to_string() } else { format!("{context}/{number}") };
        for metric in metrics.clone() {
            let timers = thread
                .timers
                .iter()
                .map(|row| (row.spelling, row.calls, row.subrs, row.values[metric], kind(names.timer(row.id), false)));
            let paths = thread.paths.iter().map(|row| {
                (row.spelling, row.calls, row.subrs, row.values[metric], kind(names.timer(names.leaf(row.id)), true))
            });
            for (spelling, calls, subrs, value, kind) in timers.chain(paths) {
                let name = timer_names.entry(spelling).or_insert_with(|| text_cell(&names.spelling(spelling).name));
                let numbers = [calls, subrs, value.exclusive, value.inclusive].map(|number| number.to_string());
                csv.serialize((rank, &number, &metric_names[metric], &*name, numbers, kind)).map_err(as_io_error)?;
            }
        }
        anyhow::Ok(())
    })?;
    csv.flush()?;
    Ok(caveats)
}

/// Rows of different kinds cover the same time, so a sum must keep to one.
fn kind(timer: &TimerName, is_path: bool) -> &'static str {
    match (timer.class.is_repeat(), is_path) {
        (false, false) => "timer",
        (false, true) => "path",
        (true, false) if timer.class.is_sampled() => "sample",
        (true, true) if timer.class.is_sampled() => "sample path",
        (true, _) => "detail",
    }
}

/// A `csv::Error` hides its cause, and with it that the pipe was closed.
fn as_io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// Single-spaced, and with a `'` where a spreadsheet would see a formula.
///
/// Where semicolons separate cells, one starts after each, whatever quotes stand round the whole.
fn text_cell(text: &str) -> String {
    let text = words::plain(&text.split_ascii_whitespace().collect::<Vec<_>>().join(" "));
    let as_text = |cell: &str| match cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
        true => format!("'{cell}"),
        false => cell.to_owned(),
    };
    text.split(';').map(as_text).collect::<Vec<_>>().join(";")
}
