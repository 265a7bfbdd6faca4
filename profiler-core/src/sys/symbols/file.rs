//! The questions that can be asked about the code in one file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use object::{Object, ObjectSegment};

use super::debug_files::{self, DebugFile};
use super::dwarf::{DebugInfo, Frame};
use super::elf::{self, Elf};
use super::imports::{self, Imports, Transfer};
use super::table::{Symbol, Table};
use super::{spelling, vdso};
use crate::sys::heap;
use crate::sys::stack::with_free_descriptors;
use crate::sys::sync::lock;

/// An executable or a library.
pub struct SymbolFile {
    elf: &'static Elf,
    path: PathBuf,
    /// One lock guards all that is read late, so that a child of `fork` can tell whether it was being read.
    parts: Mutex<Parts>,
}

/// Each is `None` until it is first needed.
#[derive(Default)]
struct Parts {
    debug_file: Option<Option<DebugFile>>,
    table: Option<Table>,
    imports: Option<Imports>,
    debug_info: Option<Option<DebugInfo>>,
    /// What the DWARF calls the symbols that say too little, by their addresses.
    source_names: BTreeMap<u64, Option<&'static str>>,
}

impl SymbolFile {
    pub(crate) fn of_vdso(bytes: &'static [u8]) -> Option<&'static Self> {
        static VDSO: OnceLock<Option<SymbolFile>> = OnceLock::new();
        let read = || {
            let file = Self::parse(bytes, Path::new("[vdso]"))?;
            lock(&file.parts).table = Some(vdso::table(file.elf));
            Some(file)
        };
        VDSO.get_or_init(read).as_ref()
    }

    pub(super) fn parse(bytes: &'static [u8], path: &Path) -> Option<Self> {
        Some(Self { elf: Box::leak(Box::new(Elf::parse(bytes).ok()?)), path: path.to_owned(), parts: Mutex::default() })
    }

    /// The address that the file gives to the byte at this offset.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.elf.segments().find_map(|segment| {
            let (start, length) = segment.file_range();
            offset.checked_sub(start).filter(|&within| within < length).map(|within| segment.address() + within)
        })
    }

    /// Never the nearest symbol alone, which in a stripped file is that of another function.
    pub fn symbol_at(&self, address: u64) -> Option<Symbol> {
        let parts = &mut *lock(&self.parts);
        let mut symbol = self.table(parts).at(address)?;
        if spelling::needs_source_name(symbol.name) {
            let name = parts.source_names.get(&symbol.address).copied().unwrap_or_else(|| {
                let name = self.debug_info(parts)?.source_name(symbol.address, symbol.name)?;
                Some(name.leak())
            });
            parts.source_names.insert(symbol.address, name);
            symbol.name = name.unwrap_or(symbol.name);
        }
        Some(symbol)
    }

    /// The function that the instruction before this address calls, if it does so through the PLT or the GOT.
    ///
    /// That is the name which the programmer wrote: `memcpy`, where the code that runs is `__memcpy_evex_unaligned`.
    pub fn import_called_before(&self, return_address: u64) -> Option<&'static str> {
        self.import_before(return_address, Transfer::Call)
    }

    fn import_before(&self, end: u64, transfer: Transfer) -> Option<&'static str> {
        let mut slots = imports::slots_before(self.elf, end, transfer).into_iter().flatten();
        slots.find_map(|slot| lock(&self.parts).imports.get_or_insert_with(|| Imports::of(self.elf)).at(slot))
    }

    /// The function of this file that the instruction before this address calls by name.
    pub fn function_called_before(&self, return_address: u64) -> Option<Symbol> {
        let target = imports::callee_before(self.elf, return_address)?;
        self.symbol_at(target).filter(|symbol| symbol.address == target)
    }

    /// Where a function ends by jumping to an import, as for `return f(x)`, and to which.
    pub fn tail_calls(&self, function: Symbol) -> Vec<(u64, &'static str)> {
        const LONGEST: u64 = 16 << 10;
        let is_within = |&address: &u64| self.table(&mut lock(&self.parts)).start_of(address) == Some(function.address);
        let addresses = (function.address..function.address + LONGEST).take_while(is_within);
        addresses.filter_map(|last| Some((last, self.import_before(last + 1, Transfer::Jump)?))).collect()
    }

    /// Whether Clang compiled some of it.
    pub fn has_code_of_clang(&self) -> bool {
        elf::section(self.elf, ".comment").windows(5).any(|word| word == b"clang")
    }

    /// Innermost first. All but the last were inlined.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let parts = &mut *lock(&self.parts);
        // `_start` is in every stack and in no unit, and to find that out takes a look at each unit.
        if self.table(parts).start_of(address) == Some(self.elf.entry()) {
            return Vec::new();
        }
        self.debug_info(parts).map(|info| info.frames_at(address)).unwrap_or_default()
    }

    /// For the start of a function, the line that opens it.
    pub fn first_line_at(&self, address: u64) -> Option<u32> {
        self.debug_info(&mut lock(&self.parts))?.first_line_at(address)
    }

    fn debug_file<'a>(&self, known: &'a mut Option<Option<DebugFile>>) -> Option<&'a DebugFile> {
        known.get_or_insert_with(|| with_free_descriptors(|| debug_files::separate(self.elf, &self.path))?).as_ref()
    }

    fn table<'a>(&self, parts: &'a mut Parts) -> &'a Table {
        parts.table.get_or_insert_with(|| {
            let separate = self.debug_file(&mut parts.debug_file).map(|file| file.elf);
            Table::of(separate.filter(|elf| elf.symbols().next().is_some()).unwrap_or(self.elf), self.elf)
        })
    }

    fn debug_info<'a>(&self, parts: &'a mut Parts) -> Option<&'a mut DebugInfo> {
        // Reading a unit takes more memory than can be known beforehand.
        if heap::has_run_out() {
            return None;
        }
        let read = || {
            if is_runtime_library(&self.path) {
                return None;
            }
            let separate = self.debug_file(&mut parts.debug_file);
            let (elf, path) = separate.map_or((self.elf, &self.path), |file| (file.elf, &file.path));
            DebugInfo::read(elf, path, &self.path)
        };
        parts.debug_info.get_or_insert_with(read).as_mut()
    }
}

/// Their DWARF would put the inlined insides of `sin` in place of `sin`, and cost each rank the memory to unpack it.
fn is_runtime_library(path: &Path) -> bool {
    const NAMES: &str = "ld libc libm libmvec libpthread libdl librt libgcc_s libstdc++ libc++ libc++abi libgfortran \
                         libquadmath libgomp libomp libatomic";
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((stem, _)) = name.split_once(".so") else { return false };
    // As in `libm-2.28.so` and `ld-linux-x86-64.so.2`, but not `libc-client.so`.
    let is_version = |rest: &str| rest.starts_with("linux") || rest.starts_with(|it: char| it.is_ascii_digit());
    let stem = stem.split_once('-').filter(|(_, rest)| is_version(rest)).map_or(stem, |(stem, _)| stem);
    NAMES.split(' ').any(|known| known == stem)
}
