//! Numbers messages so that both ends give one message the same number.
//!
//! On a *channel*, which is a communicator, a peer and a tag, MPI matches sends and receives in the order in which they
//! were started. Receives can complete in any order, though. When one does, those that were posted before it for the
//! same channel have been matched already, and so take their numbers first.

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::VecDeque;

pub type Channel = (u64, u32, i32);

/// In each direction. It bounds the memory of a program that never uses a tag twice.
const MAX_CHANNELS: usize = 200_000;

/// A receive's place among the others.
#[derive(Clone, Copy)]
pub enum Order {
    /// After all that have been posted, as for a blocking one.
    Last,
    Posted(u64),
    /// Its message has been matched, and got this number.
    Numbered(Option<u64>),
}

#[derive(Default)]
struct Incoming {
    next: u64,
    /// The receives for exactly this channel that have no number yet, oldest first.
    waiting: VecDeque<u64>,
}

pub struct Channels {
    outgoing: FxHashMap<Channel, u64>,
    incoming: FxHashMap<Channel, Incoming>,
    /// The numbers of the receives that a later one has overtaken.
    overtaken: FxHashMap<u64, u64>,
    postings: u64,
}

fn entry<T: Default>(map: &mut FxHashMap<Channel, T>, channel: Channel) -> Option<&mut T> {
    if map.len() < MAX_CHANNELS { Some(map.entry(channel).or_default()) } else { map.get_mut(&channel) }
}

fn take(next: &mut u64) -> u64 {
    std::mem::replace(next, *next + 1)
}

impl Channels {
    pub const fn new() -> Self {
        Self {
            outgoing: FxHashMap::with_hasher(FxBuildHasher),
            incoming: FxHashMap::with_hasher(FxBuildHasher),
            overtaken: FxHashMap::with_hasher(FxBuildHasher),
            postings: 0,
        }
    }

    pub fn send(&mut self, channel: Channel) -> Option<u64> {
        entry(&mut self.outgoing, channel).map(take)
    }

    pub fn latest_send(&self, channel: Channel) -> Option<u64> {
        self.outgoing.get(&channel)?.checked_sub(1)
    }

    /// `channel` is `None` for a wildcard.
    pub fn post(&mut self, channel: Option<Channel>) -> Order {
        let posting = take(&mut self.postings);
        if let Some(incoming) = channel.and_then(|channel| entry(&mut self.incoming, channel)) {
            incoming.waiting.push_back(posting);
        }
        Order::Posted(posting)
    }

    /// For a receive that may end without a message.
    pub fn withdraw(&mut self, channel: Channel, order: Order) {
        if let (Some(incoming), Order::Posted(posting)) = (self.incoming.get_mut(&channel), order) {
            incoming.waiting.retain(|&waiting| waiting != posting);
        }
    }

    pub fn receive(&mut self, channel: Channel, order: Order) -> Option<u64> {
        let posting = match order {
            Order::Last => u64::MAX,
            Order::Posted(posting) => posting,
            Order::Numbered(sequence) => return sequence,
        };
        let Incoming { next, waiting } = entry(&mut self.incoming, channel)?;
        while let Some(earlier) = waiting.pop_front_if(|earlier| *earlier <= posting) {
            self.overtaken.insert(earlier, take(next));
        }
        Some(self.overtaken.remove(&posting).unwrap_or_else(|| take(next)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: Channel = (1, 0, 0);
    const B: Channel = (1, 0, 1);

    #[test]
    fn receives_are_numbered_as_they_were_posted_and_cancelled_ones_are_not() {
        let mut channels = Channels::new();
        let [first, cancelled, other, second, wildcard] =
            [Some(A), Some(A), Some(B), Some(A), None].map(|channel| channels.post(channel));
        channels.withdraw(A, cancelled);
        let completions = [(A, wildcard), (A, Order::Last), (A, second), (B, other), (A, first)];
        assert_eq!(completions.map(|(channel, order)| channels.receive(channel, order)), [2, 3, 1, 0, 0].map(Some));
        assert!(channels.overtaken.is_empty());
    }

    #[test]
    fn only_new_channels_go_unnumbered_past_the_bound() {
        let mut channels = Channels::new();
        assert!((0..MAX_CHANNELS).all(|tag| channels.send((1, 0, tag as i32)) == Some(0)));
        assert_eq!([channels.send((2, 0, 0)), channels.send(A)], [None, Some(1)]);
    }
}
