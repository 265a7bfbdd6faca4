//! Stands in for the runtime's `sys/atomic.rs`.

use std::cell::RefCell;

pub(crate) use loom::sync::atomic::{AtomicPtr, AtomicU64};

macro_rules! constructor {
    ($($function:tt)*) => { $($function)* };
}
pub(crate) use constructor;

thread_local! {
    /// All of loom's threads run on the test's thread, and so share this.
    static SEEN: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn forget_addresses() {
    SEEN.with_borrow_mut(Vec::clear);
}

/// Counts from 1, in order of first use. Loom replays executions, so a table's slots must not depend on the allocator.
pub(crate) fn address<T>(value: &T) -> usize {
    let address = std::ptr::from_ref(value).addr();
    SEEN.with_borrow_mut(|seen| {
        if !seen.contains(&address) {
            seen.push(address);
        }
        seen.iter().take_while(|&&other| other != address).count() + 1
    })
}
