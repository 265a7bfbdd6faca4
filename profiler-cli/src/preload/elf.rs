//! What a program or a library asks of the dynamic loader.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use elf::endian::AnyEndian;
use elf::{ElfStream, abi};

pub struct Elf {
    pub machine: u16,
    has_soname: bool,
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
        let has_soname = file.dynamic()?.into_iter().flatten().any(|entry| entry.d_tag == abi::DT_SONAME);
        Ok(Self { machine: file.ehdr.e_machine, has_soname, interpreter })
    }

    /// The loader, when it is run as a program, has no interpreter either. But it has a soname.
    pub fn is_static(&self) -> bool {
        self.interpreter.is_none() && !self.has_soname
    }
}
