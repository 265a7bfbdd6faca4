//! Gives each communicator an id that all its ranks agree on, without a word between them.
//!
//! Most are made by a collective call on a parent, so the parent's id and a count of such calls name the call, and the
//! first member tells its results apart. The others are named by their members, and by how many had those before.

use super::arguments::Pointer;
use super::handles::MPI_Comm;
use super::query::{self, Group};
use super::shared::{Shared, is_tracing};
use super::{Real, on_success};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::c_int;

const UNKNOWN: u64 = 0;
const WORLD: u64 = 1;

/// What an id is made from, besides two numbers. Ranks may run different builds, so these values must stay.
#[derive(Clone, Copy)]
enum Origin {
    Own = 2,
    Child = 3,
    Members = 4,
    Persistent = 5,
    Partitioned = 6,
}

struct Identity {
    id: u64,
    children: u64,
    collectives: u64,
}

static ALIVE: Shared<FxHashMap<u64, Identity>> = Shared::new(FxHashMap::with_hasher(FxBuildHasher));
static USES_OF_MEMBERS: Shared<FxHashMap<u64, u64>> = Shared::new(FxHashMap::with_hasher(FxBuildHasher));

/// SplitMix64's step, in which each bit of the input reaches all of the output.
fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

fn id_of(origin: Origin, numbers: &[u64]) -> u64 {
    numbers.iter().fold(scramble(origin as u64), |id, number| scramble(id ^ number)).max(WORLD + 1)
}

fn name(comm: MPI_Comm, id: u64) {
    ALIVE.with(|alive| alive.insert(comm.0, Identity { id, children: 0, collectives: 0 }));
}

/// Gives the communicator's id and one of its counts, which then goes up.
fn count(comm: MPI_Comm, counter: fn(&mut Identity) -> &mut u64) -> Option<(u64, u64)> {
    ALIVE.with(|alive| {
        let identity = alive.get_mut(&comm.0)?;
        *counter(identity) += 1;
        Some((identity.id, *counter(identity) - 1))
    })
}

pub fn start() {
    name(query::world(), WORLD);
    name(query::comm_self(), id_of(Origin::Own, &[query::rank(query::world()) as u64]));
}

pub fn of(comm: MPI_Comm) -> u64 {
    ALIVE.with(|alive| alive.get(&comm.0).map_or(UNKNOWN, |identity| identity.id))
}

pub fn next_collective(comm: MPI_Comm) -> Option<(u64, u64)> {
    count(comm, |identity| &mut identity.collectives)
}

pub fn of_persistent(communicator: u64, sequence: u64) -> u64 {
    id_of(Origin::Persistent, &[communicator, sequence])
}

/// Stands for the communicator while its partitioned requests are counted.
pub fn of_partitioned(comm: MPI_Comm) -> u64 {
    id_of(Origin::Partitioned, &[of(comm)])
}

/// The world ranks of the first `most` members of each of its groups.
fn members(comm: MPI_Comm, most: c_int) -> impl Iterator<Item = u32> {
    let remote = query::is_inter(comm).then(|| (Group::of_peers(comm), query::peer_count(comm)));
    [(Group::of_own(comm), query::size(comm))].into_iter().chain(remote).flat_map(move |(group, size)| {
        let groups = group.zip(Group::of_own(query::world()));
        (0..size.min(most))
            .filter_map(move |rank| groups.as_ref().and_then(|(group, world)| group.translate(rank, world)))
    })
}

/// For a call that every rank of `parent` makes. A copy may not be ready for questions, and has no siblings.
pub fn derive(parent: MPI_Comm, child: Pointer<MPI_Comm>, is_copy: bool, real: impl Real) -> c_int {
    on_success(real, || {
        if is_tracing()
            && let Some((parent, call)) = count(parent, |identity| &mut identity.children)
            && let Some(child) = child.get().filter(|&child| child != query::comm_null())
        {
            let first = if is_copy { None } else { members(child, 1).min() };
            name(child, id_of(Origin::Child, &[parent, call, first.map_or(u64::MAX, u64::from)]));
        }
    })
}

/// For a call whose ranks have no parent in common.
pub fn assemble(comm: Pointer<MPI_Comm>, real: impl Real) -> c_int {
    on_success(real, || {
        if is_tracing()
            && let Some(comm) = comm.get().filter(|&comm| comm != query::comm_null() && of(comm) == UNKNOWN)
        {
            let members = members(comm, c_int::MAX).map(|rank| scramble(rank.into())).fold(0, u64::wrapping_add);
            let uses = USES_OF_MEMBERS.with(|uses| *uses.entry(members).and_modify(|uses| *uses += 1).or_default());
            name(comm, id_of(Origin::Members, &[members, uses]));
        }
    })
}

pub fn forget(comm: MPI_Comm) {
    if is_tracing() {
        ALIVE.with(|alive| alive.remove(&comm.0));
    }
}
