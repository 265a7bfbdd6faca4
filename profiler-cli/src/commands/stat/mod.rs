//! `rtau stat`.

mod launch;
mod results;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use launch::Launcher;
use results::Results;
use rtau_perf::{Machine, Plan, Subject};

use crate::exit::Outcome;
use crate::{output, terminal};

const DEFAULT_EVENTS: &str = "task-clock,context-switches,cpu-migrations,page-faults,branch";
const USAGE_ERROR: u8 = 2;
const EXAMPLES: &str = "\
Examples:
  rtau stat -- ./solver input                    The usual counts, on stderr
  rtau stat -e cache -r 5 -- ./solver            Miss rates, with their spread over five runs
  rtau stat --json -o - -- ./solver | jq .ratios
  mpirun -n 4 rtau stat -o counts -- ./solver    Writes counts.0 to counts.3

The exit status is the command's. `rtau events` lists the events.";

/// Count events for the whole of any command, with its threads and children
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Events and sets, separated by commas; may be given several times
    #[arg(short, long, value_name = "EVENTS", default_value = DEFAULT_EVENTS)]
    events: Vec<String>,
    /// Run the command this many times, and show the mean and the spread
    #[arg(short, long, value_name = "REPEATS", default_value = "1")]
    repeats: NonZero<u32>,
    /// Write to this file instead of stderr; `-` is stdout. Under an MPI launcher, each rank writes FILE.<rank>
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write JSON for scripts
    #[arg(long)]
    json: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Outcome {
    let rank = rtau_writer::launcher::Rank::find(|name| std::env::var(name).ok()).map(|launch| launch.rank);
    let names: Vec<String> = args.events.iter().flat_map(|list| rtau_perf::split_events(list)).collect();
    let plan = Plan::new(&Machine::detect(), &names, Subject::Commands);
    // A slip of the finger is better found now than after a long run.
    if let Some((name, refusal)) = plan.refused().iter().find(|(_, refusal)| refusal.is_bad_name()) {
        terminal::complain("error", &format!("cannot count {name}: {refusal}"));
        return Ok(ExitCode::from(USAGE_ERROR));
    }
    if rank.unwrap_or(0) == 0 {
        plan.complaints().iter().for_each(|line| terminal::complain("warning", line));
    }
    if let Some(file) =
        args.output.as_ref().and_then(|path| path_of_rank(path, rank).canonicalize().ok()).filter(|file| file.is_file())
    {
        let is_named = args.command.iter().any(|word| Path::new(word).canonicalize().is_ok_and(|named| named == file));
        anyhow::ensure!(
            !is_named,
            "{} is part of the command, and is not replaced; name another file with -o",
            file.display()
        );
    }
    let count = |out: &mut dyn Write| count(args, &plan, rank, out);
    let status = match &args.output {
        Some(path) => output::write_to(&path_of_rank(path, rank), count),
        None => count(&mut io::stderr()),
    };
    status.map(ExitCode::from).or_else(|error| {
        let failure = error.downcast::<launch::CannotStart>()?;
        terminal::complain("error", &failure.to_string());
        Ok(ExitCode::from(failure.status()))
    })
}

/// Stdout and devices such as `/dev/null` are shared.
fn path_of_rank(path: &Path, rank: Option<u32>) -> PathBuf {
    let is_shared = path == Path::new("-") || path.starts_with("/dev") && !path.starts_with("/dev/shm");
    rank.filter(|_| !is_shared).map_or(path.to_owned(), |rank| path.with_added_extension(rank.to_string()))
}

/// Returns the command's exit status.
fn count(args: &Args, plan: &Plan, rank: Option<u32>, out: &mut dyn Write) -> Result<u8> {
    let (mut launcher, mut runs, mut status) = (Launcher::new()?, Vec::new(), 0);
    for number in 1..=args.repeats.get() {
        let run = launcher.run(&args.command, plan)?;
        status = run.status;
        let is_last = status != 0 || launcher.was_interrupted();
        if is_last && number > 1 {
            terminal::complain("warning", &format!("run {number} was cut short or failed, and is left out"));
        } else {
            runs.push(run);
        }
        if is_last {
            break;
        }
    }
    let (results, mut text) = (Results::new(&args.command, rank, status, plan, &runs), Vec::new());
    if args.json { terminal::write_json(&mut text, &results) } else { results.write(&mut text) }?;
    // In one piece, so that the tables of several ranks do not mingle. Colours suit only stdout's terminal.
    out.write_all(console::strip_ansi_codes(&String::from_utf8_lossy(&text)).as_bytes())?;
    Ok(status)
}
