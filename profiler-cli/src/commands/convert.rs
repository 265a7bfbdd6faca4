//! `rtau merge` and `rtau split`. Neither replaces a file, and one that fails leaves nothing behind.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use rtau_analysis::{Metadata, Source, ThreadId, words};
use rtau_writer::merged::{Assembly, FILE_NAME};
use rtau_writer::{METRIC_DIRECTORY_PREFIX, Metric, Unit};

use crate::exit::Outcome;
use crate::input::{Reading, default_directory, locate};
use crate::{output, terminal};

const MERGE_EXAMPLES: &str = "\
Examples:
  rtau merge                     Write tauprofile.xml beside the profiles here
  rtau merge out -o run-17.xml";

const SPLIT_EXAMPLES: &str = "\
Examples:
  rtau split                     Write the profiles of ./tauprofile.xml beside it
  rtau split run-17.xml -o out   For pprof and Hatchet, which read only directories";

/// Join a directory of profiles into one file in TAU's merged format
#[derive(clap::Args)]
#[command(after_help = MERGE_EXAMPLES)]
pub struct MergeArgs {
    /// A directory of profiles, which is left as it is [default: $PROFILEDIR, then .]
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directory: Option<PathBuf>,
    /// The file to write, which must not exist [default: DIR/tauprofile.xml]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Turn a merged file into a profile for each thread
#[derive(clap::Args)]
#[command(after_help = SPLIT_EXAMPLES)]
pub struct SplitArgs {
    /// A merged file, which is left as it is, or its directory [default: $PROFILEDIR, then .]
    #[arg(value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    file: Option<PathBuf>,
    /// The directory to write to, which must hold no profiles [default: that of FILE]
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output: Option<PathBuf>,
}

pub fn merge(args: &MergeArgs) -> Outcome {
    let input = locate(&args.directory.clone().unwrap_or_else(default_directory))?;
    let mut source = open(&input)?;
    let output = args.output.clone().unwrap_or_else(|| folder_of(&input).join(FILE_NAME));
    write_merged(&mut source, &output)?;
    report(&source, &output)
}

pub fn split(args: &SplitArgs) -> Outcome {
    let input = locate(&args.file.clone().unwrap_or_else(default_directory))?;
    let mut source = open(&input)?;
    let output = args.output.as_deref().unwrap_or(folder_of(&input));
    // Hatchet would take them for part of the latest run.
    let is_aside = output.components().any(|part| part.as_os_str() == rtau_writer::runs::EARLIER_RUNS);
    ensure!(!is_aside || args.output.is_some(), "name a directory for the profiles of an earlier run with -o");
    write_split(&mut source, output)?;
    report(&source, output)
}

fn open(path: &Path) -> Result<Source> {
    Reading { keep_going: false }.open(path)
}

/// A directory itself, or the one that a file is in.
fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().filter(|parent| *parent != "").unwrap_or(".".as_ref()) }
}

fn report(source: &Source, output: &Path) -> Outcome {
    let ranks = words::counted(source.threads().chunk_by(|a, b| a.rank == b.rank).count(), source.member().one());
    if output != Path::new("-") {
        let (threads, mut out) = (words::counted(source.threads().len(), "thread"), terminal::stdout());
        writeln!(out, "Wrote {threads} of {ranks} to {}.", terminal::plain(&output.to_string_lossy()))?;
        out.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_merged(source: &mut Source, output: &Path) -> Result<()> {
    if output.symlink_metadata().is_ok() {
        bail!("{} exists; remove it, or name another file with -o", output.display());
    }
    let cannot_write = || format!("cannot write {}", output.display());
    let mut assembly = Assembly::new(tempfile::tempfile_in(folder_of(output)).with_context(cannot_write)?);
    let mut metadata = None;
    let caveats = source.read_sheets(|sheet| {
        metadata.get_or_insert_with(|| Metadata::of_sheet(&sheet).pairs());
        assembly.add(sheet).with_context(cannot_write)
    })?;
    terminal::warn_of(&caveats);
    output::write_to(output, |mut out| {
        assembly.finish(&metadata.unwrap_or_default(), &mut out).with_context(cannot_write)
    })
}

fn write_split(source: &mut Source, output: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write to {}", output.display());
    fs::create_dir_all(output).with_context(cannot_write)?;
    for entry in fs::read_dir(output).with_context(cannot_write)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with(METRIC_DIRECTORY_PREFIX) || ThreadId::from_file_name(&name).is_some() {
            bail!("{} holds profiles already, such as {name}; name another directory with -o", output.display());
        }
    }
    // Nothing comes into view before all of it is written.
    let stage = tempfile::Builder::new().prefix(".rtau").tempdir_in(output).with_context(cannot_write)?;
    let metrics: Vec<_> =
        source.metrics().iter().map(|metric| Metric { name: metric.name.clone(), unit: Unit::Count }).collect();
    let folders = rtau_writer::metric_directories(stage.path(), &metrics);
    folders.iter().try_for_each(fs::create_dir_all).with_context(cannot_write)?;
    let caveats = source.read_sheets(|sheet| {
        let of_sheet = |(metric, folder): (&Metric, &PathBuf)| {
            Some((sheet.metrics.iter().position(|name| *name == metric.name)?, folder.join(sheet.id.file_name())))
        };
        let mut files = metrics.iter().zip(&folders).filter_map(of_sheet);
        let write = |(metric, path)| {
            let mut out = BufWriter::new(File::create_new(path)?);
            sheet.write_text(metric, &mut out).and_then(|()| rtau_writer::closing::close_buffered(out))
        };
        files.try_for_each(write).with_context(cannot_write)
    })?;
    terminal::warn_of(&caveats);
    // A listing may skip entries while others leave the directory.
    let names: Vec<_> = fs::read_dir(&stage)?.map(|entry| entry.map(|entry| entry.file_name())).collect();
    let reveal =
        |name: std::io::Result<_>| name.and_then(|name| fs::rename(stage.path().join(&name), output.join(&name)));
    names.into_iter().try_for_each(reveal).with_context(cannot_write)
}
