//! Where a profile's files go, and how each comes to be whole or absent.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use crate::model::{Metric, Profile};
use crate::runs::RunDirectory;
use crate::text::Text;

/// Starts the name of each metric's directory in a run with several metrics.
pub const METRIC_DIRECTORY_PREFIX: &str = "MULTI__";

/// The directory of each metric's files: `directory` itself for a single metric.
pub fn metric_directories(directory: &Path, metrics: &[Metric]) -> Vec<PathBuf> {
    if metrics.len() == 1 {
        return vec![directory.to_owned()];
    }
    metrics.iter().map(|metric| metric_directory(directory, metric)).collect()
}

/// The directory of one metric's files in a run with several.
pub fn metric_directory(directory: &Path, metric: &Metric) -> PathBuf {
    let reserved = [' ', '/', '\\', '?', '%', '*', ':', '|', '"', '<', '>', '='];
    directory.join(format!("{METRIC_DIRECTORY_PREFIX}{}", metric.name.replace(reserved, "_")))
}

/// Writes a thread's text profile for each metric, creating directories as needed.
pub fn write_profile(directory: &Path, profile: &Profile) -> io::Result<()> {
    write_profile_into(&metric_directories(directory, &profile.metrics), profile)
}

/// The same, given the directory of each metric.
pub fn write_profile_into(directories: &[PathBuf], profile: &Profile) -> io::Result<()> {
    let text = Text::new(profile);
    directories.iter().enumerate().try_for_each(|(metric, directory)| {
        replace_file(directory, &profile.id.file_name(), |out| text.write(metric, out))
    })
}

/// The same for a measured process, which replaces no other's files. `folders` are relative to `run`.
pub fn write_profile_of_run(run: &RunDirectory, folders: &[PathBuf], profile: &Profile) -> io::Result<()> {
    let text = Text::new(profile);
    folders
        .iter()
        .enumerate()
        .try_for_each(|(metric, folder)| run.write(&folder.join(profile.id.file_name()), |out| text.write(metric, out)))
}

/// Writes a file under another name first, so that it is whole or absent.
pub fn replace_file(
    directory: &Path,
    name: &str,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let path = directory.join(name);
    write_file(&path, fill, |draft| fs::rename(draft, &path))
}

/// Fills a draft beside `path`, and has `publish` rename it.
pub(crate) fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    publish: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let (draft, file) = create_draft(path)?;
    let mut out = BufWriter::with_capacity(64 * 1024, file);
    fill(&mut out)
        .and_then(|()| out.into_inner().map_err(io::IntoInnerError::into_error))
        // Network file systems send the data on closing, which must come before the name appears.
        .map(drop)
        .and_then(|()| publish(&draft))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Creates a file beside `path` that no other process has. Process ids repeat, on other nodes and in containers.
pub(crate) fn create_draft(path: &Path) -> io::Result<(PathBuf, File)> {
    let name = path.file_name().unwrap_or_default().display();
    let mut number = u64::from(std::process::id());
    loop {
        // Hatchet reads every name that starts with `profile.`, hence the leading dot.
        let draft = path.with_file_name(format!(".{name}.{number}.tmp"));
        match in_directory_of(path, || File::create_new(&draft)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && draft.symlink_metadata().is_ok() => {
                number += 1
            }
            outcome => return outcome.map(|file| (draft, file)),
        }
    }
}

/// Runs `create` until the directory of `path` is there for it. Other ranks remove a metric's while it is empty.
pub(crate) fn in_directory_of<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const TRIES: usize = 8;
    let mut made = Ok(());
    for _ in 0..TRIES {
        match create() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                made = fs::create_dir_all(path.parent().unwrap_or(path))
            }
            outcome => return outcome,
        }
    }
    made.and_then(|()| create())
}
