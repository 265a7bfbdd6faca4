//! `TAU_PROFILE_FORMAT=merged`: when the job's one file is attempted, and what is said if it does not come about.
//!
//! Ordinary files remain the fallback throughout. A rank gives them up only once it knows the file to be in place.

use std::io;
use std::time::Duration;

use rtau_writer::merged::{self, FILE_NAME};
use rtau_writer::transport::{Alone, Transport};
use rtau_writer::{Profile, endings, keys};

use super::ending::{self, Ending};
use super::mode;
use super::state::{Runtime, as_profiler};
use crate::output::helpers;
use crate::output::place::{Place, RankSource};
use crate::settings::{Format, warnings};
use crate::sys::sync::hash_of;
use crate::sys::{progress, signal};

/// To be called on entering `MPI_Finalize`, before the ordinary save, which then has nothing to do if this succeeds.
///
/// The output stays unlocked while ranks wait for each other, so that a signal can still save.
pub(crate) fn in_finalize(job: &dyn Transport) {
    let is_wanted = |runtime: &&Runtime| runtime.settings.format == Format::Merged && !mode::is_off();
    let Some(runtime) = Runtime::get().filter(is_wanted) else { return };
    ending::note_if_panicking();
    // The other ranks may be anywhere in the program, even in a collective that ours would be matched with.
    if ending::is_settled() || ending::most_telling(Ending::Finalize) == Ending::Panic {
        return;
    }
    let Some(place) = as_profiler(|_| Some(runtime.output()?.place().clone()).filter(|place| place.is_owner)).flatten()
    else {
        return;
    };
    let limit = Duration::from_secs(runtime.settings.merge_timeout.get().into());
    let purpose = hash_of((FILE_NAME, env!("CARGO_PKG_VERSION"), &place.directory, &runtime.settings.metrics));
    // This wait is the program's, as it would be in the real `MPI_Finalize`, so the snapshots come after it.
    let arrival = job.connect(limit, purpose);
    as_profiler(|_| {
        let write = || {
            let profiles = &mut runtime.profiles(&place, endings::FINALIZE).map(mark_later_work_as_left_out);
            merged::write_together(job, &place.files(), profiles)
        };
        let mut outcome = arrival;
        if outcome.is_ok() {
            signal::without_write_signals(&mut || outcome = write());
        }
        if is_in_place(runtime, &place, outcome)
            && let Some(mut output) = runtime.output()
            // A signal may just have made the ordinary files the last word.
            && !ending::is_settled()
        {
            output.give_way_to_merged_file();
        }
    });
}

fn mark_later_work_as_left_out(mut profile: Profile) -> Profile {
    let sentence = "it was written in MPI_Finalize, so any later work is left out";
    profile.metadata.push((keys::MERGED_IN_FINALIZE.to_owned(), sentence.to_owned()));
    profile
}

/// At the normal exit of a process without MPI. False if it has to write ordinary files.
pub(super) fn at_exit(runtime: &Runtime, place: &Place) -> bool {
    if runtime.settings.format != Format::Merged || place.rank_source == RankSource::Mpi {
        return false;
    }
    let outcome = if place.size == Some(1) {
        let profiles = &mut runtime.profiles(place, endings::EXIT).inspect(|_| progress::note());
        merged::write_together(&Alone, &place.files(), profiles)
    } else if helpers::is_helper() {
        return false;
    } else {
        Err(io::Error::other("that takes MPI_Init and MPI_Finalize, measured by rtau-mpi or `rtau run`"))
    };
    is_in_place(runtime, place, outcome)
}

/// Tells the user what there is to tell.
fn is_in_place(runtime: &Runtime, place: &Place, outcome: io::Result<()>) -> bool {
    match &outcome {
        Ok(()) if runtime.settings.verbose && place.rank == 0 => {
            warnings::say(format_args!("wrote {}", place.files().path(FILE_NAME).display()));
        }
        Ok(()) => {}
        Err(error) => {
            let sentence = format!("wrote a file for each thread, not {FILE_NAME}: {error}; `rtau merge` joins them");
            warnings::warn_for_job(place.rank, "TAU_PROFILE_FORMAT", sentence);
        }
    }
    outcome.is_ok()
}
