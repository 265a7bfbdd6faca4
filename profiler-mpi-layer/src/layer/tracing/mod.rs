//! What a trace says of messages and collectives, so that a reader can find their parts on other ranks.
//!
//! Numbering goes on in paused and excluded calls, so that the ranks' numbers agree whatever each records.

mod channels;
pub mod truncation;

use self::channels::{Channel, Channels, Order};
use super::handles::MPI_Comm;
pub use super::shared::is_tracing as is_on;
use super::shared::{IS_TRACING, Shared};
use super::transport::Ranks;
use super::{Real, SUCCESS, communicators, identities, query};
use rtau::__private::mpi::{Call, Message, Traffic, TrafficKind, host};
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

pub static CHANNELS: Shared<Channels> = Shared::new(Channels::new());
/// Kept from the first comparison of the clocks for the second.
static JOB: Shared<Option<Ranks>> = Shared::new(None);

/// To be called once the runtime knows the world.
pub fn start() {
    if host().traces() {
        identities::start();
        IS_TRACING.store(true, Relaxed);
        let job = Ranks::default();
        host().align_clocks(&job, false);
        JOB.with(|kept| *kept = Some(job));
    }
}

/// To be called before MPI is finalised. A rank that is failing waits for nobody.
pub fn finish() {
    let job = JOB.with(Option::take).filter(|_| IS_TRACING.swap(false, Relaxed) && !std::thread::panicking());
    job.inspect(|job| host().align_clocks(job, true));
}

/// What the trace must remember of a request or a matched message.
#[derive(Clone, Copy)]
pub enum Ticket {
    /// A send on this communicator, with the message that it last started.
    Send(u64, Option<Traffic>),
    Receive(u64, Order),
    Collective(Traffic),
}

/// The ticket, if there is a trace with messages.
#[inline(always)]
pub fn ticket(make: impl FnOnce() -> Ticket) -> Option<Box<Ticket>> {
    #[cold]
    #[inline(never)]
    fn boxed(make: impl FnOnce() -> Ticket) -> Option<Box<Ticket>> {
        host().tracks_messages().then(|| Box::new(make()))
    }
    if is_on() { boxed(make) } else { None }
}

impl Ticket {
    pub fn to_send(comm: MPI_Comm) -> Self {
        Self::Send(identities::of(comm), None)
    }

    /// For a receive that has yet to be [started](Self::start).
    pub fn to_receive(comm: MPI_Comm) -> Self {
        Self::Receive(identities::of(comm), Order::Last)
    }

    pub fn to_send_partitions(comm: MPI_Comm, message: Message) -> Self {
        Self::Send(partitioned_pair(comm, message, Channels::send), None)
    }

    pub fn to_receive_partitions(comm: MPI_Comm, message: Message) -> Self {
        let count = |channels: &mut Channels, channel| channels.receive(channel, Order::Last);
        Self::Receive(partitioned_pair(comm, message, count), Order::Last)
    }

    /// For the message that a probe has just matched.
    pub fn matched(comm: MPI_Comm, peer: u32, tag: c_int) -> Self {
        let communicator = identities::of(comm);
        let sequence = CHANNELS.with(|channels| channels.receive((communicator, peer, tag), Order::Last));
        Self::Receive(communicator, Order::Numbered(sequence))
    }

    /// Takes a receive's place in the queue. `from` is `None` if it has a wildcard.
    pub fn post(&mut self, from: Option<(u32, c_int)>) {
        if let Self::Receive(communicator, order) = self {
            let channel = from.map(|(peer, tag)| (*communicator, peer, tag));
            *order = CHANNELS.with(|channels| channels.post(channel));
        }
    }

    /// For `MPI_Start` of anything but a receive.
    pub fn start(&mut self, call: &Call, message: Message) {
        match self {
            Self::Send(communicator, sent) => *sent = send(call, *communicator, message),
            Self::Collective(part) => {
                part.sequence = part.sequence.wrapping_add(1);
                call.trace(part);
            }
            Self::Receive(..) => {}
        }
    }

    pub fn cancel(&self, peer: u32, tag: c_int) {
        if let Self::Receive(communicator, order) = *self {
            CHANNELS.with(|channels| channels.withdraw((communicator, peer, tag), order));
        }
    }

    #[cold]
    pub fn complete(&self, call: &Call, received: Option<Message>) {
        match (*self, received) {
            (Self::Receive(communicator, order), Some(message)) => {
                let sequence =
                    CHANNELS.with(|channels| channels.receive((communicator, message.peer, message.tag), order));
                call.trace(&traffic(TrafficKind::Receive, message, communicator, sequence));
            }
            (Self::Send(_, Some(sent)), _) => call.trace(&Traffic { kind: TrafficKind::SendCompletion, ..sent }),
            (Self::Collective(part), _) => call.trace(&Traffic { kind: TrafficKind::CollectiveCompletion, ..part }),
            _ => {}
        }
    }
}

/// Partitioned requests are matched once, with each other only, in the order in which they were made. So each pair
/// counts as a communicator of its own.
fn partitioned_pair(comm: MPI_Comm, message: Message, count: fn(&mut Channels, Channel) -> Option<u64>) -> u64 {
    let all = identities::of_partitioned(comm);
    let earlier = CHANNELS.with(|channels| count(channels, (all, message.peer, message.tag)));
    identities::of_persistent(all, earlier.unwrap_or(Traffic::UNNUMBERED))
}

pub fn traffic(
    kind: TrafficKind,
    Message { peer, tag, bytes }: Message,
    communicator: u64,
    sequence: Option<u64>,
) -> Traffic {
    if sequence.is_none() {
        static NOTED: std::sync::Once = std::sync::Once::new();
        NOTED.call_once(|| {
            host().note("Trace messages", "some have no sequence, because there were too many tags and peers")
        });
    }
    Traffic { kind, peer, tag, size: bytes, communicator, sequence: sequence.unwrap_or(Traffic::UNNUMBERED) }
}

fn send(call: &Call, communicator: u64, message: Message) -> Option<Traffic> {
    host().tracks_messages().then(|| {
        let sequence = CHANNELS.with(|channels| channels.send((communicator, message.peer, message.tag)));
        let sent = traffic(TrafficKind::Send, message, communicator, sequence);
        call.trace(&sent);
        sent
    })
}

/// For a call that has sent a message or started to.
#[inline(always)]
pub fn sent(call: &Call, comm: MPI_Comm, message: Option<Message>) {
    #[cold]
    #[inline(never)]
    fn trace(call: &Call, comm: MPI_Comm, peer: u32, tag: c_int, bytes: u64) {
        send(call, identities::of(comm), Message { peer, tag, bytes });
    }
    if let Some(Message { peer, tag, bytes }) = message.filter(|_| is_on()) {
        trace(call, comm, peer, tag, bytes);
    }
}

/// For a blocking receive.
#[inline(always)]
pub fn received(call: &Call, comm: MPI_Comm, message: Option<Message>) {
    if is_on() {
        Ticket::to_receive(comm).complete(call, message);
    }
}

/// This rank's part in the next collective on `comm`, which MPI has accepted. `None` if it is not traced.
#[inline(always)]
pub fn next_part(kind: TrafficKind, comm: MPI_Comm, root: Option<c_int>) -> Option<Traffic> {
    if is_on() { number_part(kind, comm, root) } else { None }
}

#[cold]
fn number_part(kind: TrafficKind, comm: MPI_Comm, root: Option<c_int>) -> Option<Traffic> {
    let (communicator, sequence) = identities::next_collective(comm)?;
    let is_inter = query::is_inter(comm);
    let peer = match root {
        Some(root) if is_inter && root == query::root() => query::rank(query::world()).cast_unsigned(),
        Some(root @ 0..) => communicators::world_rank(comm, root),
        _ => Message::UNKNOWN_PEER,
    };
    let size = query::size(comm) + if is_inter { query::peer_count(comm) } else { 0 };
    Some(Traffic { kind, peer, tag: 0, size: size.cast_unsigned().into(), communicator, sequence })
}

/// `real` must not trace anything itself, since this entry has the time of the call's start.
#[inline(always)]
pub fn collective(call: &Call, comm: MPI_Comm, root: Option<c_int>, real: impl Real) -> c_int {
    let code = real();
    if code == SUCCESS || truncation::is_traced(code) {
        next_part(TrafficKind::Collective, comm, root).inspect(|part| call.trace(part));
    }
    code
}
