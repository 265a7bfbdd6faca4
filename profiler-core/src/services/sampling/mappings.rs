//! Which file was at an address when a sample was taken. Libraries come and go, and others take their addresses.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys::code::Segment;

/// The most unloaded mappings that are remembered.
const MAX_GONE: usize = 4096;

/// Goes up whenever a mapping is seen to have gone.
static EPOCH: AtomicU32 = AtomicU32::new(0);

pub(super) fn epoch() -> u32 {
    EPOCH.load(Relaxed)
}

/// A stretch of executable memory that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Mapping {
    pub(super) addresses: Range<u64>,
    pub(super) offset: u64,
    pub(super) inode: u64,
    /// Absolute, or a word of the kernel's such as `[vdso]`.
    pub(super) path: PathBuf,
}

impl Mapping {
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
    fn of(Segment { addresses, offset }: &Segment) -> Option<Self> {
        let path =
            std::fs::read_link(format!("/proc/self/map_files/{:x}-{:x}", addresses.start, addresses.end)).ok()?;
        Some(Self { addresses: addresses.clone(), offset: *offset, inode: path.metadata().ok()?.ino(), path })
    }

    fn overlaps(&self, addresses: &Range<u64>) -> bool {
        self.addresses.start < addresses.end && addresses.start < self.addresses.end
    }

    /// The path changes if the file is renamed or deleted.
    fn is_same(&self, other: &Self) -> bool {
        (&self.addresses, self.offset, self.inode) == (&other.addresses, other.offset, other.inode)
    }
}

#[derive(Default)]
pub(super) struct Mappings {
    at_start: Vec<Mapping>,
    present: Vec<Mapping>,
    /// Oldest first, each with the last epoch in which it was there.
    gone: Vec<(Mapping, u32)>,
    /// What the loader had at the latest [`Self::follow_loader`].
    loaded: HashSet<Segment>,
    pub(super) has_forgotten: bool,
}

impl Mappings {
    pub(super) fn at_start() -> Self {
        let mut mappings = Self::default();
        mappings.refresh();
        Self { at_start: mappings.present.clone(), ..mappings }
    }

    /// Asks the kernel and not the loader, whose lock a crashed thread may hold.
    pub(super) fn refresh(&mut self) {
        // `/proc/self` shows nothing once the main thread has ended.
        if let Ok(text) = std::fs::read("/proc/thread-self/maps")
            && self.update(&text, epoch())
        {
            EPOCH.fetch_add(1, Relaxed);
        }
    }

    /// Looks only at what the loader has changed. MPI closes dozens of libraries, and the kernel's list is slow to read.
    pub(super) fn follow_loader(&mut self, segments: Vec<Segment>) {
        let before = std::mem::replace(&mut self.loaded, segments.into_iter().collect());
        if before == self.loaded {
            return;
        }
        let added = || self.loaded.difference(&before).map(Mapping::of).collect::<Option<Vec<_>>>();
        let Some(added) = (!before.is_empty()).then(added).flatten() else { return self.refresh() };
        let changed: Vec<_> = before.symmetric_difference(&self.loaded).collect();
        let is_untouched = |mapping: &&Mapping| !changed.iter().any(|segment| mapping.overlaps(&segment.addresses));
        let now = self.present.iter().filter(is_untouched).cloned().chain(added).collect();
        if self.replace(now, epoch()) {
            EPOCH.fetch_add(1, Relaxed);
        }
    }

    fn update(&mut self, text: &[u8], epoch: u32) -> bool {
        self.replace(text.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect(), epoch)
    }

    /// Whether any has gone.
    fn replace(&mut self, now: Vec<Mapping>, epoch: u32) -> bool {
        let mut gone = std::mem::replace(&mut self.present, now);
        gone.retain(|old| !self.present.iter().any(|mapping| mapping.is_same(old)));
        for mapping in &gone {
            let has_room = self.gone.len() < MAX_GONE;
            match self.gone.iter_mut().rfind(|(old, _)| old.overlaps(&mapping.addresses)) {
                Some((old, last_epoch)) if old == mapping => *last_epoch = epoch,
                _ if has_room => self.gone.push((mapping.clone(), epoch)),
                _ => self.has_forgotten = true,
            }
        }
        !gone.is_empty()
    }

    /// The mapping, and whether it is still there.
    pub(super) fn find(&self, address: u64, epoch: u32) -> Option<(&Mapping, bool)> {
        let gone = self.gone.iter().filter(|(_, last_epoch)| epoch <= *last_epoch).map(|(mapping, _)| (mapping, false));
        let present = self.present.iter().map(|mapping| (mapping, true));
        gone.chain(present).find(|(mapping, _)| mapping.addresses.contains(&address))
    }

    pub(super) fn was_always_there(&self, mapping: &Mapping) -> bool {
        [&self.at_start, &self.present].iter().all(|all| all.iter().any(|known| known.is_same(mapping)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_belongs_to_the_library_that_was_there_at_the_time() {
        let line = |inode, name| format!("1000-2000 r-xp 00001000 08:01 {inode}      /lib/{name}\n");
        let mut mappings = Mappings::default();
        assert!(!mappings.update(line(7, "first one.so").as_bytes(), 0));
        assert!(mappings.update(b"1000-2000 rw-p 00000000 00:00 0   [heap]\n", 0));
        assert!(!mappings.update(line(8, "second.so").as_bytes(), 1));
        assert!(!mappings.update(line(8, "second.so (deleted)").as_bytes(), 1));

        let path = |address, epoch| mappings.find(address, epoch).map(|found| found.0.path.to_str().unwrap());
        assert_eq!(path(0x1800, 0), Some("/lib/first one.so"));
        assert_eq!(path(0x1800, 1), Some("/lib/second.so (deleted)"));
        assert_eq!(path(0x2000, 1), None);
    }
}
