//! TAU's trace files, and what rtau adds to them.
//!
//! A `.trc` file is a row of [`Record`]s. An [`Entry`], such as a message, takes one or more of them: [`Encoder`] and
//! [`Decoder`] convert. An `.edf` file holds the [`Definitions`] that say what each record is.
//!
//! # Definitions
//!
//! The `.edf` file is text: a count, comments, and a line for each id with its group, tag, name and type. It is
//! replaced whole, and before any record that needs a new line. Ids differ between ranks, and `tau_merge` renumbers
//! them, so a reader goes by name and type. A timer's name is that of its profile row, with `'` for `"`.
//!
//! rtau's notes are comments of the form `# rtau <key> <value>`:
//!
//! | Key | Value |
//! |---|---|
//! | `version` | 1. It changes only if a reader that skips unknown records would go wrong |
//! | `run`, `ranks` | The profile's run id and the number of ranks, where they are known |
//! | `rank-source`, `started` | `MPI` once that is initialised, and the profile's `Starting Timestamp` |
//! | `threads` | How many threads the rank had. In a killed run, one that never flushed has no file |
//! | `clock` | `shared` with rank 0, measured at `start-and-end`, at the `start` only, or `unmeasured` |
//! | `clock-error` | The nanoseconds by which a measurement may have been off |
//!
//! # Records
//!
//! A `.trc` file is a row of 24-byte little-endian records: id (`i32`), rank (`u16`), thread (`u16`), parameter
//! (`i64`) and microseconds since 1970 (`u64`). The file's name has the whole rank. Times never decrease.
//!
//! | TAU's record | Type | Parameter |
//! |---|---|---|
//! | `EV_INIT` | `none` | 3. It comes first, and shows the byte order |
//! | A timer, or `FLUSH` | `EntryExit` | 1 to enter, -1 to exit |
//! | An event | `TriggerValue` | Three records a sample: 0, the rounded value, 0 |
//! | `MESSAGE_SEND`, `MESSAGE_RECV` | `par`, tag -7 and -8 | From bit 0: 16 bits of the length, the low bytes of tag and peer, 10 more bits of the length, 6 unused, the high bytes of tag and peer |
//! | `FLUSH_CLOSE` | `none` | 0. It comes last but one, a second after the last entry |
//! | `WALL_CLOCK` | `none` | Seconds since 1970. It comes second and last |
//!
//! What these cannot hold is in further records of the type `none`, which TAU's tools pass on or skip. Their parameter
//! is stored with its top bit flipped, because `tau_convert` takes any 1 or -1 for an enter or an exit. An *entry* is
//! an enter, exit, sample, send, receive, completion of a send, collective or end.
//!
//! | rtau's record | Comes before | Parameter |
//! |---|---|---|
//! | `RTAU_NANOSECONDS` | Up to six entries | 10 bits for each, from bit 0: the nanoseconds to add |
//! | `RTAU_VALUE` | A sample | The value as an `f64` |
//! | `RTAU_COMMUNICATOR` | A message, completion or collective | An id that all ranks agree on. 1 is `MPI_COMM_WORLD`, and 0 is unknown |
//! | `RTAU_SEQUENCE` | A message, completion or collective | See matching |
//! | `RTAU_ENVELOPE` | A message or completion | The peer's world rank in the high half (all ones: outside the world), and the tag |
//! | `RTAU_BYTES` | A message | The length |
//! | `RTAU_MEMBERS` | A collective | The root's world rank in the high half (all ones: none), and the number of ranks |
//! | `RTAU_COLLECTIVE` | (an entry) | 0 in a blocking call, 1 where a non-blocking one starts, 2 where it completes |
//! | `RTAU_SEND_COMPLETION` | (an entry) | The length of the non-blocking or persistent send that a wait or test completed |
//! | `RTAU_END` | (an entry) | 0 if the process saved as it ended, 1 at a flush, 2 at the size cap |
//!
//! Every flush ends the file with `RTAU_END`, an exit for each open timer, `FLUSH_CLOSE` and `WALL_CLOCK`, and the
//! next flush overwrites these. A file without them was cut short during a write, and is good up to its last whole
//! record.
//!
//! # Matching
//!
//! A send, and a collective that starts, have the time at which their call began. A receive, and a send or collective
//! that completes, have the time at which MPI returned. Each lies inside its call's timer, unless a filter excludes
//! that.
//!
//! - A send and a receive are one message if their communicator, sender, receiver, tag and sequence are equal. The
//!   sequence counts from 0 for each combination of the other four, and goes on during pauses, so a missing end shifts
//!   nothing. Messages without a sequence, as in TAU's traces, match in order. A pair of partitioned requests has a
//!   communicator id of its own.
//! - A completion repeats the five values of its send. Sends that were complete at once may have none, because MPI can
//!   give them all one request. `MPI_Isendrecv` has none.
//! - Collective entries are one operation if their communicator and sequence are equal. The timer says which kind it
//!   is. A persistent collective has a communicator id of its own, and its sequence counts its starts.
//!
//! # Times
//!
//! A reader applies no correction: the files are on rank 0's clock already, so TAU's tools get corrected times too. A
//! receive can still precede its send by the `clock-error` of the two ranks, or by more if `clock` is `start` or
//! `unmeasured` or a clock's rate varied. A reader should then take the send's time for it.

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
