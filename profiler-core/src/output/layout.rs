//! The folders that a thread's files go to, one for each metric.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rtau_writer::runs::{Origin, RunDirectory};
use rtau_writer::{Metric, Profile, metric_directory};

/// The metrics that were asked for, or `None` for time alone. It does not follow what is counted, so all ranks agree.
#[derive(Clone, Default)]
pub(crate) struct Layout(pub(crate) Option<Vec<Metric>>);

impl Layout {
    /// From the directory of profiles.
    pub(crate) fn folders(&self) -> Vec<PathBuf> {
        self.folders_of(self.0.as_deref().unwrap_or_default())
    }

    fn folders_of(&self, metrics: &[Metric]) -> Vec<PathBuf> {
        match self.0 {
            Some(_) => metrics.iter().map(|metric| metric_directory(Path::new(""), metric)).collect(),
            None => vec![PathBuf::new()],
        }
    }

    /// Writes a thread's files. It has none for a metric that it did not count, not even from an earlier save.
    pub(super) fn write(&self, files: &RunDirectory, profile: &Profile) -> io::Result<()> {
        for absent in self.0.iter().flatten().filter(|metric| !profile.metrics.contains(metric)) {
            let path = files.path(metric_directory(Path::new(""), absent).join(profile.id.file_name()));
            if Origin::of(&path).is_some_and(|found| found.is_process(files.writer())) {
                let _ = fs::remove_file(path);
            }
        }
        rtau_writer::write_profile_of_run(files, &self.folders_of(&profile.metrics), profile)
    }
}
