//! A thread's trace on its way to the file: a ring of words that only the owner fills.
//!
//! An entry is its ticks, a word with its kind and its timer's or event's number, and any further words.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};

use rtau_writer::trace::{Collective, Edge, Message, Stage, What, event_id, timer_id};

use super::meter::Counter;
use crate::sys::atomic::AtomicU64;

const ENTER: u64 = 0;
const EXIT: u64 = 1;
const FLUSH: u64 = 2;
const EVENT: u64 = 3;
/// Added to a [`TrafficKind`].
const TRAFFIC: u64 = 4;
const KIND_BITS: u32 = 8;
const KIND_MASK: u64 = (1 << KIND_BITS) - 1;

/// A message, or a part in a collective. It passes between copies of the runtime, so its layout must stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Traffic {
    /// Which it is.
    pub kind: TrafficKind,
    /// The world rank of a message's other end or a collective's root, or `u32::MAX`.
    pub peer: u32,
    /// A message's tag.
    pub tag: i32,
    /// A message's bytes, or the ranks of a collective.
    pub size: u64,
    /// The same on all ranks.
    pub communicator: u64,
    /// How many of its kind came before, or [`Self::UNNUMBERED`].
    pub sequence: u64,
}

impl Traffic {
    /// In place of a sequence.
    pub const UNNUMBERED: u64 = u64::MAX;
}

/// The kinds of [`Traffic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[allow(missing_docs, reason = "`rtau_writer::trace` explains them")]
pub enum TrafficKind {
    Send,
    Receive,
    Collective,
    CollectiveStart,
    CollectiveCompletion,
    SendCompletion,
}

impl TrafficKind {
    const ALL: [Self; 6] = [
        Self::Send,
        Self::Receive,
        Self::Collective,
        Self::CollectiveStart,
        Self::CollectiveCompletion,
        Self::SendCompletion,
    ];

    /// Whether it happens as its call begins, as opposed to when that returns.
    pub(crate) fn is_outgoing(self) -> bool {
        !matches!(self, Self::Receive | Self::CollectiveCompletion | Self::SendCompletion)
    }
}

pub(crate) struct Buffer {
    /// Its length is a power of two.
    words: &'static [AtomicU64],
    /// How many words were ever put in, and how many taken out.
    head: Counter,
    tail: Counter,
    /// The last resort when one call of the program makes more entries than the last quarter holds.
    make_room: fn(&Buffer),
    /// If even that failed, the head at the first entry that was lost. The trace ends there.
    gap: Counter,
}

impl Buffer {
    /// The words for at least this many enters and exits.
    pub(crate) fn words_for(edges: usize) -> usize {
        2 * edges.next_power_of_two()
    }

    pub(crate) fn new(words: &'static [AtomicU64], make_room: fn(&Buffer)) -> Self {
        Self { words, head: Counter::new(), tail: Counter::new(), make_room, gap: Counter::new() }
    }

    #[inline(always)]
    fn free_words(&self) -> usize {
        self.words.len() - (self.head.get() - self.tail.get()) as usize
    }

    #[inline(always)]
    pub(crate) fn is_due(&self) -> bool {
        self.free_words() < self.words.len() / 4
    }

    pub(crate) fn used_words(&self) -> usize {
        self.words.len() - self.free_words()
    }

    /// All words, and the two parts of them that hold no entry. Only the owner may ask.
    pub(crate) fn unused(&self) -> (&'static [AtomicU64], [Range<usize>; 2]) {
        let (length, start) = (self.words.len(), self.head.get() as usize & (self.words.len() - 1));
        let end = start + self.free_words();
        (self.words, [start..end.min(length), 0..end.saturating_sub(length)])
    }

    pub(crate) fn has_gap(&self) -> bool {
        self.gap.get() != 0
    }

    /// Gives up on a ring that could not be emptied.
    pub(crate) fn end_here(&self) {
        if !self.has_gap() {
            self.gap.set(self.head.get());
        }
    }

    #[inline(always)]
    fn push<const N: usize>(&self, entry: [u64; N]) {
        if self.free_words() < N && !self.finds_room(N) {
            return;
        }
        let (head, mask) = (self.head.get(), self.words.len() - 1);
        for (offset, word) in entry.into_iter().enumerate() {
            self.words[(head as usize + offset) & mask].store(word, Release);
        }
        self.head.set(head + N as u64);
    }

    #[cold]
    #[inline(never)]
    fn finds_room(&self, words: usize) -> bool {
        if !self.has_gap() {
            (self.make_room)(self);
        }
        let has_room = self.free_words() >= words;
        if !has_room {
            self.end_here();
        }
        has_room
    }

    #[inline(always)]
    pub(crate) fn enter(&self, ticks: u64, timer: usize) {
        self.push([ticks, ENTER | (timer as u64) << KIND_BITS]);
    }

    #[inline(always)]
    pub(crate) fn exit(&self, ticks: u64, timer: usize) {
        self.push([ticks, EXIT | (timer as u64) << KIND_BITS]);
    }

    /// The start or the end of a flush.
    pub(crate) fn flush(&self, ticks: u64, is_start: bool) {
        self.push([ticks, FLUSH | u64::from(is_start) << KIND_BITS]);
    }

    pub(crate) fn event(&self, ticks: u64, event: usize, value: f64) {
        self.push([ticks, EVENT | (event as u64) << KIND_BITS, value.to_bits()]);
    }

    pub(crate) fn traffic(&self, ticks: u64, Traffic { kind, peer, tag, size, communicator, sequence }: Traffic) {
        let head = (TRAFFIC + kind as u64) | u64::from(peer) << KIND_BITS;
        self.push([ticks, head, tag.cast_unsigned().into(), size, communicator, sequence]);
    }

    /// The entries that are there now. They stay until they are given to [`release`](Self::release). Only one thread
    /// at a time may take entries out.
    pub(crate) fn pending(&self) -> Pending {
        let (next, head, gap) = (self.tail.get(), self.head.get(), self.gap.get());
        Pending { words: self.words, next, end: if gap == 0 { head } else { gap } }
    }

    pub(crate) fn release(&self, pending: &Pending) {
        self.tail.set(pending.end);
    }
}

/// Gives the ticks and the content of each entry.
#[derive(Clone)]
pub(crate) struct Pending {
    words: &'static [AtomicU64],
    next: u64,
    end: u64,
}

impl Pending {
    pub(crate) fn is_empty(&self) -> bool {
        self.next == self.end
    }

    #[inline(always)]
    fn word(&mut self) -> u64 {
        self.next += 1;
        self.words[(self.next - 1) as usize & (self.words.len() - 1)].load(Acquire)
    }

    /// The next entries with their ticks for times, if a whole group of them are enters and exits.
    #[inline(always)]
    pub(crate) fn next_edges(&mut self) -> Option<[Edge; Edge::GROUP]> {
        const WORDS: usize = 2 * Edge::GROUP;
        let rest = self.words.get(self.next as usize & (self.words.len() - 1)..)?;
        let words = rest.first_chunk::<WORDS>().filter(|_| self.end - self.next >= WORDS as u64)?;
        let (mut edges, mut kinds) = ([Edge::default(); Edge::GROUP], 0);
        for (edge, [ticks, head]) in edges.iter_mut().zip(words.as_chunks().0) {
            let (kind, number) = (head.load(Acquire) & KIND_MASK, (head.load(Acquire) >> KIND_BITS) as usize);
            *edge = Edge { time: ticks.load(Acquire), timer: timer_id(number), is_enter: kind == ENTER };
            kinds |= kind;
        }
        if kinds > EXIT {
            return None;
        }
        self.next += WORDS as u64;
        Some(edges)
    }

    fn traffic(&mut self, kind: TrafficKind, peer: u32) -> What {
        let (tag, size, communicator, sequence) = (self.word() as i32, self.word(), self.word(), self.word());
        let numbered = (sequence != Traffic::UNNUMBERED).then_some(sequence);
        let message = Message { peer, tag, bytes: size, communicator, sequence: numbered };
        let root = (peer != Message::UNKNOWN_PEER).then_some(peer);
        let collective =
            |stage| What::Collective(Collective { communicator, sequence, size: size as u32, root, stage });
        match kind {
            TrafficKind::Send => What::Send(message),
            TrafficKind::Receive => What::Receive(message),
            TrafficKind::SendCompletion => What::SendCompletion(message),
            TrafficKind::Collective => collective(Stage::Whole),
            TrafficKind::CollectiveStart => collective(Stage::Start),
            TrafficKind::CollectiveCompletion => collective(Stage::Completion),
        }
    }
}

impl Iterator for Pending {
    type Item = (u64, What);

    #[inline(always)]
    fn next(&mut self) -> Option<(u64, What)> {
        if self.is_empty() {
            return None;
        }
        let (ticks, head) = (self.word(), self.word());
        let number = (head >> KIND_BITS) as usize;
        let what = match head & KIND_MASK {
            ENTER => What::Enter(timer_id(number)),
            EXIT => What::Exit(timer_id(number)),
            FLUSH if number == 1 => What::Enter(rtau_writer::trace::FLUSH_ID),
            FLUSH => What::Exit(rtau_writer::trace::FLUSH_ID),
            EVENT => What::Event(event_id(number), f64::from_bits(self.word())),
            kind => self.traffic(*TrafficKind::ALL.get((kind - TRAFFIC) as usize)?, number as u32),
        };
        Some((ticks, what))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    fn words(edges: usize) -> &'static [AtomicU64] {
        crate::sys::pages::lazy_words(Buffer::words_for(edges)).unwrap()
    }

    #[test]
    fn entries_come_out_as_they_went_in_across_the_end_of_the_ring() {
        let buffer = Buffer::new(words(8), |_| unreachable!());
        let sent =
            Traffic { kind: TrafficKind::Send, peer: 70_000, tag: -2, size: 1 << 40, communicator: 9, sequence: 4 };
        let message = Message { peer: 70_000, tag: -2, bytes: 1 << 40, communicator: 9, sequence: Some(4) };
        for round in 0..16 {
            buffer.enter(round, 3);
            buffer.event(20, 1, 0.5);
            buffer.traffic(30, sent);
            assert!(!buffer.is_due());
            buffer.exit(40, 3);
            assert!(buffer.is_due());
            let mut pending = buffer.pending();
            let (timer, event) = (timer_id(3), event_id(1));
            let whats = [What::Enter(timer), What::Event(event, 0.5), What::Send(message), What::Exit(timer)];
            assert!(pending.by_ref().eq([round, 20, 30, 40].into_iter().zip(whats)));
            buffer.release(&pending);
        }
    }

    #[test]
    fn a_ring_that_nobody_empties_keeps_its_oldest_entries() {
        let buffer = Buffer::new(words(2), |_| ());
        (1..=3).for_each(|ticks| buffer.enter(ticks, 0));
        assert!(buffer.has_gap());
        assert!(buffer.pending().map(|(ticks, _)| ticks).eq([1, 2]));
    }
}
