//! MPI's constants, and the questions that we ask the library.
//!
//! Every handle passed to this module must be one that MPI has created or accepted and that has not been freed since.
#![allow(unsafe_code)]

use super::SUCCESS;
use mpi_sys::*;
use std::ffi::c_int;

macro_rules! constants {
    ($($name:ident: $kind:ty = $constant:ident;)*) => {$(
        #[inline]
        pub fn $name() -> $kind {
            // SAFETY: a constant of the C shim, which nothing writes.
            unsafe { $constant }
        }
    )*};
}

constants! {
    world: MPI_Comm = RSMPI_COMM_WORLD;
    comm_self: MPI_Comm = RSMPI_COMM_SELF;
    comm_null: MPI_Comm = RSMPI_COMM_NULL;
    datatype_null: MPI_Datatype = RSMPI_DATATYPE_NULL;
    request_null: MPI_Request = RSMPI_REQUEST_NULL;
    message_no_proc: MPI_Message = RSMPI_MESSAGE_NO_PROC;
    proc_null: c_int = RSMPI_PROC_NULL;
    any_source: c_int = RSMPI_ANY_SOURCE;
    any_tag: c_int = RSMPI_ANY_TAG;
    thread_multiple: c_int = RSMPI_THREAD_MULTIPLE;
    cartesian: c_int = RSMPI_CART;
    graph: c_int = RSMPI_GRAPH;
    distributed_graph: c_int = RSMPI_DIST_GRAPH;
}

/// Calls an MPI function whose last parameters are integer outputs, and gives those.
macro_rules! ask {
    ($function:ident($($input:expr),*) -> $($output:ident),+) => {{
        $(let mut $output = 0;)+
        // SAFETY: the handles are alive, by the rule of this module, and the outputs are ours.
        unsafe { $function($($input,)* $(&mut $output),+) };
        ($($output),+)
    }};
}

#[inline]
pub fn is_process(rank: c_int) -> bool {
    rank != proc_null()
}

pub fn rank(comm: MPI_Comm) -> c_int {
    ask!(PMPI_Comm_rank(comm) -> rank)
}

pub fn size(comm: MPI_Comm) -> c_int {
    ask!(PMPI_Comm_size(comm) -> size)
}

pub fn is_inter(comm: MPI_Comm) -> bool {
    ask!(PMPI_Comm_test_inter(comm) -> flag) != 0
}

/// How many ranks can be addressed through `comm`: those of the other group, if it is an intercommunicator.
pub fn peer_count(comm: MPI_Comm) -> c_int {
    if is_inter(comm) { ask!(PMPI_Comm_remote_size(comm) -> size) } else { size(comm) }
}

pub fn type_size(datatype: MPI_Datatype) -> u64 {
    u64::try_from(ask!(PMPI_Type_size_x(datatype) -> size)).unwrap_or(0)
}

pub fn allows_concurrent_calls() -> bool {
    ask!(PMPI_Query_thread() -> level) >= thread_multiple()
}

pub fn was_spawned() -> bool {
    let mut parent = comm_null();
    // SAFETY: the output is ours.
    unsafe { PMPI_Comm_get_parent(&mut parent) };
    parent != comm_null()
}

/// Whether `code`, which MPI has just returned, says that each status has its own error.
pub fn is_error_in_status(code: c_int) -> bool {
    ask!(PMPI_Error_class(code) -> class) == MPI_ERR_IN_STATUS as c_int
}

/// Whether `code`, which MPI has just returned, says that a message was longer than its buffer.
pub fn is_truncation(code: c_int) -> bool {
    ask!(PMPI_Error_class(code) -> class) == MPI_ERR_TRUNCATE as c_int
}

pub enum Topology {
    Cartesian { dimensions: c_int },
    Graph { sources: c_int, destinations: c_int },
}

pub fn topology(comm: MPI_Comm) -> Topology {
    let kind = ask!(PMPI_Topo_test(comm) -> kind);
    if kind == cartesian() {
        return Topology::Cartesian { dimensions: ask!(PMPI_Cartdim_get(comm) -> dimensions) };
    }
    let (sources, destinations) = if kind == graph() {
        let own = rank(comm);
        let neighbours = ask!(PMPI_Graph_neighbors_count(comm, own) -> neighbours);
        (neighbours, neighbours)
    } else if kind == distributed_graph() {
        let (sources, destinations, _) = ask!(PMPI_Dist_graph_neighbors_count(comm) -> sources, destinations, weighted);
        (sources, destinations)
    } else {
        (0, 0)
    };
    Topology::Graph { sources, destinations }
}

/// The ranks before and after this one along a dimension of a Cartesian communicator.
pub fn cartesian_neighbours(comm: MPI_Comm, dimension: c_int) -> [c_int; 2] {
    ask!(PMPI_Cart_shift(comm, dimension, 1) -> before, after).into()
}

/// A group of our own, which outlives the communicator that it came from.
pub struct Group(MPI_Group);

// SAFETY: a handle belongs to no thread, and we use it only inside the program's own MPI calls.
unsafe impl Send for Group {}
// SAFETY: as above.
unsafe impl Sync for Group {}

impl Group {
    /// The group that ranks in point-to-point calls on `comm` refer to.
    pub fn of_peers(comm: MPI_Comm) -> Option<Self> {
        Self::of(comm, is_inter(comm))
    }

    /// The group that this process is in.
    pub fn of_own(comm: MPI_Comm) -> Option<Self> {
        Self::of(comm, false)
    }

    fn of(comm: MPI_Comm, is_remote: bool) -> Option<Self> {
        let get = if is_remote { PMPI_Comm_remote_group } else { PMPI_Comm_group };
        // SAFETY: the communicator is alive, by the rule of this module, and the output is ours.
        Self::made_by(|group| unsafe { get(comm, group) })
    }

    /// `make` is a call of MPI's that gives a new group.
    pub fn made_by(make: impl FnOnce(&mut MPI_Group) -> c_int) -> Option<Self> {
        // SAFETY: it is a constant.
        let mut group = unsafe { RSMPI_GROUP_NULL };
        (make(&mut group) == SUCCESS).then(|| Self(group))
    }

    /// The rank in `other` of this group's `rank`, if there is such a process and it is in both.
    pub fn translate(&self, rank: c_int, other: &Self) -> Option<u32> {
        if !(0..ask!(PMPI_Group_size(self.0) -> size)).contains(&rank) {
            return None;
        }
        // MPI_UNDEFINED is negative.
        u32::try_from(ask!(PMPI_Group_translate_ranks(self.0, 1, &rank, other.0) -> translated)).ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and every table is emptied before MPI is finalised.
        unsafe { PMPI_Group_free(&mut self.0) };
    }
}
