//! A map from MPI handles to what we know about them.

use rustc_hash::{FxBuildHasher, FxHashMap};

pub const SLOTS: usize = 256;

/// Spreads both kinds of handle, aligned pointers and consecutive integers, over the slots.
#[inline]
pub fn slot_of(handle: u64) -> usize {
    (handle.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SLOTS.ilog2())) as usize
}

/// The newest entry for each slot is found with one comparison; those that it displaced are in a hash map.
pub struct Table<V> {
    slots: [Option<(u64, V)>; SLOTS],
    displaced: FxHashMap<u64, V>,
}

impl<V> Table<V> {
    pub const fn new() -> Self {
        Self { slots: [const { None }; SLOTS], displaced: FxHashMap::with_hasher(FxBuildHasher) }
    }

    /// Gives the value that the handle had before.
    #[inline(always)]
    pub fn insert(&mut self, handle: u64, value: V) -> Option<V> {
        match &mut self.slots[slot_of(handle)] {
            slot @ None if self.displaced.is_empty() => slot.replace((handle, value)).map(|(_, previous)| previous),
            _ => self.insert_displacing(handle, value),
        }
    }

    #[cold]
    #[inline(never)]
    fn insert_displacing(&mut self, handle: u64, value: V) -> Option<V> {
        let previous = self.remove(handle);
        self.displaced.extend(self.slots[slot_of(handle)].replace((handle, value)));
        previous
    }

    #[inline(always)]
    pub fn remove(&mut self, handle: u64) -> Option<V> {
        match self.slots[slot_of(handle)].take_if(|(occupant, _)| *occupant == handle) {
            Some((_, value)) => Some(value),
            None => self.remove_displaced(handle),
        }
    }

    #[cold]
    #[inline(never)]
    fn remove_displaced(&mut self, handle: u64) -> Option<V> {
        self.displaced.remove(&handle)
    }

    #[inline]
    pub fn get(&mut self, handle: u64) -> Option<&mut V> {
        match &mut self.slots[slot_of(handle)] {
            Some((occupant, value)) if *occupant == handle => Some(value),
            _ => self.displaced.get_mut(&handle),
        }
    }

    pub fn drain(&mut self) -> Vec<V> {
        let entries = self.slots.iter_mut().filter_map(Option::take).chain(self.displaced.drain());
        entries.map(|(_, value)| value).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use std::collections::BTreeMap;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn behaves_like_a_map_when_handles_collide(steps in vec((0..3, 0..12_usize), 0..300)) {
            let handles: Vec<u64> = (0..).filter(|&handle| slot_of(handle) < 3).take(12).collect();
            let (mut table, mut model) = (Table::new(), BTreeMap::new());
            for (value, (action, handle)) in steps.into_iter().enumerate() {
                let handle = handles[handle];
                match action {
                    0 => prop_assert_eq!(table.insert(handle, value), model.insert(handle, value)),
                    1 => prop_assert_eq!(table.remove(handle), model.remove(&handle)),
                    _ => prop_assert_eq!(table.get(handle), model.get_mut(&handle)),
                }
            }
            let (mut left, mut expected) = (table.drain(), Vec::from_iter(model.into_values()));
            left.sort_unstable();
            expected.sort_unstable();
            prop_assert_eq!(left, expected);
        }
    }
}
