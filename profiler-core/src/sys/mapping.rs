//! Which file is at an address.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::code::{self, Segment};
use super::symbols::{MappedFile, SymbolFile};
use super::sync::lock;

static HELD: Mutex<Vec<(Mapping, &'static MappedFile)>> = Mutex::new(Vec::new());

/// A stretch of executable memory that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Whole pages.
    pub addresses: Range<u64>,
    /// In the file.
    pub offset: u64,
    /// The file's.
    pub inode: u64,
    /// Absolute, or a word of the kernel's such as `[vdso]`.
    pub path: PathBuf,
}

impl Mapping {
    /// Asks the kernel and not the loader, whose lock another thread may hold across a crash or a `fork`.
    pub fn all() -> Option<Vec<Self>> {
        // `/proc/self` shows nothing once the main thread has ended.
        Some(Self::all_in(&std::fs::read("/proc/thread-self/maps").ok()?))
    }

    pub(crate) fn all_in(text: &[u8]) -> Vec<Self> {
        text.split(|&byte| byte == b'\n').filter_map(Self::parse).collect()
    }

    /// Keeps the file within reach of [`Self::symbols`], even if it is later rebuilt, renamed or deleted. That takes
    /// address space, but no descriptor, and nothing is read. Call it while the mapping is present.
    ///
    /// The system's files and those of other users are left alone: they are many, and seldom change under a job.
    pub fn hold(&self) {
        let is_the_systems = ["/usr", "/lib", "/lib64"].iter().any(|place| self.path.starts_with(place));
        if is_the_systems || !self.path.is_absolute() {
            return;
        }
        let is_wanted = |file: &Metadata| file.ino() == self.inode && code::is_owned_by_this_user(file);
        let Some(file) = MappedFile::open_if(&self.path, &self.path, is_wanted) else { return };
        let mut held = lock(&HELD);
        held.retain(|(mapping, _)| !mapping.is_same(self));
        held.push((self.clone(), file));
    }

    /// Never those of a file that has taken the mapped one's name, as after a rebuild during the run.
    pub fn symbols(&self, is_present: bool) -> Option<&'static SymbolFile> {
        if self.path == Path::new("[vdso]") {
            return SymbolFile::of_vdso(code::vdso_at(&self.addresses)?);
        }
        let held = lock(&HELD).iter().find(|(mapping, _)| mapping.is_same(self)).map(|&(_, file)| file);
        match held {
            Some(file) if !file.was_overwritten() => return file.symbols(),
            Some(_) if !is_present => return None,
            _ => {}
        }
        let program = Path::new("/proc/thread-self/exe");
        if program.read_link().is_ok_and(|path| without_deletion_mark(&path) == without_deletion_mark(&self.path)) {
            return MappedFile::open_if(program, without_deletion_mark(&self.path), |_| true)?.symbols();
        }
        // The kernel keeps the path of a present mapping true, and some file systems show it another inode.
        let is_the_same = |file: &Metadata| is_present || file.ino() == self.inode;
        self.path.is_absolute().then(|| MappedFile::open_if(&self.path, &self.path, is_the_same))??.symbols()
    }

    /// Where in the file the byte at this address is.
    pub fn offset_of(&self, address: u64) -> u64 {
        address - self.addresses.start + self.offset
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let [range, access, offset, _device, inode] = [(); 5].map(|()| str::from_utf8(fields.next()?).ok());
        let path = fields.next()?.trim_ascii_start();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = range?.split_once('-').filter(|_| !path.is_empty())?;
        access.filter(|access| access.contains('x'))?;
        let path = OsStr::from_bytes(path).into();
        Some(Self { addresses: hex(start)?..hex(end)?, offset: hex(offset?)?, inode: inode?.parse().ok()?, path })
    }

    /// Asks the kernel about one segment. `None` if that is no single mapping of a file that still has a name.
    pub(crate) fn of(Segment { addresses, offset }: &Segment) -> Option<Self> {
        let path =
            std::fs::read_link(format!("/proc/self/map_files/{:x}-{:x}", addresses.start, addresses.end)).ok()?;
        Some(Self { addresses: addresses.clone(), offset: *offset, inode: path.metadata().ok()?.ino(), path })
    }

    pub(crate) fn overlaps(&self, addresses: &Range<u64>) -> bool {
        self.addresses.start < addresses.end && addresses.start < self.addresses.end
    }

    /// The path changes if the file is renamed or deleted.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.addresses, self.offset, self.inode) == (&other.addresses, other.offset, other.inode)
    }
}

fn without_deletion_mark(path: &Path) -> &Path {
    path.as_os_str().as_bytes().strip_suffix(b" (deleted)").map_or(path, |bytes| OsStr::from_bytes(bytes).as_ref())
}
