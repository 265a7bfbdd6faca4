//! Partitioned sends and receives. Both sides must agree on the size and there are no wildcards, so the message is
//! known when the request is made.

use super::arguments::Pointer;
use super::datatypes::Data;
use super::handles::{MPI_Comm, MPI_Request};
use super::requests::{self, Request};
use super::tracing::{self, Ticket};
use super::{Real, communicators, on_success, query};
use rtau::__private::mpi::Message;
use std::ffi::c_int;

/// The other end's rank, the tag and the communicator.
type Address = (c_int, c_int, MPI_Comm);

pub fn prepare_send(data: Data, to @ (.., comm): Address, request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    let ticket = |message| tracing::ticket(|| Ticket::to_send_partitions(comm, message));
    let prepare = |message| Request::send(message).persistent().with_ticket(ticket(message));
    on_success(real, || requests::note(request, message(data, to).map(prepare)))
}

pub fn prepare_receive(
    data: Data,
    from @ (.., comm): Address,
    request: Pointer<MPI_Request>,
    real: impl Real,
) -> c_int {
    let ticket = |message| tracing::ticket(|| Ticket::to_receive_partitions(comm, message));
    let prepare = |message| Request::partitioned_receive(message).with_ticket(ticket(message));
    on_success(real, || requests::note(request, message(data, from).map(prepare)))
}

fn message(data: Data, (rank, tag, comm): Address) -> Option<Message> {
    query::is_process(rank).then(|| Message { peer: communicators::world_rank(comm, rank), tag, bytes: data.bytes() })
}
