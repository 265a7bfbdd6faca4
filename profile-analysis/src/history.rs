//! The runs that a directory holds: the latest, and those that were moved aside.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rtau_writer::runs::{EARLIER_RUNS, FOREIGN_PREFIX, Origin, RECORD, Record};
use rtau_writer::{METRIC_DIRECTORY_PREFIX, kernel, merged, sort, trace};

use crate::source::split_file_name;
use crate::{Error, words};

/// One run of a directory.
#[derive(Clone, Debug)]
pub struct StoredRun {
    /// Its folder's name, which is its run id as a rule.
    pub id: String,
    /// Where its files are.
    pub path: PathBuf,
    /// Whether that is a folder of its own, and not the directory itself.
    pub is_aside: bool,
    /// Whether there is any profile.
    pub has_profiles: bool,
    /// Whether rtau wrote its files.
    pub is_rtau: bool,
    /// Microseconds since 1970: its start, or else when its files were written.
    pub time: u64,
    /// What it said of itself when it started.
    pub record: Option<Record>,
}

impl StoredRun {
    fn at(path: &Path, is_aside: bool) -> Self {
        let (record, sample) = (Record::read(path), any_profile(path));
        let origin = sample.as_deref().and_then(Origin::of);
        // Files that were put here after the record are not its run's.
        let record =
            record.filter(|record| is_aside || origin.as_ref().is_none_or(|it| it.is_of_run_of(&record.origin)));
        let origin = origin.or_else(|| Origin::of(&path.join(trace::definitions_file(0))));
        let origin = record.as_ref().map(|record| record.origin.clone()).or(origin).unwrap_or_default();
        let written =
            || Some(u64::try_from(sample.as_deref().unwrap_or(path).metadata().ok()?.mtime()).ok()? * 1_000_000);
        let folder = path.file_name().filter(|_| is_aside).map(|name| name.to_string_lossy().into_owned());
        Self {
            id: folder.or(origin.run).unwrap_or_else(|| "latest".to_owned()),
            path: path.to_owned(),
            is_aside,
            has_profiles: sample.is_some(),
            is_rtau: origin.is_rtau,
            time: origin.started.or_else(written).unwrap_or(0),
            record,
        }
    }
}

/// The files in `directory` that have the names of a run's. People keep their own beside them.
pub fn files_in(directory: &Path) -> Box<dyn Iterator<Item = PathBuf>> {
    let directory = directory.to_owned();
    Box::new(names_in(&directory).flat_map(move |name| {
        let path = directory.join(&name);
        if [METRIC_DIRECTORY_PREFIX, kernel::NODE_DIRECTORY_PREFIX].iter().any(|it| name.starts_with(it)) {
            return if path.is_symlink() { Box::new(std::iter::empty()) } else { files_in(&path) };
        }
        let is_trace = trace::thread_of_file(&name).is_some() || trace::rank_of_file(&name).is_some();
        Box::new((is_profile(&name) || is_trace || name == RECORD).then_some(path).into_iter())
    }))
}

/// The run that started last in `directory`, if it holds any.
pub fn latest(directory: &Path) -> Option<StoredRun> {
    let here = StoredRun::at(directory, false);
    let Some(record) = Record::read(directory) else { return here.has_profiles.then_some(here) };
    let changed = |path: PathBuf| path.symlink_metadata().ok().map(|file| (file.ctime(), file.ctime_nsec()));
    let is_later = || any_profile(directory).and_then(changed) >= changed(directory.join(RECORD));
    if here.has_profiles && (here.record.is_some() || is_later()) {
        return Some(here);
    }
    // Two jobs that start in the same instant can displace each other.
    let folder = record.origin.run.as_ref().map(|id| StoredRun::at(&directory.join(EARLIER_RUNS).join(id), true));
    let id = record.origin.run.clone().unwrap_or(here.id.clone());
    let time = record.origin.started.unwrap_or(here.time);
    let run =
        folder.filter(|run| run.has_profiles).unwrap_or(StoredRun { id, has_profiles: false, is_rtau: true, ..here });
    Some(StoredRun { time, record: Some(record), ..run })
}

/// Every run, the latest first. A script that only started other runs is none itself.
pub fn list(directory: &Path) -> Vec<StoredRun> {
    let mut runs = list_with_scripts(directory);
    let parents: foldhash::HashSet<String> =
        runs.iter().filter_map(|run| run.record.as_ref()?.parent.clone()).collect();
    runs.retain(|run| run.has_profiles || !run.is_aside || !parents.contains(&run.id));
    runs
}

/// The same with those scripts.
pub fn list_with_scripts(directory: &Path) -> Vec<StoredRun> {
    let (latest, folders) = (latest(directory), directory.join(EARLIER_RUNS));
    let folders = names_in(&folders).map(|name| folders.join(name)).filter(|path| path.is_dir() && !path.is_symlink());
    let mut runs: Vec<StoredRun> = folders.map(|path| StoredRun::at(&path, true)).collect();
    runs.retain(|run| latest.as_ref().is_none_or(|latest| latest.path != run.path));
    // Deleting a run leaves its folder if that holds other files, which make no run whatever their names.
    runs.retain(|run| run.is_rtau || run.id.starts_with(FOREIGN_PREFIX) && files_in(&run.path).next().is_some());
    sort::by(&mut runs, |a, b| (b.time, &b.id).cmp(&(a.time, &a.id)));
    latest.into_iter().chain(runs).collect()
}

/// The run that `name` stands for: `0` is the latest, `-1` the one before it, and anything else starts an id.
pub fn find(directory: &Path, name: &str) -> Result<StoredRun, Error> {
    let mut runs = list(directory);
    let count = words::counted(runs.len(), "run");
    let steps_back = name.strip_prefix('-').or((name == "0").then_some(name)).and_then(|number| number.parse().ok());
    if let Some(index) = steps_back.or_else(|| runs.iter().position(|run| run.id == name)) {
        runs = runs.into_iter().skip(index).take(1).collect();
    } else {
        // `@1` is a slip for `@-1` rather than the start of an id.
        const SHORTEST: usize = 3;
        runs.retain(|run| name.len() >= SHORTEST && run.id.starts_with(name));
    }
    let cause = match runs.len() {
        1 => return Ok(runs.remove(0)),
        0 => format!(
            "there is no run @{name} among its {count}; `rtau runs` lists them, and @-1 is the one before the latest"
        ),
        _ => format!("@{name} could be {}", words::list(runs.into_iter().map(|run| run.id), 5)),
    };
    Err(Error::new(directory, cause))
}

fn is_profile(name: &str) -> bool {
    name == merged::FILE_NAME || split_file_name(name).is_some_and(|(prefix, _)| ["profile", "dump"].contains(&prefix))
}

/// Rank 0's if there is one, which also spares listing a large directory.
fn any_profile(directory: &Path) -> Option<PathBuf> {
    let usual = ["profile.0.0.0", merged::FILE_NAME, "dump.0.0.0"].map(|name| directory.join(name));
    usual.into_iter().find(|path| path.exists()).or_else(|| {
        names_in(directory).find_map(|name| match directory.join(&name) {
            path if name.starts_with(METRIC_DIRECTORY_PREFIX) && !path.is_symlink() => any_profile(&path),
            path => is_profile(&name).then_some(path),
        })
    })
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok())
}
