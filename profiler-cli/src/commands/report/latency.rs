//! How long the calls of each `async fn` took.

use std::io;

use rtau_analysis::latency::{self, Latency};
use rtau_analysis::words::{self, duration};

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::Table;

pub struct Latencies<'a> {
    run: &'a Run<'a>,
    rows: Vec<Latency<'a>>,
    left_out: usize,
}

impl<'a> Latencies<'a> {
    pub fn new(run: &'a Run) -> Option<Self> {
        let mut rows = latency::of(&run.summary);
        rows.retain(|row| run.metric == 0 && run.args.passes_filter(row.name));
        let left_out = run.args.limit(&mut rows, 5);
        (!rows.is_empty()).then_some(Self { run, rows, left_out })
    }
}

impl Section for Latencies<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        out.title("Async calls", "the mean call, from its first poll to completion")?;
        let mut table = Table::new(["duration", "waiting", "at own awaits", "longest", "calls", "function"]);
        for Latency { timer, completed, waiting_us, own_waiting_us, .. } in &self.rows {
            let means = [completed.total_us, *waiting_us, *own_waiting_us].map(|time| duration(time / completed.calls));
            let others = [duration(completed.longest_us), words::count(completed.calls)];
            table.timer_row(means.into_iter().chain(others), &self.run.label(*timer), *timer);
        }
        out.table(&table)?;
        out.left_out(self.left_out, "more function")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("async_calls", Box::new(&self.rows))
    }
}
