//! Moves what earlier runs left out of a new run's way, by the rules of [the parent module](super).
//!
//! Each rank moves the files that have its own names. It finds them by counting threads, so only rank 0 lists the
//! directory, to move what is left.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::directory::{RECORD, RunDirectory};
use super::origin::{Origin, threads_of_trace};
use crate::{METRIC_DIRECTORY_PREFIX, ThreadId, kernel, merged, trace};

/// From this many ranks on, listing their files is a cost that rank 0 avoids where it can.
const MANY_RANKS: u32 = 1024;
/// A merged file that has not grown for this long is that of a killed job.
const ABANDONED: Duration = Duration::from_secs(3600);

/// One rank's part of a directory.
pub struct RankFiles {
    /// The directory, as the rank's process writes to it.
    pub directory: RunDirectory,
    /// The rank.
    pub rank: u32,
    /// The folder of each of this run's metrics, from the directory. There is at least one.
    pub folders: Vec<PathBuf>,
}

impl RankFiles {
    /// Starts a run. Rank 0 calls `write_record`. `follows_helper` says that files of the same run are those of a mere helper process, and go.
    pub fn claim(&self, follows_helper: bool, write_record: impl FnOnce(&RunDirectory)) {
        let (me, is_first) = (self.directory.writer(), self.rank == 0);
        // Asked before rank 0's own earlier file moves.
        let is_covered = is_first && self.ranks_cover_earlier_run();
        if is_first {
            write_record(&self.directory);
        }
        if follows_helper {
            self.remove(|found| found.run.is_some() && found.run == me.run && !found.is_process(me));
        }
        self.set_aside(self.rank, &|name| self.directory.path(name), |found| !found.is_process(me));
        if !self.directory.is_latest() {
            return self.follow();
        }
        // Spares rank 0 most of the work on a larger run: each rank takes those whose number is its own, modulo the size.
        if let Some(size) = self.directory.writer().size.filter(|&size| size > 1) {
            let ranks = std::iter::successors(self.rank.checked_add(size), |rank| rank.checked_add(size));
            let is_other = |found: &Origin| !found.is_of_run_of(me);
            ranks.take_while(|&rank| self.set_aside(rank, &|name| self.at_root(name), is_other)).for_each(drop);
        }
        if is_first && !is_covered {
            self.sweep(Path::new(""));
        }
    }

    /// Takes this process's files along, once a later run has displaced it.
    pub fn follow(&self) {
        if !self.directory.is_latest() {
            self.set_aside(self.rank, &|name| self.at_root(name), |found| found.is_process(self.directory.writer()));
        }
    }

    /// Whether a program of this launch has initialised MPI as this rank, and written its files.
    pub fn holds_mpi_program(&self) -> bool {
        let (rank, me) = (self.rank, self.directory.writer());
        let names = self.folders.iter().map(|folder| profile(folder, rank, 0));
        let names = names.chain([merged::FILE_NAME.into(), trace::definitions_file(rank).into()]);
        let mut origins = names.filter_map(|name| Origin::of(&self.directory.path(name)));
        origins.any(|found| found.has_mpi && found.run.is_some() && found.run == me.run)
    }

    /// Removes the profiles that this process has written.
    pub fn remove_own_profiles(&self) {
        self.remove_profiles(|found| found.is_process(self.directory.writer()));
    }

    /// Takes back a claim that was made under a rank or an id that has turned out wrong.
    pub fn withdraw(&self) {
        self.remove_own_profiles();
        remove_if(&self.directory.path(RECORD), |found| found.is_process(self.directory.writer()));
        if !self.directory.is_latest() {
            let _ = fs::remove_dir(self.directory.home());
        }
    }

    fn remove_profiles(&self, is_wanted: impl Fn(&Origin) -> bool + Copy) {
        for folder in &self.folders {
            let paths = (0..).map(|thread| self.directory.path(profile(folder, self.rank, thread)));
            paths.take_while(|path| remove_if(path, is_wanted)).for_each(drop);
        }
    }

    fn remove(&self, is_wanted: impl Fn(&Origin) -> bool + Copy) {
        self.remove_profiles(is_wanted);
        remove_if(&self.directory.path(merged::FILE_NAME), |found| self.rank == 0 && is_wanted(found));
        let definitions = self.directory.path(trace::definitions_file(self.rank));
        if Origin::of(&definitions).is_some_and(|found| is_wanted(&found)) {
            let records = records(self.rank, &definitions).into_iter().map(|name| self.directory.path(name));
            records.chain([definitions]).for_each(|path| _ = fs::remove_file(path));
        }
    }

    /// Moves a rank's files, which `locate` finds by their names. Says whether there were any to move.
    fn set_aside(&self, rank: u32, locate: &dyn Fn(&Path) -> PathBuf, is_wanted: impl Fn(&Origin) -> bool) -> bool {
        // `None` if there is no such file.
        let set_aside = |name: &Path| {
            let path = locate(name);
            Some(is_wanted(&Origin::of(&path)?) && self.directory.set_aside(&path, name).is_ok())
        };
        let mut has_moved = rank == 0 && set_aside(Path::new(merged::FILE_NAME)) == Some(true);
        for folder in &self.folders {
            // Thread numbers have no gaps.
            (0..)
                .map_while(|thread| set_aside(&profile(folder, rank, thread)))
                .for_each(|is_moved| has_moved |= is_moved);
        }
        has_moved | self.set_trace_aside(rank, Vec::new(), locate, is_wanted)
    }

    /// Records do not say who wrote them, so they go with their definitions. `listed` are some that are known to exist.
    fn set_trace_aside(
        &self,
        rank: u32,
        listed: Vec<PathBuf>,
        locate: &dyn Fn(&Path) -> PathBuf,
        is_wanted: impl Fn(&Origin) -> bool,
    ) -> bool {
        let name = PathBuf::from(trace::definitions_file(rank));
        let definitions = locate(&name);
        let records = if listed.is_empty() { records(rank, &definitions) } else { listed };
        // Definitions are written first and moved last, so records without them are not rtau's.
        let origin =
            Origin::of(&definitions).or_else(|| records.iter().any(|name| locate(name).exists()).then(Origin::default));
        let Some(origin) = origin.filter(is_wanted) else { return false };
        let folder = self.directory.folder_for(&name, &origin);
        for name in &records {
            // If the name is taken there, the records get a folder of their own.
            let path = locate(name);
            let _ = self.directory.move_to(&folder, &path, name).or_else(|_| match origin.is_rtau {
                true => Ok(()),
                false => self.directory.set_aside(&path, name),
            });
        }
        self.directory.set_aside(&definitions, &name).is_ok()
    }

    /// Moves every file in `folder`, and in the folders of metrics and nodes below it, that is not this run's.
    fn sweep(&self, folder: &Path) {
        let (me, is_top) = (self.directory.writer(), folder.as_os_str().is_empty());
        let is_unused = |rank: u32| self.directory.writer().size.is_some_and(|size| rank >= size);
        // Without a run id, a file that has the name of one of this run's may be just that.
        let is_early = me.has_mpi && !is_top && !self.folders.iter().any(|own| own == folder);
        let is_other = |found: &Origin| !found.is_of_run_of(me) || me.run.is_none() && is_early;
        let mut traces = std::collections::BTreeMap::<u32, Vec<PathBuf>>::new();
        for entry in sorted_names(&self.at_root(folder)) {
            let name = folder.join(&entry);
            let path = self.at_root(&name);
            let is_folder =
                [METRIC_DIRECTORY_PREFIX, kernel::NODE_DIRECTORY_PREFIX].iter().any(|it| entry.starts_with(it));
            if is_top && is_folder && !path.is_symlink() {
                self.sweep(&name);
            } else if ThreadId::from_file_name(&entry).is_some() {
                if Origin::of(&path).is_some_and(|found| is_other(&found)) {
                    let _ = self.directory.set_aside(&path, &name);
                }
            } else if let Some(id) = trace::thread_of_file(&entry).filter(|id| is_top && is_unused(id.rank)) {
                traces.entry(id.rank).or_default().push(name);
            } else if let Some(rank) = trace::rank_of_file(&entry).filter(|&rank| is_top && is_unused(rank)) {
                traces.entry(rank).or_default();
            } else if merged::is_temporary(&entry) && is_abandoned(&path) {
                let _ = fs::remove_file(path);
            }
        }
        for (rank, listed) in traces {
            self.set_trace_aside(rank, listed, &|name| self.at_root(name), is_other);
        }
        if !is_top && !self.folders.iter().any(|own| own == folder) {
            // This fails, as it should, if anything else is in there.
            let _ = fs::remove_dir(self.at_root(folder));
        }
    }

    /// For a directory that holds only the profiles of nodes. Another run may have had other ranks record them.
    pub fn sweep_nodes(&self) {
        let names = sorted_names(self.directory.root()).into_iter();
        let nodes = names.filter(|name| name.starts_with(kernel::NODE_DIRECTORY_PREFIX)).map(PathBuf::from);
        nodes.filter(|name| !self.at_root(name).is_symlink()).for_each(|name| self.sweep(&name));
    }

    /// Clears a folder of a node's processes. This process's own files go if their process `is_gone`.
    pub fn clear_node(&self, folder: &Path, is_gone: impl Fn(ThreadId) -> bool) {
        for entry in sorted_names(&self.at_root(folder)) {
            let (name, Some(id)) = (folder.join(&entry), ThreadId::from_file_name(&entry)) else { continue };
            let path = self.at_root(&name);
            let is_own = Origin::of(&path).is_some_and(|found| found.is_process(self.directory.writer()));
            if is_own && is_gone(id) {
                let _ = fs::remove_file(path);
            } else if is_own != self.directory.is_latest() {
                let _ = self.directory.set_aside(&path, &name);
            }
        }
    }

    /// Whether a large run of no more ranks than this one was here last. It has moved all others aside, and this run's
    /// ranks each move their part of it.
    fn ranks_cover_earlier_run(&self) -> bool {
        let Some(size) = self.directory.writer().size.filter(|&size| size >= MANY_RANKS) else { return false };
        let earlier = Origin::of(&self.at_root(&profile(&self.folders[0], 0, 0)));
        // The process that made the run's record has seen to the rest.
        let is_started = || {
            Origin::of(&self.at_root(Path::new(RECORD)))
                .is_some_and(|it| it.run.is_some() && it.run == self.directory.writer().run)
        };
        earlier.and_then(|earlier| earlier.size).is_some_and(|earlier| (MANY_RANKS..=size).contains(&earlier))
            || is_started()
    }

    fn at_root(&self, name: &Path) -> PathBuf {
        self.directory.root().join(name)
    }
}

fn profile(folder: &Path, rank: u32, thread: u32) -> PathBuf {
    folder.join(ThreadId { rank, context: 0, thread }.file_name())
}

/// The names that a rank's records can have. A killed run has files only for the threads that flushed, but its
/// definitions say how many there were.
fn records(rank: u32, definitions: &Path) -> Vec<PathBuf> {
    let threads = threads_of_trace(definitions).min(u16::MAX.into());
    let names = (0..).map(|thread| (thread, trace::records_file(ThreadId { rank, context: 0, thread })));
    let names = names.take_while(|(thread, name)| *thread < threads || definitions.with_file_name(name).exists());
    names.map(|(_, name)| name.into()).collect()
}

fn remove_if(path: &Path, is_wanted: impl Fn(&Origin) -> bool) -> bool {
    Origin::of(path).is_some_and(|found| is_wanted(&found)) && fs::remove_file(path).is_ok()
}

fn is_abandoned(path: &Path) -> bool {
    path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED))
}

/// In order, so that a rank's first thread is moved first.
fn sorted_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}
