//! `rtau export`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use rtau_analysis::source::add_trial;
use rtau_analysis::{Caveat, Rows, Source, Summary};
use rtau_export::{csv, flame, json};

use crate::exit::{Outcome, refuse};
use crate::input::{Input, MetricChoice};
use crate::{output, terminal};

const EXAMPLES: &str = "\
Examples:
  rtau export out --format csv > out.csv                  A row for each thread, metric and timer or path
  rtau export out --format svg -o flame.svg               A flame graph
  rtau export out --format sqlite -o runs.db --trial v2   Add the run to a database of many
  rtau report runs.db:v2                                  Read it from there, with any command";

/// Write a run as CSV, JSON, folded stacks or a flame graph, or add it to an SQLite database
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// What to write
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// The file to write, or the database to add to [default: standard output]
    #[arg(short, long, value_name = "FILE", required_if_eq("format", "sqlite"))]
    output: Option<PathBuf>,
    /// The metric to write [default: all, but wall-clock time for folded and svg]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// In JSON, share each timer's time out among the functions that were sampled under it, as the report does
    #[arg(long)]
    functions: bool,
    /// What to call the run in the database [default: the directory's name]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    trial: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A row for each thread, metric and timer or path
    Csv,
    /// Every thread's metadata, timers, paths and events
    Json,
    /// A line for each stack, for flame graph tools
    Folded,
    /// A flame graph
    Svg,
    /// A trial in a database that every command can read
    Sqlite,
}

pub fn run(args: &Args) -> Outcome {
    let path = args.output.as_deref().unwrap_or("-".as_ref());
    if let Some(conflict) = args.conflict(path) {
        refuse(conflict);
    }
    let mut source = args.input.open()?;
    let metric = MetricChoice { metric: args.metric.clone() }.index(source.metrics())?;
    let metrics = if args.metric.is_some() { metric..metric + 1 } else { 0..source.metrics().len() };
    let rows = if args.functions { Rows::ByCaller } else { Rows::AsWritten };
    let caveats = match args.format {
        Format::Csv => output::write_to(path, |out| csv::write(&mut source, metrics, out))?,
        Format::Json => output::write_to(path, |out| json::write(&mut source, rows, metrics, out))?,
        Format::Folded | Format::Svg => {
            let summary = Summary::read(&mut source)?;
            let write = if args.format == Format::Svg { flame::write_svg } else { flame::write_folded };
            output::write_to(path, |out| write(&summary, metric, out))?;
            summary.caveats
        }
        Format::Sqlite => add_to_database(path, args.trial.as_deref(), &mut source)?,
    };
    terminal::warn_of(&caveats);
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn conflict(&self, output: &Path) -> Option<&'static str> {
        match self.format {
            format if self.functions && format != Format::Json => Some("--functions is for --format json"),
            Format::Sqlite if output == Path::new("-") => Some("a database needs a file: -o runs.db"),
            Format::Sqlite => self.metric.is_some().then_some("a trial holds every metric, so leave out --metric"),
            _ if self.trial.is_some() => {
                Some("--trial names a new trial, for --format sqlite; to read one, give DATABASE:TRIAL")
            }
            _ if rtau_analysis::source::is_sqlite(output) => {
                Some("the output is a database, which only --format sqlite adds to")
            }
            _ => None,
        }
    }
}

fn add_to_database(database: &Path, name: Option<&str>, source: &mut Source) -> Result<Vec<Caveat>> {
    let added = add_trial(database, name, source)?;
    let mut out = terminal::stdout();
    writeln!(out, "{}", terminal::plain(&format!("{}:{}", database.display(), added.name)))?;
    out.flush()?;
    Ok(added.caveats)
}
