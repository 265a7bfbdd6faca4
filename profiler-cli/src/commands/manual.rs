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

#[cfg(test)]
mod tests {
    use clap::{Arg, Command, CommandFactory};

    /// The manual explains these once, above the commands.
    const SHARED: [&str; 3] = ["help", "keep_going", "metric"];

    fn line(argument: &Arg) -> String {
        let short = argument.get_short().map(|letter| format!("-{letter}"));
        let flags: Vec<_> = short.into_iter().chain(argument.get_long().map(|name| format!("--{name}"))).collect();
        let value = argument.get_value_names().filter(|_| argument.get_action().takes_values()).map(|names| &*names[0]);
        let help = argument.get_help().map(ToString::to_string).unwrap_or_default().replace('<', "\\<");
        let choices: Vec<_> = argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
        let choices =
            if value.is_none() || choices.is_empty() { String::new() } else { format!(" ({})", choices.join(", ")) };
        format!("- `{}`: {help}{choices}\n", format!("{} {}", flags.join(", "), value.unwrap_or_default()).trim())
    }

    fn section(command: &Command) -> String {
        let is_run =
            |it: &Arg| it.get_help().is_some_and(|help| help.to_string().starts_with("A directory of profiles, an"));
        let own = command
            .get_arguments()
            .filter(|it| !it.is_hide_set() && !is_run(it) && !SHARED.contains(&it.get_id().as_str()));
        let (about, lines) = (command.get_about().unwrap().to_string(), own.map(line).collect::<String>());
        format!("## rtau {}\n\n{}.\n\n{lines}", command.get_name(), about.lines().next().unwrap()).trim_end().to_owned()
            + "\n"
    }

    #[test]
    fn the_manual_has_every_command_and_option() {
        let mut all = crate::Cli::command();
        all.build();
        let shown = all.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
        crate::generated::check("commands.md", &shown.map(section).collect::<Vec<_>>().join("\n"));
    }
}
