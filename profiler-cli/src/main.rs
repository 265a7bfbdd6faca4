//! The `rtau` command.

mod commands;
mod exit;
#[cfg(test)]
#[path = "../../tests/generated.rs"]
mod generated;
mod inherited;
mod input;
mod labels;
mod output;
mod page;
mod plot;
mod preload;
mod sheet;
mod shorten;
mod sources;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

const EXAMPLES: &str = "\
Examples:
  rtau report                Say which rank is slow and why, from the profiles in this directory
  rtau report out --tree     Show the call tree of the profiles in out/
  rtau help report           List a command's options, with more examples";

/// Says which rank of a parallel program is slow, and why. Reads the profiles of rtau and of TAU.
#[derive(Parser)]
#[command(name = "rtau", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let outcome =
        commands::cargo::stand_in().unwrap_or_else(|| Cli::parse_from(commands::run::arguments()).command.run());
    exit::status(outcome.and_then(|status| output::confirm_stdout().map(|()| status)))
}
