//! `rtau scaling`.

mod curves;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use rtau_analysis::compare::{Mode, Scaling};
use serde::Serialize;

use self::text::Report;
use super::comparing::{self, RunJson, total_name};
use crate::exit::Outcome;
use crate::sheet::Lines;
use crate::{output, terminal};

const EXAMPLES: &str = "\
Examples:
  rtau scaling np1 np2 np4 np8            The same problem on more and more ranks
  rtau scaling --weak np*                 The same work for each rank
  rtau scaling np* --plot scaling.svg     With a plot
  rtau scaling np* --html scaling.html    With a page that has the curves

Runs with the same numbers of ranks and threads are repeats, and are averaged. If the threads of a rank
differ between runs, a run's size is the number of all its working threads.";

/// Show speed-up and efficiency over rank counts, and which timers stop scaling
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The runs, in any order: directories, files or DATABASE:TRIAL
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,
    /// The problem is the same in each run (the default)
    #[arg(long, conflicts_with = "weak")]
    strong: bool,
    /// The problem grows with the number of ranks
    #[arg(long)]
    weak: bool,
    /// Write an SVG plot to this file
    #[arg(short = 'o', long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    options: comparing::Options,
}

#[derive(Serialize)]
struct Document<'a> {
    metric: &'a str,
    unit: &'a str,
    runs: Vec<RunJson<'a>>,
    #[serde(flatten)]
    scaling: &'a Scaling,
}

pub fn run(args: &Args) -> Outcome {
    let runs = args.options.read(&args.paths)?;
    let scaling = Scaling::of(&runs, if args.weak { Mode::Weak } else { Mode::Strong }, args.options.measure())?;
    let (scaling, metric) = (&scaling, &runs[0].metric);
    let has_caveats = runs.iter().any(|run| !run.caveats.is_empty());
    let report = Report { scaling, metric, has_caveats, total_name: total_name(&runs[0]), options: &args.options };
    if let Some(path) = &args.plot {
        let svg = report.plot(|plot| plot.svg())?;
        output::write_to(path, |out| Ok(out.write_all(svg.as_bytes())?))?;
        if path.as_os_str() == "-" {
            return Ok(ExitCode::SUCCESS);
        }
    }
    if args.options.write_page(|| report.page(&runs))? {
        return Ok(ExitCode::SUCCESS);
    }
    let mut out = terminal::stdout();
    if args.options.json {
        let runs = comparing::runs_json(&runs);
        terminal::write_json(&mut out, &Document { metric: &metric.name, unit: metric.unit(), runs, scaling })?;
    } else {
        report.write(&mut Lines(&mut out))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
