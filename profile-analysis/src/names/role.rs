//! What an MPI call can wait for, by its name.

use crate::{TimerKind, TimerName};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// Not an MPI call.
    Work,
    /// `MPI_Init` or `MPI_Finalize`, which the report leaves out.
    Startup,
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
    /// Any other MPI call.
    Other,
}

impl Role {
    pub fn of(timer: &TimerName) -> Self {
        match timer.kind {
            TimerKind::Mpi => {}
            TimerKind::MpiStartup => return Self::Startup,
            _ => return Self::Work,
        }
        match operation(timer) {
            "Isend" | "Issend" | "Irsend" | "Ibsend" | "Bsend" | "Irecv" | "Imrecv" | "Isendrecv"
            | "Isendrecv_replace" | "Start" | "Startall" => Self::Post,
            "Send" | "Ssend" | "Rsend" | "Sendrecv" | "Sendrecv_replace" => Self::Send,
            "Recv" | "Mrecv" | "Wait" | "Waitall" | "Waitany" | "Waitsome" => Self::Receive,
            "Probe" | "Mprobe" => Self::Probe,
            "Barrier" | "Allreduce" | "Allgather" | "Alltoall" | "Reduce_scatter_block" => Self::Rendezvous,
            "Bcast" | "Reduce" | "Gather" | "Gatherv" | "Scatter" | "Scatterv" | "Scan" | "Exscan" | "Allgatherv"
            | "Alltoallv" | "Alltoallw" | "Reduce_scatter" => Self::Collective,
            _ => Self::Other,
        }
    }

    pub fn blocks(self) -> bool {
        !matches!(self, Self::Work | Self::Post | Self::Other)
    }
}

/// Whether the call can make a communicator of only some ranks.
pub(super) fn makes_subgroups(timer: &TimerName) -> bool {
    let starts = ["Comm_split", "Comm_create", "Cart_sub", "Intercomm_", "Comm_spawn"];
    let operation = operation(timer);
    timer.kind == TimerKind::Mpi
        && starts.iter().any(|start| operation.starts_with(start))
        && !matches!(operation, "Comm_create_keyval" | "Comm_create_errhandler")
}

/// `Send` for `MPI_Send()` and `MPI_Send_c()`.
fn operation(timer: &TimerName) -> &str {
    let name = timer.name.split(['(', ' ']).next().unwrap_or_default();
    name.trim_start_matches("MPI_").trim_end_matches("_c")
}
