//! Sites, which are places in the code, and the timers that they start. Sites with one name share a timer.

use std::hash::Hash;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rtau_writer::{ROOT, Totals, groups, names};

use super::meter::Counter;
use super::table::{Entry, Table, address};
use crate::sys::memory::OptionalLink;
use crate::sys::sync::{hash_of, lock};

/// Where a function is defined. Lines and columns count from 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    /// As the compiler names it.
    pub file: &'static str,
    /// The first line and column.
    pub start: (u32, u32),
    /// The last line and column.
    pub end: (u32, u32),
}

/// A value by which a timer's calls are broken down. It is recorded as a timer of its own below `owner`.
#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) owner: &'static Timer,
    pub(crate) value: i64,
}

impl Parameter {
    pub(crate) fn identity(self) -> (usize, i64) {
        (address(self.owner), self.value)
    }
}

#[derive(Clone, Copy)]
enum Name {
    Given(&'static str),
    Located(&'static str, Location),
    OfFunction(fn() -> &'static str, Location),
    OfParameter(&'static str, Parameter),
}

/// A place that starts a timer. Enter and exit know it by its address.
pub struct Site {
    name: Name,
    pub(crate) group: &'static str,
    timer: OptionalLink<Timer>,
    /// Whether its timer lasts as long as one call on the program's stack, and each start says where that is.
    pub(crate) is_on_stack: bool,
    /// 0, or for a thread's copy that stands for the calls from one stack, the number of that.
    pub(crate) stack: u32,
    pub(crate) decisions: Decisions,
    /// For the MPI layer's sites: the handle of the one that stands for it in the host, once there is one.
    pub(crate) host_handle: Counter,
}

impl Site {
    /// A site whose timer has no source location.
    pub const fn named(name: &'static str, group: &'static str) -> Self {
        Self::new(Name::Given(name), group)
    }

    /// `path` returns the `type_name` of an item that is declared in the function's body.
    pub const fn function(path: fn() -> &'static str, group: &'static str, location: Location) -> Self {
        Self::new(Name::OfFunction(path, location), group)
    }

    pub(crate) fn of_parameter(name: &'static str, parameter: Parameter) -> Self {
        Self::new(Name::OfParameter(name, parameter), parameter.owner.site.group)
    }

    const fn new(name: Name, group: &'static str) -> Self {
        Self {
            name,
            group,
            timer: OptionalLink::none(),
            is_on_stack: false,
            stack: 0,
            decisions: Decisions::new(),
            host_handle: Counter::new(),
        }
    }

    pub(crate) fn on_stack(self, is_on_stack: bool) -> Self {
        Self { is_on_stack, ..self }
    }

    pub(crate) fn for_stack(&self, stack: u32) -> Self {
        Self { stack, ..Self::new(self.name, self.group).on_stack(self.is_on_stack) }
    }

    pub(crate) fn parameter(&self) -> Option<Parameter> {
        if let Name::OfParameter(_, parameter) = self.name { Some(parameter) } else { None }
    }

    pub(crate) fn is_mpi_startup(&self) -> bool {
        matches!(self.name, Name::Given(name) if rtau_writer::names::is_mpi_startup(name))
    }

    pub(crate) fn is_mpi(&self) -> bool {
        self.group == groups::MPI
    }

    pub(crate) fn is_openmp(&self) -> bool {
        self.group.starts_with(groups::OPENMP)
    }

    /// A site for a function that was found in a program's symbols.
    pub(crate) const fn located(name: &'static str, group: &'static str, location: Location) -> Self {
        Self::new(Name::Located(name, location), group)
    }

    /// The name and the group that [`named`](Self::named) was given.
    pub(crate) fn given(&self) -> Option<(&'static str, &'static str)> {
        if let Name::Given(name) = self.name { Some((name, self.group)) } else { None }
    }

    /// Whether any thread has started its timer.
    pub(crate) fn is_known(&self) -> bool {
        self.timer.get().is_some()
    }

    pub(crate) fn timer(&'static self) -> &'static Timer {
        static INSERTING: Mutex<()> = Mutex::new(());
        self.timer.get().unwrap_or_else(|| {
            let (name, location) = match self.name {
                Name::Given(name) | Name::OfParameter(name, _) => (name, None),
                Name::Located(name, location) => (name, Some(location)),
                Name::OfFunction(path, location) => (path().rsplit_once("::").unwrap_or_default().0, Some(location)),
            };
            let _inserting = lock(&INSERTING);
            let new = Timer { name, location, site: self, number: TIMERS.len() + 1 };
            let known = TIMERS.find(Entry::hash(&new), |timer| timer.identity() == new.identity());
            let timer = known.unwrap_or_else(|| TIMERS.insert(new));
            self.timer.set(Some(timer));
            timer
        })
    }
}

/// What a site remembers of the decisions about it.
pub(crate) struct Decisions {
    /// 0 until the select file was consulted, then `KEPT` or `EXCLUDED`.
    pub(crate) selected: AtomicU64,
    /// `CHANGES` when the groups were consulted, doubled, plus 1 if one of the site's was paused.
    pub(crate) paused: AtomicU64,
}

pub(crate) const KEPT: u64 = 1;
pub(crate) const EXCLUDED: u64 = 2;

impl Decisions {
    pub(crate) const fn new() -> Self {
        Self { selected: AtomicU64::new(0), paused: AtomicU64::new(0) }
    }

    #[inline]
    pub(crate) fn is_known_as_excluded(&self) -> bool {
        self.selected.load(Relaxed) == EXCLUDED
    }
}

static TIMERS: Table<Timer> = Table::new();

pub(crate) struct Timer {
    name: &'static str,
    location: Option<Location>,
    /// The first site that started it, which also gives it its group.
    pub(crate) site: &'static Site,
    /// Counts from the root's 0 in order of first use.
    pub(crate) number: usize,
}

impl Entry for Timer {
    fn hash(&self) -> u64 {
        hash_of(self.identity())
    }
}

impl Timer {
    pub(crate) const fn root() -> &'static Self {
        static SITE: Site = Site::named(ROOT, "TAU_UTILITY");
        static TIMER: Timer = Timer { name: ROOT, location: None, site: &SITE, number: 0 };
        &TIMER
    }

    /// Those that any thread has met, but for the root.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        TIMERS.iter()
    }

    /// How many of those there are.
    pub(crate) fn count() -> usize {
        TIMERS.len()
    }

    fn identity(&self) -> impl Hash + Eq {
        (self.name, self.location, self.site.is_on_stack, self.site.parameter().map(Parameter::identity))
    }

    pub(crate) fn is_parameter(&self) -> bool {
        self.site.parameter().is_some()
    }

    /// This timer, then the one that it is a parameter of, and so on.
    pub(crate) fn with_owners(&'static self) -> impl Iterator<Item = &'static Timer> {
        std::iter::successors(Some(self), |timer| Some(timer.site.parameter()?.owner))
    }

    pub(crate) fn without_parameters(&'static self) -> &'static Timer {
        self.with_owners().last().unwrap_or(self)
    }

    /// Names and values, in the order in which the program gave them.
    pub(crate) fn parameters(&'static self) -> Vec<(String, i64)> {
        let parameter = |timer: &Timer| Some((timer.name.to_owned(), timer.site.parameter()?.value));
        let mut parameters: Vec<_> = self.with_owners().filter_map(parameter).collect();
        parameters.reverse();
        parameters
    }

    pub(crate) fn file(&self) -> Option<&'static str> {
        self.location.map(|location| location.file)
    }

    pub(crate) fn frame_bytes(&self) -> u32 {
        names::frame_bytes(self.name, self.file()) as u32
    }

    pub(crate) fn name(&self) -> String {
        // The compiler's name for an `async` body or a closure round the function tells a reader nothing.
        if self.location.is_some() { self.name.replace("::{{closure}}", "") } else { self.name.to_owned() }
    }

    pub(crate) fn row(&self, totals: Totals) -> rtau_writer::Timer {
        let location = |Location { file, start, end }| rtau_writer::Location { file: file.to_owned(), start, end };
        rtau_writer::Timer {
            name: self.name(),
            location: self.location.map(location),
            group: self.site.group.to_owned(),
            totals,
        }
    }
}

/// A place that adds values to a user event.
pub struct EventSite {
    pub(crate) name: &'static str,
    /// As in a [`Site`].
    pub(crate) host_handle: Counter,
}

impl EventSite {
    /// Sites with one name share an event.
    pub const fn new(name: &'static str) -> Self {
        Self { name, host_handle: Counter::new() }
    }
}
