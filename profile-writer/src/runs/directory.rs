//! Writing a file without replacing another's, and moving one to the folder of its run.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::origin::Origin;
use crate::{METRIC_DIRECTORY_PREFIX, ThreadId, drafts, trace};

/// The name of a run's [record](super::Record).
pub const RECORD: &str = ".rtau-run";
/// The folder that holds a folder for each earlier run.
pub const EARLIER_RUNS: &str = ".rtau-runs";
/// How the folders start that hold files which rtau did not write.
pub const FOREIGN_PREFIX: &str = "before-";

/// A directory of profiles, as one process writes to it.
///
/// A file's `name` is its path from that directory while its run is the latest, such as `MULTI__TIME/profile.0.0.0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunDirectory {
    root: PathBuf,
    writer: Origin,
    /// Where the process writes if its run is not the latest.
    folder: Option<PathBuf>,
}

impl RunDirectory {
    /// Looks whether the writer's run has been displaced.
    pub fn open(root: &Path, writer: Origin) -> Self {
        let folder = writer.run.as_ref().map(|id| root.join(EARLIER_RUNS).join(id)).filter(|folder| folder.is_dir());
        Self { root: root.to_owned(), writer, folder }
    }

    /// For a process that leaves the place of the latest run to another program of its own launch.
    pub fn beside_latest(self, rank: u32) -> Self {
        let folder = self.folder_for(Path::new(&ThreadId { rank, ..ThreadId::default() }.file_name()), &self.writer);
        Self { folder: Some(folder), ..self }
    }

    /// The directory that the user named.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The process that writes.
    pub fn writer(&self) -> &Origin {
        &self.writer
    }

    /// Whether the writer's files belong where readers look first.
    pub fn is_latest(&self) -> bool {
        self.folder.is_none()
    }

    /// The directory that the writer's files go to.
    pub fn home(&self) -> &Path {
        self.folder.as_ref().unwrap_or(&self.root)
    }

    /// Where the writer's file of that name goes.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.as_ref().map_or_else(|| self.root.join(&name), |folder| folder.join(name_aside(name.as_ref())))
    }

    /// Writes a file whole or not at all, creating directories as needed.
    pub fn write(&self, name: &Path, fill: impl Fn(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
        drafts::write_file(&self.path(name), fill, |draft| self.publish(draft, name))
    }

    /// Gives a finished file its name. What had that name is moved aside, unless the writer wrote it too.
    pub fn publish(&self, draft: &Path, name: &Path) -> io::Result<()> {
        let path = self.path(name);
        loop {
            match rename_new(draft, &path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                outcome => return outcome,
            }
            if !self.may_replace(&path, name) {
                self.set_aside(&path, name)?;
                continue;
            }
            // Another job may take the name after that look. An exchange lets us see what we have really replaced.
            return match renameat_with(CWD, draft, CWD, &path, RenameFlags::EXCHANGE) {
                Ok(()) if self.may_replace(draft, name) => fs::remove_file(draft),
                Ok(()) => self.set_aside(draft, name),
                Err(Errno::NOENT) => continue,
                Err(_) => fs::rename(draft, &path),
            };
        }
    }

    fn may_replace(&self, path: &Path, name: &Path) -> bool {
        // The programs of one launch share a record.
        let is_shared = |found: &Origin| name == Path::new(RECORD) && found.is_of_run_of(&self.writer);
        Origin::of(path).is_none_or(|found| found.is_process(&self.writer) || is_shared(&found))
    }

    /// Moves the file at `path` to the folder of its run. It is no error if another process has just done so.
    pub fn set_aside(&self, path: &Path, name: &Path) -> io::Result<()> {
        while let Some(origin) = Origin::of(path) {
            let folder = self.folder_for(name, &origin);
            match self.move_to(&folder, path, name) {
                // A displaced run has saved again meanwhile. The later save is the one to keep.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    let kept = folder.join(name_aside(name));
                    let is_same = |path| Origin::of(path).is_some_and(|found| found.is_process(&origin));
                    if is_same(&kept) && is_same(path) {
                        let is_newer = fs::metadata(path)?.modified()? > fs::metadata(&kept)?.modified()?;
                        return if is_newer { fs::rename(path, kept) } else { fs::remove_file(path) };
                    }
                }
                outcome => return outcome,
            }
        }
        Ok(())
    }

    /// Moves a file into an earlier run's folder, where it replaces nothing.
    pub fn move_to(&self, folder: &Path, path: &Path, name: &Path) -> io::Result<()> {
        let target = folder.join(name_aside(name));
        match drafts::in_directory_of(&target, || rename_new(path, &target)) {
            Err(error) if error.kind() == ErrorKind::NotFound && path.symlink_metadata().is_err() => Ok(()),
            outcome => outcome,
        }
    }

    /// The folder for a file of that name and origin.
    ///
    /// That is its run's. But a launch can run several programs in turn under one id, and some files have no id. Those
    /// take the first numbered folder in which no other process has files of their rank. Every rank counts by itself,
    /// and all agree, because MPI programs, which all ranks run, are counted apart from the others.
    pub fn folder_for(&self, name: &Path, origin: &Origin) -> PathBuf {
        let runs = self.root.join(EARLIER_RUNS);
        let is_free = |path: PathBuf| Origin::of(&path).is_none_or(|found| found.is_process(origin));
        let has_own_folder = origin.run != self.writer.run || origin.is_process(&self.writer) && !self.is_latest();
        if let Some(folder) = origin.run.as_ref().filter(|_| has_own_folder).map(|id| runs.join(id))
            && is_free(folder.join(name_aside(name)))
        {
            return folder;
        }
        let stem = if origin.is_rtau { origin.series() } else { format!("{FOREIGN_PREFIX}{}", self.writer.label()) };
        let of_rank = rank_of(name).filter(|_| origin.started.is_some()).into_iter().flat_map(|rank| {
            let first = ThreadId { rank, ..ThreadId::default() }.file_name();
            [name.with_file_name(first), trace::definitions_file(rank).into()]
        });
        let names: Vec<PathBuf> = of_rank.chain([name.to_owned()]).collect();
        let numbered = (1_u64..).map(|number| runs.join(format!("{stem}-{number}")));
        let has_room = |folder: &PathBuf| names.iter().all(|name| is_free(folder.join(name_aside(name))));
        numbered.into_iter().find(has_room).unwrap_or(runs)
    }
}

fn rank_of(name: &Path) -> Option<u32> {
    let name = name.file_name()?.to_str()?;
    ThreadId::from_file_name(name).map(|id| id.rank).or_else(|| trace::rank_of_file(name))
}

/// The name that a file has in an earlier run's folder, under which ParaProf finds it and Hatchet does not.
fn name_aside(name: &Path) -> PathBuf {
    // In a metric's folder ParaProf looks for no `dump.*`. Hatchet takes the brackets for a pattern, which fits nothing.
    let mut parts = name.iter();
    if let Some(metric) = parts.next().and_then(|first| first.to_str()?.strip_prefix(METRIC_DIRECTORY_PREFIX)) {
        return Path::new(&format!("{METRIC_DIRECTORY_PREFIX}[{metric}]")).join(parts.as_path());
    }
    let numbers = name.file_name().and_then(|name| name.to_str()?.strip_prefix("profile."));
    numbers.map_or_else(|| name.to_owned(), |numbers| name.with_file_name(format!("dump.{numbers}")))
}

/// Fails with `AlreadyExists` rather than replace a file.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS and Lustre take no flags, so there the look and the move are two steps.
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP | Errno::PERM) => match to.symlink_metadata() {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => fs::rename(from, to),
        },
        outcome => Ok(outcome?),
    }
}
