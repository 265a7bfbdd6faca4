//! The bytes of an ELF file's sections and segments.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use object::{CompressionFormat, Object, ObjectSection, ObjectSegment};

use crate::sys::code;

pub(super) type Elf = object::read::elf::ElfFile64<'static>;

pub(super) fn open(path: &Path) -> Option<Elf> {
    // Opening a FIFO would block.
    Elf::parse(code::map_for_good(&path.is_file().then(|| File::open(path))?.ok()?)?).ok()
}

/// As it lies in the file. Empty if there is none.
pub(super) fn section(elf: &Elf, name: &str) -> &'static [u8] {
    elf.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default()
}

/// A compressed section is read whole, and stays in memory. `None` if it cannot be unpacked.
pub(super) fn unpacked_section(elf: &Elf, name: &str) -> Option<&'static [u8]> {
    let Some(section) = elf.section_by_name(name) else { return Some(&[]) };
    let packed = section.compressed_data().ok()?;
    if packed.format != CompressionFormat::None && cfg!(feature = "__all-symbols") {
        code::read_ahead(packed.data);
    }
    Some(match packed.decompress().ok()? {
        Cow::Borrowed(bytes) => bytes,
        Cow::Owned(bytes) => bytes.leak(),
    })
}

/// From this address to the end of its segment.
pub(super) fn bytes_from(elf: &Elf, address: u64) -> Option<&'static [u8]> {
    elf.segments().find_map(|segment| {
        let within = usize::try_from(address.checked_sub(segment.address())?).ok()?;
        segment.data().ok()?.get(within..).filter(|bytes| !bytes.is_empty())
    })
}

pub(super) fn build_id(elf: &Elf) -> Option<&'static [u8]> {
    elf.build_id().ok()?
}
