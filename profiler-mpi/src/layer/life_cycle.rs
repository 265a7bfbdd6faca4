//! The start and the end of MPI.

use super::query::Group;
use super::shared::HAS_WORLD;
use super::transport::Ranks;
use super::{Real, communicators, on_success, query, requests, shared, tracing};
use mpi_sys::MPI_Group;
use rtau::__private::mpi::{Ending, World, exit_at_once, host};
use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

static SESSIONS: AtomicU32 = AtomicU32::new(0);

pub fn init(real: impl Real) -> c_int {
    let real = || around_init(real);
    on_success(real, || {
        if HAS_WORLD.swap(true, Relaxed) {
            return;
        }
        communicators::set_only_session(None);
        shared::set_thread_level(query::allows_concurrent_calls());
        communicators::note_alive(query::comm_self());
        let (rank, size) = (query::rank(query::world()), query::size(query::world()));
        host().join_world(World {
            rank: rank.cast_unsigned(),
            size: size.cast_unsigned(),
            spawned: query::was_spawned(),
        });
        tracing::start();
    })
}

fn around_init(real: impl Real) -> c_int {
    host().set_in_mpi_init(true);
    let code = real();
    host().set_in_mpi_init(false);
    code
}

/// Each session has a thread level of its own. `all_processes` makes the session's group of those.
#[allow(dead_code, reason = "sessions came with MPI 4")]
pub fn init_session(real: impl Real, all_processes: impl FnOnce(&mut MPI_Group) -> c_int) -> c_int {
    shared::set_thread_level(true);
    on_success(
        || around_init(real),
        || {
            // Groups of two sessions may not be compared.
            let is_alone = SESSIONS.fetch_add(1, Relaxed) == 0 && !HAS_WORLD.load(Relaxed);
            communicators::set_only_session(is_alone.then(|| Group::made_by(all_processes)).flatten());
        },
    )
}

#[allow(dead_code, reason = "sessions came with MPI 4")]
pub fn finalize_session(real: impl Real) -> c_int {
    if communicators::set_only_session(None) {
        communicators::forget_all();
    }
    on_success(real, || _ = SESSIONS.fetch_sub(1, Relaxed))
}

/// Saves first, because finalising waits for the other ranks and may never return.
pub fn finalize(real: impl Real) -> c_int {
    if HAS_WORLD.swap(false, Relaxed) {
        requests::forget_all();
        communicators::forget_all();
        host().merge(&Ranks::default());
    }
    host().save(Ending::Finalize);
    tracing::finish();
    real()
}

/// Saves first, because an abort runs no exit handlers.
pub fn abort(real: impl Real) -> c_int {
    host().save(Ending::Abort);
    real()
}

/// The program's way to pause, resume and save.
pub fn control(level: c_int, real: impl Real) -> c_int {
    host().control(level);
    real()
}

/// Open MPI ends a rank this way after a fatal error, with the call that failed still open.
#[allow(unsafe_code, reason = "it stands in for the C library's function")]
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    host().before_sudden_exit(status);
    exit_at_once(status)
}
