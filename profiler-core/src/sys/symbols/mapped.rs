//! Files of code that stay mapped, and so readable whatever becomes of their names.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::file::SymbolFile;
use crate::sys::code;
use crate::sys::sync::lock;

#[derive(PartialEq)]
struct Version {
    device_and_inode: (u64, u64),
    modified: (i64, i64),
    length: u64,
}

impl Version {
    fn of(file: &Metadata) -> Self {
        let modified = (file.mtime(), file.mtime_nsec());
        Self { device_and_inode: (file.dev(), file.ino()), modified, length: file.len() }
    }
}

/// One version of a file. Its headers are read when its symbols are first asked for.
pub(crate) struct MappedFile {
    version: Version,
    bytes: &'static [u8],
    path: PathBuf,
    parsed: Mutex<Option<Option<&'static SymbolFile>>>,
}

impl MappedFile {
    /// `source` is opened, and `path` is where the file's debugging information is looked for.
    pub(crate) fn open_if(source: &Path, path: &Path, is_wanted: impl Fn(&Metadata) -> bool) -> Option<&'static Self> {
        static FILES: Mutex<Vec<&'static MappedFile>> = Mutex::new(Vec::new());
        // A device can be mapped too, and opening one may have effects.
        source.metadata().ok().filter(|file| file.is_file() && is_wanted(file))?;
        let file = File::open(source).ok()?;
        let version = Version::of(&file.metadata().ok().filter(is_wanted)?);
        let mut files = lock(&FILES);
        files.iter().copied().find(|file| file.version == version).or_else(|| {
            let new = Self { version, bytes: code::map_for_good(&file)?, path: path.into(), parsed: Mutex::new(None) };
            let new: &Self = Box::leak(Box::new(new));
            files.push(new);
            Some(new)
        })
    }

    /// `cp` writes into the file that is there, and the mapping then shows the new bytes.
    pub(crate) fn was_overwritten(&self) -> bool {
        let now = self.path.metadata().map(|file| Version::of(&file));
        now.is_ok_and(|now| now.device_and_inode == self.version.device_and_inode && now != self.version)
    }

    pub(crate) fn symbols(&self) -> Option<&'static SymbolFile> {
        let parse = || Some(&*Box::leak(Box::new(SymbolFile::parse(self.bytes, &self.path)?)));
        *lock(&self.parsed).get_or_insert_with(parse)
    }
}
