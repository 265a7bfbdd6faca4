//! Numbers, ranks and names as they appear in sentences and tables.

mod ranks;

pub use self::ranks::{Member, RankSet};
use crate::Metric;

/// Microseconds with three significant digits and a unit: `412 µs`, `1.50 s`, `2.25 h`.
pub fn duration(microseconds: f64) -> String {
    const UNITS: [(f64, &str); 6] = [(1e-3, "ns"), (1.0, "µs"), (1e3, "ms"), (1e6, "s"), (6e7, "min"), (3.6e9, "h")];
    if microseconds == 0.0 { "0".to_owned() } else { scaled(microseconds, &UNITS) }
}

/// Bytes with three significant digits and a decimal unit: `640 B`, `2.56 kB`.
pub fn bytes(bytes: f64) -> String {
    const UNITS: [(f64, &str); 5] = [(1e3, "kB"), (1e6, "MB"), (1e9, "GB"), (1e12, "TB"), (1e15, "PB")];
    if bytes.abs() < 999.5 { format!("{bytes:.0} B") } else { scaled(bytes, &UNITS) }
}

/// A count or a mean of counts: `2.5`, `65,536`, `12.3 M`.
pub fn count(count: f64) -> String {
    const UNITS: [(f64, &str); 4] = [(1e6, "M"), (1e9, "G"), (1e12, "T"), (1e15, "P")];
    let whole = count.abs().round() as u64;
    let sign = if count < 0.0 { "-" } else { "" };
    match whole {
        _ if count.fract() != 0.0 && whole < 100 => number(count),
        0..1_000 => format!("{sign}{whole}"),
        1_000..1_000_000 => format!("{sign}{},{:03}", whole / 1000, whole % 1000),
        _ => scaled(count, &UNITS),
    }
}

/// Any value with four significant digits: `0.25`, `1024`, `1.5e-7`.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".to_owned(),
        1e-3..1e3 => rounded.to_string(),
        1e3..1e7 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

/// A value of a metric: a [`duration`], [`bytes`] or a [`count`].
pub fn amount(value: f64, metric: &Metric) -> String {
    if metric.is_time() {
        duration(value)
    } else if metric.is_bytes() {
        bytes(value)
    } else {
        count(value)
    }
}

/// A fraction as `42%`, with a decimal near the ends, where it matters: `0.4%`, `99.7%`.
pub fn percent(fraction: f64) -> String {
    let percent = 100.0 * fraction;
    let is_near_an_end = (0.05..9.95).contains(&percent) || (99.0..99.95).contains(&percent);
    format!("{percent:.*}%", usize::from(is_near_an_end))
}

/// `1 rank`, `4,096 ranks`.
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", count(number as f64), if number == 1 { "" } else { plural })
}

/// A name as it stands in a sentence.
pub fn code(name: &str) -> String {
    format!("`{name}`")
}

/// `a`, `a and b`, `a, b and 3 more`.
pub fn list(items: impl IntoIterator<Item = String>, limit: usize) -> String {
    list_of(items.into_iter().collect(), limit)
}

fn list_of(mut items: Vec<String>, limit: usize) -> String {
    if items.len() > limit {
        let more = items.split_off(limit).len();
        items.push(format!("{} more", count(more as f64)));
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `text` with its first letter in upper case.
pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `text` without the characters that a terminal would obey, or that would reorder the line.
pub fn plain(text: &str) -> String {
    let is_code = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(is_code, "\u{fffd}")
}

/// In the first unit that needs at most three digits before the point.
fn scaled(value: f64, units: &[(f64, &str)]) -> String {
    let fitting = units.iter().find(|(size, _)| (value / size).abs() < 999.5);
    let Some((size, unit)) = fitting.or(units.last()) else { return number(value) };
    let value = value / size;
    match value.abs() {
        ..9.995 => format!("{value:.2} {unit}"),
        ..99.95 => format!("{value:.1} {unit}"),
        ..1e6 => format!("{value:.0} {unit}"),
        _ => format!("{value:.2e} {unit}"),
    }
}
