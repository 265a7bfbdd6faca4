//! TAU's trace files, and what rtau adds to them. `docs/traces.md` describes the format.
//!
//! A `.trc` file is a row of [`Record`]s. An [`Entry`], such as a message, takes one or more of them: [`Encoder`] and
//! [`Decoder`] convert. An `.edf` file holds the [`Definitions`] that say what each record is.

mod decode;
mod definitions;
mod encode;
mod record;
mod tau;
#[cfg(test)]
mod tests;

pub use self::decode::Decoder;
pub use self::definitions::{BadDefinitions, Definition, Definitions, Kind, event_id, keys, timer_id};
pub use self::encode::{Edge, Encoder};
pub use self::record::{Layout, Record};
use crate::ThreadId;

/// The value of [`keys::VERSION`]. It changes only if a reader that skips unknown records would go wrong.
pub const VERSION: u32 = 1;

/// The id of the timer for the time in which a thread wrote its buffer out. `tau_merge` changes ids.
pub const FLUSH_ID: i32 = 60_001;
/// That timer's name.
pub const FLUSH: &str = "FLUSH";
/// The group of that timer, and of all records that are not the program's.
const TRACER_GROUP: &str = "TRACER";

/// The name of a thread's records.
pub fn records_file(ThreadId { rank, context, thread }: ThreadId) -> String {
    format!("tautrace.{rank}.{context}.{thread}.trc")
}

/// The inverse of [`records_file`].
pub fn thread_of_file(name: &str) -> Option<ThreadId> {
    ThreadId::from_file_name(&format!("profile.{}", name.strip_prefix("tautrace.")?.strip_suffix(".trc")?))
}

/// The name of a rank's definitions.
pub fn definitions_file(rank: u32) -> String {
    format!("events.{rank}.edf")
}

/// The inverse of [`definitions_file`].
pub fn rank_of_file(name: &str) -> Option<u32> {
    let rank = name.strip_prefix("events.")?.strip_suffix(".edf")?.parse().ok()?;
    (definitions_file(rank) == name).then_some(rank)
}

/// Something that happened on a thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// Nanoseconds since 1970 on rank 0's clock. It never decreases within a thread.
    pub time: u64,
    /// What happened.
    pub what: What,
}

/// The kinds of [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    /// The timer with this id started.
    Enter(i32),
    /// It stopped.
    Exit(i32),
    /// The event with this id got a sample.
    Event(i32, f64),
    /// At the start of the call that sent it.
    Send(Message),
    /// At the end of the call that completed it.
    Receive(Message),
    /// At the end of the wait or test that completed a non-blocking send, which it repeats.
    SendCompletion(Message),
    /// This rank's part in a collective operation.
    Collective(Collective),
    /// The trace ends. Only the exits of the timers that were open follow.
    End(End),
}

/// One end of a point-to-point message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// The other end's world rank, or [`Self::UNKNOWN_PEER`].
    pub peer: u32,
    /// The tag that it was sent with.
    pub tag: i32,
    /// What was transferred.
    pub bytes: u64,
    /// The same on all ranks. It is 0 in TAU's own traces, and where it is not known.
    pub communicator: u64,
    /// How many messages with this communicator, sender, receiver and tag came before. TAU's own traces have none.
    pub sequence: Option<u64>,
}

impl Message {
    /// A process outside `MPI_COMM_WORLD`.
    pub const UNKNOWN_PEER: u32 = u32::MAX;
}

/// The communicator that is `MPI_COMM_WORLD`.
pub const WORLD: u64 = 1;

/// A rank's part in a collective operation. All parts have the same communicator and sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// The same on all ranks.
    pub communicator: u64,
    /// How many collective operations on it came before.
    pub sequence: u64,
    /// How many ranks take part.
    pub size: u32,
    /// The root's world rank, if the operation has one and this rank knows it.
    pub root: Option<u32>,
    /// Which call this is.
    pub stage: Stage,
}

/// The calls of a collective operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A blocking call, at its start.
    Whole = 0,
    /// The start of the call that starts a non-blocking operation.
    Start = 1,
    /// The end of the wait or test that completes it.
    Completion = 2,
}

/// Why a thread's trace ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The process ended and saved. Its profile says how it ended.
    Complete = 0,
    /// This is the latest flush of a process that still runs, or was killed.
    Flush = 1,
    /// The trace reached its size cap, and the program went on.
    Cap = 2,
}
