//! The processes of a node.

use std::io::{self, Write};

use anyhow::Result;
use rtau_analysis::Source;
use rtau_analysis::kernel::processes::{self, Process};
use rtau_analysis::words::{Member, count, duration};

use super::run::Run;
use super::{Section, write_left_out, write_title};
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
    fn write_text(&self, mut out: &mut dyn Write) -> io::Result<()> {
        write_title(out, "Processes", "summed over their threads; --rank PID shows one")?;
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
        table.write(&mut out)?;
        for process in self.rows.iter().filter(|process| !process.activities.is_empty()) {
            writeln!(out)?;
            let mut table = Table::new(["exclusive", "inclusive", "count", "in the kernel or off the CPU"]);
            for row in &process.activities {
                table.row([duration(row.exclusive_us), duration(row.inclusive_us), count(row.calls)], &row.name);
            }
            table.write(&mut out)?;
        }
        write_left_out(out, self.left_out, "more row")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("processes", Box::new(&self.rows))
    }
}
