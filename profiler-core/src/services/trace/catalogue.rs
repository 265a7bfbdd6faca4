//! A rank's `.edf` file, which must name an id before any record has it.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::ptr;
use std::sync::Mutex;

use rtau_writer::trace::{Definitions, definitions_file, event_id, keys, timer_id};

use super::Target;
use super::times::Timebase;
use crate::record::calibration;
use crate::record::site::{EventSite, Timer};
use crate::record::table::{Entry, Table, address, mix};
use crate::sys::sync::lock;

/// Tells the file that was left at a path from one that another process has put there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark {
    inode: u64,
    length: u64,
}

impl Mark {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), length: metadata.len() }
    }

    pub(super) fn is_at(self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|metadata| Self::of(&metadata) == self)
    }
}

struct NumberedEvent {
    site: &'static EventSite,
    number: usize,
}

impl Entry for NumberedEvent {
    fn hash(&self) -> u64 {
        mix(0, address(self.site))
    }
}

static EVENTS: Table<NumberedEvent> = Table::new();

pub(crate) fn number_of(site: &'static EventSite) -> usize {
    static INSERTING: Mutex<()> = Mutex::new(());
    let find = || EVENTS.find(mix(0, address(site)), |event| ptr::eq(event.site, site));
    let insert = || {
        let _inserting = lock(&INSERTING);
        find().unwrap_or_else(|| EVENTS.insert(NumberedEvent { site, number: EVENTS.len() }))
    };
    find().unwrap_or_else(insert).number
}

pub(super) struct Catalogue {
    definitions: Definitions,
    /// How many timers, with the root, and how many events they cover.
    covered: (usize, usize),
    file: Option<(Target, Mark)>,
}

impl Default for Catalogue {
    fn default() -> Self {
        Self { definitions: Definitions::own(), covered: (0, 0), file: None }
    }
}

impl Catalogue {
    fn is_at(&self, target: &Target) -> bool {
        let path = target.files.path(definitions_file(target.rank));
        let is_there = |(known, mark): &(Target, Mark)| known.rank == target.rank && mark.is_at(&path);
        self.file.as_ref().is_some_and(is_there)
    }

    /// Brings the file up to date.
    pub(super) fn publish(&mut self, target: &Target, timebase: &Timebase, threads: usize) -> io::Result<()> {
        let before = (self.covered, self.definitions.notes.clone());
        self.cover_all();
        let is_alone = target.files.writer().size == Some(1);
        let notes = [
            (keys::THREADS, Some(threads.to_string())),
            (keys::CLOCK, Some(if is_alone { keys::CLOCK_SHARED } else { timebase.quality }.to_owned())),
            (keys::CLOCK_ERROR, Some(timebase.error.to_string())),
        ];
        for (key, value) in target.files.writer().notes().into_iter().chain(notes) {
            self.definitions.notes.remove(key);
            self.definitions.notes.extend(value.map(|value| (key.to_owned(), value)));
        }
        if (before.0, &before.1) == (self.covered, &self.definitions.notes) && self.is_at(target) {
            return Ok(());
        }
        if let Some((former, mark)) = self.file.take().filter(|(former, _)| !former.has_files_of(target)) {
            let path = former.files.path(definitions_file(former.rank));
            let _ = mark.is_at(&path).then(|| fs::remove_file(&path));
        }
        let (name, text) = (definitions_file(target.rank), self.definitions.to_text());
        target.files.write(Path::new(&name), |out| io::Write::write_all(out, text.as_bytes()))?;
        // It is gone already if another run has just moved it aside.
        self.file = fs::metadata(target.files.path(name)).ok().map(|file| (target.clone(), Mark::of(&file)));
        Ok(())
    }

    fn cover_all(&mut self) {
        let counts = (Timer::count() + 1, EVENTS.len());
        if counts == self.covered {
            return;
        }
        let is_new = |timer: &&Timer| (self.covered.0..counts.0).contains(&timer.number);
        let mut timers: Vec<_> = Timer::all().chain([Timer::root()]).filter(is_new).collect();
        // An owner comes before its parameters.
        timers.sort_unstable_by_key(|timer| timer.number);
        for timer in timers.into_iter().filter(|timer| !calibration::uses(timer)) {
            let id = timer_id(timer.number);
            match timer.site.parameter() {
                Some(of) => self.definitions.add_parameter(id, timer_id(of.owner.number), &timer.name(), of.value),
                None => self.definitions.add_timer(id, &timer.row(Default::default())),
            }
        }
        for event in EVENTS.iter().filter(|event| (self.covered.1..counts.1).contains(&event.number)) {
            self.definitions.add_event(event_id(event.number), event.site.name);
        }
        self.covered = counts;
    }
}

impl Target {
    fn has_files_of(&self, other: &Self) -> bool {
        (self.rank, self.files.home()) == (other.rank, other.files.home())
    }
}
