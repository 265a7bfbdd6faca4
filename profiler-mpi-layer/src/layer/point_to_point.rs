//! Sends and receives. A send counts in the call that starts it, with the size of its buffer. A receive counts when it
//! completes, with the size and the source in its status.

use super::arguments::Pointer;
use super::communicators::{self, Peers};
use super::counting::{count_sent, received_bytes};
use super::datatypes::Data;
use super::handles::{MPI_Comm, MPI_Request};
use super::requests::{self, Request};
use super::status::Status;
use super::tracing::{self, Ticket};
use super::{Real, library, on_success, query};
use rtau::__private::mpi::{Call, Message, host};
use std::{ffi::c_int, sync::Once};

/// The other end of a message, as a call names it.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub rank: c_int,
    tag: c_int,
    pub comm: MPI_Comm,
    /// `rank` in `MPI_COMM_WORLD`, once it has been looked up.
    peer: Option<u32>,
}

#[inline]
pub fn envelope(rank: c_int, tag: c_int, comm: MPI_Comm) -> Envelope {
    Envelope { rank, tag, comm, peer: None }
}

impl Envelope {
    /// Says whom a blocking call is about to wait for. MPI has not checked the arguments yet.
    #[inline(always)]
    pub fn announce(&mut self, call: &Call) {
        if names_a_process(self.rank) {
            self.peer = communicators::world_rank_if_alive(self.comm, self.rank);
            self.peer.inspect(|&peer| call.waits_for(peer, self.tag));
        } else if self.rank == query::any_source() {
            call.waits_for(Message::UNKNOWN_PEER, self.tag);
        }
    }

    /// The world rank of the other end, which a call that has succeeded knew as `rank`.
    #[inline(always)]
    pub fn world_rank(self, rank: c_int) -> u32 {
        self.peer.unwrap_or_else(|| communicators::world_rank(self.comm, rank))
    }

    #[inline(always)]
    fn message(self, data: Data) -> Option<Message> {
        if !names_a_process(self.rank) {
            return None;
        }
        Some(Message { peer: self.world_rank(self.rank), tag: self.tag, bytes: data.bytes() })
    }

    /// Counts the message of a call that sends it at once.
    #[inline(always)]
    fn count_sent(self, call: &Call, data: Data) -> Option<Message> {
        let message = self.message(data);
        count_sent(call, message);
        tracing::sent(call, self.comm, message);
        message
    }

    /// It has yet to be [posted](Request::posted).
    #[inline(always)]
    fn receive_request(self) -> Option<Request> {
        let ticket = || tracing::ticket(move || Ticket::to_receive(self.comm));
        if self.rank == query::any_source() {
            let senders = (tracing::is_on() && self.comm != query::world()).then(|| Peers::of(self.comm));
            Some(Request::wildcard_receive(senders, self.tag).with_ticket(ticket()))
        } else {
            query::is_process(self.rank)
                .then(|| Request::receive(self.world_rank(self.rank), self.tag).with_ticket(ticket()))
        }
    }
}

/// False for `MPI_ANY_SOURCE` and `MPI_PROC_NULL`, which every MPI makes negative.
#[inline(always)]
fn names_a_process(rank: c_int) -> bool {
    rank >= 0
}

/// Counts the message of a blocking receive, and gives it if a trace needs it.
#[inline(always)]
pub fn count_received(call: &Call, status: Status, world_rank: impl FnOnce(c_int) -> u32) -> Option<Message> {
    let bytes = received_bytes(status)?;
    call.received(bytes);
    (tracing::is_on() && host().tracks_messages()).then(|| Message {
        peer: world_rank(status.source()),
        tag: status.tag(),
        bytes,
    })
}

#[inline]
pub fn send(call: &Call, data: Data, mut to: Envelope, real: impl Real) -> c_int {
    to.announce(call);
    on_success(real, || _ = to.count_sent(call, data))
}

#[inline]
pub fn post_send(call: &Call, data: Data, to: Envelope, request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    on_success(real, || requests::note(request, to.count_sent(call, data).map(Request::send)))
}

pub fn prepare_send(data: Data, to: Envelope, request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    let prepare =
        |message| Request::send(message).persistent().with_ticket(tracing::ticket(|| Ticket::to_send(to.comm)));
    on_success(real, || requests::note(request, to.message(data).map(prepare)))
}

#[inline]
pub fn receive(call: &Call, mut from: Envelope, status: Status, real: impl Real) -> c_int {
    from.announce(call);
    on_success(real, || count_blocking_receive(call, from, status))
}

#[inline]
fn count_blocking_receive(call: &Call, from: Envelope, status: Status) {
    if query::is_process(from.rank) {
        tracing::received(call, from.comm, count_received(call, status, |sender| from.world_rank(sender)));
    }
}

#[inline]
pub fn post_receive(from: Envelope, request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    #[cold]
    #[inline(never)]
    fn note_any(rank: c_int, tag: c_int, comm: MPI_Comm, request: Pointer<MPI_Request>) {
        requests::note(request, envelope(rank, tag, comm).receive_request().map(Request::posted));
    }
    on_success(real, || {
        if !names_a_process(from.rank) || tracing::is_on() {
            return note_any(from.rank, from.tag, from.comm, request);
        }
        requests::note(request, Some(Request::receive(from.world_rank(from.rank), from.tag)));
    })
}

pub fn prepare_receive(from: Envelope, request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    on_success(real, || requests::note(request, from.receive_request().map(Request::persistent)))
}

#[inline]
pub fn exchange(
    call: &Call,
    data: Data,
    mut to: Envelope,
    mut from: Envelope,
    status: Status,
    real: impl Real,
) -> c_int {
    if query::is_process(from.rank) { &mut from } else { &mut to }.announce(call);
    on_success(real, || {
        to.count_sent(call, data);
        count_blocking_receive(call, from, status);
    })
}

pub fn post_exchange(
    call: &Call,
    data: Data,
    to: Envelope,
    from: Envelope,
    request: Pointer<MPI_Request>,
    real: impl Real,
) -> c_int {
    let send = || on_success(real, || _ = to.count_sent(call, data));
    if library::is_open_mpi() {
        return post_receive(from, request, send);
    }
    // MPICH, from 4.0 to 5.0 at least, completes this request with the status of whichever request last used its memory.
    static NOTED: Once = Once::new();
    NOTED.call_once(|| host().note("MPI_Isendrecv", "its receives are not counted with this MPI"));
    // The receive still takes a message, and with it a number in the trace.
    on_success(|| requests::create(request, send), || drop(from.receive_request().map(Request::posted)))
}
