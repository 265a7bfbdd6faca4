//! Finds the host's site for an address, such as that of an instrumented function.

use std::sync::Mutex;

use super::Handle;
use crate::record::meter::Counter;
use crate::record::site::Site;
use crate::record::table::{Entry, Table, mix};
use crate::sys::sync::lock;

struct Known {
    address: usize,
    /// 0 once it is forgotten.
    handle: Counter,
}

impl Entry for Known {
    fn hash(&self) -> u64 {
        mix(0, self.address)
    }
}

/// A map that is read without a lock.
pub struct AddressMap {
    table: Table<Known>,
    inserting: Mutex<()>,
}

impl AddressMap {
    /// An empty map.
    #[expect(clippy::new_without_default, reason = "only statics hold one")]
    pub const fn new() -> Self {
        Self { table: Table::new(), inserting: Mutex::new(()) }
    }

    #[inline(always)]
    fn find(&self, address: usize) -> Option<&'static Known> {
        self.table.find(mix(0, address), |known| known.address == address)
    }

    /// What was last inserted for the address.
    #[inline(always)]
    pub fn get(&self, address: usize) -> Option<Handle<Site>> {
        Handle::load(&self.find(address)?.handle)
    }

    /// Adds or replaces an entry.
    pub fn insert(&self, address: usize, handle: Handle<Site>) {
        let _inserting = lock(&self.inserting);
        let known = self.find(address).unwrap_or_else(|| self.table.insert(Known { address, handle: Counter::new() }));
        handle.store(&known.handle);
    }

    /// Whether nothing was ever inserted.
    pub fn is_empty(&self) -> bool {
        self.table.len() == 0
    }

    /// Forgets the addresses that `is_valid` rejects.
    pub fn retain(&self, is_valid: impl Fn(usize) -> bool) {
        self.table.iter().filter(|known| !is_valid(known.address)).for_each(|known| known.handle.set(0));
    }
}
