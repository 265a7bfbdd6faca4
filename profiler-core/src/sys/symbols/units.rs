//! Finds the compilation unit of an address, and prepares that unit alone for questions.
//!
//! An `addr2line::Context` starts by parsing the abbreviations and the list of source files of every unit that it is
//! given. So each unit gets a context of its own, whose `.debug_info` is cut down to that unit. A unit that refers into
//! others, as after link-time optimisation or `dwz`, cannot be cut out. Those share one context for the whole file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use addr2line::gimli::{self, DebugInfoOffset, EndianSlice, NativeEndian, Section};

use crate::sys::code;

pub(super) type Reader = EndianSlice<'static, NativeEndian>;
pub(super) type Dwarf = gimli::Dwarf<Reader>;
pub(super) type Context = addr2line::Context<Reader>;

pub(super) struct Units {
    dwarf: Dwarf,
    /// Code, by its start, and the offset of its unit.
    ranges: Vec<(Range<u64>, usize)>,
    /// Whether `ranges` also has the units that `.debug_aranges` leaves out.
    is_complete: bool,
    /// By the unit's offset. `None` for one that needs the whole file.
    contexts: BTreeMap<usize, Option<Box<Context>>>,
    whole: Option<Option<Context>>,
}

impl Units {
    pub(super) fn new(dwarf: Dwarf) -> Self {
        code::read_ahead(dwarf.debug_aranges.reader().slice());
        let (mut headers, mut ranges) = (dwarf.debug_aranges.headers(), Vec::new());
        while let Ok(Some(header)) = headers.next() {
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                ranges.push((entry.range().begin..entry.range().end, header.debug_info_offset().0));
            }
        }
        let mut units = Self { dwarf, ranges, is_complete: false, contexts: BTreeMap::new(), whole: None };
        units.sort();
        units
    }

    pub(super) fn context_at(&mut self, address: u64) -> Option<&Context> {
        let offset = self.unit_at(address).or_else(|| {
            self.add_unlisted_units();
            self.unit_at(address)
        })?;
        let own = self.contexts.entry(offset).or_insert_with(|| context_of_unit(&self.dwarf, offset).map(Box::new));
        own.as_deref()
            .or_else(|| self.whole.get_or_insert_with(|| Context::from_dwarf(copy(&self.dwarf)).ok()).as_ref())
    }

    fn unit_at(&self, address: u64) -> Option<usize> {
        let (range, unit) = self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= address)].last()?;
        range.contains(&address).then_some(*unit)
    }

    /// Clang writes no `.debug_aranges` by default.
    fn add_unlisted_units(&mut self) {
        if std::mem::replace(&mut self.is_complete, true) {
            return;
        }
        let listed: BTreeSet<_> = self.ranges.iter().map(|&(_, unit)| unit).collect();
        let mut headers = self.dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            let offset = header.debug_info_offset().map(|offset| offset.0).filter(|offset| !listed.contains(offset));
            let Some((offset, Ok(unit))) = offset.map(|offset| (offset, self.dwarf.unit(header))) else { continue };
            let Ok(mut ranges) = self.dwarf.unit_ranges(&unit) else { continue };
            while let Ok(Some(range)) = ranges.next() {
                self.ranges.push((range.begin..range.end, offset));
            }
        }
        self.sort();
    }

    fn sort(&mut self) {
        // Code that the linker dropped is at 0. Of the units that had a copy of one function, it kept the first's.
        self.ranges.retain(|(range, _)| range.start != 0 && !range.is_empty());
        self.ranges.sort_unstable_by_key(|(range, unit)| (range.start, *unit));
        self.ranges.dedup_by(|(later, _), (earlier, _)| later.end <= earlier.end);
    }
}

fn context_of_unit(dwarf: &Dwarf, offset: usize) -> Option<Context> {
    // Each context would parse all units of the supplement.
    if dwarf.sup().is_some() {
        return None;
    }
    let header = dwarf.debug_info.header_from_offset(DebugInfoOffset(offset)).ok()?;
    let bytes = dwarf.debug_info.reader().slice().get(offset..)?.get(..header.length_including_self())?;
    code::read_ahead(bytes);
    let unit = dwarf.unit(header).ok()?;
    if let Some(header) = unit.line_program.as_ref().map(|program| program.header()) {
        code::read_ahead(header.raw_program_buf().slice());
    }
    if refers_to_other_units(&unit.abbreviations) {
        return None;
    }
    let debug_info = Reader::new(bytes, NativeEndian).into();
    Context::from_dwarf(Dwarf { debug_info, debug_aranges: Default::default(), ..copy(dwarf) }).ok()
}

/// For the name of a function. Compilers number their abbreviations from 1, without gaps.
fn refers_to_other_units(abbreviations: &gimli::Abbreviations) -> bool {
    let mut attributes = (1..).map_while(|code| abbreviations.get(code)).flat_map(|it| it.attributes());
    attributes.any(|attribute| {
        matches!(attribute.name(), gimli::DW_AT_abstract_origin | gimli::DW_AT_specification)
            && attribute.form() == gimli::DW_FORM_ref_addr
    })
}

fn copy(dwarf: &Dwarf) -> Dwarf {
    Dwarf { sup: dwarf.sup.clone(), abbreviations_cache: Default::default(), ..*dwarf }
}
