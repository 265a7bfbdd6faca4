//! What a program or a library asks of the dynamic loader.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use elf::endian::AnyEndian;
use elf::{ElfStream, abi};

pub struct Elf {
    pub machine: u16,
    /// The sonames of the libraries that it is linked with.
    pub needed: Vec<String>,
    soname: Option<String>,
    pub interpreter: Option<PathBuf>,
}

impl Elf {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = File::open(path)?;
        let mut file = ElfStream::<AnyEndian, _>::open_stream(&bytes)?;
        let interpreter = file.segments().iter().find(|segment| segment.p_type == abi::PT_INTERP).map(|segment| {
            let mut name = [0; 4096];
            let _ = bytes.read_at(&mut name, segment.p_offset);
            OsStr::from_bytes(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes()).into()
        });
        let entries: Vec<_> = file.dynamic()?.into_iter().flatten().collect();
        let machine = file.ehdr.e_machine;
        let strings = file.section_header_by_name(".dynstr").ok().flatten().copied();
        let strings = strings.map(|header| file.section_data_as_strtab(&header)).transpose()?.unwrap_or_default();
        let names = |tag| {
            let entries = entries.iter().filter(move |entry| entry.d_tag == tag);
            entries.filter_map(|entry| Some(strings.get(entry.d_val() as usize).ok()?.to_owned()))
        };
        let (needed, soname) = (names(abi::DT_NEEDED).collect(), names(abi::DT_SONAME).next());
        Ok(Self { machine, needed, soname, interpreter })
    }

    /// The name by which programs ask for a library.
    pub fn soname_of(library: &Path) -> Result<String> {
        let soname = Self::read(library)?.soname.map_or(library.to_owned(), Into::into);
        Ok(soname.file_name().context("it has no name")?.to_string_lossy().into_owned())
    }

    /// The loader, when it is run as a program, has no interpreter either. But it has a soname.
    pub fn is_static(&self) -> bool {
        self.interpreter.is_none() && self.soname.is_none()
    }
}
