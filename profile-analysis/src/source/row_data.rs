//! Reads what a file says about its rows beyond TAU's columns.

use memchr::memmem;
use rtau_writer::names::PATH_SEPARATOR;
use rtau_writer::row_data::{self, Datum, RowData};
use rtau_writer::{groups, kernel};

use super::raw::{RawNumbers, RawThread};
use crate::{Metric, ROOT, Thread, TimerId, Value, keys};

/// Far more than the runtime's bound. Without one, a small file could stand for any amount of names.
const MAX_PATH_BYTES: usize = 1 << 28;

/// Fills [`RawThread::row_data`] in. With `call_paths_for` the source's metrics, call paths replace phase rows.
pub(super) fn read(thread: &mut RawThread, call_paths_for: Option<&[Metric]>) -> Result<(), String> {
    let Some(text) = thread.metadata.get(row_data::KEY) else { return Ok(()) };
    let mut data = RowData::parse(&text)?;
    if let Some(metrics) = call_paths_for {
        let damaged = || format!("the call paths in `{}` are damaged", row_data::KEY);
        restore_paths(thread, &data, metrics).ok_or_else(damaged)?;
    }
    data.rows.iter_mut().for_each(|(_, data)| data.retain(|datum| !matches!(datum, Datum::Path { .. })));
    thread.row_data = data.rows;
    Ok(())
}

fn restore_paths(thread: &mut RawThread, data: &RowData, metrics: &[Metric]) -> Option<()> {
    let mut paths = Vec::new();
    for (timer, datum) in data.rows.iter().flat_map(|(timer, data)| data.iter().map(move |datum| (timer, datum))) {
        if let Datum::Path { number, caller, numbers } = datum {
            paths.push((*number, *caller, timer, numbers));
        }
    }
    if paths.is_empty() {
        return Some(());
    }
    paths.sort_unstable();
    let RawThread { text, rows, .. } = thread;
    rows.retain(|row| memmem::find(&text[row.name.clone()], PATH_SEPARATOR.as_bytes()).is_none());
    let is_estimated = |group: &[u8]| groups::has(&String::from_utf8_lossy(group), groups::ESTIMATED);
    let estimated = rows.iter().filter(|row| is_estimated(&text[row.group.clone()]));
    let estimated: foldhash::HashSet<_> = estimated.map(|row| text[row.name.clone()].to_vec()).collect();

    let mut names = vec![ROOT.to_owned()];
    for (number, caller, timer, numbers) in paths {
        (number == names.len() && thread.text.len() < MAX_PATH_BYTES).then_some(())?;
        let name = format!("{}{PATH_SEPARATOR}{timer}", names.get(caller)?);
        let group = if estimated.contains(timer.as_bytes()) { groups::ESTIMATED } else { "" };
        let numbers = numbers.split(' ').map(|number| number.parse().ok().filter(|it: &f64| it.is_finite()));
        let numbers: Vec<f64> = numbers.collect::<Option<_>>()?;
        let (&[calls, subrs], values) = numbers.as_chunks().0.split_first()?;
        for (name_of_metric, &[exclusive, inclusive]) in data.metrics.iter().zip(values) {
            if let Some(metric) = metrics.iter().position(|metric| metric.name == *name_of_metric) {
                let value = Value { exclusive, inclusive };
                thread.push_row(&name, group, RawNumbers { metric, calls, subrs, value });
            }
        }
        names.push(name);
    }
    Some(())
}

/// Format version 1 has a key for each kind of datum, with a word for each of the first flat rows in order.
pub(super) fn of_version_1(thread: &Thread) -> Vec<(TimerId, Datum)> {
    let by_position = |words: &str, datum: &dyn Fn(&str) -> Option<Datum>| {
        let data: Option<Vec<_>> = words.split_ascii_whitespace().map(datum).collect();
        let data = data.filter(|data| data.len() <= thread.timers.len()).unwrap_or_default();
        thread.timers.iter().map(|row| row.id).zip(data)
    };
    let split = |word: &str| {
        let parts: Option<Vec<_>> = word.split(',').map(|part| part.parse().ok()).collect();
        Some(Datum::Kernel(kernel::Split::try_from(parts?).ok()?))
    };
    let metadata = &thread.metadata;
    let mut data =
        Vec::from_iter(metadata.get("rtau Kernel Splits").iter().flat_map(|words| by_position(words, &split)));
    for (key, words) in metadata.with_prefix(keys::COUNTED_PREFIX) {
        let metric = key.trim_start_matches(keys::COUNTED_PREFIX);
        data.extend(by_position(&words, &|word| {
            Some(Datum::Counted { percent: word.parse().ok()?, metric: metric.into() })
        }));
    }
    data
}
