//! `rtau manual`, which `make install` calls.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;

use crate::exit::Outcome;

/// Write a man page for each command
#[derive(clap::Args)]
pub struct Args {
    /// The directory for them
    directory: PathBuf,
}

pub fn run(Args { directory }: &Args) -> Outcome {
    clap_mangen::generate_to(crate::Cli::command(), directory)
        .with_context(|| format!("cannot write man pages in {}", directory.display()))?;
    Ok(ExitCode::SUCCESS)
}
