//! A hash table that one thread fills while any thread reads, with no lock on either side.

use super::meter::Counter;
pub(crate) use crate::sys::atomic::address;
use crate::sys::atomic::constructor;
use crate::sys::memory::{Link, OptionalLink, leak, leak_slice};

pub(crate) trait Entry: Sync + 'static {
    fn hash(&self) -> u64;
}

/// Spreads two addresses or small numbers over the high bits, from which the table picks a slot.
#[inline]
pub(crate) fn mix(first: usize, second: usize) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    ((first as u64).wrapping_mul(ODD).rotate_left(23) ^ second as u64).wrapping_mul(ODD)
}

/// Entries are never removed. Outgrown slots stay allocated, because a reader may still be in them.
pub(crate) struct Table<T: 'static> {
    slots: Link<&'static [OptionalLink<T>]>,
    length: Counter,
}

impl<T: Entry> Table<T> {
    constructor! {
        pub(crate) fn new() -> Self {
            Self { slots: Link::new(&(&[] as &[_])), length: Counter::new() }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.length.get() as usize
    }

    #[inline]
    pub(crate) fn find(&self, hash: u64, is_wanted: impl Fn(&T) -> bool) -> Option<&'static T> {
        probe(self.slots.get(), hash).map_while(OptionalLink::get).find(|entry| is_wanted(entry))
    }

    /// Only one thread at a time may insert.
    pub(crate) fn insert(&self, entry: T) -> &'static T {
        let capacity = self.slots.get().len();
        if 2 * self.len() >= capacity {
            let larger = leak_slice((0..(2 * capacity).max(8)).map(|_| OptionalLink::none()));
            self.iter().for_each(|entry| place(larger, entry));
            self.slots.set(leak(larger));
        }
        let entry = leak(entry);
        place(self.slots.get(), entry);
        self.length.add(1);
        entry
    }

    /// At least the entries that [`len`](Self::len) counted before this call, in no useful order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.slots.get().iter().filter_map(OptionalLink::get)
    }
}

#[inline]
fn probe<T>(slots: &[OptionalLink<T>], hash: u64) -> impl Iterator<Item = &OptionalLink<T>> {
    let mask = slots.len().wrapping_sub(1);
    ((hash >> 32) as usize..).map_while(move |index| slots.get(index & mask))
}

fn place<T: Entry>(slots: &[OptionalLink<T>], entry: &'static T) {
    if let Some(free) = probe(slots, entry.hash()).find(|slot| slot.get().is_none()) {
        free.set(Some(entry));
    }
}
