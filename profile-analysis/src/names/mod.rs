//! The names of a source's timers, call paths and events, each stored once.

mod class;
mod grafts;
mod role;
mod timer;

use foldhash::HashMap;
use rtau_writer::groups;
use rtau_writer::names::PATH_SEPARATOR;

pub use self::class::{Activity, Class, Origin, Paradigm};
pub(crate) use self::grafts::Graft;
pub(crate) use self::role::Role;
pub use self::timer::TimerName;
use self::timer::{single_spaced, split_location};
use crate::keys;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// Ids are dense, and counted from 0 in the order in which the names were first read.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A timer in [`Names`].
    TimerId;
    /// A call path in [`Names`]. Every prefix of a path has an id too, and a smaller one.
    PathId;
    /// An event in [`Names`].
    EventId;
    /// A row's text in [`Names`].
    SpellingId;
}

/// What is known of an event apart from its numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventName {
    /// Trimmed, with single spaces. A context event is `name : a => b`.
    pub full: String,
    /// The receiver, if this is a cell of the message matrix.
    pub sent_to: Option<u32>,
}

impl EventName {
    /// [`full`](Self::full) without the source locations of a context event's frames.
    pub fn without_locations(&self) -> String {
        let frame = |frame: &str| split_location(frame).map_or_else(|| frame.to_owned(), |(name, ..)| name);
        self.full.split(PATH_SEPARATOR).map(frame).collect::<Vec<_>>().join(PATH_SEPARATOR)
    }

    /// Whether this repeats, for one call path, values that the plain event has too.
    pub fn is_context(&self) -> bool {
        self.full.contains(" : ")
    }
}

/// A row's text exactly as in the first file that had it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// With its stray spaces, locations and `[THROTTLED]` mark.
    pub name: String,
    /// Empty for an event.
    pub group: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum RowKey {
    Timer(TimerId),
    Path(PathId),
}

/// Ids stay valid for as long as the source lives, however often it is read.
#[derive(Clone, Debug, Default)]
pub struct Names {
    timers: Vec<TimerName>,
    paths: Vec<(Option<PathId>, TimerId)>,
    events: Vec<EventName>,
    spellings: Vec<Spelling>,
    timer_ids: HashMap<String, TimerId>,
    path_ids: HashMap<(Option<PathId>, TimerId), PathId>,
    event_ids: HashMap<String, EventId>,
    rows_as_written: HashMap<Box<[u8]>, (RowKey, SpellingId)>,
    events_as_written: HashMap<Box<[u8]>, (EventId, SpellingId)>,
    grafts: HashMap<PathId, Option<Graft>>,
    has_stacks: bool,
}

impl Names {
    /// The timer behind an id.
    pub fn timer(&self, id: TimerId) -> &TimerName {
        &self.timers[id.index()]
    }

    /// What a timer's time means.
    pub fn class(&self, id: TimerId) -> Class {
        self.timer(id).class
    }

    /// The timer with this whole name.
    pub(crate) fn find_timer(&self, full: &str) -> Option<TimerId> {
        self.timer_ids.get(&single_spaced(full)).copied()
    }

    /// The event behind an id.
    pub fn event(&self, id: EventId) -> &EventName {
        &self.events[id.index()]
    }

    /// A row's text as it was written.
    pub fn spelling(&self, id: SpellingId) -> &Spelling {
        &self.spellings[id.index()]
    }

    /// Every timer that a row or a path has named.
    pub fn timer_ids(&self) -> impl ExactSizeIterator<Item = TimerId> + use<> {
        (0..self.timers.len() as u32).map(TimerId)
    }

    /// Every path and every prefix of one, callers first.
    pub fn path_ids(&self) -> impl ExactSizeIterator<Item = PathId> + DoubleEndedIterator + use<> {
        (0..self.paths.len() as u32).map(PathId)
    }

    /// Every event.
    pub(crate) fn event_ids(&self) -> impl ExactSizeIterator<Item = EventId> + use<> {
        (0..self.events.len() as u32).map(EventId)
    }

    /// Every row's text, and whether it is an event's.
    pub(crate) fn spelling_ids(&self) -> Vec<(SpellingId, bool)> {
        let mut ids: Vec<_> = (0..self.spellings.len() as u32).map(|id| (SpellingId(id), false)).collect();
        self.events_as_written.values().for_each(|(_, id)| ids[id.index()].1 = true);
        ids
    }

    /// The path without its last frame, or `None` if it has only one.
    pub fn parent(&self, path: PathId) -> Option<PathId> {
        self.paths[path.index()].0
    }

    /// The last frame.
    pub fn leaf(&self, path: PathId) -> TimerId {
        self.paths[path.index()].1
    }

    /// The frames, outermost first. That is the root unless TAU cut the path to its last frames.
    pub fn frames(&self, path: PathId) -> Vec<TimerId> {
        let mut frames: Vec<_> =
            std::iter::successors(Some(path), |&path| self.parent(path)).map(|path| self.leaf(path)).collect();
        frames.reverse();
        frames
    }

    /// `a => b => c`, without source locations.
    pub(crate) fn path_name(&self, path: PathId) -> String {
        self.frames(path).into_iter().map(|id| &*self.timer(id).name).collect::<Vec<_>>().join(PATH_SEPARATOR)
    }

    pub(crate) fn intern_row(&mut self, name: &[u8], group: &[u8]) -> (RowKey, SpellingId) {
        if let Some(&known) = self.rows_as_written.get(name) {
            return known;
        }
        let spelling = self.add_spelling(name, group);
        let Spelling { name: text, group } = self.spelling(spelling).clone();
        let mut frames = text.split(PATH_SEPARATOR);
        let first = self.intern_timer(frames.next().unwrap_or_default());
        let key = if text.contains(PATH_SEPARATOR) {
            let start = self.intern_path(None, first);
            RowKey::Path(frames.fold(start, |parent, frame| {
                let timer = self.intern_timer(frame);
                self.intern_path(Some(parent), timer)
            }))
        } else {
            self.timers[first.index()].set_group(&group);
            RowKey::Timer(first)
        };
        self.rows_as_written.insert(name.into(), (key, spelling));
        (key, spelling)
    }

    /// A row keeps the groups of the first file that had it, but only some threads may estimate it.
    pub(crate) fn mark_as_estimated(&mut self, (key, spelling): (RowKey, SpellingId)) {
        groups::add(&mut self.spellings[spelling.index()].group, groups::ESTIMATED);
        if let RowKey::Timer(id) = key {
            groups::add(&mut self.timers[id.index()].group, groups::ESTIMATED);
        }
    }

    pub(crate) fn intern_event(&mut self, name: &[u8]) -> (EventId, SpellingId) {
        if let Some(&known) = self.events_as_written.get(name) {
            return known;
        }
        let spelling = self.add_spelling(name, b"");
        let full = single_spaced(&self.spelling(spelling).name);
        let id = *self.event_ids.entry(full).or_insert_with_key(|full| {
            let sent_to = full.strip_prefix(keys::SENT_TO_NODE_PREFIX).and_then(|rank| rank.parse().ok());
            self.events.push(EventName { full: full.clone(), sent_to });
            EventId(self.events.len() as u32 - 1)
        });
        self.events_as_written.insert(name.into(), (id, spelling));
        (id, spelling)
    }

    fn add_spelling(&mut self, name: &[u8], group: &[u8]) -> SpellingId {
        let [name, group] = [name, group].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        self.spellings.push(Spelling { name, group });
        SpellingId(self.spellings.len() as u32 - 1)
    }

    fn intern_timer(&mut self, frame: &str) -> TimerId {
        const THROTTLED: &str = " [THROTTLED]";
        let id = *self.timer_ids.entry(single_spaced(&frame.replace(THROTTLED, ""))).or_insert_with_key(|full| {
            self.timers.push(TimerName::new(full));
            TimerId(self.timers.len() as u32 - 1)
        });
        self.has_stacks |= matches!(self.class(id).origin, Origin::Sample | Origin::CallSite);
        self.timers[id.index()].throttled |= frame.contains(THROTTLED);
        id
    }

    fn intern_path(&mut self, parent: Option<PathId>, timer: TimerId) -> PathId {
        *self.path_ids.entry((parent, timer)).or_insert_with(|| {
            self.paths.push((parent, timer));
            PathId(self.paths.len() as u32 - 1)
        })
    }
}
