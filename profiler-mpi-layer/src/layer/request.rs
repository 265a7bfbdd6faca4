//! What a request stands for, and what its start and its completion count.

use super::communicators::Peers;
use super::counting::{count_read, count_sent, received_bytes};
use super::query;
use super::status::Status;
use super::tracing::Ticket;
use rtau::__private::EventSite;
use rtau::__private::mpi::{Call, Message, host};
use std::{ffi::c_int, sync::Arc};

pub struct Request {
    kind: Kind,
    life: Life,
    /// As much as is known before completion.
    message: Message,
    /// For the trace of a wildcard receive outside `MPI_COMM_WORLD`.
    senders: Option<Arc<Peers>>,
    /// For a persistent collective.
    event: Option<&'static EventSite>,
    /// For the trace, if there is one.
    ticket: Option<Box<Ticket>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Send,
    Receive,
    WildcardReceive,
    PartitionedReceive,
    Collective,
    FileRead,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    /// Under way, and freed by its completion.
    Once,
    /// Persistent, and not started.
    Idle,
    /// Persistent, and under way.
    Started,
}

/// A world rank and a tag, where an unknown peer and a negative tag are wildcards.
pub type Awaited = (u32, c_int);

const NO_MESSAGE: Message = Message { peer: Message::UNKNOWN_PEER, tag: 0, bytes: 0 };

impl Request {
    #[inline]
    fn new(kind: Kind, message: Message) -> Self {
        Self { kind, life: Life::Once, message, senders: None, event: None, ticket: None }
    }

    #[inline]
    pub fn send(message: Message) -> Self {
        Self::new(Kind::Send, message)
    }

    #[inline]
    pub fn receive(peer: u32, tag: c_int) -> Self {
        Self::new(Kind::Receive, Message { peer, tag, bytes: 0 })
    }

    #[inline]
    pub fn wildcard_receive(senders: Option<Arc<Peers>>, tag: c_int) -> Self {
        Self { senders, ..Self::new(Kind::WildcardReceive, Message { tag, ..NO_MESSAGE }) }
    }

    /// Both sides must agree on its size and there are no wildcards, so the message is known beforehand.
    pub fn partitioned_receive(message: Message) -> Self {
        Self::new(Kind::PartitionedReceive, message).persistent()
    }

    pub fn persistent_collective(event: &'static EventSite, bytes: u64) -> Self {
        Self { event: Some(event), ..Self::new(Kind::Collective, Message { bytes, ..NO_MESSAGE }).persistent() }
    }

    pub fn collective() -> Self {
        Self::new(Kind::Collective, NO_MESSAGE)
    }

    pub fn file_read() -> Self {
        Self::new(Kind::FileRead, NO_MESSAGE)
    }

    pub fn persistent(self) -> Self {
        Self { life: Life::Idle, ..self }
    }

    #[inline(always)]
    pub fn with_ticket(self, ticket: Option<Box<Ticket>>) -> Self {
        Self { ticket, ..self }
    }

    /// For a receive that MPI has just queued.
    #[inline(always)]
    pub fn posted(mut self) -> Self {
        self.post();
        self
    }

    #[inline(always)]
    fn post(&mut self) {
        if let Some(ticket) = &mut self.ticket {
            let has_wildcard = self.kind == Kind::WildcardReceive || self.message.tag == query::any_tag();
            ticket.post((!has_wildcard).then_some((self.message.peer, self.message.tag)));
        }
    }

    /// Whom a wait for this request waits for, if it is a point-to-point operation under way.
    #[cold]
    fn awaited(&self) -> Option<Awaited> {
        let has_peer = self.life != Life::Idle && !matches!(self.kind, Kind::Collective | Kind::FileRead);
        has_peer.then_some((self.message.peer, self.message.tag))
    }

    pub fn start(&mut self, call: &Call) {
        self.life = Life::Started;
        self.post();
        if let Some(ticket) = &mut self.ticket {
            ticket.start(call, self.message);
        }
        if let Some(event) = self.event {
            call.event(event, self.message.bytes);
        } else if self.kind == Kind::Send {
            count_sent(call, Some(self.message));
        }
    }

    /// `status` is `None` if the operation failed. Tells whether the request lives on.
    fn complete(&mut self, call: &Call, status: Option<Status>) -> bool {
        if let Some(status) = status.filter(|_| self.life != Life::Idle) {
            self.count_completion(call, status);
        }
        if self.life == Life::Started {
            self.life = Life::Idle;
        }
        self.life == Life::Idle
    }

    /// What withdraws it from the trace's queue, if it is cancelled.
    pub fn ticket(&self) -> Option<(Ticket, Message)> {
        Some((**self.ticket.as_ref()?, self.message))
    }

    fn count_completion(&self, call: &Call, status: Status) {
        let bytes = match self.kind {
            Kind::Receive | Kind::WildcardReceive if !status.is_cancelled() => received_bytes(status),
            Kind::PartitionedReceive => Some(self.message.bytes),
            Kind::FileRead => return count_read(call, status),
            _ => None,
        };
        if let Some(ticket) = &self.ticket {
            ticket.complete(call, bytes.filter(|_| host().tracks_messages()).map(|bytes| self.received(status, bytes)));
        }
        if let Some(bytes) = bytes {
            call.received_in_wait(bytes);
        }
    }

    fn received(&self, status: Status, bytes: u64) -> Message {
        let peer = match &self.senders {
            _ if self.kind == Kind::PartitionedReceive => return self.message,
            Some(senders) => senders.world_rank(status.source()),
            None if self.kind == Kind::Receive => self.message.peer,
            None => status.source().cast_unsigned(),
        };
        Message { peer, tag: status.tag(), bytes }
    }
}

/// A request as the table holds it. Two words stay in registers, and most requests need no more.
pub enum Entry {
    /// Its message has been counted, and is not traced.
    Send(Address),
    /// Its status has all that will be counted.
    Receive(Address),
    Other(Box<Request>),
}

/// A world rank and a tag.
#[derive(Clone, Copy)]
pub struct Address(u64);

impl Address {
    #[inline(always)]
    fn of(message: Message) -> Self {
        Self(u64::from(message.peer) << 32 | u64::from(message.tag.cast_unsigned()))
    }

    #[inline(always)]
    fn message(self) -> Message {
        Message { peer: (self.0 >> 32) as u32, tag: self.0 as c_int, bytes: 0 }
    }

    #[inline(always)]
    fn awaited(self) -> Awaited {
        (self.message().peer, self.message().tag)
    }
}

impl Entry {
    #[inline(always)]
    pub fn new(request: Request) -> Self {
        match request {
            Request { life: Life::Once, ticket: None, senders: None, kind, message, .. } => match kind {
                Kind::Send => Self::Send(Address::of(message)),
                Kind::Receive | Kind::WildcardReceive => Self::Receive(Address::of(message)),
                _ => Self::Other(Box::new(request)),
            },
            _ => Self::Other(Box::new(request)),
        }
    }

    pub fn into_request(self) -> Request {
        match self {
            Self::Send(to) => Request::send(to.message()),
            Self::Receive(from) => Request::new(Kind::Receive, from.message()),
            Self::Other(request) => *request,
        }
    }

    #[inline(always)]
    pub fn awaited(&self) -> Option<Awaited> {
        match self {
            Self::Send(address) | Self::Receive(address) => Some(address.awaited()),
            Self::Other(request) => request.awaited(),
        }
    }

    /// `status` is `None` if the operation failed. Gives the entry back if the request lives on.
    #[inline(always)]
    pub fn complete(self, call: &Call, status: Option<Status>) -> Option<Self> {
        match self {
            Self::Send(_) => None,
            Self::Receive(_) => {
                call.received_in_wait(received_bytes(status.filter(|status| !status.is_cancelled())?)?);
                None
            }
            Self::Other(request) => complete_other(request, call, status).map(Self::Other),
        }
    }
}

#[cold]
#[inline(never)]
fn complete_other(mut request: Box<Request>, call: &Call, status: Option<Status>) -> Option<Box<Request>> {
    request.complete(call, status).then_some(request)
}
