//! What a Rust program uses. Without the feature `enable`, it is all there is, and does nothing.

#[allow(unsafe_code)]
pub(crate) mod allocator;
pub(crate) mod context;
#[cfg(feature = "enable")]
#[allow(unsafe_code)]
pub(crate) mod future;
pub(crate) mod macros;
pub(crate) mod pause;
#[cfg(feature = "enable")]
pub(crate) mod polls;
