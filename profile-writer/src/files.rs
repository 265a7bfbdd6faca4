//! Where a profile's files go.

use std::io;
use std::path::{Path, PathBuf};

use crate::drafts::replace_file;
use crate::model::{Metric, Profile};
use crate::runs::RunDirectory;
use crate::strings;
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
    let name = strings::replace_characters(&metric.name, |it| " /\\?%*:|\"<>=".contains(it), '_');
    directory.join(format!("{METRIC_DIRECTORY_PREFIX}{name}"))
}

/// Writes a thread's text profile for each metric, creating directories as needed.
#[inline]
pub fn write_profile(directory: &Path, profile: &Profile) -> io::Result<()> {
    write_profile_into(&metric_directories(directory, &profile.metrics), profile)
}

/// The same, given the directory of each metric.
#[inline]
pub fn write_profile_into(directories: &[PathBuf], profile: &Profile) -> io::Result<()> {
    let text = Text::new(profile);
    for (metric, directory) in directories.iter().enumerate() {
        replace_file(directory, &profile.id.file_name(), |out| text.write(metric, out))?;
    }
    Ok(())
}

/// The same for a measured process, which replaces no other's files. `folders` are relative to `run`.
pub fn write_profile_of_run(run: &RunDirectory, folders: &[PathBuf], profile: &Profile) -> io::Result<()> {
    let text = Text::new(profile);
    for (metric, folder) in folders.iter().enumerate() {
        run.write(&folder.join(profile.id.file_name()), |out| text.write(metric, out))?;
    }
    Ok(())
}
