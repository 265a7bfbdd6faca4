//! The `.edf` file, which says what each record's id stands for.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::{FLUSH, FLUSH_ID, TRACER_GROUP, VERSION, tau};
use crate::names::{self, DistinctNames};
use crate::{Timer, groups, strings};

/// What rtau says about a rank in comments of the form `# rtau <key> <value>`.
pub mod keys {
    /// The format's [`VERSION`](super::VERSION). TAU's own files have none.
    pub const VERSION: &str = "version";
    /// The profile's `Run ID`, if it has one.
    pub const RUN: &str = "run";
    /// The number of ranks, if that is known.
    pub const RANKS: &str = "ranks";
    /// The profile's `Rank Source`, if that is MPI.
    pub const RANK_SOURCE: &str = "rank-source";
    /// The profile's `Starting Timestamp`.
    pub const STARTED: &str = "started";
    /// How many threads the rank had. One that never flushed has no file.
    pub const THREADS: &str = "threads";
    /// How the times were brought to rank 0's clock: one of the `CLOCK_` values.
    pub const CLOCK: &str = "clock";
    /// The nanoseconds by which a measurement of the clock may have been off.
    pub const CLOCK_ERROR: &str = "clock-error";

    /// This rank reads the same clock as rank 0.
    pub const CLOCK_SHARED: &str = "shared";
    /// The offset was measured at the start and at the end, so drift is corrected too.
    pub const CLOCK_BOTH_ENDS: &str = "start-and-end";
    /// The offset was measured at the start only.
    pub const CLOCK_START: &str = "start";
    /// Nothing was measured: times are the node's time of day.
    pub const CLOCK_UNMEASURED: &str = "unmeasured";
}

/// The ids of the records that are not the program's. Those below 61000 are TAU's.
pub(super) mod ids {
    pub const INIT: i32 = 60_000;
    pub const CLOSE: i32 = 60_003;
    pub const WALL_CLOCK: i32 = 60_005;
    pub const SEND: i32 = 60_007;
    pub const RECEIVE: i32 = 60_008;
    pub const NANOSECONDS: i32 = 61_000;
    pub const COMMUNICATOR: i32 = 61_001;
    pub const SEQUENCE: i32 = 61_002;
    pub const ENVELOPE: i32 = 61_003;
    pub const BYTES: i32 = 61_004;
    pub const MEMBERS: i32 = 61_005;
    pub const COLLECTIVE: i32 = 61_006;
    pub const VALUE: i32 = 61_007;
    pub const END: i32 = 61_008;
    pub const SEND_COMPLETION: i32 = 61_009;
}

const FIRST_OWN_ID: i32 = 100_000;

/// The id that rtau gives its timer with this number.
#[inline]
pub fn timer_id(number: usize) -> i32 {
    FIRST_OWN_ID.wrapping_add((2 * number) as i32)
}

/// The id that rtau gives its event with this number.
pub fn event_id(number: usize) -> i32 {
    timer_id(number).wrapping_add(1)
}

/// What the records of one definition are. Only [`Decoder`](super::Decoder) needs those from `Nanoseconds` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the documentation of `trace` has each of rtau's records")]
pub enum Kind {
    /// Enters and exits.
    Timer,
    /// Samples, of three records each.
    Event,
    /// TAU's readings of a count that only grows.
    Counter,
    Send,
    Receive,
    /// Near the end of a thread's records, if they are whole.
    Close,
    /// Nothing that a reader needs.
    Other,
    Nanoseconds,
    Communicator,
    Sequence,
    Envelope,
    Bytes,
    Members,
    Collective,
    Value,
    End,
    SendCompletion,
}

const BUILT_IN: [(i32, &str, Kind); 16] = [
    (ids::INIT, "EV_INIT", Kind::Other),
    (FLUSH_ID, FLUSH, Kind::Timer),
    (ids::CLOSE, "FLUSH_CLOSE", Kind::Close),
    (ids::WALL_CLOCK, "WALL_CLOCK", Kind::Other),
    (ids::SEND, "MESSAGE_SEND", Kind::Send),
    (ids::RECEIVE, "MESSAGE_RECV", Kind::Receive),
    (ids::NANOSECONDS, "RTAU_NANOSECONDS", Kind::Nanoseconds),
    (ids::COMMUNICATOR, "RTAU_COMMUNICATOR", Kind::Communicator),
    (ids::SEQUENCE, "RTAU_SEQUENCE", Kind::Sequence),
    (ids::ENVELOPE, "RTAU_ENVELOPE", Kind::Envelope),
    (ids::BYTES, "RTAU_BYTES", Kind::Bytes),
    (ids::MEMBERS, "RTAU_MEMBERS", Kind::Members),
    (ids::COLLECTIVE, "RTAU_COLLECTIVE", Kind::Collective),
    (ids::VALUE, "RTAU_VALUE", Kind::Value),
    (ids::END, "RTAU_END", Kind::End),
    (ids::SEND_COMPLETION, "RTAU_SEND_COMPLETION", Kind::SendCompletion),
];

impl Kind {
    /// The kind of a record that rtau wrote and nothing has merged.
    #[inline]
    pub fn of_own_id(id: i32) -> Self {
        match id {
            FIRST_OWN_ID.. if id % 2 == 0 => Self::Timer,
            FIRST_OWN_ID.. => Self::Event,
            _ => BUILT_IN.iter().find(|known| known.0 == id).map_or(Self::Other, |known| known.2),
        }
    }

    /// The tag and the last word of a definition's line.
    fn columns(self) -> (i32, &'static str) {
        match self {
            Self::Timer => (0, "EntryExit"),
            Self::Event => (0, "TriggerValue"),
            Self::Counter => (1, "TriggerValue"),
            Self::Send => (-7, "par"),
            Self::Receive => (-8, "par"),
            _ => (0, "none"),
        }
    }

    #[inline]
    fn of_columns(tag: i64, name: &str, word: &str) -> Self {
        match (tag, word) {
            (_, "EntryExit") => Self::Timer,
            (-7, _) => Self::Send,
            (-8, _) => Self::Receive,
            (0, "TriggerValue") => Self::Event,
            (_, "TriggerValue") => Self::Counter,
            _ => BUILT_IN.iter().find(|known| known.1 == name).map_or(Self::Other, |known| known.2),
        }
    }
}

/// What one id stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// As in a profile, with the location if there is one.
    pub name: String,
    /// One group: [`groups::MPI`] for an MPI call.
    pub group: String,
    /// What its records are.
    pub kind: Kind,
}

/// The content of an `.edf` file.
#[derive(Default)]
pub struct Definitions {
    /// Every definition.
    pub by_id: BTreeMap<i32, Definition>,
    /// The values of the [`keys`], each of one line.
    pub notes: BTreeMap<String, String>,
    names: DistinctNames,
}

/// Why an `.edf` file cannot be read.
#[derive(Debug, PartialEq, Eq)]
pub struct BadDefinitions {
    /// Counts from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

impl fmt::Display for BadDefinitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for BadDefinitions {}

const HEADING: &str = "dynamic_trace_events";
const NOTE: &str = "# rtau ";

impl Definitions {
    /// Those that every trace of rtau's has.
    pub fn own() -> Self {
        let mut own = Self::default();
        own.notes.insert(keys::VERSION.to_owned(), VERSION.to_string());
        for &(id, name, kind) in &BUILT_IN {
            let group = if matches!(kind, Kind::Send | Kind::Receive) { "TAU_MESSAGE" } else { TRACER_GROUP };
            // `tau_merge` knows definitions by name alone, so the program's must not take these.
            let name = own.names.event(name);
            own.by_id.insert(id, Definition { name, group: group.to_owned(), kind });
        }
        own
    }

    /// Defines a timer. Its totals do not matter.
    pub fn add_timer(&mut self, id: i32, timer: &Timer) {
        // `tau_merge` has 64 bytes for a group.
        const GROUP_BYTES: usize = 63;
        let all = names::group(&timer.group);
        let group = if groups::has(&all, groups::MPI) { groups::MPI } else { all.split('|').next().unwrap_or(&all) };
        let group = group[..group.floor_char_boundary(GROUP_BYTES)].to_owned();
        let name = self.names.timer(&Timer { name: without_quotes(&timer.name), ..timer.clone() });
        self.by_id.insert(id, Definition { name, group, kind: Kind::Timer });
    }

    /// Defines the timer for the calls of the timer `owner` in which a parameter had a value.
    pub fn add_parameter(&mut self, id: i32, owner: i32, name: &str, value: i64) {
        if let Some(mut definition) = self.by_id.get(&owner).cloned() {
            definition.name += &names::parameter(&without_quotes(name), value);
            self.by_id.insert(id, definition);
        }
    }

    /// Defines an event.
    pub fn add_event(&mut self, id: i32, name: &str) {
        let name = without_quotes(name);
        // A timer's name ends in a space in the file, so only the built-in names can be in the way.
        let is_taken = BUILT_IN.iter().any(|known| known.1 == name.trim());
        let name = if is_taken { self.names.event(&name) } else { DistinctNames::default().event(&name) };
        self.by_id.insert(id, Definition { name, group: "TAUEVENT".to_owned(), kind: Kind::Event });
    }

    /// The file's text.
    pub fn to_text(&self) -> String {
        let mut text = format!("{} {HEADING}\n", self.by_id.len());
        for (key, value) in &self.notes {
            let _ = writeln!(text, "{NOTE}{key} {}", strings::replace_characters(value, char::is_control, ' '));
        }
        text += "# FunctionId Group Tag \"Name Type\" Parameters\n";
        for (id, Definition { name, group, kind }) in &self.by_id {
            let (tag, word) = kind.columns();
            let space = if *kind == Kind::Timer && *id != FLUSH_ID { " " } else { "" };
            let _ = writeln!(text, "{id} {group} {tag} \"{name}{space}\" {word}");
        }
        text
    }

    /// Reads a file of rtau's, TAU's or `tau_merge`'s.
    #[inline]
    pub fn parse(text: &str) -> Result<Self, BadDefinitions> {
        let bad = |line, cause: &str| BadDefinitions { line, cause: cause.to_owned() };
        let mut lines = (1..).zip(text.lines());
        let count = lines.next().and_then(|(_, line)| line.trim().strip_suffix(HEADING)?.trim().parse::<usize>().ok());
        let count = count.ok_or_else(|| bad(1, "expected a number and `dynamic_trace_events`"))?;
        let (mut definitions, mut found, mut last) = (Self::default(), 0, 1);
        for (number, line) in lines {
            last = number;
            if let Some((key, value)) = line.strip_prefix(NOTE).and_then(|note| note.split_once(' ')) {
                if key == keys::VERSION && !value.parse().is_ok_and(|version: u32| version <= VERSION) {
                    return Err(bad(number, "a later release of rtau wrote this trace"));
                }
                definitions.notes.insert(key.to_owned(), value.to_owned());
            } else if !line.trim().is_empty() && !line.starts_with('#') {
                let expected = "expected an id, a group, a tag, a name in quotes and a type";
                let (id, definition) = parse_line(line).ok_or_else(|| bad(number, expected))?;
                definitions.by_id.insert(id, definition);
                found += 1;
            }
        }
        let is_taus = !definitions.notes.contains_key(keys::VERSION);
        if found + usize::from(is_taus && tau::is_whole(text)) < count {
            return Err(bad(last, &format!("the file ends after {found} of {count} definitions")));
        }
        if is_taus {
            tau::set_own_events_apart(&mut definitions);
        }
        Ok(definitions)
    }
}

#[inline]
fn parse_line(line: &str) -> Option<(i32, Definition)> {
    let (head, rest) = line.split_once('"')?;
    let (name, word) = rest.rsplit_once('"')?;
    let (id, head) = head.trim().split_once(' ')?;
    let (group, tag) = head.rsplit_once(' ')?;
    let kind = Kind::of_columns(tag.parse().ok()?, name, word.trim());
    Some((id.parse().ok()?, Definition { name: name.trim().to_owned(), group: group.trim().to_owned(), kind }))
}

/// Most of TAU's tools end a name at its first quote.
fn without_quotes(name: &str) -> String {
    strings::replace_characters(name, |it| it == '"', '\'')
}
