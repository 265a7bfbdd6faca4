//! The ratios that follow from counters, for the busiest timers.

use std::collections::BTreeMap;
use std::io;

use rtau_analysis::{Scope, TimerId, words};
use rtau_writer::sort;
use serde::Serialize;

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::Table;

pub struct Counters<'a> {
    run: &'a Run<'a>,
    rows: Vec<Row<'a>>,
    left_out: usize,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    ratios: BTreeMap<&'static str, Option<f64>>,
    /// The share of the timer's exclusive time during which each metric was counted.
    counted: BTreeMap<&'a str, f64>,
    #[serde(skip)]
    id: TimerId,
}

impl<'a> Counters<'a> {
    /// `None` if the run has neither ratios nor scaled counts.
    pub fn new(run: &'a Run) -> Option<Self> {
        let (summary, counts) = (&run.summary, &run.summary.counts);
        let is_shown = |id| run.class(id).is_in_run() && run.args.passes_filter(&summary.names.timer(id).full);
        let mut timers: Vec<_> = summary.timers(Scope::All, 0).filter(|&(id, _)| is_shown(id)).collect();
        let has_content =
            counts.ratios().next().is_some() || timers.iter().any(|&(id, _)| counts.least_share(id) < 1.0);
        if !has_content || timers.is_empty() {
            return None;
        }
        sort::largest_first(&mut timers, |(_, row)| row.exclusive.sum);
        let left_out = run.args.limit(&mut timers, 10);
        let row = |(id, _)| Row {
            name: &summary.names.timer(id).name,
            ratios: counts.ratios().map(|ratio| (ratio.key, counts.ratio(id, ratio))).collect(),
            counted: summary.metrics.iter().enumerate().map(|(at, it)| (&*it.name, counts.share(id, at))).collect(),
            id,
        };
        Some(Self { run, rows: timers.into_iter().map(row).collect(), left_out })
    }
}

/// What follows a timer's name in a table of the chosen metric.
pub fn mark(run: &Run, timer: TimerId) -> String {
    match run.summary.counts.share(timer, run.metric) {
        1.0 => String::new(),
        0.0 => " [not counted]".to_owned(),
        share => format!(" [counted {}]", words::percent(share)),
    }
}

impl Section for Counters<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let (summary, counts) = (&self.run.summary, &self.run.summary.counts);
        out.title("Counters", "from exclusive counts over all threads; rates are per thread")?;
        let is_scaled = self.rows.iter().any(|row| counts.least_share(row.id) < 1.0);
        let headings = counts.ratios().map(|ratio| ratio.heading).chain(is_scaled.then_some("counted"));
        let mut table = Table::new(headings.chain(["timer"]));
        for row in &self.rows {
            let ratios =
                counts.ratios().map(|ratio| row.ratios[ratio.key].map_or("-".into(), |value| ratio.show(value)));
            let share = is_scaled.then(|| words::percent(counts.least_share(row.id)));
            table.timer_row(ratios.chain(share), &self.run.name(row.id), row.id);
        }
        out.table(&table)?;
        out.left_out(self.left_out, "more timer")?;
        if counts.ratios().any(|ratio| ratio.heading.ends_with("MPKI")) {
            out.remark("MPKI is misses per 1,000 instructions.")?;
        }
        let metrics = summary.metrics.iter().filter(|metric| !metric.is_wall_clock()).map(|metric| metric.name.clone());
        out.hint(&format!("--metric NAME shows the counts of {}.", words::list(metrics, 8)))
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("counters", Box::new(&self.rows))
    }
}
