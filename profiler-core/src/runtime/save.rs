//! A save, from top to bottom. Every ending runs this, on whichever thread can.

use rtau_writer::trace::End;

use super::ending::{self, Ending};
use super::state::{Runtime, as_profiler};
use super::{control, merging, metadata, tracing};
use crate::output::node_files;
use crate::output::place::{Place, RankSource};
use crate::output::saves::Output;
use crate::services::kernel;
use crate::settings::warnings;
use crate::sys::stack::{on_own_stack, with_free_descriptors};
use crate::sys::{heap, image, os};

/// Saves on a thread of the program. False if that is in the profiler already.
pub(crate) fn save(occasion: Ending) -> bool {
    as_profiler(|runtime| save_now(runtime, occasion)).is_some()
}

/// Saves, and keeps a copy of each of this rank's files as `<prefix>.N.C.T`.
pub(crate) fn dump_as(prefix: &str) {
    as_profiler(|runtime| {
        save_now(runtime, Ending::Dump);
        let threads = runtime.threads.all().len() as u32;
        let copy = || runtime.output().map(|output| output.place().copy_profiles(threads, prefix));
        if let Some(Err(error)) = on_own_stack(copy).flatten() {
            warnings::say(format_args!("the dump `{prefix}` was not kept: {error}"));
        }
    });
}

/// Writes every thread's profile and trace as they stand. No panic gets out.
pub(super) fn save_now(runtime: &Runtime, occasion: Ending) {
    let save = || {
        let Some(mut output) = runtime.output().filter(|_| !ending::is_saved()) else { return };
        let (is_last, ending) = (ending::is_settled(), ending::most_telling(occasion));
        if !heap::has_room() {
            if !is_last && matches!(ending, Ending::Periodic | Ending::Dump) {
                return;
            }
            heap::give_up_reserve();
        }
        if ending == Ending::Exit {
            warn_if_mpi_went_unmeasured(output.place());
            control::warn_of_unmatched_patterns(runtime, runtime.rank());
        }
        // The merged file tells of a normal end, so any other has ordinary files written after all.
        output.is_merged &= matches!(ending, Ending::Periodic | Ending::Finalize | Ending::Exit | Ending::Exec)
            && !ending::exit_has_failed();

        // The profile comes first, as it matters more, and once more if it has news of the trace.
        save_profiles(runtime, &mut output, ending);
        let goes_on = matches!(ending, Ending::Periodic | Ending::Dump | Ending::Finalize);
        let end = if goes_on { End::Flush } else { End::Complete };
        if tracing::target(&mut output).is_some_and(|target| tracing::save(runtime, &target, end, is_last)) {
            save_profiles(runtime, &mut output, ending);
        }
        output.follow_run();
        if is_last {
            ending::note_saved();
        }
    };
    on_own_stack(|| with_free_descriptors(save));
}

fn save_profiles(runtime: &Runtime, output: &mut Output, ending: Ending) {
    let turn = if output.is_merged { None } else { output.take_turn() };
    if turn.is_none() && !output.is_merged {
        return;
    }
    // Taken first, so that it does not hold the writing of the rank's files.
    let (node, name) = ((!runtime.is_forked).then(kernel::node::snapshot).flatten(), ending.name());
    let is_normal_exit = ending == Ending::Exit && !ending::exit_has_failed();
    if !output.is_merged && is_normal_exit && merging::at_exit(runtime, output.place()) {
        output.give_way_to_merged_file();
    }
    let directory =
        if output.is_merged { output.place().directory.clone() } else { save_threads(runtime, output, ending) };
    // No merged file holds the node's processes.
    if let Some(mut node) = node {
        let place = output.place();
        node_files::write(place, &directory, node.profiles(metadata::of_process(runtime, place, &name, 0)));
    }
}

/// Returns the directory that the files went to.
fn save_threads(runtime: &Runtime, output: &mut Output, ending: Ending) -> std::path::PathBuf {
    let name = ending.name();
    let (directory, written) = output.write(ending == Ending::Periodic, |place| {
        // Read before the snapshots, so that a thread that ends meanwhile is written once more.
        let generations: Vec<_> = runtime.threads.all().iter().map(|thread| thread.ended_generation()).collect();
        runtime.profiles(place, &name).map(move |profile| {
            // Thread 0's file also holds what belongs to the whole rank.
            let number = profile.id.thread as usize;
            (profile, generations.get(number).copied().flatten().filter(|_| number != 0))
        })
    });
    if runtime.settings.verbose {
        let (rank, files) = (runtime.rank(), output.place().files_in(&directory));
        let home = files.home().display();
        warnings::say(format_args!("rank {rank} wrote the profiles of {written} thread(s) to {home} ({name})"));
    }
    directory
}

fn warn_if_mpi_went_unmeasured(place: &Place) {
    // A layer that does not know its MPI has left a note.
    let has_mpi_layer =
        place.rank_source == RankSource::Mpi || image::preloaded_library_is_loaded() || warnings::has_note("MPI");
    if place.is_owner && !has_mpi_layer && os::mpi_was_initialized() {
        let sentence = "this program uses MPI, but its MPI calls were not measured; \
                        add the rtau-mpi crate and the line `use rtau_mpi as _;`";
        warnings::warn_for_job(place.rank, "MPI", sentence);
    }
}
