//! What a timer does in a parallel program. For MPI calls, it refines their [`Kind`].

use rtau_writer::calls::{Kind, operation};

/// What a timer does, and so what it can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Not an MPI call, or one that involves no other rank.
    Work,
    /// A parallel region of OpenMP's.
    Region,
    /// `MPI_Init`, or a call that sets up a session.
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
        match Kind::of(name) {
            _ if name == "MPI Collective Sync" => return Self::Sync,
            Kind::StartUp if operation(name).ends_with("inalize") => return Self::Finalize,
            Kind::StartUp => return Self::Init,
            Kind::Local => return Self::Work,
            Kind::Rendezvous => return Self::Rendezvous,
            Kind::OwnFile => return Self::OwnFile,
            Kind::SharedFile => return Self::SharedFile,
            Kind::Post | Kind::Wait => {}
        }
        match operation(name) {
            "Isend" | "Issend" | "Irsend" | "Ibsend" | "Bsend" | "Irecv" | "Imrecv" | "Isendrecv"
            | "Isendrecv_replace" | "Start" | "Startall" => Self::Post,
            "Send" | "Ssend" | "Rsend" | "Sendrecv" | "Sendrecv_replace" => Self::Send,
            "Recv" | "Mrecv" | "Wait" | "Waitall" | "Waitany" | "Waitsome" => Self::Receive,
            "Probe" | "Mprobe" => Self::Probe,
            "Bcast" | "Reduce" | "Gather" | "Gatherv" | "Scatter" | "Scatterv" | "Scan" | "Exscan" | "Allgatherv"
            | "Alltoallv" | "Alltoallw" | "Reduce_scatter" => Self::Collective,
            call if subgroups.iter().any(|start| call.starts_with(start)) => Self::Subgroup,
            _ => Self::Other,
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
