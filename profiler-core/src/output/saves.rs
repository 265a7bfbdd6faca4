//! A process's files, from its start to its last save.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use rtau_writer::{Profile, keys};

use super::claim::Claim;
use super::fallback::Fallback;
use super::helpers;
use super::place::{Place, World};
use super::trace_place::TracePlace;
use super::writer_log::Turn;
use crate::settings::{Settings, warnings};
use crate::sys::sync::hash_of;
use crate::sys::{progress, stderr};

pub(crate) struct Output {
    claim: Claim,
    fallback: Fallback,
    /// Whether the merged file stands for this rank. A normal ending then writes nothing more.
    pub(crate) is_merged: bool,
    /// Whether this process has written ordinary files, or tried to.
    has_saved: bool,
    has_complained: bool,
    /// A digest of the latest file of each thread that had ended by then.
    ended_threads: HashMap<u32, u64>,
}

impl Output {
    pub(crate) fn new(place: Place, settings: &Settings) -> Self {
        let trace = TracePlace::find(settings, &place);
        let mut output = Self {
            claim: Claim::new(place, trace),
            fallback: Fallback::new(),
            is_merged: false,
            has_saved: false,
            has_complained: false,
            ended_threads: HashMap::new(),
        };
        output.prepare();
        output
    }

    fn prepare(&mut self) {
        let place = &self.claim.place;
        if place.is_owner {
            place.prepare_directory().unwrap_or_else(|error| self.fallback.try_instead(place, &error, |_| Ok(())));
            self.take_place();
        }
    }

    pub(crate) fn place(&self) -> &Place {
        &self.claim.place
    }

    /// To be called again when a helper turns out to be a program.
    pub(crate) fn take_place(&mut self) {
        self.claim.take_place();
    }

    pub(crate) fn join_world(&mut self, world: World) {
        self.ended_threads.clear();
        if self.claim.join_world(world) { self.prepare() } else { _ = self.claim.take_turn() }
    }

    /// The place of the trace, if this process has one and may write it now.
    pub(crate) fn trace_place(&mut self) -> Option<&Place> {
        let may_write = self.claim.trace.is_some() && self.claim.take_turn().is_some();
        self.claim.trace.as_mut().filter(|_| may_write)?.if_owner()
    }

    /// A place whose directory all ranks are likely to see.
    pub(crate) fn meeting_place(&self) -> &Place {
        TracePlace::meeting_place(self.claim.trace.as_ref(), self.place())
    }

    /// The right to write the profiles. A program that is denied it says so once.
    pub(crate) fn take_turn(&mut self) -> Option<Turn> {
        let turn = self.claim.take_turn();
        // The profile will be this helper's, so its messages matter, unless its output is another process's input.
        if turn.is_some() && helpers::is_helper() && helpers::launched_pid().is_some_and(stderr::is_shared_with) {
            stderr::release();
        }
        if turn.is_none() && !helpers::is_helper() && !std::mem::replace(&mut self.has_complained, true) {
            warnings::say(format_args!(
                "process {} writes no profile, because those in {} belong to another process of this run; \
                 put %p in PROFILEDIR to give each process a directory",
                std::process::id(),
                self.place().directory.display()
            ));
        }
        turn
    }

    /// To be called after a save, during which a later run may have started.
    pub(crate) fn follow_run(&self) {
        self.claim.follow_run();
    }

    /// Removes the files of earlier saves.
    pub(crate) fn give_way_to_merged_file(&mut self) {
        self.is_merged = true;
        self.ended_threads.clear();
        let place = self.place();
        for files in [&place.directory].into_iter().chain(&self.fallback.directory).map(|it| place.files_in(it)) {
            if self.has_saved {
                place.rank_files(files.clone()).remove_own_profiles();
            }
            // The last rank to remove its files succeeds. Without saves, only an earlier run can have left directories.
            if (self.has_saved || place.rank == 0) && place.layout.0.is_some() {
                place.layout.folders().iter().for_each(|folder| _ = std::fs::remove_dir(files.path(folder)));
            }
        }
    }

    /// Writes each thread's files, in the fallback directory if need be. Returns where they went, and how many threads.
    ///
    /// A profile comes with its thread's generation if that thread has ended. A periodic save skips such a thread if
    /// its files would not change. One that is only blocked is written, because its time goes on.
    pub(crate) fn write<Profiles: Iterator<Item = (Profile, Option<u64>)>>(
        &mut self,
        is_periodic: bool,
        profiles: impl Fn(&Place) -> Profiles,
    ) -> (PathBuf, usize) {
        self.has_saved = true;
        let (place, ended, mut written) = (&self.claim.place, &mut self.ended_threads, 0);
        let mut unchanged = std::mem::take(ended);
        if !is_periodic || self.fallback.directory.is_some() || !place.directory.exists() {
            unchanged.clear();
        }
        let mut write_into = |directory: &Path, unchanged: HashMap<u32, u64>| -> io::Result<()> {
            let files = place.files_in(directory);
            written = 0;
            for (profile, generation) in profiles(place) {
                let digest = generation.map(|generation| digest(generation, &profile));
                if digest.is_none() || digest.as_ref() != unchanged.get(&profile.id.thread) {
                    place.layout.write(&files, &profile)?;
                    written += 1;
                }
                ended.extend(digest.map(|digest| (profile.id.thread, digest)));
                progress::note();
            }
            Ok(())
        };
        let Err(error) = write_into(&place.directory, unchanged) else {
            // The user was told to look in the fallback directory, and must not find an older save there.
            let older = self.fallback.directory.iter().map(|directory| place.files_in(directory));
            older.for_each(|files| place.rank_files(files).remove_own_profiles());
            return (place.directory.clone(), written);
        };
        self.fallback.try_instead(place, &error, |directory| write_into(directory, HashMap::new()));
        (self.fallback.directory.as_ref().unwrap_or(&place.directory).clone(), written)
    }
}

/// Covers all that can change in the file of a thread that has ended, but for the time of the save.
fn digest(generation: u64, profile: &Profile) -> u64 {
    hash_of((generation, profile.metadata.iter().filter(|(key, _)| key != keys::END_TIME).collect::<Vec<_>>()))
}
