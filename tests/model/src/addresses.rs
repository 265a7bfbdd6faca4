//! Numbers that stand in for addresses, and are the same in every execution.

use std::cell::RefCell;

thread_local! {
    /// All of loom's threads run on the test's thread, and so share this.
    static SEEN: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn forget_all() {
    SEEN.with_borrow_mut(Vec::clear);
}

/// Counts from 1, in order of first use.
pub(crate) fn repeatable<T>(value: &T) -> usize {
    let address = std::ptr::from_ref(value).addr();
    SEEN.with_borrow_mut(|seen| {
        if !seen.contains(&address) {
            seen.push(address);
        }
        seen.iter().take_while(|&&other| other != address).count() + 1
    })
}
