//! The atomics of `record` and [`memory`](super::memory). The model check in `tests/model` puts loom's in their place.

pub(crate) use std::sync::atomic::{AtomicPtr, AtomicU64};

/// A constructor of something that holds atomics. It is `const`, except over loom's, which cannot be made in a constant.
macro_rules! constructor {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => { $(#[$attribute])* $visibility const fn $($rest)* };
}
pub(crate) use constructor;

#[inline(always)]
pub(crate) fn address<T>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}
