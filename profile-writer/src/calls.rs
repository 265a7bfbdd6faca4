//! What an MPI call can spend its time on, by its name.

use crate::names::is_mpi_startup;

/// The kinds that the runtime and the readers both tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It starts or ends MPI.
    StartUp,
    /// It involves no other rank, and so is work.
    Local,
    /// It starts a transfer, and waits for nobody.
    Post,
    /// It can wait for some other ranks.
    Wait,
    /// No rank leaves it before all have entered.
    Rendezvous,
    /// It reads or writes a file without the other ranks.
    OwnFile,
    /// Any other file call. It may hold the wait for other ranks.
    SharedFile,
}

/// Whole names, and with a `*` their starts.
const LOCAL: &str = "Pack* Unpack* Reduce_local Type_* Group_* Info_* Op_* Status_* Error* Add_error_* Attr_* Keyval_* Get_address \
    Get_count Get_elements* Get_version Get_library_version Get_processor_name Wtime Wtick Alloc_mem Free_mem Dims_create \
    Initialized Finalized Query_thread Is_thread_main Pcontrol Buffer_attach Test_cancelled Topo_test Cartdim_get Cart_get \
    Cart_rank Cart_coords Cart_shift Graph_get Graph_neighbors* Graphdims_get Dist_graph_neighbors* Comm_rank Comm_size \
    Comm_group Comm_compare Comm_test_inter Comm_remote_* Comm_get_* Comm_set_attr Comm_set_name Comm_set_errhandler \
    Comm_delete_attr Comm_create_keyval Comm_create_errhandler Comm_free_keyval Session_get_* Address Aint_*";
const POST: &str = "Isend* Issend Irsend Ibsend Bsend Irecv Imrecv Start Startall Ibarrier Ibcast Iall* Igather* Iscatter* \
    Ireduce* Iscan Iexscan Ineighbor_* Comm_idup* Put Get Accumulate Get_accumulate Rput Rget* Raccumulate Pready* Cancel \
    Request_free";
const RENDEZVOUS: &str = "Barrier Allreduce Allgather Alltoall Reduce_scatter_block";

impl Kind {
    /// `name` is a timer's, such as `MPI_Send()`.
    pub fn of(name: &str) -> Self {
        let call = operation(name);
        let fits = |known: &str| known.strip_suffix('*').map_or(known == call, |start| call.starts_with(start));
        let is_in = |list: &str| list.split_ascii_whitespace().any(fits);
        match () {
            () if is_mpi_startup(name) => Self::StartUp,
            () if is_in(LOCAL) => Self::Local,
            () if is_in(POST) || call.ends_with("_init") => Self::Post,
            () if is_in(RENDEZVOUS) => Self::Rendezvous,
            () if !call.starts_with("File_") => Self::Wait,
            () if call.contains("_all") || call.contains("_ordered") => Self::SharedFile,
            () if call.contains("read") || call.contains("write") => Self::OwnFile,
            () => Self::SharedFile,
        }
    }

    /// Whether a part of its time can be waiting for other ranks.
    #[inline]
    pub fn can_wait(self) -> bool {
        matches!(self, Self::Wait | Self::Rendezvous | Self::SharedFile)
    }

    /// The most nanoseconds that even a slow network or disk takes. A call that always takes longer always waits.
    pub fn longest_transfer(self, bytes: u64) -> u64 {
        let (latency, per_byte) = if self == Self::SharedFile { (5_000_000, 100) } else { (200_000, 20) };
        bytes.saturating_mul(per_byte).saturating_add(latency)
    }
}

/// `Send` for `MPI_Send()` and `MPI_Send_c()`.
pub fn operation(name: &str) -> &str {
    let name = name.split(['(', ' ']).next().unwrap_or_default();
    name.trim_start_matches("MPI_").trim_end_matches("_c")
}

#[cfg(test)]
mod tests {
    use super::{Kind::*, *};

    #[test]
    fn names_that_start_alike_are_told_apart() {
        let names = [
            "Get",
            "Get_count",
            "Iprobe",
            "Isend_c",
            "Send_init",
            "Session_init",
            "Alltoall",
            "Alltoallv",
            "File_iwrite",
            "File_open",
        ];
        let expected = [Post, Local, Wait, Post, Post, StartUp, Rendezvous, Wait, OwnFile, SharedFile];
        assert_eq!(names.map(|name| Kind::of(&format!("MPI_{name}()"))), expected);
    }
}
