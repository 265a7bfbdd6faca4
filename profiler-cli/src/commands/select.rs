//! `rtau select`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use rtau_analysis::overhead::{Rule, Tiny};
use rtau_analysis::words::{self, Member};
use rtau_analysis::{Rows, Summary};
use rtau_writer::select::Pattern;

use crate::exit::Outcome;
use crate::input::Input;
use crate::{output, terminal};

const EXAMPLES: &str = "\
Examples:
  rtau select -o select.tau                        List the hot and tiny functions of the profiles here
  TAU_SELECT_FILE=select.tau mpirun -n 4 ./solver  Run again without timing them
  rtau select out --min-calls 1000 --max-per-call 2";

/// Write a select file that excludes the functions that are too hot and tiny to time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Only functions that some rank calls at least this often
    #[arg(long, value_name = "N", default_value_t = Rule::DEFAULT.min_calls)]
    min_calls: u64,
    /// Only functions whose mean call, with its callees, takes less than this
    #[arg(long, value_name = "MICROSECONDS", default_value_t = Rule::DEFAULT.max_per_call, value_parser = parse_time)]
    max_per_call: f64,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

fn parse_time(text: &str) -> Result<f64, &'static str> {
    let time = text.trim().parse().ok().filter(|time: &f64| time.is_finite() && *time > 0.0);
    time.ok_or("expected microseconds above 0, such as 10 or 0.5")
}

pub fn run(args: &Args) -> Outcome {
    let mut source = args.input.open()?;
    let summary = Summary::read_where(&mut source, Rows::Folded, &|_| true)?;
    if !summary.metrics[0].is_time() {
        let (path, metric) = (source.path().display(), &summary.metrics[0].name);
        Err(anyhow!("{path} measures {metric}, but it takes TIME to tell which functions are short"))?;
    }
    terminal::warn_of(&summary.caveats);
    let rule = Rule { min_calls: args.min_calls, max_per_call: args.max_per_call };
    let (picked, limits) = (rule.pick(&summary), limits(rule, summary.metadata.member()));
    output::write_to(&args.output, |out| Ok(write_file(out, &limits, &picked)?))?;
    if picked.is_empty() {
        terminal::complain("warning", &format!("No function has {limits}, so the file excludes nothing."));
    } else {
        let (name, functions) = (args.output.display(), words::counted(picked.len(), "function"));
        output::announce(
            &args.output,
            &format!(", which excludes {functions}. Run the program with TAU_SELECT_FILE={name}."),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn limits(rule: Rule, member: Member) -> String {
    let (calls, time) = (words::count(rule.min_calls as f64), words::duration(rule.max_per_call));
    format!("at least {calls} calls on a {} and under {time} a call", member.one())
}

fn write_file(out: &mut dyn Write, limits: &str, picked: &[Tiny]) -> io::Result<()> {
    writeln!(out, "# For TAU_SELECT_FILE: the functions with {limits}.")?;
    writeln!(out, "BEGIN_EXCLUDE_LIST")?;
    for tiny in picked {
        let estimated = if tiny.is_estimated { " (estimated)" } else { "" };
        writeln!(out, "# {} calls, {} a call{estimated}", words::count(tiny.calls), words::duration(tiny.per_call))?;
        writeln!(out, "{}", Pattern(tiny.name))?;
    }
    writeln!(out, "END_EXCLUDE_LIST")
}
