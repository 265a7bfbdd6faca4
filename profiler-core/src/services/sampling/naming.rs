//! Turns a sampled address into a function and a line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rtau_perf::kernel::Symbols;

use super::histogram::Spot;
use super::mappings::Mappings;
use crate::sys::symbols::{Frame, SymbolFile, readable};

/// What one `[SAMPLE]` row stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Line {
    pub(super) function: String,
    /// As in TAU, code without line numbers has its binary for a file, and line 0.
    pub(super) source: Option<(String, u32)>,
}

impl Line {
    fn unresolved(what: impl std::fmt::Display) -> Self {
        Self { function: format!("UNRESOLVED {what}"), source: None }
    }
}

#[derive(Default)]
pub(super) struct Namer {
    pub(super) mappings: Mappings,
    /// By path and inode.
    files: HashMap<(PathBuf, u64), Option<&'static SymbolFile>>,
    /// Read for the first sample in the kernel.
    kernel: Option<Symbols>,
    /// Whether a sample was in a library that came or went during the run.
    pub(super) met_late_library: bool,
}

impl Namer {
    pub(super) fn new() -> Self {
        Self { mappings: Mappings::at_start(), ..Self::default() }
    }

    /// Its file is `kernel`, or its module.
    pub(super) fn kernel_line(&mut self, address: Option<u64>) -> Line {
        let Some(address) = address else { return Line::unresolved("(too many addresses)") };
        let Some(symbol) = self.kernel.get_or_insert_with(Symbols::read).at(address) else {
            return Line::unresolved("(kernel)");
        };
        let file = symbol.module.as_ref().map_or_else(|| "kernel".to_owned(), |module| format!("{module}.ko"));
        Line { function: symbol.function.to_string(), source: Some((file, 0)) }
    }

    pub(super) fn line(&mut self, Spot { address, epoch, .. }: Spot) -> Line {
        if address == Spot::NO_ROOM {
            return Line::unresolved("(too many addresses)");
        }
        let Some((mapping, is_present)) = self.mappings.find(address, epoch) else {
            return Line::unresolved("(generated or unloaded code)");
        };
        self.met_late_library |= !self.mappings.was_always_there(mapping);
        let file =
            *self.files.entry((mapping.path.clone(), mapping.inode)).or_insert_with(|| mapping.symbols(is_present));
        let line = file.and_then(|file| line_in(file, file.address_of(mapping.offset_of(address))?, &mapping.path));
        line.unwrap_or_else(|| Line::unresolved(mapping.path.file_name().unwrap_or_default().display()))
    }
}

/// The innermost inlined function that is not the standard library's: the user can change no line of an iterator.
fn line_in(file: &SymbolFile, address: u64, path: &Path) -> Option<Line> {
    let mut frames = file.frames_at(address);
    let outermost = frames.pop();
    let is_own = |frame: &Frame| frame.source.as_ref().is_some_and(|(file, _)| !is_standard_library(file));
    let (function, source) = match frames.into_iter().find(|frame| frame.function.is_some() && is_own(frame)) {
        Some(inlined) => (inlined.function, inlined.source),
        None => {
            let (function, source) = outermost.map_or((None, None), |frame| (frame.function, frame.source));
            // With line tables only, DWARF has the bare name and the symbol has the whole path.
            (file.symbol_at(address).map(|symbol| symbol.name.to_owned()).or(function), source)
        }
    };
    Some(Line { function: readable(&function?), source: source.or_else(|| Some((path.display().to_string(), 0))) })
}

fn is_standard_library(file: &str) -> bool {
    const PLACES: [&str; 6] =
        ["/rustc/", "/rustlib/src/", "/include/c++/", "/usr/include/", "/lib/gcc/", "/lib/clang/"];
    PLACES.iter().any(|place| file.contains(place))
}
