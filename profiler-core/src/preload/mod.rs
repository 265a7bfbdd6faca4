//! What the preloaded library needs of the runtime.
//!
//! A process can hold three copies of this crate: the program's own, that of the preloaded library, and that of the
//! library's MPI layer. One of them records, the *host*. The others reach it through its [`Host`] table.

mod addresses;
pub(crate) mod guest;
#[allow(unsafe_code)]
mod host;
mod unguarded;

pub use rtau_perf::kernel::unrecorded_file_mode;

pub use self::addresses::AddressMap;
pub use self::guest::forward_mpi_calls_to;
pub(crate) use self::host::library_is_loaded;
pub use self::host::{Call, Handle, Host, OWN_HOST};
pub use crate::process::run::{Run, is_first_rank, stand_by, take_part, withhold_profile};
pub use crate::process::saver::without_saver;
pub use crate::symbols::{Frame, Symbol, SymbolFile, readable};

/// Writes a line of the profiler's to stderr.
pub fn say(message: impl std::fmt::Display) {
    crate::process::warnings::say(message);
}
