//! Finds the units that `-gsplit-dwarf` leaves in `.dwo` files, or that `dwp` has packed into one file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::gimli::{self, DwarfPackage, NativeEndian, SectionId};
use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};

use super::elf::{self, Elf};
use super::units::{Dwarf, Reader};
use crate::sys::code;
use crate::sys::stack::with_free_descriptors;

pub(super) struct SplitUnits {
    /// Of the executable or the library.
    path: PathBuf,
    package: Option<Option<DwarfPackage<Reader>>>,
}

impl SplitUnits {
    pub(super) fn of(path: &Path) -> Self {
        Self { path: path.to_owned(), package: None }
    }

    /// Completes a lookup. Without its split unit, an address still has its line.
    pub(super) fn finish<L: LookupContinuation<Buf = Reader>>(&mut self, mut lookup: LookupResult<L>) -> L::Output {
        loop {
            match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    let unit = with_free_descriptors(|| self.in_package(&load).or_else(|| self.in_own_file(&load)));
                    let unit = unit.flatten().inspect(|unit| code::read_ahead(bytes_of(&unit.debug_info)));
                    lookup = continuation.resume(unit.map(Arc::new));
                }
            }
        }
    }

    fn in_package(&mut self, load: &SplitDwarfLoad<Reader>) -> Option<Dwarf> {
        let read = || {
            let file = elf::open(&self.path.with_added_extension("dwp"))?;
            DwarfPackage::load(|id| section(&file, id), Reader::new(&[], NativeEndian)).ok()
        };
        self.package.get_or_insert_with(read).as_ref()?.find_cu(load.dwo_id, &load.parent).ok()?
    }

    /// Where the compiler wrote it, or beside the program.
    fn in_own_file(&self, load: &SplitDwarfLoad<Reader>) -> Option<Dwarf> {
        let path = |text: Reader| Path::new(OsStr::from_bytes(text.slice()));
        let name = path(load.path?);
        let written = load.comp_dir.map_or(Path::new(""), path).join(name);
        [written, self.path.with_file_name(name.file_name()?)].iter().find_map(|path| {
            let file = elf::open(path)?;
            let mut dwarf = Dwarf::load(|id| section(&file, id)).ok()?;
            dwarf.make_dwo(&load.parent);
            let id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
            (id == Some(load.dwo_id)).then_some(dwarf)
        })
    }
}

fn bytes_of(section: &impl gimli::Section<Reader>) -> &'static [u8] {
    section.reader().slice()
}

fn section(file: &Elf, id: SectionId) -> gimli::Result<Reader> {
    let bytes = id.dwo_name().map_or(Some(&[][..]), |name| elf::unpacked_section(file, name));
    Ok(Reader::new(bytes.ok_or(gimli::Error::Io)?, NativeEndian))
}
