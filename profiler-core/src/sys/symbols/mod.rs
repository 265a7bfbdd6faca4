//! Names code from the symbols and the DWARF of the file that it was loaded from.
//!
//! Every rank does this, often on a shared file system, so each part of a file is read only when a question needs it.
//! `addr2line`'s own loader would do some of this, but it builds readers for every object format into each program.

mod debug_files;
mod dwarf;
mod elf;
mod file;
mod imports;
mod mapped;
mod source_names;
mod spelling;
mod split;
mod table;
mod units;
mod vdso;

pub use self::dwarf::Frame;
pub use self::file::SymbolFile;
pub(crate) use self::mapped::MappedFile;
pub use self::spelling::{outlined_from, readable};
pub use self::table::Symbol;
