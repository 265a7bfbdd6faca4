//! `rtau html`.

mod charts;
mod data;
mod lines;
mod lookup;
mod stacks;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;

use rtau_analysis::binning::{Binned, Roster};
use rtau_analysis::diagnose;

use super::report::{self, Run};
use crate::exit::Outcome;
use crate::input::Input;
use crate::page::{self, Blocks, Privacy};
use crate::{output, terminal};

/// The look-up of threads gets what the other parts leave of the first, and at most the second.
const PAGE_BYTES: usize = 9_900_000;
const ROSTER_BYTES: usize = 4_000_000;

const EXAMPLES: &str = "\
Examples:
  rtau html                          Write report.html from the profiles in this directory
  rtau html out -o solver.html       Write solver.html from the profiles in out/
  ssh cluster rtau html out -o - > solver.html
                                     Make the page on the cluster and keep it here";

/// Write one offline web page with the verdict and its evidence, to read or to send
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Show arguments, directories and the user's name too, which a page leaves out so that it can be shared
    #[arg(long)]
    personal: bool,
    /// Include the source text round the hot lines, from the files that the profiles name
    #[arg(long)]
    source: bool,
}

pub fn run(args: &Args) -> Outcome {
    let mut source = args.input.open()?;
    let in_full = report::Args::in_full(page::ROWS);
    let run = Run::read(&in_full, &mut source)?;
    let summary = &run.summary;
    let verdict = diagnose(&mut source, summary)?;
    let binned = Binned::read(&mut source, summary)?;
    let privacy = if args.personal { Privacy::Open } else { Privacy::Guarded };

    let mut sheets = Vec::from_iter(stacks::sheet(&verdict.open_stacks, privacy)?);
    sheets.extend(report::details(&run, &mut source, &verdict, |id, label| Blocks::new(id, label, privacy))?);
    let mut data = data::page(source.path(), summary, &verdict, &binned, sheets, privacy);
    data["lines"] = lines::of(summary, &binned, privacy, args.source);
    data["hosts"] = lookup::hosts(summary);
    data["course"] = lookup::course(summary, &binned);
    let left = PAGE_BYTES.saturating_sub(page::assemble(&data)?.len()).min(ROSTER_BYTES);
    let room = lookup::values_in(left, source.threads(), summary.metrics.len());
    data["rosters"] = Roster::read(&mut source, summary, room)?.iter().map(lookup::roster).collect();

    terminal::warn_of(&verdict.caveats);
    output::announce(&args.output, &page::write(&args.output, &data)?)?;
    Ok(ExitCode::SUCCESS)
}
