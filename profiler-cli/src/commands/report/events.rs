//! The sampled values.

use std::io;

use rtau_analysis::words;
use rtau_writer::sort;
use serde::Serialize;

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::Table;

#[derive(Serialize)]
pub struct Events<'a> {
    rows: Vec<Event<'a>>,
    left_out: usize,
}

#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    count: f64,
    min: f64,
    mean: f64,
    max: f64,
    deviation: Option<f64>,
    sum: f64,
    #[serde(skip)]
    label: String,
}

impl<'a> Events<'a> {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn new(run: &'a Run) -> Self {
        let args = run.args;
        let events = run.summary.events().map(|(id, samples)| (run.summary.names.event(id), samples));
        let mut events: Vec<_> = events.filter(|(event, _)| args.passes_filter(&event.full)).collect();
        // There is one for each receiver, and they would push all others out of sight.
        let is_per_rank = |name: &str| name.starts_with(rtau_analysis::keys::SENT_TO_NODE_PREFIX);
        sort::by_key(&mut events, |(event, _)| {
            (is_per_rank(&event.full), event.is_context(), event.sent_to, &event.full)
        });
        let left_out = args.limit(&mut events, 50);
        let rows = events.into_iter().map(|(event, samples)| Event {
            name: &event.full,
            count: samples.count,
            min: samples.min,
            mean: samples.mean,
            max: samples.max,
            deviation: samples.deviation(),
            sum: samples.sum(),
            label: event.without_locations(),
        });
        Self { rows: rows.collect(), left_out }
    }
}

impl Section for Events<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        out.title("Events", "the samples of all threads together")?;
        if self.rows.is_empty() {
            return out.remark("None.");
        }
        let mut table = Table::new(["samples", "min", "mean", "max", "deviation", "sum", "event"]);
        for event in &self.rows {
            let show = if event.name.starts_with("Message size") { words::bytes } else { words::number };
            let values = [Some(event.min), Some(event.mean), Some(event.max), event.deviation, Some(event.sum)];
            let values = values.map(|value| value.map_or_else(|| "too small".to_owned(), show));
            table.row([words::count(event.count)].into_iter().chain(values), &event.label);
        }
        out.table(&table)?;
        out.left_out(self.left_out, "more event")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("events", Box::new(self))
    }
}
