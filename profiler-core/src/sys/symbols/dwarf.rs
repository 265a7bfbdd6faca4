//! The functions and the lines that a file's DWARF has for an address.

use std::path::Path;

use addr2line::gimli::{NativeEndian, SectionId};

use super::elf::{self, Elf};
use super::split::SplitUnits;
use super::units::{Dwarf, Reader, Units};
use super::{debug_files, source_names, spelling};
use crate::sys::stack::with_free_descriptors;

/// A function that an address is in, by a call or by inlining.
pub struct Frame {
    /// As the debugging information has it, and so perhaps mangled.
    pub function: Option<String>,
    /// The file and the line.
    pub source: Option<(String, u32)>,
}

pub(super) struct DebugInfo {
    units: Units,
    split: SplitUnits,
}

impl DebugInfo {
    /// The file at `path` holds the DWARF of the one at `code_path`.
    pub(super) fn read(elf: &Elf, path: &Path, code_path: &Path) -> Option<Self> {
        let mut dwarf = sections(elf)?;
        if !elf::section(elf, ".gnu_debugaltlink").is_empty()
            && let Some(supplement) = with_free_descriptors(|| debug_files::supplement(elf, path))?
        {
            dwarf.set_sup(sections(&supplement)?);
        }
        Some(Self { units: Units::new(dwarf), split: SplitUnits::of(code_path) })
    }

    /// Innermost first.
    pub(super) fn frames_at(&mut self, address: u64) -> Vec<Frame> {
        let Some(context) = self.units.context_at(address) else { return Vec::new() };
        let Ok(mut frames) = self.split.finish(context.find_frames(address)) else { return Vec::new() };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
            let function = frame.function.and_then(|function| Some(function.raw_name().ok()?.into_owned()));
            let source_name = function.as_deref().filter(|name| spelling::needs_source_name(name)).and_then(|name| {
                source_names::of(self.split.finish(context.find_dwarf_and_unit(address))?, frame.dw_die_offset?, name)
            });
            let source = frame.location.and_then(|place| Some((place.file?.to_owned(), place.line?)));
            Frame { function: source_name.or(function), source }
        });
        frames.collect()
    }

    /// Several lines can have one address, of which [`frames_at`](Self::frames_at) gives the last.
    pub(super) fn first_line_at(&mut self, address: u64) -> Option<u32> {
        let unit = self.split.finish(self.units.context_at(address)?.find_dwarf_and_unit(address))?;
        let mut rows = unit.line_program.clone()?.rows();
        loop {
            let (_, row) = rows.next_row().ok()??;
            if row.address() == address && row.is_stmt() && !row.end_sequence() {
                return row.line()?.get().try_into().ok();
            }
        }
    }

    /// What the source calls the function that starts here with this symbol.
    pub(super) fn source_name(&mut self, address: u64, symbol: &str) -> Option<String> {
        let context = self.units.context_at(address)?;
        let mut frames = self.split.finish(context.find_frames(address)).ok()?;
        let function = std::iter::from_fn(|| frames.next().ok()?).last()?.dw_die_offset?;
        source_names::of(self.split.finish(context.find_dwarf_and_unit(address))?, function, symbol)
    }
}

fn sections(elf: &Elf) -> Option<Dwarf> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames, DebugTypes};
    let section = |id: SectionId| {
        // Unpacking these would be wasted.
        let is_needed = !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes);
        let bytes = if is_needed { elf::unpacked_section(elf, id.name()).ok_or(())? } else { &[] };
        Ok::<_, ()>(Reader::new(bytes, NativeEndian))
    };
    Dwarf::load(section).ok()
}
