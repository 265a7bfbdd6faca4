//! Turns a thread's entries into records.

use super::definitions::ids;
use super::record::{self, ENTRIES_IN_A_GROUP, FIRST_PARAMETER, NANOSECOND_BITS, NO_ROOT, OWN_MARK, Record};
use super::{End, Entry, Message, What};
use crate::ThreadId;

/// An enter or an exit.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    /// As in an [`Entry`].
    pub time: u64,
    /// The timer's id.
    pub timer: i32,
    /// Which of the two it is.
    pub is_enter: bool,
}

impl Edge {
    /// How many share a record for their nanoseconds.
    pub const GROUP: usize = ENTRIES_IN_A_GROUP as usize;
}

/// Collects the bytes of a `.trc` file: [`begin`](Self::begin), any entries, [`finish`](Self::finish).
pub struct Encoder {
    records: Vec<[u8; Record::BYTES]>,
    node: u16,
    thread: u16,
    /// The position of the latest `Nanoseconds` record, its parameter so far, and how many entries it serves.
    group: (usize, u64, u32),
}

impl Encoder {
    /// An encoder that holds nothing yet.
    pub fn new(id: ThreadId) -> Self {
        Self { records: Vec::new(), node: id.rank as u16, thread: id.thread as u16, group: (0, 0, ENTRIES_IN_A_GROUP) }
    }

    /// What has been encoded since the last [`clear`](Self::clear).
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.records.as_flattened()
    }

    /// Forgets the bytes. Those that come next can follow them in a file.
    pub fn clear(&mut self) {
        self.records.clear();
        self.group.2 = ENTRIES_IN_A_GROUP;
    }

    /// The records that start a file. `time` is that of the first entry.
    pub fn begin(&mut self, time: u64) {
        self.put(ids::INIT, FIRST_PARAMETER.cast_unsigned(), time / 1000);
        self.put(ids::WALL_CLOCK, time / 1_000_000_000, time / 1000);
    }

    /// The records that end a file. `open` has the ids of the open timers, outermost first.
    pub fn finish(&mut self, time: u64, end: End, open: &[i32]) {
        self.push(Entry { time, what: What::End(end) });
        open.iter().rev().for_each(|&id| self.push(Entry { time, what: What::Exit(id) }));
        // `tau2slog2` stops at the first of these in a merged trace, so they leave the other ranks a second to end.
        let later = time / 1000 + 1_000_000;
        self.put(ids::CLOSE, 0, later);
        self.put(ids::WALL_CLOCK, later / 1_000_000, later);
    }

    /// Adds an entry.
    #[inline(always)]
    pub fn push(&mut self, Entry { time, what }: Entry) {
        let at = self.keep_nanoseconds(time);
        match what {
            What::Enter(id) => self.put(id, 1, at),
            What::Exit(id) => self.put(id, u64::MAX, at),
            What::Event(id, value) => {
                self.put_own(ids::VALUE, value.to_bits(), at);
                // TAU's tools expect a sample as a spike.
                [0, value.round() as i64, 0].into_iter().for_each(|level| self.put(id, level.cast_unsigned(), at));
            }
            What::Send(message) => self.put_message(ids::SEND, message, at),
            What::Receive(message) => self.put_message(ids::RECEIVE, message, at),
            What::SendCompletion(message) => {
                self.put_address(message, at);
                self.put_own(ids::SEND_COMPLETION, message.bytes, at);
            }
            What::Collective(collective) => {
                self.put_own(ids::COMMUNICATOR, collective.communicator, at);
                self.put_own(ids::SEQUENCE, collective.sequence, at);
                self.put_own(ids::MEMBERS, pair(collective.root.unwrap_or(NO_ROOT), collective.size), at);
                self.put_own(ids::COLLECTIVE, collective.stage as u64, at);
            }
            What::End(end) => self.put_own(ids::END, end as u64, at),
        }
    }

    /// Adds a whole group of enters and exits at once, which is several times as quick.
    #[inline(always)]
    pub fn push_edges(&mut self, edges: [Edge; Edge::GROUP]) {
        let (node, thread) = (self.node, self.thread);
        let record = |id, parameter, microseconds| Record { id, node, thread, parameter, microseconds }.to_bytes();
        let (mut group, mut digits) = ([[0; Record::BYTES]; 1 + Edge::GROUP], 0);
        for (index, Edge { time, timer, is_enter }) in edges.into_iter().enumerate() {
            digits |= (time % 1000) << (index as u32 * NANOSECOND_BITS);
            group[1 + index] = record(timer, if is_enter { 1 } else { -1 }, time / 1000);
        }
        group[0] = record(ids::NANOSECONDS, (digits ^ OWN_MARK).cast_signed(), edges[0].time / 1000);
        self.records.extend_from_slice(&group);
        self.group.2 = ENTRIES_IN_A_GROUP;
    }

    /// Gives the microseconds.
    #[inline(always)]
    fn keep_nanoseconds(&mut self, time: u64) -> u64 {
        let (microseconds, nanoseconds) = (time / 1000, time % 1000);
        if self.group.2 == ENTRIES_IN_A_GROUP {
            self.group = (self.records.len(), 0, 0);
            self.put(ids::NANOSECONDS, 0, microseconds);
        }
        let (position, digits, served) = self.group;
        let digits = digits | nanoseconds << (served * NANOSECOND_BITS);
        self.records[position][8..16].copy_from_slice(&(digits ^ OWN_MARK).to_le_bytes());
        self.group = (position, digits, served + 1);
        microseconds
    }

    fn put_message(&mut self, id: i32, message: Message, at: u64) {
        self.put_address(message, at);
        self.put_own(ids::BYTES, message.bytes, at);
        self.put(id, record::pack(message), at);
    }

    /// What tells a message from all others.
    fn put_address(&mut self, message: Message, at: u64) {
        self.put_own(ids::COMMUNICATOR, message.communicator, at);
        if let Some(sequence) = message.sequence {
            self.put_own(ids::SEQUENCE, sequence, at);
        }
        self.put_own(ids::ENVELOPE, pair(message.peer, message.tag.cast_unsigned()), at);
    }

    fn put_own(&mut self, id: i32, value: u64, microseconds: u64) {
        self.put(id, value ^ OWN_MARK, microseconds);
    }

    #[inline(always)]
    fn put(&mut self, id: i32, parameter: u64, microseconds: u64) {
        let record =
            Record { id, node: self.node, thread: self.thread, parameter: parameter.cast_signed(), microseconds };
        self.records.push(record.to_bytes());
    }
}

fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
