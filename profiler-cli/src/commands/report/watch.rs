//! `rtau report --watch`: the report again whenever a running job has saved.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use console::Term;

use super::Args;
use crate::exit::Outcome;
use crate::{input, terminal};

const PAUSE: Duration = Duration::from_secs(1);
const HINT: &str =
    "a job first saves after about a minute, unless RTAU_SNAPSHOT_INTERVAL or RTAU_DUMP_SIGNAL has it save sooner";

const EARLIER_RUN: &str = "this run had already ended; to follow a new job, start this once that has started";

/// Ends when every rank has written its last profile.
pub fn run(args: &Args) -> Outcome {
    let path = args.input.path.clone().unwrap_or_else(input::default_directory);
    let (mut shown, mut complaint) = (None, String::new());
    loop {
        let (start, state) = (Instant::now(), Some(changes(&input::locate(&path).unwrap_or(path.clone()))));
        if state != shown {
            // The report is made first, so that the screen is not blank meanwhile.
            let mut report = Vec::new();
            match super::write(args, &mut report) {
                Ok(is_over) => {
                    if Term::stdout().is_term() && !args.json {
                        Term::stdout().clear_screen()?;
                    } else if shown.is_some() {
                        report.insert(0, b'\n');
                    }
                    let mut out = terminal::stdout();
                    out.write_all(&report).and_then(|()| out.flush())?;
                    if is_over {
                        if shown.is_none() && complaint.is_empty() {
                            terminal::complain("note", EARLIER_RUN);
                        }
                        return Ok(ExitCode::SUCCESS);
                    }
                    shown = state;
                }
                // The job may not have saved yet, or may be moving an earlier run aside.
                Err(error) if complaint != error.to_string() => {
                    complaint = error.to_string();
                    terminal::complain("waiting", &format!("{error:#}\n{HINT}"));
                }
                Err(_) => {}
            }
        }
        // Reading a large run must not keep a login node busy.
        std::thread::sleep(PAUSE.max(4 * start.elapsed()));
    }
}

/// The number of files, with those of the metrics' directories, and the sum of their times.
fn changes(path: &Path) -> (usize, u128) {
    let entries = |directory: &Path| -> Vec<PathBuf> {
        fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    let is_named =
        |path: &Path, prefix| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix));
    let mut files = if path.is_dir() { entries(path) } else { vec![path.to_owned()] };
    let below = files
        .iter()
        .filter(|file| is_named(file, rtau_writer::METRIC_DIRECTORY_PREFIX))
        .flat_map(|directory| entries(directory));
    files.extend(below.collect::<Vec<_>>());
    files.retain(|file| is_named(file, "profile.") || is_named(file, "dump.") || file == path);
    let time = |file: &PathBuf| file.metadata().ok()?.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok();
    (files.len(), files.iter().filter_map(time).map(|time| time.as_nanos()).sum())
}
