//! What the loader and the adapters call: the preloaded library, and the MPI layer.
//!
//! A process can hold two copies of this crate: the program's own, and that of the preloaded library. One of them
//! records, the *host*. The other reaches it through its [`Host`] table.

mod addresses;
#[allow(unsafe_code)]
mod host;
mod jumps;
#[allow(unsafe_code)]
mod loader;
pub(crate) mod mpi;
// A static program has no other definition to pass the calls on to.
mod openmp;
#[cfg(not(target_feature = "crt-static"))]
#[allow(unsafe_code)]
mod replacements;
mod skipped;
mod unguarded;

pub use rtau_perf::kernel::unrecorded_file_mode;

pub use self::addresses::AddressMap;
pub use self::host::{Call, Handle, Host, defer_to, host, is_own};
pub use crate::output::run::Run;
pub use crate::runtime::start::{stand_by, take_part};
pub use crate::runtime::teams::Team;
pub use crate::runtime::thread::Thread;
pub use crate::sys::alarm::WITNESS;
pub use crate::sys::heap::Heap;
pub use crate::sys::mapping::Mapping;
pub use crate::sys::os::exit_at_once;
pub use crate::sys::registers::frame_pointer;
pub use crate::sys::stack::{stack_pointer, with_free_descriptors};
pub use crate::sys::symbols::{Frame, Symbol, SymbolFile, outlined_from, readable};
pub use crate::sys::sync::lock;

/// Writes a line of the profiler's to stderr, even in a helper process.
pub fn say(message: impl std::fmt::Display) {
    crate::sys::stderr::release();
    crate::settings::warnings::say(message);
}

/// Says what every rank would say alike.
pub fn say_for_job(sentence: &str) {
    if crate::output::run::is_first_rank() {
        say(sentence);
    }
}
