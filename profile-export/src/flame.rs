//! A run as folded stacks, and as the flame graph of those.

use std::io::Write;

use anyhow::{Result, ensure};
use inferno::flamegraph::{self, Options, TextTruncateDirection};
use rtau_analysis::stacks::stacks;
use rtau_analysis::{Scope, Summary, words};

/// A line for each stack, for flame graph tools.
pub fn write_folded(summary: &Summary, metric: usize, out: &mut dyn Write) -> Result<()> {
    Ok(folded(summary, metric).try_for_each(|(line, _)| writeln!(out, "{line}"))?)
}

/// Fails if there is nothing to draw.
pub fn write_svg(summary: &Summary, metric: usize, out: &mut dyn Write) -> Result<()> {
    let (lines, values): (Vec<_>, Vec<_>) = folded(summary, metric).unzip();
    let (metric, sum) = (&summary.metrics[metric], values.iter().sum::<f64>());
    ensure!(sum > 0.0, "there is nothing to draw: every timer's {} is 0", metric.name);
    ensure!(sum < u64::MAX as f64, "the sum of {} is too large to draw: {sum:e}", metric.name);

    let mut options = Options::default();
    options.title = format!(
        "{}: {}, summed over {} of {}",
        words::plain(&metric.name),
        words::amount(sum, metric),
        words::counted(summary.threads, "thread"),
        words::counted(summary.rank_count(Scope::All), summary.metadata.member().one()),
    );
    options.count_name = if metric.is_time() { "µs" } else { "counts" }.to_owned();
    options.name_type = "Timer:".to_owned();
    options.text_truncate_direction = TextTruncateDirection::Left;
    options.deterministic = true;
    // This keeps our order, reversed. Sorted as text, `f 1`, `f g 1` and `f;h 1` would split the frame `f` in two.
    options.flame_chart = true;
    Ok(flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), out)?)
}

/// Each line with its value, which the format wants whole.
fn folded(summary: &Summary, metric: usize) -> impl Iterator<Item = (String, f64)> {
    let rounded = stacks(summary, metric).into_iter().map(|(stack, value)| (stack, value.round()));
    rounded.filter(|&(_, value)| value > 0.0).map(|(stack, value)| {
        (format!("{} {value}", stack.into_iter().map(frame).collect::<Vec<_>>().join(";")), value)
    })
}

/// The format has no escapes: `;` ends a frame, and a last word that is a number counts as a second value.
fn frame(name: &str) -> String {
    let name = words::plain(name).replace(';', ",").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    match name.rsplit_once(' ') {
        Some((start, last)) if last.chars().all(|c| c.is_ascii_digit() || c == '.') => format!("{start}_{last}"),
        _ => name,
    }
}
