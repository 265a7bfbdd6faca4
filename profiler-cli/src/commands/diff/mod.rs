//! `rtau diff`.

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
use crate::terminal;

const REGRESSION: u8 = 3;
const UNDECIDED: u8 = 4;

const EXAMPLES: &str = "\
Examples:
  rtau diff before after                                 What changed between two runs
  rtau diff --base old-* --new new-*                     Several runs a side, to tell change from noise
  rtau diff --base old-* --new new-* --fail-above 5%     A CI gate on wall time
  rtau diff runs.db:v1 after --fail-above 5% --watch f   Against a stored trial, and on the timer f too

With one run a side, noise cannot be measured: the gate takes the two numbers as they are, and says so.

Exit status: 0 passed, 1 error, 2 wrong arguments, 3 regression, 4 too noisy to tell (only with --strict).";

/// Show what changed between runs, by timer and call path, or fail CI on a regression
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "rtau diff [OPTIONS] <BASE> <NEW>\n       rtau diff [OPTIONS] --base <DIR>... --new <DIR>..."
)]
pub struct Args {
    /// The run before the change: a directory, a file or DATABASE:TRIAL
    #[arg(value_name = "BASE", required_unless_present_any = ["base", "new"], conflicts_with_all = ["base", "new"])]
    only_base: Option<PathBuf>,
    /// The run after the change
    #[arg(value_name = "NEW", required_unless_present_any = ["base", "new"])]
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
    /// Exit with 4, not 0, if the runs are too noisy to rule out a regression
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
    let base = read_side(args, &args.only_base, &args.base)?;
    let new = read_side(args, &args.only_new, &args.new)?;
    let diff = Diff::between(&base, &new, args.options.measure())?;
    if base[0].ranks != new[0].ranks {
        let (before, after) = (words::counted(base[0].ranks, base[0].member.one()), new[0].ranks);
        let advice = if base[0].member == words::Member::Rank { "; see `rtau scaling`" } else { "" };
        terminal::complain("warning", &format!("The base has {before} and the new side {after}{advice}."));
    }
    let watched: Vec<_> = args.watch.iter().map(|label| comparing::timer_name(label).to_owned()).collect();
    let gate = args.fail_above.map(|limit| Gate::judge(&base, &new, limit, &watched)).transpose()?;

    let (metric, gate) = (&base[0].metric, gate.as_ref());
    let report = text::Report { base: &base, new: &new, diff: &diff, gate, options: &args.options };
    let mut out = terminal::stdout();
    let written = if args.options.json {
        let (base_runs, new_runs) = (comparing::runs_json(&base), comparing::runs_json(&new));
        let document = Document { metric: &metric.name, unit: metric.unit(), base_runs, new_runs, gate, diff: &diff };
        terminal::write_json(&mut out, &document)
    } else {
        report.write(&mut out)
    };
    match written.and_then(|()| out.flush()) {
        // `rtau diff | head` must not turn a regression into a success.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        result => result?,
    }
    report.warn();
    Ok(match gate.map(|gate| gate.outcome) {
        Some(GateOutcome::Failed) => REGRESSION.into(),
        Some(GateOutcome::Undecided) if args.strict => UNDECIDED.into(),
        _ => ExitCode::SUCCESS,
    })
}

fn read_side(args: &Args, only: &Option<PathBuf>, repeats: &[PathBuf]) -> Result<Vec<Run>> {
    let paths: Vec<PathBuf> = only.iter().chain(repeats).cloned().collect();
    let mut seen = HashSet::new();
    for path in &paths {
        let is_new = seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
        ensure!(is_new, "{} is given twice on one side, which would hide the noise", path.display());
    }
    args.options.read(&paths)
}
