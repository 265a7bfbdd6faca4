//! Names code from the symbols and the DWARF of the file that it was loaded from.
//!
//! `addr2line`'s own loader would do much of this, but it builds readers for every object format into each program.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;

use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian, SectionId};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

use super::sync::lock;
use super::{code, heap};

type Elf = object::read::elf::ElfFile64<'static>;
type Lines = addr2line::Context<EndianSlice<'static, NativeEndian>>;

/// A function in a file's symbol table.
#[derive(Clone, Copy)]
pub struct Symbol {
    /// As the linker knows it.
    pub name: &'static str,
    /// Its first address in the file.
    pub address: u64,
    size: u64,
}

/// A function that an address is in, by a call or by inlining.
pub struct Frame {
    /// As the debugging information has it, and so perhaps mangled.
    pub function: Option<String>,
    /// The file and the line.
    pub source: Option<(String, u32)>,
}

/// An executable or a library.
pub struct SymbolFile {
    elf: Elf,
    /// By address.
    symbols: Vec<Symbol>,
    lines: Option<Mutex<Lines>>,
}

impl SymbolFile {
    /// Each file is read once, however often it is loaded.
    pub fn open(path: &Path) -> Option<&'static Self> {
        type Identity = (u64, u64, i64, i64);
        static FILES: Mutex<Vec<(Identity, Option<&'static SymbolFile>)>> = Mutex::new(Vec::new());
        let file = File::open(path).ok()?;
        let identity = file.metadata().map(|it| (it.dev(), it.ino(), it.mtime(), it.mtime_nsec())).ok()?;
        let mut files = lock(&FILES);
        if let Some((_, known)) = files.iter().find(|(known, _)| *known == identity) {
            return *known;
        }
        let symbols = Self::read(&file).map(|symbols| &*Box::leak(Box::new(symbols)));
        files.push((identity, symbols));
        symbols
    }

    fn read(file: &File) -> Option<Self> {
        let elf = parse(file)?;
        let separate = debug_package_file(&elf);
        let functions = separate.as_ref().unwrap_or(&elf).symbols().chain(elf.dynamic_symbols());
        let functions = functions.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.address() != 0);
        let mut symbols: Vec<_> = functions
            .filter_map(|it| Some(Symbol { name: it.name().ok()?, address: it.address(), size: it.size() }))
            .collect();
        // Of several names for one function, the shortest is the one that programs call, as a rule.
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size == 0, symbol.name.len()));
        symbols.dedup_by_key(|symbol| symbol.address);
        Some(Self { symbols, lines: lines(&elf).map(Mutex::new), elf })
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
        let nearest = *self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)].last()?;
        (address - nearest.address < nearest.size.max(1)).then_some(nearest)
    }

    /// Whether Clang compiled some of it.
    pub fn has_code_of_clang(&self) -> bool {
        let comment = self.elf.section_by_name(".comment").and_then(|section| section.data().ok());
        comment.is_some_and(|text| text.windows(5).any(|word| word == b"clang"))
    }

    /// Innermost first. All but the last were inlined.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        // Reading a unit takes more memory than can be known beforehand.
        let Some(lines) = self.lines.as_ref().filter(|_| !heap::has_run_out()).map(lock) else { return Vec::new() };
        let Ok(mut frames) = lines.find_frames(address).skip_all_loads() else { return Vec::new() };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
            function: frame.function.and_then(|function| Some(function.raw_name().ok()?.into_owned())),
            source: frame.location.and_then(|place| Some((place.file?.to_owned(), place.line?))),
        });
        frames.collect()
    }
}

fn parse(file: &File) -> Option<Elf> {
    Elf::parse(code::map_for_good(file)?).ok()
}

/// Where distributions install what they strip from a file. Its DWARF would put the inlined insides of `sin` in
/// place of `sin`, and cost each rank the memory to unpack it.
fn debug_package_file(elf: &Elf) -> Option<Elf> {
    let id: String = elf.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")).collect();
    let (directory, name) = id.split_at_checked(2)?;
    parse(&File::open(format!("/usr/lib/debug/.build-id/{directory}/{name}.debug")).ok()?)
}

fn lines(elf: &Elf) -> Option<Lines> {
    let section = |id: SectionId| {
        let is_needed = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
        let section = elf.section_by_name(id.name()).filter(|_| is_needed);
        let bytes: &[u8] = match section.map(|section| section.uncompressed_data()).transpose()? {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => bytes.leak(),
            None => &[],
        };
        Ok::<_, object::Error>(EndianSlice::new(bytes, NativeEndian))
    };
    Lines::from_dwarf(Dwarf::load(section).ok()?).ok()
}

/// A symbol as its language spells it.
pub fn readable(symbol: &str) -> String {
    // gfortran's name for a procedure of a module.
    match symbol.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        Some((module, procedure)) => format!("{module}::{procedure}"),
        // C++ also mangles types, with no prefix: a C function `f` would become `float`.
        None if symbol.starts_with("_Z") || symbol.starts_with("_R") => {
            addr2line::demangle_auto(symbol.into(), None).into_owned()
        }
        None => symbol.to_owned(),
    }
}
