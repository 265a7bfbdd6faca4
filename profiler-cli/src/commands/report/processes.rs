//! The processes of a node.

use std::io;

use anyhow::Result;
use rtau_analysis::Source;
use rtau_analysis::kernel::processes::{self, Process};
use rtau_analysis::words::{Member, count, duration};

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::Table;

pub struct Processes {
    /// Their activities are listed only if there is just one.
    rows: Vec<Process>,
    left_out: usize,
}

impl Processes {
    /// `None` unless these are the profiles of a node's processes.
    pub fn new(run: &Run, source: &mut Source) -> Result<Option<Self>> {
        if run.member != Member::Process {
            return Ok(None);
        }
        let mut rows = processes::read(source, &|id| run.args.selects(id))?;
        let is_alone = rows.len() == 1;
        let mut left_out = run.args.limit(&mut rows, 20);
        for process in &mut rows {
            process.activities.retain(|row| is_alone && run.args.passes_filter(&row.name));
            left_out += run.args.limit(&mut process.activities, 20);
        }
        Ok(Some(Self { rows, left_out }))
    }
}

impl Section for Processes {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let remedy = if out.is_terminal() { "; --rank PID shows one" } else { "" };
        out.title("Processes", &format!("summed over their threads{remedy}"))?;
        let mut table = Table::new(["own work", "in the kernel", "off the CPU", "the most in", "pid", "process"]);
        for Process { pid, name, is_profiled, own_us, kernel_us, off_cpu_us, busiest, .. } in &self.rows {
            let figures = [
                duration(*own_us),
                duration(*kernel_us),
                duration(*off_cpu_us),
                busiest.clone().unwrap_or_default(),
                pid.to_string(),
            ];
            table.row(figures, &format!("{name}{}", if *is_profiled { " [profiled]" } else { "" }));
        }
        out.table(&table)?;
        for process in self.rows.iter().filter(|process| !process.activities.is_empty()) {
            writeln!(out)?;
            let mut table = Table::new(["exclusive", "inclusive", "count", "in the kernel or off the CPU"]);
            for row in &process.activities {
                table.row([duration(row.exclusive_us), duration(row.inclusive_us), count(row.calls)], &row.name);
            }
            out.table(&table)?;
        }
        out.left_out(self.left_out, "more row")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("processes", Box::new(&self.rows))
    }
}
