//! Gives a new request its [`Ticket`], so that the trace shows which call completes it.

use super::arguments::Pointer;
use super::datatypes::Data;
use super::handles::{MPI_Comm, MPI_Request};
use super::tracing::{CHANNELS, Ticket, is_on, next_part, traffic};
use super::{Real, communicators, identities, on_success, query, requests};
use rtau::__private::mpi::{Call, Message, Traffic, TrafficKind};
use std::ffi::c_int;

/// Follows the non-blocking send that `real` starts and traces, so that the trace shows which call completes it.
#[inline(always)]
pub fn post_send(
    data: Data,
    (rank, tag, comm): (c_int, c_int, MPI_Comm),
    request: Pointer<MPI_Request>,
    real: impl Real,
) -> c_int {
    #[cold]
    #[inline(never)]
    fn follow(bytes: u64, rank: c_int, tag: c_int, comm: MPI_Comm, request: Pointer<MPI_Request>) {
        let (communicator, peer) = (identities::of(comm), communicators::world_rank(comm, rank));
        if let sequence @ Some(_) = CHANNELS.with(|channels| channels.latest_send((communicator, peer, tag))) {
            let sent = traffic(TrafficKind::Send, Message { peer, tag, bytes }, communicator, sequence);
            requests::attach_ticket(request, Ticket::Send(communicator, Some(sent)), false);
        }
    }
    on_success(real, || {
        if is_on() && query::is_process(rank) {
            follow(data.bytes(), rank, tag, comm, request);
        }
    })
}

#[inline(always)]
pub fn post_collective(
    call: &Call,
    comm: MPI_Comm,
    root: Option<c_int>,
    request: Pointer<MPI_Request>,
    real: impl Real,
) -> c_int {
    on_success(real, || {
        if let Some(part) = next_part(TrafficKind::CollectiveStart, comm, root) {
            call.trace(&part);
            requests::attach_ticket(request, Ticket::Collective(part), false);
        }
    })
}

/// Ranks may start persistent collectives in different orders, so each counts as a communicator of its own.
pub fn prepare_collective(
    comm: MPI_Comm,
    root: Option<c_int>,
    request: Pointer<MPI_Request>,
    real: impl Real,
) -> c_int {
    on_success(real, || {
        if let Some(part) = next_part(TrafficKind::CollectiveStart, comm, root) {
            let communicator = identities::of_persistent(part.communicator, part.sequence);
            // The first start makes it 0.
            requests::attach_ticket(
                request,
                Ticket::Collective(Traffic { communicator, sequence: u64::MAX, ..part }),
                true,
            );
        }
    })
}
