//! MPI's constants, and the questions that we ask the library.
//!
//! Every handle passed to this module must be one that MPI has created or accepted and that has not been freed since.
//! MPICH 5 seems to accept `MPI_COMM_NULL`: it returns success once a program's own error handler has returned.
#![allow(unsafe_code)]

use super::SUCCESS;
use super::abi::constants;
use super::library::*;
use std::ffi::c_int;

macro_rules! constants {
    ($($name:ident: $kind:ty = $value:expr;)*) => {$(
        #[inline(always)]
        pub fn $name() -> $kind {
            $value
        }
    )*};
}

constants! {
    world: MPI_Comm = MPI_Comm(constants().comm_world);
    comm_self: MPI_Comm = MPI_Comm(constants().comm_self);
    comm_null: MPI_Comm = MPI_Comm(constants().comm_null);
    byte: MPI_Datatype = MPI_Datatype(constants().uint8_t);
    datatype_null: MPI_Datatype = MPI_Datatype(constants().datatype_null);
    request_null: MPI_Request = MPI_Request(constants().request_null);
    message_no_proc: MPI_Message = MPI_Message(constants().message_no_proc);
    info_null: MPI_Info = MPI_Info(constants().info_null);
    file_null: MPI_File = MPI_File(constants().file_null);
    errors_return: MPI_Errhandler = MPI_Errhandler(constants().errors_return);
    any_source: c_int = constants().any_source;
    any_tag: c_int = constants().any_tag;
    root: c_int = constants().root;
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
    rank != constants().proc_null
}

pub fn rank(comm: MPI_Comm) -> c_int {
    if comm == comm_null() { 0 } else { ask!(PMPI_Comm_rank(comm) -> rank) }
}

pub fn size(comm: MPI_Comm) -> c_int {
    if comm == comm_null() { 0 } else { ask!(PMPI_Comm_size(comm) -> size) }
}

pub fn is_inter(comm: MPI_Comm) -> bool {
    comm != comm_null() && ask!(PMPI_Comm_test_inter(comm) -> flag) != 0
}

/// How many ranks can be addressed through `comm`: those of the other group, if it is an intercommunicator.
pub fn peer_count(comm: MPI_Comm) -> c_int {
    if is_inter(comm) { ask!(PMPI_Comm_remote_size(comm) -> size) } else { size(comm) }
}

pub fn type_size(datatype: MPI_Datatype) -> u64 {
    u64::try_from(ask!(PMPI_Type_size_x(datatype) -> size)).unwrap_or(0)
}

pub fn allows_concurrent_calls() -> bool {
    ask!(PMPI_Query_thread() -> level) >= constants().thread_multiple
}

pub fn was_spawned() -> bool {
    let mut parent = comm_null();
    // SAFETY: the output is ours.
    unsafe { PMPI_Comm_get_parent(&mut parent) };
    parent != comm_null()
}

/// Whether `code`, which MPI has just returned, says that each status has its own error.
pub fn is_error_in_status(code: c_int) -> bool {
    ask!(PMPI_Error_class(code) -> class) == constants().err_in_status
}

/// Whether `code`, which MPI has just returned, says that a message was longer than its buffer.
pub fn is_truncation(code: c_int) -> bool {
    ask!(PMPI_Error_class(code) -> class) == constants().err_truncate
}

pub enum Topology {
    Cartesian { dimensions: c_int },
    Graph { sources: c_int, destinations: c_int },
}

pub fn topology(comm: MPI_Comm) -> Topology {
    let kind = if comm == comm_null() { 0 } else { ask!(PMPI_Topo_test(comm) -> kind) };
    if kind == constants().cart {
        return Topology::Cartesian { dimensions: ask!(PMPI_Cartdim_get(comm) -> dimensions) };
    }
    let (sources, destinations) = if kind == constants().graph {
        let own = rank(comm);
        let neighbours = ask!(PMPI_Graph_neighbors_count(comm, own) -> neighbours);
        (neighbours, neighbours)
    } else if kind == constants().dist_graph {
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
        (comm != comm_null()).then(|| Self::made_by(|group| unsafe { get(comm, group) }))?
    }

    /// All processes that a session knows.
    pub fn of_session(session: MPI_Session) -> Option<Self> {
        // SAFETY: the session is alive, by the rule of this module, and the output is ours.
        Self::made_by(|group| unsafe { PMPI_Group_from_session_pset(session, c"mpi://WORLD".as_ptr(), group) })
    }

    /// `make` is a call of MPI's that gives a new group.
    fn made_by(make: impl FnOnce(&mut MPI_Group) -> c_int) -> Option<Self> {
        let mut group = MPI_Group(constants().group_null);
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
