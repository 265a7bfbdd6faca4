//! Probes, and the receives of matched messages, which name no communicator: the sender is kept from the probe.

use super::arguments::{Pointer, Until};
use super::handles::{MPI_Message, MPI_Request};
use super::point_to_point::{Envelope, count_received};
use super::requests::{self, Request};
use super::shared::Shared;
use super::status::Status;
use super::table::Table;
use super::tracing::{self, Ticket};
use super::{Real, on_success, query};
use rtau::__private::mpi::{Call, Message};
use std::ffi::c_int;

/// The sender's world rank, the tag, and what a trace needs.
type Sender = (u32, c_int, Option<Box<Ticket>>);

/// The messages that have been matched and not yet received.
static MATCHED: Shared<Table<Sender>> = Shared::new(Table::new());

pub fn probe(call: &Call, mut from: Envelope, real: impl Real) -> c_int {
    from.announce(call);
    real()
}

pub fn poll(call: &Call, source: c_int, until: Until, real: impl Real) -> c_int {
    if source == query::any_source() {
        call.takes_any();
    }
    until.poll(call, real)
}

pub fn claim(
    call: &Call,
    mut from: Envelope,
    until: Until,
    message: Pointer<MPI_Message>,
    status: Status,
    real: impl Real,
) -> c_int {
    if until.blocks() {
        from.announce(call);
    }
    on_success(real, || {
        if query::is_process(from.rank)
            && until.is_done()
            && let Some(message) = message.get()
        {
            let (peer, tag) = (from.world_rank(status.source()), status.tag());
            let sender = (peer, tag, tracing::ticket(|| Ticket::matched(from.comm, peer, tag)));
            MATCHED.with(|matched| matched.insert(message.0, sender));
        }
    })
}

/// To be called before the receive, which frees the handle. `None` is the message from `MPI_PROC_NULL`.
fn take_sender(message: Pointer<MPI_Message>) -> Option<Sender> {
    let message = message.get().filter(|&message| message != query::message_no_proc())?;
    Some(MATCHED.with(|matched| matched.remove(message.0)).unwrap_or((Message::UNKNOWN_PEER, query::any_tag(), None)))
}

pub fn receive(call: &Call, message: Pointer<MPI_Message>, status: Status, real: impl Real) -> c_int {
    let Some((peer, tag, ticket)) = take_sender(message) else { return real() };
    call.waits_for(peer, tag);
    on_success(real, || {
        let message = count_received(call, status, |_| peer);
        ticket.inspect(|ticket| ticket.complete(call, message));
    })
}

pub fn post_receive(message: Pointer<MPI_Message>, request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    let receive = take_sender(message).map(|(peer, tag, ticket)| Request::receive(peer, tag).with_ticket(ticket));
    on_success(real, || requests::note(request, receive))
}
