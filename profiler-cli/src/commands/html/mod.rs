//! `rtau html`. The page itself is in the package's `page/` folder.

mod charts;
mod data;
mod document;
mod kernel;
mod privacy;
mod room;

use std::path::PathBuf;
use std::process::ExitCode;

use rtau_analysis::binning::Binned;
use rtau_analysis::kernel::KernelTimes;
use rtau_analysis::{Rows, Summary, diagnose, words};

use self::privacy::Privacy;
use crate::exit::Outcome;
use crate::input::Input;
use crate::{output, terminal};

const EXAMPLES: &str = "\
Examples:
  rtau html                          Write report.html from the profiles in this directory
  rtau html out -o solver.html       Write solver.html from the profiles in out/
  ssh cluster rtau html out -o - > solver.html
                                     Make the page on the cluster and keep it here";

/// Write one offline web page with the verdict, charts over ranks and a flame graph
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
}

pub fn run(args: &Args) -> Outcome {
    let mut source = args.input.open()?;
    let summary = Summary::read_where(&mut source, Rows::Folded, &|_| true)?;
    let verdict = diagnose(&mut source, &summary)?;
    let binned = Binned::read(&mut source, &summary)?;
    let privacy = if args.personal { Privacy::Open } else { Privacy::Guarded };
    let mut data = data::page(&source, &summary, &verdict, &binned, privacy);
    data["kernel"] =
        KernelTimes::read(&mut source, &|_| true)?.map(|it| kernel::section(&it, &summary.names, privacy)).into();
    let page = document::page(&data)?;

    terminal::warn_of(&verdict.caveats);
    output::write_to(&args.output, |out| Ok(out.write_all(&page)?))?;
    output::announce(&args.output, &format!(" ({}).", words::bytes(page.len() as f64)))?;
    Ok(ExitCode::SUCCESS)
}
