//! `rtau runs`.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rtau_analysis::history::{self, StoredRun};
use rtau_analysis::{Error, Rows, Source, Thread, keys, words};
use rtau_writer::runs::{EARLIER_RUNS, Origin};
use rtau_writer::{endings, sort, trace};
use serde::Serialize;
use walkdir::WalkDir;

use crate::exit::Outcome;
use crate::table::Table;
use crate::{input, terminal};

const EXAMPLES: &str = "\
Examples:
  rtau runs                     List the runs in this directory, the latest first
  rtau report @-1               Read the one before the latest; any command takes such a name
  rtau diff out@3f9a out        Name a run by its directory and the start of its id
  rtau runs --keep 3            Delete all but the last three
  paraprof .rtau-runs/ID        ParaProf opens an earlier run's folder";

/// List the runs that a directory holds, or delete earlier ones
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The directory that the runs wrote to [default: $PROFILEDIR, then .]
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    directory: Option<PathBuf>,
    /// Delete all but this many of the latest runs. Files that rtau did not write stay
    #[arg(long, value_name = "COUNT", conflicts_with = "json")]
    keep: Option<NonZeroUsize>,
    /// Delete this earlier run, such as @-2 or an id; may be repeated
    #[arg(long, value_name = "RUN", conflicts_with_all = ["keep", "json"])]
    delete: Vec<String>,
    /// Print JSON for scripts
    #[arg(long)]
    json: bool,
}

/// Field names are those of `--json`, and so are fixed.
#[derive(Serialize)]
struct Listed {
    name: String,
    id: String,
    path: String,
    started_us: u64,
    command: Option<String>,
    ranks: Option<usize>,
    ranks_with_profile: usize,
    ending: String,
    bytes: u64,
}

pub fn run(args: &Args) -> Outcome {
    let directory = input::without_pattern(args.directory.clone().unwrap_or_else(input::default_directory))?;
    fs::read_dir(&directory).with_context(|| directory.display().to_string())?;
    let mut out = terminal::stdout();
    if args.keep.is_some() || !args.delete.is_empty() {
        let (runs, bytes) = prune(&directory, args)?;
        writeln!(out, "Deleted {} ({}).", words::counted(runs, "run"), words::bytes(bytes as f64))?;
    } else {
        let runs: Vec<Listed> = history::list(&directory).iter().enumerate().map(describe).collect();
        if args.json { terminal::write_json(&mut out, &runs)? } else { write_table(&directory, &runs, &mut out)? }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_table(directory: &Path, runs: &[Listed], out: &mut impl Write) -> std::io::Result<()> {
    if runs.is_empty() {
        return writeln!(out, "There is no run in {}.", terminal::plain(&directory.to_string_lossy()));
    }
    let mut table = Table::new(["run", "id", "started", "ranks", "ending", "size", "command"]);
    for run in runs {
        let ranks = match run.ranks {
            Some(all) if (1..all).contains(&run.ranks_with_profile) => format!("{} of {all}", run.ranks_with_profile),
            all => all.map_or("?".to_owned(), |all| all.to_string()),
        };
        let (started, size) = (terminal::local_time(run.started_us), words::bytes(run.bytes as f64));
        let figures = [run.name.clone(), run.id.clone(), started, ranks, run.ending.clone(), size];
        table.row(figures, run.command.as_deref().unwrap_or("?"));
    }
    table.write(out)
}

fn describe((index, run): (usize, &StoredRun)) -> Listed {
    let mut listed = Listed {
        name: format!("@{}", -(index as i64)),
        id: run.id.clone(),
        path: run.path.display().to_string(),
        started_us: run.time,
        command: None,
        ranks: run.record.as_ref().and_then(|record| record.origin.size).map(|size| size as usize),
        ranks_with_profile: 0,
        ending: "no profile".to_owned(),
        bytes: history::files_in(&run.path).flat_map(|path| file_sizes(&path)).sum(),
    };
    if run.has_profiles && read_main_threads(&run.path, &mut listed).is_err() {
        listed.ending = "unreadable".to_owned();
    }
    listed.command = listed.command.or_else(|| Some(run.record.as_ref()?.command.clone()));
    listed
}

fn read_main_threads(path: &Path, listed: &mut Listed) -> Result<(), Error> {
    let (mut source, mut endings) = (Source::open(path)?, BTreeSet::new());
    let visit = |thread: &Thread, _: &_| {
        if listed.ranks_with_profile == 0 {
            listed.command = thread.metadata.command_line();
            listed.ranks = thread.metadata.number(keys::JOB_SIZE);
        }
        listed.ranks_with_profile += 1;
        endings.insert(ending_of(thread));
        Ok::<_, Error>(())
    };
    source.read_where(Rows::AsWritten, |id| id.thread == 0, visit)?;
    listed.ranks = listed.ranks.or(Some(listed.ranks_with_profile));
    listed.ending = endings.pop_first().map_or("?".to_owned(), |(_, ending)| ending);
    Ok(())
}

/// Sorts a failure before the signals that it brings upon the other ranks, and those before a normal end.
fn ending_of(thread: &Thread) -> (u8, String) {
    let Some(ending) = thread.metadata.get(keys::ENDING) else { return (4, "?".to_owned()) };
    match (ending.as_str(), thread.metadata.number::<u8>(keys::EXIT_STATUS)) {
        (endings::EXIT, Some(status)) => (if status == 0 { 4 } else { 0 }, format!("exit {status}")),
        (normal, _) if endings::NORMAL.contains(&normal) => (3, ending),
        (endings::PERIODIC | endings::DUMP, _) => (2, "running or killed".to_owned()),
        (other, _) => (u8::from(endings::STOPS.contains(&other)), ending),
    }
}

/// Returns how many runs and bytes it has deleted.
fn prune(directory: &Path, args: &Args) -> Result<(usize, u64)> {
    let listed = history::list(directory);
    let mut doomed = Vec::new();
    for name in &args.delete {
        let run = history::find(directory, name.trim_start_matches('@'))?;
        ensure!(run.is_aside, "{name} is the latest run; only earlier ones are deleted");
        doomed.push(run);
    }
    if let Some(keep) = args.keep {
        doomed.extend(listed.iter().skip(keep.get()).filter(|run| run.is_aside && run.is_rtau).cloned());
    }
    sort::by(&mut doomed, |a, b| a.path.cmp(&b.path));
    doomed.dedup_by(|a, b| a.path == b.path);
    let count = doomed.len();
    let mut bytes = 0;
    for run in &doomed {
        let elsewhere = ["TRACEDIR", "RTAU_KERNEL_DIR"].map(|setting| input::directory_of_run(setting, &run.id));
        for other in elsewhere.iter().flatten().filter(|it| it.canonicalize().ok() != directory.canonicalize().ok()) {
            bytes += prune_elsewhere(other, &run.id)?;
        }
    }
    // A script's record goes with the last of its runs.
    let is_kept = |run: &&StoredRun| doomed.iter().all(|gone| gone.path != run.path);
    let parent = |run: &StoredRun| run.record.as_ref()?.parent.clone();
    let needed: Vec<String> =
        listed.iter().filter(is_kept).flat_map(|run| [Some(run.id.clone()), parent(run)]).flatten().collect();
    let scripts: Vec<String> = doomed.iter().filter_map(parent).filter(|id| !needed.contains(id)).collect();
    doomed.extend(
        history::list_with_scripts(directory)
            .into_iter()
            .filter(|run| run.is_aside && !run.has_profiles && scripts.contains(&run.id)),
    );
    for run in &doomed {
        bytes += delete_files(&run.path, |origin| origin.is_rtau || !run.is_rtau)?;
        remove_empty_folders(&run.path);
    }
    // This fails, as it should, while it holds a run.
    let _ = fs::remove_dir(directory.join(EARLIER_RUNS));
    Ok((count, bytes))
}

/// Deletes a run's trace or nodes from a directory of their own. Returns their bytes.
fn prune_elsewhere(directory: &Path, id: &str) -> Result<u64> {
    let is_its = |origin: &Origin| origin.run.as_deref() == Some(id);
    let mut bytes = 0;
    // A later run that wrote nothing there has not moved this one aside.
    for place in [directory.join(EARLIER_RUNS).join(id), directory.to_owned()] {
        bytes += delete_files(&place, is_its)?;
        if place.ends_with(id) {
            remove_empty_folders(&place);
        }
    }
    let _ = fs::remove_dir(directory.join(EARLIER_RUNS));
    Ok(bytes)
}

/// Deletes the profiles, traces and records whose writer `is_wanted`. Returns their bytes.
fn delete_files(directory: &Path, is_wanted: impl Fn(&Origin) -> bool) -> Result<u64> {
    // A trace's records do not say who wrote them, but their definitions do.
    let origin = |path: &Path| {
        let thread = trace::thread_of_file(path.file_name()?.to_str()?);
        Origin::of(&thread.map_or(path.to_owned(), |id| path.with_file_name(trace::definitions_file(id.rank))))
    };
    let files: Vec<_> = history::files_in(directory).filter(|it| is_wanted(&origin(it).unwrap_or_default())).collect();
    let bytes = files.iter().flat_map(|path| file_sizes(path)).sum();
    for path in files {
        fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))?;
    }
    Ok(bytes)
}

fn remove_empty_folders(top: &Path) {
    let entries = WalkDir::new(top).follow_root_links(false).contents_first(true).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).for_each(|folder| _ = fs::remove_dir(folder.path()));
}

fn file_sizes(path: &Path) -> impl Iterator<Item = u64> + use<> {
    let files = WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some(entry.metadata().ok()?.len()))
}

/// Earlier runs are out of sight, and quotas count both bytes and files.
pub fn mention_if_large(directory: &Path) {
    const MANY_BYTES: u64 = 1_000_000_000;
    const MANY_FILES: usize = 20_000;
    let (runs, mut bytes) = (directory.join(EARLIER_RUNS), 0);
    let excess = file_sizes(&runs).enumerate().find_map(|(files, size)| {
        bytes += size;
        let too_large = (bytes > MANY_BYTES).then(|| words::bytes(MANY_BYTES as f64));
        too_large.or_else(|| (files >= MANY_FILES).then(|| words::counted(MANY_FILES, "file")))
    });
    if let Some(excess) = excess {
        let advice = "`rtau runs` lists them, and `rtau runs --keep 3` deletes the older ones";
        terminal::complain("note", &format!("Earlier runs take more than {excess} in {}; {advice}.", runs.display()));
    }
}
