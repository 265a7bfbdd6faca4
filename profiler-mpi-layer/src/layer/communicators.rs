//! Translates ranks in any communicator to world ranks, one peer at a time, so that memory follows the peers that a
//! rank talks to and not the size of the job.

use super::arguments::Pointer;
use super::handles::MPI_Comm;
use super::query::{self, Group};
use super::shared::{HAS_WORLD, Shared};
use super::table::Table;
use super::{Real, identities, on_success};
use rtau::__private::mpi::Message;
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::{ffi::c_int, sync::Arc};

/// The communicators that are known to be alive, with their peers once a message has needed them.
static ALIVE: Shared<Table<Option<Arc<Peers>>>> = Shared::new(Table::new());

/// All processes, in a program that has one session and no world.
static OF_SESSION: Shared<Option<Arc<Group>>> = Shared::new(None);

/// Returns whether there was one before.
pub fn set_only_session(all_processes: Option<Group>) -> bool {
    OF_SESSION.with(|known| std::mem::replace(known, all_processes.map(Arc::new))).is_some()
}

fn all_processes() -> Option<Arc<Group>> {
    let of_world = || HAS_WORLD.load(Relaxed).then(|| Group::of_peers(query::world()))?.map(Arc::new);
    OF_SESSION.with(|known| known.clone()).or_else(of_world)
}

/// The ranks that one communicator addresses. A wildcard receive keeps this after the communicator is freed.
pub struct Peers {
    group: Option<Group>,
    world_ranks: Shared<FxHashMap<c_int, u32>>,
}

impl Peers {
    /// `comm` has been accepted by MPI.
    #[cold]
    pub fn of(comm: MPI_Comm) -> Arc<Self> {
        ALIVE.with(|alive| alive.get(comm.0)?.clone()).unwrap_or_else(|| {
            let can_translate = HAS_WORLD.load(Relaxed) || OF_SESSION.with(|known| known.is_some());
            let group = can_translate.then(|| Group::of_peers(comm)).flatten();
            let peers = Arc::new(Self { group, world_ranks: Shared::new(FxHashMap::default()) });
            ALIVE.with(|alive| alive.insert(comm.0, Some(peers.clone())));
            peers
        })
    }

    pub fn world_rank(&self, rank: c_int) -> u32 {
        self.cached(rank).unwrap_or_else(|| {
            let translate = |group: &Group| group.translate(rank, &*all_processes()?);
            let world_rank = self.group.as_ref().and_then(translate).unwrap_or(Message::UNKNOWN_PEER);
            self.world_ranks.with(|ranks| ranks.insert(rank, world_rank));
            world_rank
        })
    }

    #[inline]
    fn cached(&self, rank: c_int) -> Option<u32> {
        self.world_ranks.with(|ranks| ranks.get(&rank).copied())
    }
}

/// `comm` has been accepted by MPI.
#[inline]
pub fn world_rank(comm: MPI_Comm, rank: c_int) -> u32 {
    world_rank_if_alive(comm, rank).unwrap_or_else(|| Peers::of(comm).world_rank(rank))
}

/// For use before MPI has seen the arguments: `None` if we cannot vouch for the communicator.
#[inline]
pub fn world_rank_if_alive(comm: MPI_Comm, rank: c_int) -> Option<u32> {
    if comm == query::world() {
        Some(u32::try_from(rank).unwrap_or(Message::UNKNOWN_PEER))
    } else {
        look_up(comm, rank)
    }
}

#[cold]
#[inline(never)]
fn look_up(comm: MPI_Comm, rank: c_int) -> Option<u32> {
    let cached = ALIVE.with(|alive| Some(alive.get(comm.0)?.as_ref().and_then(|peers| peers.cached(rank))))?;
    Some(cached.unwrap_or_else(|| Peers::of(comm).world_rank(rank)))
}

pub fn note_alive(comm: MPI_Comm) {
    if comm != query::comm_null() {
        ALIVE.with(|alive| alive.insert(comm.0, None));
    }
}

pub fn create(comm: Pointer<MPI_Comm>, real: impl Real) -> c_int {
    on_success(real, || comm.get().into_iter().for_each(note_alive))
}

/// Forgets first: once the handle is free, another thread may be given it.
pub fn free(comm: Pointer<MPI_Comm>, real: impl Real) -> c_int {
    if let Some(comm) = comm.get() {
        ALIVE.with(|alive| alive.remove(comm.0));
        identities::forget(comm);
    }
    real()
}

pub fn forget_all() {
    ALIVE.with(Table::drain);
}
