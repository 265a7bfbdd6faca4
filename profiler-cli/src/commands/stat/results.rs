//! The counts of a command's runs. Field names are those of `rtau stat --json`, and so are fixed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};

use rtau_analysis::counters::Ratio;
use rtau_analysis::{Metric, Spread, words};
use rtau_perf::Plan;
use serde::Serialize;

use super::launch::Run;
use crate::table::Table;
use crate::terminal::plain;

/// Goes up only if a field changes its meaning.
const JSON_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Results<'a> {
    format_version: u32,
    command: Vec<String>,
    rank: Option<u32>,
    exit_status: u8,
    runs: usize,
    elapsed_us: Series,
    events: Vec<Event<'a>>,
    ratios: BTreeMap<&'static str, f64>,
    #[serde(skip)]
    ratios_in_order: Vec<(&'static Ratio, f64)>,
}

#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    /// `count` or `ns`.
    unit: &'static str,
    #[serde(flatten)]
    series: Series,
    /// The share of the time during which it was counted.
    counted: f64,
    user_only: bool,
    partial: bool,
    /// What is counted in its place.
    stand_in: Option<&'a str>,
    /// Why it could not be opened.
    refusal: Option<String>,
    #[serde(skip)]
    mark: Option<&'static str>,
}

#[derive(Default, Serialize)]
struct Series {
    /// Over the runs in which it was counted.
    mean: Option<f64>,
    /// The sample's standard deviation, given two values or more.
    deviation: Option<f64>,
    /// One for each run.
    values: Vec<Option<u64>>,
}

impl Series {
    fn new(values: Vec<Option<u64>>) -> Self {
        let count = values.iter().flatten().count() as f64;
        let spread = Spread::of(values.iter().flatten().map(|&value| (0, value as f64)));
        let deviation = (count > 1.0).then(|| spread.deviation * (count / (count - 1.0)).sqrt());
        Self { mean: (count > 0.0).then_some(spread.mean), deviation, values }
    }

    fn relative_spread(&self) -> String {
        let relative = self.deviation.zip(self.mean.filter(|&mean| mean > 0.0));
        relative.map(|(deviation, mean)| format!("±{}", words::percent(deviation / mean))).unwrap_or_default()
    }
}

impl<'a> Results<'a> {
    pub fn new(command: &[OsString], rank: Option<u32>, exit_status: u8, plan: &'a Plan, runs: &[Run]) -> Self {
        let counted = plan.metrics().iter().enumerate().map(|(index, metric)| Event {
            name: &metric.name,
            unit: if metric.is_time { "ns" } else { "count" },
            series: Series::new(runs.iter().map(|run| run.estimates[index].value).collect()),
            counted: runs.iter().map(|run| run.estimates[index].share).sum::<f64>() / runs.len() as f64,
            user_only: metric.user_only,
            partial: metric.partial,
            stand_in: metric.stand_in.as_deref(),
            refusal: None,
            mark: metric.kernel_refused.then_some("user space only"),
        });
        let refused = plan.refused().iter().map(|(name, refusal)| Event {
            name,
            unit: "count",
            series: Series::new(vec![None; runs.len()]),
            counted: 0.0,
            user_only: false,
            partial: false,
            stand_in: None,
            refusal: Some(refusal.to_string()),
            mark: Some(refusal.summary()),
        });
        let events: Vec<Event> = counted.chain(refused).collect();
        let elapsed_us = Series::new(runs.iter().map(|run| Some(run.elapsed.as_micros() as u64)).collect());
        let ratios_in_order = ratios(&events, &elapsed_us);
        Self {
            format_version: JSON_VERSION,
            command: command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            rank,
            exit_status,
            runs: runs.len(),
            elapsed_us,
            events,
            ratios: ratios_in_order.iter().map(|&(ratio, value)| (ratio.key, value)).collect(),
            ratios_in_order,
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let rank = self.rank.map(|rank| format!(" on rank {rank}")).unwrap_or_default();
        let runs = if self.runs > 1 { format!(", the mean of {} runs", self.runs) } else { String::new() };
        writeln!(out, "\nCounts for `{}`{rank}{runs}:", plain(&self.command.join(" ")))?;
        let spread = |text: String| (self.runs > 1).then_some(text);
        let mut table = Table::new(["value".into()].into_iter().chain(spread("spread".into())).chain(["event".into()]));
        let mut row = |value, spread_text, name: &str| table.row([value].into_iter().chain(spread(spread_text)), name);
        row(words::duration(self.elapsed_us.mean.unwrap_or(0.0)), self.elapsed_us.relative_spread(), "elapsed");
        for event in &self.events {
            row(event.value(), event.series.relative_spread(), &event.label());
        }
        for (ratio, value) in &self.ratios_in_order {
            row(ratio.show(*value), String::new(), ratio.meaning);
        }
        table.write(out)
    }
}

/// A count from some core types is not divided by one from all.
fn ratios(events: &[Event], elapsed_us: &Series) -> Vec<(&'static Ratio, f64)> {
    let means = events.iter().filter(|event| !event.partial).map(|event| (event.name, event.series.mean));
    let known = means.chain([("TIME", elapsed_us.mean)]).filter_map(|(name, mean)| Some((name.to_owned(), mean?)));
    let (metrics, means): (Vec<Metric>, Vec<f64>) = known.map(|(name, mean)| (Metric { name }, mean)).unzip();
    let quotients = Ratio::among(&metrics).into_iter();
    quotients.filter_map(|it| Some((it.ratio, it.ratio.of(means[it.numerator], means[it.denominator])?))).collect()
}

impl Event<'_> {
    fn value(&self) -> String {
        match self.series.mean {
            None => "not counted".to_owned(),
            Some(nanoseconds) if self.unit == "ns" => words::duration(nanoseconds / 1e3),
            Some(count) => {
                let digits = format!("{count:.0}");
                let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
                groups.join(",")
            }
        }
    }

    fn label(&self) -> String {
        let share = words::percent(self.counted);
        let coverage = match self.series.mean {
            None => self.refusal.is_none().then(|| "never got a counter".to_owned()),
            Some(_) if self.counted >= 1.0 => None,
            Some(_) if self.partial => Some(format!("partial: some core types, {share} of the time")),
            Some(_) => Some(format!("scaled from {share} of the time")),
        };
        let stand_in = self.stand_in.map(|stand_in| format!("counted as {stand_in}"));
        let marks: Vec<String> = self.mark.map(str::to_owned).into_iter().chain(stand_in).chain(coverage).collect();
        if marks.is_empty() { self.name.to_owned() } else { format!("{} ({})", self.name, marks.join("; ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(name: &str, values: Vec<Option<u64>>, counted: f64, partial: bool) -> Event<'_> {
        let series = Series::new(values);
        Event {
            name,
            unit: "count",
            series,
            counted,
            user_only: false,
            partial,
            stand_in: None,
            refusal: None,
            mark: None,
        }
    }

    #[test]
    fn the_spread_is_the_samples_and_leaves_out_uncounted_runs() {
        let series = Series::new(vec![Some(90), None, Some(100), Some(110)]);
        assert_eq!((series.mean, series.relative_spread()), (Some(100.0), "±10%".to_owned()));
    }

    #[test]
    fn estimates_are_marked() {
        let shown = |event: Event| format!("{} {}", event.value(), event.label());
        assert_eq!(shown(event("a", vec![Some(1_234_567)], 1.0, false)), "1,234,567 a");
        assert_eq!(shown(event("a", vec![Some(12)], 0.5, false)), "12 a (scaled from 50% of the time)");
        assert_eq!(shown(event("a", vec![Some(12)], 0.5, true)), "12 a (partial: some core types, 50% of the time)");
        assert_eq!(shown(event("a", vec![None], 0.0, false)), "not counted a (never got a counter)");
        assert_eq!(shown(Event { stand_in: Some("b"), ..event("a", vec![Some(1)], 1.0, false) }), "1 a (counted as b)");
    }

    #[test]
    fn ratios_come_only_from_whole_counts() {
        let events = [
            event("cycles", vec![Some(400)], 1.0, false),
            event("instructions", vec![Some(1000)], 0.5, false),
            event("branch-misses", vec![None], 0.0, false),
            event("PAPI_L1_DCM", vec![Some(7)], 0.5, true),
            event("PAPI_FP_OPS", vec![Some(30)], 1.0, false),
        ];
        let ratios = ratios(&events, &Series::new(vec![Some(2_000_000)]));
        let found: Vec<_> = ratios.iter().map(|(ratio, value)| (ratio.key, *value)).collect();
        assert_eq!(found, [("ipc", 2.5), ("flop_per_s", 15.0)]);
    }
}
