//! The start and the end of MPI.

use super::arguments::Pointer;
use super::handles::MPI_Session;
use super::query::Group;
use super::shared::HAS_WORLD;
use super::transport::Ranks;
use super::{Real, abi, communicators, library, on_success, query, requests, shared, tracing};
use rtau::__private::mpi::{Ending, World, host};
use rtau::__private::preload::take_part;
use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

static SESSIONS: AtomicU32 = AtomicU32::new(0);

pub fn init(real: impl Real) -> c_int {
    let real = || around_init(real);
    on_success(real, || {
        library::check_family();
        if !note_start() || HAS_WORLD.swap(true, Relaxed) {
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

/// Tells whether the library's handles can be used.
fn note_start() -> bool {
    static DESCRIBED: Once = Once::new();
    DESCRIBED.call_once(library::describe);
    if !abi::is_known() {
        take_part();
    }
    abi::is_known()
}

fn around_init(real: impl Real) -> c_int {
    host().set_in_mpi_init(true);
    let code = real();
    host().set_in_mpi_init(false);
    code
}

/// Each session has a thread level of its own.
pub fn init_session(session: Pointer<MPI_Session>, real: impl Real) -> c_int {
    shared::set_thread_level(true);
    on_success(
        || around_init(real),
        || {
            // Groups of two sessions may not be compared.
            let is_alone = SESSIONS.fetch_add(1, Relaxed) == 0 && note_start() && !HAS_WORLD.load(Relaxed);
            communicators::set_only_session(is_alone.then(|| Group::of_session(session.get()?)).flatten());
        },
    )
}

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
