//! A process's files: what each save writes.

mod claim;
mod refuge;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rtau_writer::trace::End;
use rtau_writer::{Profile, keys};

use super::earlier_runs::RankFiles;
use super::ending::{self, Ending};
use super::place::{Place, RankSource};
use super::trace::{self, home::Home};
use super::{Runtime, merging, run, saver, signals, warnings};
use crate::counters;
use crate::kernel::NodeFiles;
use crate::site::hash_of;
use crate::sys::os;

/// Set once the save that names the final ending is done. Nothing replaces that.
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

pub(super) fn is_closed() -> bool {
    IS_CLOSED.load(SeqCst)
}

pub(super) struct Output {
    place: Place,
    trace: Option<Home>,
    /// Whether the earlier run has been moved aside.
    is_claimed: bool,
    /// Whether the merged file stands for this rank. A normal ending then writes nothing more.
    is_merged: bool,
    /// Whether this process has written ordinary files, or tried to.
    has_saved: bool,
    /// One message about the files is enough.
    has_complained: bool,
    /// Read at the start, since another thread may be changing the environment during a save.
    temporary_directory: PathBuf,
    /// Where the files go while the directory fails.
    refuge: Option<PathBuf>,
    /// A digest of the latest file of each thread that had ended by then.
    resting: HashMap<u32, u64>,
}

impl Output {
    pub(super) fn new(place: Place, trace: Option<Home>) -> Self {
        let mut output = Self {
            place,
            trace,
            is_claimed: false,
            is_merged: false,
            has_saved: false,
            has_complained: false,
            temporary_directory: std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into()),
            refuge: None,
            resting: HashMap::new(),
        };
        output.prepare();
        saver::set_place(output.place.rank, output.place.size);
        signals::set_has_peers(output.place.size != Some(1));
        output
    }

    pub(super) fn rank(&self) -> u32 {
        self.place.rank
    }

    pub(super) fn place_if_owner(&self) -> Option<Place> {
        self.place.is_owner.then(|| self.place.clone())
    }

    /// Removes the files of earlier saves, unless a signal has just made them the last word.
    pub(super) fn give_way_to_merged_file(&mut self) {
        if !ending::is_settled() {
            self.remove_earlier_saves();
            self.is_merged = true;
        }
    }

    fn remove_earlier_saves(&mut self) {
        self.resting.clear();
        if self.has_saved {
            let places = [&self.place.directory].into_iter().chain(&self.refuge);
            places.for_each(|directory| self.remove_saves_in(directory));
        }
        // The last rank to remove its files succeeds. Without saves, only an earlier run can have left directories.
        if self.has_saved || self.place.rank == 0 {
            for parent in [&self.place.directory].into_iter().chain(&self.refuge) {
                let files = self.place.files_in(parent);
                let of_metrics = counters::folders().into_iter().filter(|folder| !folder.as_os_str().is_empty());
                of_metrics.for_each(|folder| _ = std::fs::remove_dir(files.path(folder)));
            }
        }
    }

    fn remove_saves_in(&self, directory: &Path) {
        RankFiles::new(&self.place, self.place.files_in(directory)).remove_own_profiles();
    }

    pub(super) fn save(&mut self, runtime: &Runtime, occasion: Ending) {
        if is_closed() {
            return;
        }
        let (is_last, ending) = (ending::is_settled(), ending::most_telling(occasion));
        if ending == Ending::Exit {
            self.warn_if_mpi_went_unmeasured();
            super::control::warn_of_unmatched_patterns(runtime, self.place.rank);
        }
        self.is_merged &= matches!(ending, Ending::Periodic | Ending::Finalize | Ending::Exit);
        self.is_merged &= !ending::exit_has_failed();
        self.save_as(runtime, ending);
        // The profile comes first, as it matters more, and once more if it has news of the trace.
        let goes_on = matches!(ending, Ending::Periodic | Ending::Dump | Ending::Finalize);
        if let Some((tracer, target)) = runtime.tracer.as_ref().zip(self.trace_target())
            && tracer.save(runtime, &target, if goes_on { End::Flush } else { End::Complete }, is_last)
        {
            self.save_as(runtime, ending);
        }
        // A later run may have started during the save.
        if self.is_claimed {
            self.follow_run();
        }
        IS_CLOSED.store(is_last, SeqCst);
    }

    /// Where the trace goes, if this process has one and may write it now.
    pub(super) fn trace_target(&mut self) -> Option<trace::Target> {
        let may_write = self.trace.is_some() && !is_closed() && self.take_turn().is_some() && self.place.is_owner;
        self.trace.as_mut().filter(|_| may_write)?.target()
    }

    pub(super) fn meeting_place(&self) -> Place {
        Home::meeting_place(self.trace.as_ref(), &self.place).clone()
    }

    fn save_as(&mut self, runtime: &Runtime, ending: Ending) {
        if self.is_merged {
            // The merged file does not hold the node's processes.
            return self.write_node(runtime, crate::kernel::node::snapshot(), &self.place.directory, ending);
        }
        let turn = self.take_turn();
        let directory = self.place.directory.clone();
        if !self.place.is_owner || turn.is_none() {
            if !run::is_bystander() && !std::mem::replace(&mut self.has_complained, true) {
                warnings::say(format_args!(
                    "process {} writes no profile, because those in {} belong to another process of this run; \
                     put %p in PROFILEDIR to give each process a directory",
                    std::process::id(),
                    directory.display()
                ));
            }
            return;
        }
        // Taken first, so that it does not hold the writing of the rank's files.
        let node = crate::kernel::node::snapshot();
        if ending == Ending::Exit && !ending::exit_has_failed() && merging::at_exit(runtime, &self.place) {
            self.is_merged = true;
            self.remove_earlier_saves();
            return self.write_node(runtime, node, &directory, ending);
        }
        self.has_saved = true;
        let outcome = self.write(runtime, &directory, ending);
        let has_failed = outcome.is_err();
        match outcome {
            // The user was told to look there, and must not find an older save.
            Ok(()) => self.refuge.iter().for_each(|refuge| self.remove_saves_in(refuge)),
            Err(error) => self.take_refuge(&error, |output, refuge| output.write(runtime, refuge, ending)),
        }
        self.write_node(runtime, node, self.refuge.as_ref().filter(|_| has_failed).unwrap_or(&directory), ending);
    }

    fn write_node(&self, runtime: &Runtime, node: Option<NodeFiles>, beside: &Path, ending: Ending) {
        if let Some(node) = node {
            node.write(&self.place, beside, super::metadata::of_process(runtime, &self.place, &ending.name(), 0));
        }
    }

    /// A periodic save skips the threads that have ended and whose files would not change. A thread that is only
    /// blocked is written, because its time goes on.
    fn write(&mut self, runtime: &Runtime, directory: &Path, ending: Ending) -> io::Result<()> {
        let mut before = std::mem::take(&mut self.resting);
        if ending != Ending::Periodic || self.refuge.is_some() || !directory.exists() {
            before.clear();
        }
        // Read before the snapshots, so that a thread that ends meanwhile is written once more.
        let rests: Vec<_> = runtime.threads.all().iter().map(|thread| thread.rest()).collect();
        let (mut written, name, files) = (0, ending.name(), self.place.files_in(directory));
        for profile in runtime.profiles(&self.place, &name) {
            let thread = profile.id.thread;
            // Thread 0's file also holds what belongs to the whole rank.
            let rest = rests.get(thread as usize).copied().flatten().filter(|_| thread != 0);
            let digest = rest.map(|rest| digest(rest, &profile));
            if digest.is_none() || digest != before.remove(&thread) {
                counters::write(&files, &profile)?;
                written += 1;
            }
            self.resting.extend(digest.map(|digest| (thread, digest)));
            saver::note_progress();
        }
        if runtime.settings.verbose {
            let (rank, directory) = (self.place.rank, files.home().display());
            warnings::say(format_args!(
                "rank {rank} wrote the profiles of {written} thread(s) to {directory} ({name})"
            ));
        }
        Ok(())
    }

    fn warn_if_mpi_went_unmeasured(&self) {
        let has_mpi_layer = self.place.rank_source == RankSource::Mpi || crate::preload::library_is_loaded();
        if self.place.is_owner && !has_mpi_layer && os::mpi_was_initialized() {
            let sentence = "this program uses MPI, but its MPI calls were not measured; \
                            add the rtau-mpi crate and the line `use rtau_mpi as _;`";
            warnings::warn_for_job(self.place.rank, "MPI", sentence);
        }
    }
}

/// Covers all that can change in the file of a thread that has ended, but for the time of the save.
fn digest(rest: u64, profile: &Profile) -> u64 {
    hash_of((rest, profile.metadata.iter().filter(|(key, _)| key != keys::END_TIME).collect::<Vec<_>>()))
}
