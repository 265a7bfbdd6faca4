//! Names a function from the symbols and the DWARF of the file that it was loaded from.

use std::sync::Mutex;

use rtau::__private::preload::{Mapping, SymbolFile, lock, readable, with_free_descriptors};

pub struct Function {
    pub name: String,
    /// The file and the line at which it starts.
    pub source: Option<(String, u32)>,
}

/// Those that a question has been about, each with its file unless that cannot be read.
static MAPPINGS: Mutex<Vec<(Mapping, Option<&'static SymbolFile>)>> = Mutex::new(Vec::new());
/// All that there were at the last look.
static SEEN: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());

fn mapping_at(address: u64) -> Option<(Mapping, Option<&'static SymbolFile>)> {
    let mut mappings = lock(&MAPPINGS);
    let known = mappings.iter().find(|(mapping, _)| mapping.addresses.contains(&address)).cloned();
    known.or_else(|| {
        let find = || {
            let all = Mapping::all()?;
            // A library may be rebuilt before its first function is called.
            let mut seen = lock(&SEEN);
            all.iter().filter(|mapping| !seen.contains(mapping)).for_each(Mapping::hold);
            seen.clone_from(&all);
            all.into_iter().find(|mapping| mapping.addresses.contains(&address))
        };
        let found = with_free_descriptors(|| find().map(|mapping| (mapping.clone(), mapping.symbols(true))))?;
        found.inspect(|found| mappings.push(found.clone()))
    })
}

pub fn function_at(address: usize) -> Function {
    let Some((mapping, file)) = mapping_at(address as u64) else {
        return Function { name: format!("{address:#x}"), source: None };
    };
    let offset = mapping.offset_of(address as u64);
    let address = file.and_then(|file| file.address_of(offset)).unwrap_or(offset);
    // In a program at a fixed address, a library's function may go by the address of the program's stub for it.
    let symbol = file.and_then(|file| file.symbol_at(address)).filter(|symbol| symbol.address == address);
    let by_offset = || format!("{}+{address:#x}", mapping.path.file_name().unwrap_or_default().display());
    // The last frame is the function itself, even if its first instruction comes from one that was inlined.
    let source = file.and_then(|file| file.frames_at(address).pop()?.source);
    Function { name: symbol.map_or_else(by_offset, |symbol| readable(symbol.name)), source }
}

/// The file that an address is in, and the file's own address for it.
pub fn locate(address: usize) -> Option<(&'static SymbolFile, u64)> {
    let (mapping, file) = mapping_at(address as u64)?;
    Some((file?, file?.address_of(mapping.offset_of(address as u64))?))
}

/// How many functions the code at this address is in, by inlining. `None` unless Clang has compiled it.
pub fn depth_in_code_of_clang(address: usize) -> Option<usize> {
    let (file, address) = locate(address).filter(|(file, _)| file.has_code_of_clang())?;
    Some(file.frames_at(address).len().max(1))
}

/// Forgets the libraries that have been unloaded, and gives a test for their addresses.
pub fn forget_unloaded() -> impl Fn(usize) -> bool {
    let (now, mut mappings) = (with_free_descriptors(Mapping::all).flatten().unwrap_or_default(), lock(&MAPPINGS));
    lock(&SEEN).retain(|mapping| now.contains(mapping));
    let is_gone = |(old, _): &mut (Mapping, _)| !now.is_empty() && !now.iter().any(|mapping| mapping.is_same(old));
    let gone: Vec<_> = mappings.extract_if(.., is_gone).map(|(mapping, _)| mapping.addresses).collect();
    move |address| gone.iter().any(|addresses| addresses.contains(&(address as u64)))
}
