//! `rtau trace`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use rtau_analysis::trace::Trace;
use rtau_analysis::trace::timeline::Selection;
use rtau_analysis::words::counted;
use rtau_export::perfetto;
use rtau_writer::runs::Record;

use crate::exit::{Outcome, refuse};
use crate::{input, output, terminal};

const EXAMPLES: &str = "\
Examples:
  rtau trace -o run.pftrace                   Convert the trace in this directory; open it at ui.perfetto.dev
  rtau trace out --ranks 0-3,64               Only these ranks
  rtau trace out --from 2.5s --to 2600ms      Only this window
  rtau trace merged/tau.trc                   A trace that TAU's tools have merged";

/// Convert a trace into a timeline that Perfetto opens
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A directory of traces, or one .trc file [default: $TRACEDIR, then $PROFILEDIR, then .]
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::AnyPath)]
    path: Option<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "trace.pftrace")]
    output: PathBuf,
    /// Only these ranks, such as 0-3,64
    #[arg(long, alias = "rank", value_name = "LIST", value_delimiter = ',', value_parser = ranks)]
    ranks: Vec<RangeInclusive<u32>>,
    /// Start this long after the trace does, such as 1.5s, 200ms or 30us
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<u64>,
    /// End this long after the trace starts
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Read damaged files up to the damage, and say which, instead of failing
    #[arg(long)]
    keep_going: bool,
}

pub fn run(args: &Args) -> Outcome {
    let window = args.from.unwrap_or(0)..=args.to.unwrap_or(u64::MAX);
    if window.start() >= window.end() {
        refuse("--to must be later than --from");
    }
    if args.output.extension().is_some_and(|extension| extension == "trc" || extension == "edf") {
        refuse("-o names the file to write, and would replace a file of the trace");
    }
    let latest = args.path.is_none().then(|| Record::read(&input::default_directory())?.origin.run).flatten();
    let path = args.path.clone().or_else(|| input::directory_of_run("TRACEDIR", latest.as_deref().unwrap_or("%j")));
    let path = input::locate_trace(&path.unwrap_or_else(input::default_directory))?;
    let trace = Trace::open(&path, args.keep_going)?;
    // A run without a trace leaves TRACEDIR as it was.
    if trace.run_id().zip(latest.as_deref()).is_some_and(|(traced, latest)| traced != latest) {
        anyhow::bail!("the latest run has left no trace; to draw the earlier one, name {}", path.display());
    }
    let selection = Selection { ranks: args.ranks.clone(), window };
    let drawn = output::write_to(&args.output, |out| perfetto::write(&trace, &selection, out))?;

    terminal::warn_of(&drawn.caveats);
    let (threads, calls) = (counted(drawn.threads, "thread"), counted(drawn.calls, "call"));
    output::announce(&args.output, &format!(": {threads}, {calls} and {}.", counted(drawn.arrows, "message arrow")))?;
    Ok(ExitCode::SUCCESS)
}

fn ranks(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("expected a rank such as 3, or a rising range such as 0-7")
}

fn nanoseconds(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&str, f64); 7] =
        [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10), ("h", 3.6e12)];
    let with_unit = UNITS.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (number, size) = with_unit.unwrap_or((text, 1e9));
    let time = number.trim().parse().ok().map(|number: f64| (number * size).round());
    let time = time.filter(|time| (0.0..i64::MAX as f64).contains(time));
    time.map(|time| time as u64).ok_or("expected seconds, or a number with ns, us, ms, s, min or h")
}
