//! What `rtau diff` and `rtau scaling` share.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rtau_analysis::compare::{Measure, Run, Threads};
use rtau_analysis::{Caveat, Metric, ROOT, words};
use serde::Serialize;

use crate::input::{MetricChoice, Reading};
use crate::labels::{OUTSIDE_TIMERS, WHOLE_THREAD};
use crate::page::{self, Privacy};
use crate::sheet::Sheet;
use crate::shorten::shorten;
use crate::terminal;

/// Without `--all`, a table ends after this many rows.
const SHOWN_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct Options {
    /// Compare timers with the timers below them, not without
    #[arg(long)]
    inclusive: bool,
    /// List every row, not only those that matter most
    #[arg(long)]
    pub all: bool,
    /// Print JSON for scripts, with every row
    #[arg(long)]
    pub json: bool,
    /// Also write the comparison as one offline web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    metric: MetricChoice,
    #[command(flatten)]
    reading: Reading,
}

impl Options {
    pub fn measure(&self) -> Measure {
        if self.inclusive { Measure::Inclusive } else { Measure::Exclusive }
    }

    /// What `rtau report` calls a timer.
    pub fn label<'a>(&self, name: &'a str) -> &'a str {
        match name {
            ROOT if self.inclusive => WHOLE_THREAD,
            ROOT => OUTSIDE_TIMERS,
            _ => name,
        }
    }

    /// The same for a sentence.
    pub fn quoted(&self, name: &str) -> String {
        words::code(&shorten(self.label(name), terminal::name_width()))
    }

    pub fn row_limit(&self, out: &dyn Sheet) -> usize {
        match out.is_terminal() {
            true if self.all => usize::MAX,
            true => SHOWN_ROWS,
            false => page::ROWS,
        }
    }

    /// Ends a table that had to show `rows`.
    pub fn write_left_out(&self, rows: usize, out: &mut dyn Sheet) -> io::Result<()> {
        match rows.saturating_sub(self.row_limit(out)) {
            0 => Ok(()),
            more if !out.is_terminal() => out.left_out(more, "more row"),
            more => writeln!(out, "  and {} more; --all lists them", words::count(more as f64)),
        }
    }

    /// Writes the page that `data` makes, if one is asked for. Returns whether that has taken the standard output.
    pub fn write_page(&self, data: impl FnOnce() -> Result<serde_json::Value>) -> Result<bool> {
        let Some(path) = &self.html else { return Ok(false) };
        page::write(path, &data()?)?;
        Ok(path.as_os_str() == "-")
    }

    /// Reads each run, and warns of what it lacks.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Vec<Run>> {
        let read = |path: &PathBuf| {
            let mut source = self.reading.open(path)?;
            let metric = self.metric.index(source.metrics()).with_context(|| path.display().to_string())?;
            let run = Run::read(&mut source, metric)?;
            for caveat in &run.caveats {
                terminal::complain("warning", &format!("{}: {}", path.display(), caveat.text));
            }
            Ok(run)
        };
        paths.iter().map(read).collect()
    }
}

/// A run as JSON has it.
#[derive(Serialize)]
pub struct RunJson<'a> {
    path: String,
    ranks: usize,
    total: f64,
    caveats: &'a [Caveat],
}

pub fn runs_json(runs: &[Run]) -> Vec<RunJson<'_>> {
    let json = |run| {
        let &Run { ref path, ranks, total, ref caveats, .. } = run;
        RunJson { path: path.display().to_string(), ranks, total, caveats }
    };
    runs.iter().map(json).collect()
}

/// What a page calls some runs, without their directories.
pub fn names(runs: &[Run]) -> String {
    let name = |run: &Run| {
        let path = run.path.canonicalize().unwrap_or_else(|_| run.path.clone());
        Privacy::Guarded.file(&path.to_string_lossy()).to_owned()
    };
    words::list(runs.iter().map(name), 6)
}

/// A page's reader does not see the warnings on stderr.
pub fn write_caveats(runs: &[Run], out: &mut dyn Sheet) -> io::Result<()> {
    let caveats = runs.iter().flat_map(|run| run.caveats.iter().map(move |caveat| (run, &caveat.text)));
    let mut warnings =
        caveats.take(SHOWN_ROWS).map(|(run, text)| format!("{}: {text}", names(std::slice::from_ref(run))));
    warnings.try_for_each(|warning| out.remark(&warning))
}

/// What [`Run::total`] is called.
pub fn total_name(Run { metric, member, .. }: &Run) -> String {
    if metric.is_wall_clock() { "wall time".to_owned() } else { format!("{} per {}", metric.name, member.one()) }
}

/// Such as `exclusive time` or `inclusive PAPI_TOT_CYC`.
pub fn value_name(measure: Measure, metric: &Metric) -> String {
    let measure = if measure == Measure::Exclusive { "exclusive" } else { "inclusive" };
    format!("{measure} {}", if metric.is_wall_clock() { "time" } else { &metric.name })
}

/// What follows a table's title. A run without workers needs no word on threads.
pub fn threads_name(threads: Threads, has_workers: bool) -> &'static str {
    match threads {
        Threads::Main if has_workers => " on main threads",
        Threads::Main => "",
        Threads::Workers => " summed over each rank's other threads",
    }
}
