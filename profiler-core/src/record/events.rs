//! A thread's user events and message sizes.

use std::collections::BTreeMap;
use std::ptr;

use rtau_writer::{Event, keys};

use super::meter::Counter;
use super::site::EventSite;
use super::table::{Entry, Table, address, mix};

/// Count, minimum, maximum, sum and sum of squares.
///
/// A value goes into the copy that the count does not point at, and the count follows. A snapshot thus finds a
/// whole copy even while the owner is stopped in the middle of one.
pub(crate) struct Statistics {
    count: Counter,
    copies: [[Counter; 4]; 2],
}

impl Default for Statistics {
    fn default() -> Self {
        let empty = [f64::INFINITY, f64::NEG_INFINITY, 0.0, 0.0];
        Self {
            count: Counter::new(),
            copies: [empty; 2].map(|copy| copy.map(|number| Counter::from(number.to_bits()))),
        }
    }
}

impl Statistics {
    #[inline]
    fn load(&self, count: u64) -> [f64; 4] {
        let [min, max, sum, squares] = &self.copies[count as usize % 2];
        [min.get(), max.get(), sum.get(), squares.get()].map(f64::from_bits)
    }

    /// The value must be finite.
    #[inline]
    pub(crate) fn add(&self, value: f64) {
        let count = self.count.get();
        let [min, max, sum, squares] = self.load(count);
        let min = if value < min { value } else { min };
        let max = if value > max { value } else { max };
        let next = &self.copies[(count as usize + 1) % 2];
        for (word, number) in next.iter().zip([min, max, sum + value, squares + value * value]) {
            word.set(number.to_bits());
        }
        self.count.set(count + 1);
    }

    fn peek(&self, name: &str) -> Option<Event> {
        const TRIES: usize = 10_000;
        let attempt = || {
            let count = self.count.get();
            (count, self.load(count))
        };
        let mut attempts = std::iter::repeat_with(attempt).take(TRIES);
        let (count, [min, max, sum, sum_of_squares]) =
            attempts.find(|(count, _)| *count == self.count.get()).unwrap_or_else(attempt);
        (count > 0).then(|| Event { name: name.to_owned(), count, min, max, sum, sum_of_squares })
    }
}

struct Named {
    site: &'static EventSite,
    number: usize,
    statistics: Statistics,
}

impl Entry for Named {
    fn hash(&self) -> u64 {
        mix(0, address(self.site))
    }
}

struct Peer {
    rank: u32,
    sent: Statistics,
}

impl Entry for Peer {
    fn hash(&self) -> u64 {
        mix(0, self.rank as usize)
    }
}

/// The rank of a peer outside `MPI_COMM_WORLD`. Messages to it count in the totals but not in the matrix.
pub(crate) const UNKNOWN_PEER: u32 = u32::MAX;

pub(crate) struct Events {
    /// By a blocking receive. With those that a wait or a test completed, these are all that were received.
    pub(crate) received_at_once: Statistics,
    pub(crate) received_in_wait: Statistics,
    peers: Table<Peer>,
    named: Table<Named>,
    /// Values that were left out because they were NaN or infinite.
    pub(crate) not_finite: Counter,
}

impl Events {
    pub(super) fn new() -> Self {
        Self {
            received_at_once: Statistics::default(),
            received_in_wait: Statistics::default(),
            peers: Table::new(),
            named: Table::new(),
            not_finite: Counter::new(),
        }
    }

    #[inline]
    pub(crate) fn named(&self, site: &'static EventSite) -> &'static Statistics {
        let known = self.named.find(mix(0, address(site)), |named| ptr::eq(named.site, site));
        &known.unwrap_or_else(|| self.add_named(site)).statistics
    }

    #[cold]
    #[inline(never)]
    fn add_named(&self, site: &'static EventSite) -> &'static Named {
        self.named.insert(Named { site, number: self.named.len(), statistics: Statistics::default() })
    }

    #[inline]
    pub(crate) fn sent_to(&self, rank: u32) -> &'static Statistics {
        let known = self.peers.find(mix(0, rank as usize), |peer| peer.rank == rank);
        &known.unwrap_or_else(|| self.add_peer(rank)).sent
    }

    #[cold]
    #[inline(never)]
    fn add_peer(&self, rank: u32) -> &'static Peer {
        self.peers.insert(Peer { rank, sent: Statistics::default() })
    }

    /// This thread's own events. What it sent to each peer is added to `matrix`, which all threads of a rank share.
    pub(crate) fn snapshot(&self, matrix: &mut BTreeMap<u32, Event>) -> Vec<Event> {
        let mut named: Vec<_> = self.named.iter().collect();
        named.sort_by_key(|named| named.number);
        let mut events: Vec<_> = named.iter().filter_map(|named| named.statistics.peek(named.site.name)).collect();
        for peer in self.peers.iter() {
            let Some(sent) = peer.sent.peek(keys::SENT_TO_ALL) else { continue };
            if peer.rank != UNKNOWN_PEER {
                let name = format!("{}{}", keys::SENT_TO_NODE_PREFIX, peer.rank);
                matrix.entry(peer.rank).and_modify(|cell| add(cell, &sent)).or_insert(Event { name, ..sent });
            }
            events.push(sent);
        }
        events.extend(self.received_at_once.peek(keys::RECEIVED_FROM_ALL));
        if let Some(in_wait) = self.received_in_wait.peek(keys::RECEIVED_IN_WAIT) {
            events.extend([Event { name: keys::RECEIVED_FROM_ALL.to_owned(), ..in_wait }, in_wait]);
        }
        merge_by_name(events)
    }
}

fn add(total: &mut Event, part: &Event) {
    total.count += part.count;
    total.min = total.min.min(part.min);
    total.max = total.max.max(part.max);
    total.sum += part.sum;
    total.sum_of_squares += part.sum_of_squares;
}

fn merge_by_name(events: Vec<Event>) -> Vec<Event> {
    let mut positions = std::collections::HashMap::new();
    let mut merged: Vec<Event> = Vec::new();
    for event in events {
        let position = *positions.entry(event.name.clone()).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(total) => add(total, &event),
            None => merged.push(event),
        }
    }
    merged
}
