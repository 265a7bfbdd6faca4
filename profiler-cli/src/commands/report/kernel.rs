//! Each timer's time as own work, kernel and off the CPU.

use std::io;

use anyhow::Result;
use rtau_analysis::kernel::{Columns, KernelTimes, Parts, Sums};
use rtau_analysis::words::{count, duration};
use rtau_analysis::{Source, TimerId};
use rtau_writer::sort;
use serde::Serialize;

use super::run::Run;
use super::{Section, write_each};
use crate::sheet::Sheet;
use crate::table::{self, Table};

#[derive(Serialize)]
pub struct Kernel<'a> {
    /// Whether system calls and interrupts were recorded on every thread.
    traced: bool,
    tables: Vec<Split<'a>>,
    #[serde(skip)]
    columns: Columns,
    #[serde(skip)]
    run: &'a Run<'a>,
}

#[derive(Serialize)]
struct Split<'a> {
    threads: &'static str,
    timers: Vec<TimerRow<'a>>,
    activities: Vec<ActivityRow<'a>>,
    left_out: usize,
    #[serde(skip)]
    whose: String,
}

#[derive(Serialize)]
struct TimerRow<'a> {
    name: &'a str,
    #[serde(flatten)]
    parts: Parts,
    #[serde(skip)]
    id: TimerId,
}

#[derive(Serialize)]
struct ActivityRow<'a> {
    name: &'a str,
    calls: f64,
    exclusive_us: f64,
}

impl<'a> Kernel<'a> {
    /// `None` for a run without kernel rows.
    pub fn new(run: &'a Run, source: &mut Source) -> Result<Option<Self>> {
        let Some(times) = KernelTimes::read(source, &|id| run.args.selects(id))? else { return Ok(None) };
        let tables = run.thread_groups().into_iter().map(|group| {
            let sums = if group.threads == "main" { &times.main } else { &times.workers };
            Split::new(run, sums, group.threads, group.whose)
        });
        Ok(Some(Self { traced: !times.is_basic, tables: tables.collect(), columns: times.columns(), run }))
    }

    fn write(&self, split: &Split, out: &mut dyn Sheet) -> io::Result<()> {
        let mean = if self.run.has_several_ranks() { "mean " } else { "" };
        out.title("Kernel", &format!("where the {mean}exclusive time went {}", split.whose))?;
        let columns = ["own work", "faults", "syscalls", "interrupts", "waiting", "preempted", "unsplit"];
        let mut table = Table::new(self.columns.of(columns).chain(["timer"]));
        for TimerRow { parts, id, .. } in &split.timers {
            let rest =
                table::Row { timer: Some(*id), parts: parts.columns(self.columns).collect(), ..Default::default() };
            table.row_with(parts.columns(self.columns).map(duration), &self.run.name(*id), rest);
        }
        out.table(&table)?;
        writeln!(out)?;
        let mut table = Table::new(["time", "count", "in the kernel or off the CPU"]);
        split.activities.iter().for_each(|row| table.row([duration(row.exclusive_us), count(row.calls)], row.name));
        out.table(&table)?;
        out.left_out(split.left_out, "more row")
    }
}

impl<'a> Split<'a> {
    fn new(run: &'a Run, sums: &Sums, threads: &'static str, whose: String) -> Self {
        let (names, ranks) = (&run.summary.names, sums.ranks.max(1) as f64);
        let is_wanted = |id| run.args.passes_filter(&names.timer(id).full);
        let timers = sums.ranked(names).into_iter().filter(|&(id, _)| is_wanted(id));
        let mut timers: Vec<_> =
            timers.map(|(id, parts)| TimerRow { name: &names.timer(id).name, parts, id }).collect();
        let activities = sums.activities.iter().filter(|&(&id, _)| is_wanted(id)).map(|(&id, sum)| ActivityRow {
            name: &names.timer(id).name,
            calls: sum.calls / ranks,
            exclusive_us: sum.exclusive_us / ranks,
        });
        let mut activities: Vec<_> = activities.collect();
        sort::largest_first(&mut activities, |it| it.exclusive_us);
        let left_out = run.args.limit(&mut timers, 10) + run.args.limit(&mut activities, 5);
        Self { threads, timers, activities, left_out, whose }
    }
}

impl Section for Kernel<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        write_each(out, &self.tables, |split, out| self.write(split, out))?;
        out.hint("--tree shows the kernel's rows below each timer.")?;
        if !self.traced {
            out.remark("System calls and interrupts that were not recorded count as own work.")?;
        }
        if self.columns.has_unsplit { out.remark(Columns::UNSPLIT_MEANING) } else { Ok(()) }
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("kernel", Box::new(self))
    }
}
