//! The flat tables of timers.

use std::io;

use rtau_analysis::{Origin, Scope};
use rtau_writer::sort;
use serde::Serialize;

use super::args::Sort;
use super::run::{Run, Threads, TimerRow};
use super::{PerGroup, Section, write_marks};
use crate::sheet::Sheet;

#[derive(Serialize)]
struct TimerTable<'a> {
    #[serde(flatten)]
    threads: Threads,
    rows: Vec<TimerRow<'a>>,
    left_out: usize,
    /// What the verdict keeps apart, so that it does not drown a short run.
    #[serde(skip)]
    startup: Option<f64>,
}

pub fn section<'a>(run: &'a Run<'a>) -> impl Section {
    let parts = run.thread_groups().into_iter().map(|threads| TimerTable::new(run, threads)).collect();
    PerGroup { run, key: "timers", parts, write: TimerTable::write }
}

impl<'a> TimerTable<'a> {
    fn new(run: &'a Run, threads: Threads) -> Self {
        let (args, names) = (run.args, &run.summary.names);
        let sort = args.sort.unwrap_or(Sort::Exclusive);
        let mut rows: Vec<_> = run.summary.timers(threads.scope, run.metric).collect();
        let is_startup = |id| run.class(id).is_apart();
        let startup = rows.iter().filter(|row| is_startup(row.0)).map(|row| row.1.exclusive.mean).reduce(|a, b| a + b);
        let startup = startup.filter(|_| sort != Sort::Inclusive);

        rows.retain(|&(id, _)| {
            run.shows(names.class(id))
                && names.class(id).origin != Origin::Routine
                && args.passes_filter(&names.timer(id).full)
        });
        let is_brief = args.has_verdict() && !args.wants_everything() && args.filter.is_none() && !args.json;
        // The callers of a launcher have nothing of their own on a worker.
        rows.retain(|(_, row)| args.wants_everything() || row.calls.sum > 0.0 || row.exclusive.sum > 0.0);
        let is_last = |id| is_brief && ((startup.is_some() && is_startup(id)) || names.timer(id).is_parameter());
        sort::by(&mut rows, |(a, a_row), (b, b_row)| {
            let order = || sort.compare((&names.timer(*a).full, a_row), (&names.timer(*b).full, b_row));
            is_last(*a).cmp(&is_last(*b)).then_with(order)
        });
        let default = match (args.has_verdict(), threads.scope) {
            (true, Scope::Main) => 10,
            (true, _) => 5,
            (false, _) => 30,
        };
        let left_out = args.limit(&mut rows, default);
        Self { rows: rows.iter().map(|(id, row)| run.row(*id, row)).collect(), threads, left_out, startup }
    }

    fn write(&self, run: &Run, out: &mut dyn Sheet) -> io::Result<()> {
        let is_inclusive = run.args.sort == Some(Sort::Inclusive);
        let title = if self.threads.scope == Scope::Main { "Timers" } else { "Worker timers" };
        let kind = if is_inclusive { "inclusive" } else { "exclusive" };
        out.title(title, &format!("{kind} {}", self.threads.description))?;
        if self.rows.is_empty() {
            return out.remark(if run.args.filter.is_some() { "No timer matches the filter." } else { "None." });
        }
        let is_parameter = |row: &TimerRow| run.summary.names.timer(row.id).is_parameter();
        let mut table = run.table(is_inclusive, "timer");
        for row in &self.rows {
            let has_share = !(self.startup.is_some() && run.class(row.id).is_apart() || is_parameter(row));
            let whole = has_share.then(|| self.threads.total - self.startup.unwrap_or(0.0));
            let label = if is_inclusive { run.inclusive_label(row.id) } else { run.label(row.id) };
            table.row(run.figures(row, is_inclusive, whole), &(label + &row.marks()));
        }
        out.table(&table)?;
        write_marks(out, self.rows.iter())?;
        if self.rows.iter().any(is_parameter) {
            out.remark("A row with parameters repeats a part of its timer's row.")?;
        }
        out.left_out(self.left_out, "more timer")
    }
}
