//! Tables with a row for each thread number.

use std::io;

use anyhow::{Result, ensure};
use rtau_analysis::threading::Split;
use rtau_analysis::threading::view::{self, ByThread, Share};
use rtau_analysis::words::{self, duration, percent};
use rtau_analysis::{Source, keys};

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::{self, Table};

pub const DEFAULT_ROWS: usize = 64;

pub struct Splits<'a> {
    run: &'a Run<'a>,
    rows: Vec<ByThread<Split>>,
    left_out: usize,
}

impl<'a> Splits<'a> {
    pub fn new(run: &'a Run, source: &mut Source) -> Result<Self> {
        ensure!(run.summary.has_wall_time() && run.metric == 0, "--threads shows wall time, and no other metric");
        let mut rows = view::splits(source, &|id| run.args.selects(id))?;
        let left_out = run.args.limit(&mut rows, DEFAULT_ROWS);
        Ok(Self { run, rows, left_out })
    }
}

fn label<T>(row: &ByThread<T>) -> String {
    row.thread.to_string() + &row.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default()
}

fn over_ranks(run: &Run, out: &dyn Sheet) -> String {
    let remedy = if out.is_terminal() { "; --rank chooses one" } else { "" };
    if run.has_several_ranks() { format!(", mean over the ranks{remedy}") } else { String::new() }
}

impl Section for Splits<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        out.title("Threads", &format!("wall time without start-up{}", over_ranks(self.run, out)))?;
        let longest = self.rows.iter().map(|row| row.numbers.sum()).fold(f64::MIN_POSITIVE, f64::max);
        let mut table =
            Table::new(["at work", "work", "MPI", "waiting", "locks", "runtime", "idle", "thread"]).with_parts_from(1);
        for row @ ByThread { numbers: it, .. } in &self.rows {
            let times = [it.work_us, it.mpi_us, it.waiting_us, it.lock_us, it.runtime_us, it.idle_us];
            let rest = table::Row { parts: times.into(), ..Default::default() };
            let times = times.map(|time| if time > 0.0 { duration(time) } else { "-".to_owned() });
            table.row_with([percent(it.work_us / longest)].into_iter().chain(times), &label(row), rest);
        }
        out.table(&table)?;
        if self.run.summary.metadata.get(keys::WAITS_WATCHED).is_none() {
            out.remark("This run's threads were not watched, so a wait that has no timer counts as work.")?;
        }
        out.left_out(self.left_out, "more thread")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("threads", Box::new(&self.rows))
    }
}

/// `has_calls` is false for a sampled function.
pub fn write_shares(run: &Run, rows: &[ByThread<Share>], has_calls: bool, out: &mut dyn Sheet) -> io::Result<()> {
    out.title("Threads", &format!("this timer on each{}", over_ranks(run, out)))?;
    let of_ranks = ["max", "rank"].into_iter().filter(|_| run.has_several_ranks());
    let mut table =
        Table::new(["work", "inclusive"].into_iter().chain(of_ranks).chain(["exclusive", "calls", "thread"]));
    for row @ ByThread { numbers: Share { calls, exclusive, inclusive, work }, .. } in rows {
        let mut figures = vec![work.map_or_else(|| "-".to_owned(), duration), run.amount(inclusive.mean)];
        if run.has_several_ranks() {
            figures.extend([run.amount(inclusive.max), inclusive.max_rank.to_string()]);
        }
        figures.extend([run.amount(*exclusive), if has_calls { words::count(*calls) } else { "-".to_owned() }]);
        table.row(figures, &label(row));
    }
    out.table(&table)
}
