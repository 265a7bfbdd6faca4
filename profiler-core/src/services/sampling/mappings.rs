//! Which file was at an address when a sample was taken. Libraries come and go, and others take their addresses.

use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::stacks::objects;
use crate::sys::code::Segment;
use crate::sys::mapping::Mapping;

/// The most unloaded mappings that are remembered.
const MAX_GONE: usize = 4096;

/// Goes up whenever a mapping is seen to have gone.
static EPOCH: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub(super) fn epoch() -> u32 {
    EPOCH.load(Relaxed)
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
        let mut mappings = Self { at_start: Mapping::all().unwrap_or_default(), ..Self::default() };
        mappings.update(mappings.at_start.clone());
        mappings
    }

    pub(super) fn refresh(&mut self) {
        if let Some(now) = Mapping::all() {
            self.update(now);
        }
    }

    fn update(&mut self, mut now: Vec<Mapping>) {
        rtau_writer::sort::by(&mut now, |a, b| a.addresses.start.cmp(&b.addresses.start));
        now.iter().filter(|mapping| !has(&self.present, mapping)).for_each(Mapping::hold);
        objects::publish(now.iter().map(|mapping| (mapping, !has(&self.at_start, mapping))));
        if self.replace(now, epoch()) {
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
        self.update(self.present.iter().filter(is_untouched).cloned().chain(added).collect());
    }

    /// Whether any has gone.
    fn replace(&mut self, now: Vec<Mapping>, epoch: u32) -> bool {
        let mut gone = std::mem::replace(&mut self.present, now);
        gone.retain(|old| !has(&self.present, old));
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
        [&self.at_start, &self.present].iter().all(|all| has(all, mapping))
    }
}

/// `all` are in the order of their addresses.
fn has(all: &[Mapping], mapping: &Mapping) -> bool {
    all.binary_search_by_key(&mapping.addresses.start, |known| known.addresses.start)
        .is_ok_and(|at| all[at].is_same(mapping))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Mappings {
        fn read(&mut self, text: &[u8], epoch: u32) -> bool {
            self.replace(Mapping::all_in(text), epoch)
        }
    }

    #[test]
    fn an_address_belongs_to_the_library_that_was_there_at_the_time() {
        let line = |inode, name| format!("1000-2000 r-xp 00001000 08:01 {inode}      /lib/{name}\n");
        let mut mappings = Mappings::default();
        assert!(!mappings.read(line(7, "first one.so").as_bytes(), 0));
        assert!(mappings.read(b"1000-2000 rw-p 00000000 00:00 0   [heap]\n", 0));
        assert!(!mappings.read(line(8, "second.so").as_bytes(), 1));
        assert!(!mappings.read(line(8, "second.so (deleted)").as_bytes(), 1));

        let path = |address, epoch| mappings.find(address, epoch).map(|found| found.0.path.to_str().unwrap());
        assert_eq!(path(0x1800, 0), Some("/lib/first one.so"));
        assert_eq!(path(0x1800, 1), Some("/lib/second.so (deleted)"));
        assert_eq!(path(0x2000, 1), None);
    }
}
