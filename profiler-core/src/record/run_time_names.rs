//! The sites of names and parameter values that only the running program knows.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rtau_writer::names;

use super::site::{EventSite, Location, Parameter, Site};
use super::table::{Entry, Table};
use crate::sys::memory::leak_str;
use crate::sys::sync::{hash_of, lock};

/// The group of a timer that is given none.
const DEFAULT_GROUP: &str = "TAU_USER";
/// How many different names and parameter values a process can use.
const MAX_NAMES: usize = 100_000;
/// The name that stands for all further ones.
const OTHER_NAMES: &str = "(other run-time names)";

static OVERFLOWED: AtomicBool = AtomicBool::new(false);

pub(crate) struct RunTimeName {
    pub(crate) timer: Site,
    pub(crate) event: EventSite,
}

type Key<'a> = (&'a str, &'a str, Option<(usize, i64)>);

impl Entry for RunTimeName {
    fn hash(&self) -> u64 {
        hash_of(self.key())
    }
}

/// Takes `name [{file} {line,column}-{line,column}]` apart. The end may be left out.
fn split_location(label: &'static str) -> Option<(&'static str, Location)> {
    let (name, rest) = label.strip_suffix("}]")?.rsplit_once(" [{")?;
    let (file, range) = rest.rsplit_once("} {")?;
    let (start, end) = range.split_once("}-{").unwrap_or((range, range));
    let position = |text: &str| {
        let (line, column) = text.split_once(',')?;
        Some((line.parse().ok()?, column.parse().ok()?))
    };
    Some((name, Location { file, start: position(start)?, end: position(end)? }))
}

impl RunTimeName {
    pub(crate) fn get(name: &str, group: &str) -> &'static Self {
        Self::or_others(name, group, |name| Site::named(name, leak_str(group)))
    }

    /// TAU's instrumentor puts a function's location into the name of its timer.
    pub(crate) fn of_label(label: &str, group: &str) -> &'static Self {
        Self::or_others(label, group, |label| match split_location(label) {
            Some((name, location)) => Site::located(name, leak_str(group), location),
            None => Site::named(label, leak_str(group)),
        })
    }

    fn or_others(name: &str, group: &str, site: impl FnOnce(&'static str) -> Site) -> &'static Self {
        static OTHERS: RunTimeName =
            RunTimeName { timer: Site::named(OTHER_NAMES, DEFAULT_GROUP), event: EventSite::new(OTHER_NAMES) };
        Self::intern((names::cut(name), group, None), site).unwrap_or(&OTHERS)
    }

    /// `None` past the bound, which leaves the call in its timer's own row only.
    pub(crate) fn of_parameter(name: &str, parameter: Parameter) -> Option<&'static Site> {
        let key = (names::cut(name), parameter.owner.site.group, Some(parameter.identity()));
        Self::intern(key, |name| Site::of_parameter(name, parameter)).map(|named| &named.timer)
    }

    /// What a profile has to say if the bound was passed.
    pub(crate) fn overflow_note() -> Option<String> {
        OVERFLOWED.load(Relaxed).then(|| {
            format!(
                "after the first {MAX_NAMES}, names were folded into \"{OTHER_NAMES}\" and parameter values got no rows"
            )
        })
    }

    fn key(&self) -> Key<'static> {
        (self.event.name, self.timer.group, self.timer.parameter().map(Parameter::identity))
    }

    fn intern(key: Key<'_>, site: impl FnOnce(&'static str) -> Site) -> Option<&'static Self> {
        static NAMES: Table<RunTimeName> = Table::new();
        static INSERTING: Mutex<()> = Mutex::new(());
        let find = || NAMES.find(hash_of(key), |known| known.key() == key);
        find().or_else(|| {
            let _inserting = (!OVERFLOWED.load(Relaxed)).then(|| lock(&INSERTING))?;
            find().or_else(|| {
                OVERFLOWED.store(NAMES.len() == MAX_NAMES, Relaxed);
                let name = (NAMES.len() < MAX_NAMES).then(|| leak_str(key.0))?;
                Some(NAMES.insert(Self { timer: site(name), event: EventSite::new(name) }))
            })
        })
    }
}
