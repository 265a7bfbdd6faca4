//! `rtau diff`.

mod page;
mod text;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rtau_analysis::compare::{Diff, Gate, Outcome as GateOutcome, Run};
use rtau_analysis::words;
use serde::Serialize;

use super::comparing::{self, RunJson};
use crate::exit::Outcome;
use crate::labels;
use crate::sheet::Lines;
use crate::{input, terminal};

const REGRESSION: u8 = 3;
const UNDECIDED: u8 = 4;

const EXAMPLES: &str = "\
Examples:
  rtau diff                                              What changed between the last two runs here
  rtau diff before after                                 What changed between two runs
  rtau diff before after --html diff.html                With a page that has a differential flame graph
  rtau diff --base old-* --new new-*                     Several runs a side, to tell change from noise
  rtau diff --base old-* --new new-* --fail-above 5%     A CI gate on wall time
  rtau diff runs.db:v1 after --fail-above 5% --watch f   Against a stored trial, and on the timer f too

With one run a side, noise cannot be measured: the gate takes the two numbers as they are, and says so.

Exit status: 0 passed, 1 error, 2 wrong arguments, 3 regression, 4 above the limit but within noise.";

/// Show what changed between runs, by timer and call path, or fail CI on a regression
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "rtau diff [OPTIONS] [BASE] [NEW]\n       rtau diff [OPTIONS] --base <DIR>... --new <DIR>..."
)]
pub struct Args {
    /// The run before the change: a directory, @RUN, a file or DATABASE:TRIAL [default: @-1, the run before the latest]
    #[arg(value_name = "BASE", conflicts_with_all = ["base", "new"])]
    only_base: Option<PathBuf>,
    /// The run after the change [default: the latest]
    #[arg(value_name = "NEW")]
    only_new: Option<PathBuf>,
    /// Repeats of the run before the change
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "new")]
    base: Vec<PathBuf>,
    /// Repeats of the run after the change
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "base")]
    new: Vec<PathBuf>,
    /// Exit with 3 if the run, without MPI_Init and MPI_Finalize, grew by more than this and by more than noise
    #[arg(long, value_name = "PERCENT", value_parser = parse_limit)]
    fail_above: Option<f64>,
    /// Hold this timer's inclusive value to the limit too; may be repeated
    #[arg(long, value_name = "TIMER", requires = "fail_above")]
    watch: Vec<String>,
    /// Also exit with 4 if the growth is within the limit, but the runs are too noisy to be sure
    #[arg(long, requires = "fail_above")]
    strict: bool,
    #[command(flatten)]
    options: comparing::Options,
}

/// The fraction behind `5%` or `5`.
fn parse_limit(text: &str) -> Result<f64, String> {
    let number = text.trim().strip_suffix('%');
    match number.unwrap_or(text).trim().parse::<f64>() {
        Ok(percent) if number.is_none() && percent > 0.0 && percent < 1.0 => {
            Err(format!("this could mean {percent}% or {}%; write the % sign", words::number(100.0 * percent)))
        }
        Ok(percent) if percent >= 0.0 && percent.is_finite() => Ok(percent / 100.0),
        _ => Err("expected a percentage of 0 or more, such as 5% or 2.5%".to_owned()),
    }
}

#[derive(Serialize)]
struct Document<'a> {
    metric: &'a str,
    unit: &'a str,
    base_runs: Vec<RunJson<'a>>,
    new_runs: Vec<RunJson<'a>>,
    gate: Option<&'a Gate>,
    #[serde(flatten)]
    diff: &'a Diff,
}

pub fn run(args: &Args) -> Outcome {
    let base = read_side(args, &args.only_base, &args.base, "@-1")?;
    let new = read_side(args, &args.only_new, &args.new, "@0")?;
    if args.base.is_empty() && args.only_new.is_none() {
        let canonical = |side: &[Run]| side[0].path.canonicalize().ok();
        ensure!(
            canonical(&base) != canonical(&new),
            "{} is the latest run itself; name two runs",
            base[0].path.display()
        );
        note_other_command(&base[0], &new[0]);
    }
    let diff = Diff::between(&base, &new, args.options.measure())?;
    let mut warnings = Vec::new();
    if base[0].ranks != new[0].ranks {
        let (before, after) = (words::counted(base[0].ranks, base[0].member.one()), new[0].ranks);
        let advice = if base[0].member == words::Member::Rank { "; see `rtau scaling`" } else { "" };
        warnings.push(format!("The base has {before} and the new side {after}{advice}."));
    }
    if let Some(other) = base.iter().chain(&new).find(|run| run.threads != base[0].threads) {
        let (first, threads) = (base[0].path.display(), words::counted(base[0].threads, "working thread"));
        warnings.push(format!("A rank has {threads} in {first}, and {} in {}.", other.threads, other.path.display()));
    }
    warnings.iter().for_each(|warning| terminal::complain("warning", warning));
    let watched: Vec<_> = args.watch.iter().map(|label| labels::timer_name(label).to_owned()).collect();
    let gate = args.fail_above.map(|limit| Gate::judge(&base, &new, limit, &watched)).transpose()?;

    let (metric, gate) = (&base[0].metric, gate.as_ref());
    let report = text::Report { base: &base, new: &new, diff: &diff, gate, options: &args.options };
    let mut out = terminal::stdout();
    let written = if args.options.write_page(|| page::data(&report, &warnings))? {
        Ok(())
    } else if args.options.json {
        let (base_runs, new_runs) = (comparing::runs_json(&base), comparing::runs_json(&new));
        let document = Document { metric: &metric.name, unit: metric.unit(), base_runs, new_runs, gate, diff: &diff };
        terminal::write_json(&mut out, &document)
    } else {
        report.write(&mut Lines(&mut out))
    };
    match written.and_then(|()| out.flush()) {
        // `rtau diff | head` must not turn a regression into a success.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        result => result?,
    }
    report.warn();
    Ok(match gate.map(|gate| (gate.outcome, gate.has_excess())) {
        Some((GateOutcome::Failed, _)) => REGRESSION.into(),
        Some((GateOutcome::Undecided, has_excess)) if has_excess || args.strict => UNDECIDED.into(),
        _ => ExitCode::SUCCESS,
    })
}

/// The last two runs need not be of one program, and the user has named neither.
fn note_other_command(base: &Run, new: &Run) {
    if let Some((base, new)) = base.command.as_ref().zip(new.command.as_ref()).filter(|(base, new)| base != new) {
        terminal::complain("note", &format!("The base is {} and the new run {}.", words::code(base), words::code(new)));
    }
}

fn read_side(args: &Args, only: &Option<PathBuf>, repeats: &[PathBuf], default: &str) -> Result<Vec<Run>> {
    let only = only.clone().or_else(|| repeats.is_empty().then(|| default.into()));
    let paths: Vec<PathBuf> = only.iter().chain(repeats).map(|path| input::locate(path)).collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    for path in &paths {
        let is_new = seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
        ensure!(is_new, "{} is given twice on one side, which would hide the noise", path.display());
    }
    args.options.read(&paths)
}
