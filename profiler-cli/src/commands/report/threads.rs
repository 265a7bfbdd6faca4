//! Tables with a row for each thread number.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use rtau_analysis::threading::Split;
use rtau_analysis::threading::view::{self, ByThread, Share};
use rtau_analysis::words::{self, duration, percent};
use rtau_analysis::{Source, keys};

use super::run::Run;
use super::{Section, write_left_out, write_remark, write_title};
use crate::table::Table;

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

fn over_ranks(run: &Run) -> &'static str {
    if run.has_several_ranks() { ", mean over the ranks; --rank chooses one" } else { "" }
}

impl Section for Splits<'_> {
    fn write_text(&self, mut out: &mut dyn Write) -> io::Result<()> {
        write_title(out, "Threads", &format!("wall time without start-up{}", over_ranks(self.run)))?;
        let longest = self.rows.iter().map(|row| row.numbers.sum()).fold(f64::MIN_POSITIVE, f64::max);
        let mut table = Table::new(["at work", "work", "MPI", "waiting", "locks", "runtime", "idle", "thread"]);
        for row @ ByThread { numbers: it, .. } in &self.rows {
            let times = [it.work_us, it.mpi_us, it.waiting_us, it.lock_us, it.runtime_us, it.idle_us];
            let times = times.map(|time| if time > 0.0 { duration(time) } else { "-".to_owned() });
            table.row([percent(it.work_us / longest)].into_iter().chain(times), &label(row));
        }
        table.write(&mut out)?;
        if self.run.summary.metadata.get(keys::WAITS_WATCHED).is_none() {
            write_remark(out, "This run's threads were not watched, so a wait that has no timer counts as work.")?;
        }
        write_left_out(out, self.left_out, "more thread")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("threads", Box::new(&self.rows))
    }
}

/// `has_calls` is false for a sampled function.
pub fn write_shares(run: &Run, rows: &[ByThread<Share>], has_calls: bool, mut out: &mut dyn Write) -> io::Result<()> {
    write_title(out, "Threads", &format!("this timer on each{}", over_ranks(run)))?;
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
    table.write(&mut out)
}
