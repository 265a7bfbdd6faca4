//! The runtime's own files, over loom's atomics.

pub(crate) mod atomic;
mod heap;
#[path = "../../../../profiler-core/src/sys/layout.rs"]
pub(crate) mod layout;
#[path = "../../../../profiler-core/src/sys/memory.rs"]
pub(crate) mod memory;
pub(crate) mod sanitizers;
