//! What a timer does in a parallel program. MPI calls are told apart by their names here, and nowhere else.

/// What a timer does, and so what it can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Not an MPI call.
    Work,
    /// Nor is this: a parallel region of OpenMP's.
    Region,
    /// `MPI_Init` or `MPI_Init_thread`.
    Init,
    Finalize,
    /// Starts a transfer, and waits for nobody.
    Post,
    /// May wait for its receiver, and `MPI_Sendrecv` for its sender too.
    Send,
    /// Waits for what it receives or completes.
    Receive,
    /// Waits for the message that the next receive takes.
    Probe,
    /// No rank leaves it before all have entered.
    Rendezvous,
    /// A blocking collective that some ranks may leave early.
    Collective,
    /// Reads or writes a file without the other ranks.
    OwnFile,
    /// Any other file call. It may hold the wait for other ranks, so its longest time blames nobody.
    SharedFile,
    /// Can make a communicator of only some ranks.
    Subgroup,
    /// TAU's `MPI Collective Sync`, which is part of the inclusive time of the program's own call.
    Sync,
    /// Any other MPI call.
    Other,
}

impl Role {
    pub(super) fn of_mpi_call(name: &str) -> Self {
        let subgroups = ["Comm_split", "Comm_create", "Cart_sub", "Intercomm_", "Comm_spawn"];
        match operation(name) {
            _ if name == "MPI Collective Sync" => Self::Sync,
            "Init" | "Init_thread" => Self::Init,
            "Finalize" => Self::Finalize,
            "Isend" | "Issend" | "Irsend" | "Ibsend" | "Bsend" | "Irecv" | "Imrecv" | "Isendrecv"
            | "Isendrecv_replace" | "Start" | "Startall" => Self::Post,
            "Send" | "Ssend" | "Rsend" | "Sendrecv" | "Sendrecv_replace" => Self::Send,
            "Recv" | "Mrecv" | "Wait" | "Waitall" | "Waitany" | "Waitsome" => Self::Receive,
            "Probe" | "Mprobe" => Self::Probe,
            "Barrier" | "Allreduce" | "Allgather" | "Alltoall" | "Reduce_scatter_block" => Self::Rendezvous,
            "Bcast" | "Reduce" | "Gather" | "Gatherv" | "Scatter" | "Scatterv" | "Scan" | "Exscan" | "Allgatherv"
            | "Alltoallv" | "Alltoallw" | "Reduce_scatter" => Self::Collective,
            "Comm_create_keyval" | "Comm_create_errhandler" => Self::Other,
            call if subgroups.iter().any(|start| call.starts_with(start)) => Self::Subgroup,
            call if !call.starts_with("File_") => Self::Other,
            call if call.contains("_all") || call.contains("_ordered") => Self::SharedFile,
            call if call.contains("read") || call.contains("write") => Self::OwnFile,
            _ => Self::SharedFile,
        }
    }

    pub fn is_startup(self) -> bool {
        matches!(self, Self::Init | Self::Finalize)
    }

    /// Whether a trace can show whom it waits for.
    pub fn blocks(self) -> bool {
        self.is_startup()
            || matches!(self, Self::Send | Self::Receive | Self::Probe | Self::Rendezvous | Self::Collective)
    }
}

/// `Send` for `MPI_Send()` and `MPI_Send_c()`.
fn operation(name: &str) -> &str {
    let name = name.split(['(', ' ']).next().unwrap_or_default();
    name.trim_start_matches("MPI_").trim_end_matches("_c")
}
