//! Finds what is known of an address, such as the timer of an instrumented function.

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::sync::Mutex;

use crate::record::meter::Counter;
use crate::record::table::{Entry, Table, mix};
use crate::sys::sync::lock;

struct Known {
    address: usize,
    /// 0 once it is forgotten.
    value: Counter,
}

impl Entry for Known {
    fn hash(&self) -> u64 {
        mix(0, self.address)
    }
}

/// What fits in a word that is never 0.
pub trait Word: Copy {
    /// The word.
    fn to_word(self) -> NonZeroU64;
    /// The inverse, for [`AddressMap`] alone.
    fn from_word(word: NonZeroU64) -> Self;
}

impl Word for NonZeroU64 {
    fn to_word(self) -> Self {
        self
    }

    fn from_word(word: Self) -> Self {
        word
    }
}

/// A map that is read without a lock.
pub struct AddressMap<T> {
    values: PhantomData<fn() -> T>,
    table: Table<Known>,
    inserting: Mutex<()>,
}

impl<T: Word> AddressMap<T> {
    /// An empty map.
    #[expect(clippy::new_without_default, reason = "only statics hold one")]
    pub const fn new() -> Self {
        Self { values: PhantomData, table: Table::new(), inserting: Mutex::new(()) }
    }

    #[inline(always)]
    fn find(&self, address: usize) -> Option<&'static Known> {
        self.table.find(mix(0, address), |known| known.address == address)
    }

    /// What was last inserted for the address.
    #[inline(always)]
    pub fn get(&self, address: usize) -> Option<T> {
        NonZeroU64::new(self.find(address)?.value.get()).map(T::from_word)
    }

    /// Adds or replaces an entry.
    pub fn insert(&self, address: usize, value: T) {
        let _inserting = lock(&self.inserting);
        let known = self.find(address).unwrap_or_else(|| self.table.insert(Known { address, value: Counter::new() }));
        known.value.set(value.to_word().get());
    }

    /// Whether nothing was ever inserted.
    pub fn is_empty(&self) -> bool {
        self.table.len() == 0
    }

    /// Forgets the addresses that `is_valid` rejects.
    pub fn retain(&self, is_valid: impl Fn(usize) -> bool) {
        self.table.iter().filter(|known| !is_valid(known.address)).for_each(|known| known.value.set(0));
    }
}
