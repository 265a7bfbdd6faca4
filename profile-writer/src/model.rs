//! One thread's measurements as plain data.

use std::fmt;

use crate::row_data::Datum;

/// The timer that spans a thread's measured life and starts every call path.
pub const ROOT: &str = ".TAU application";

/// The three numbers in a file name `profile.<rank>.<context>.<thread>`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId {
    /// The rank in `MPI_COMM_WORLD`, or 0 without MPI.
    pub rank: u32,
    /// Always 0 in rtau's files.
    pub context: u32,
    /// 0 is the main thread.
    pub thread: u32,
}

impl ThreadId {
    /// The name of this thread's text profile.
    pub fn file_name(self) -> String {
        format!("profile.{self}")
    }

    /// The inverse of [`file_name`](Self::file_name). Any other name, even `profile.01.0.0`, gives `None`.
    pub fn from_file_name(name: &str) -> Option<Self> {
        let mut numbers = name.strip_prefix("profile.")?.split('.').map(|part| part.parse().ok());
        let id = Self { rank: numbers.next()??, context: numbers.next()??, thread: numbers.next()?? };
        (id.file_name() == name).then_some(id)
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.rank, self.context, self.thread)
    }
}

/// Everything that one thread measured. Names are raw: the writer makes them safe for each reader.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// Whose profile this is.
    pub id: ThreadId,
    /// Keys and values, in the order in which they are written.
    pub metadata: Vec<(String, String)>,
    /// What was measured. Every [`Totals`] has one value for each.
    pub metrics: Vec<Metric>,
    /// The flat rows. The first is [`ROOT`].
    pub timers: Vec<Timer>,
    /// The call paths, each after its parent. Beside phase rows they are written as [`Datum::Path`].
    pub paths: Vec<Path>,
    /// The phase rows and parameter rows.
    pub shares: Vec<Share>,
    /// What is known of timers besides, each by its index in [`timers`](Self::timers).
    pub row_data: Vec<(usize, Datum)>,
    /// The user events.
    pub events: Vec<Event>,
}

/// A quantity that is measured for every timer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metric {
    /// TAU's readers take a name that holds `TIME` for microseconds.
    pub name: String,
    /// The unit of this metric's [`Value`]s.
    pub unit: Unit,
}

/// What the integers of a [`Value`] count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Written as microseconds with up to three decimals.
    Nanoseconds,
    /// Written as it is.
    Count,
}

/// A timer and its flat row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timer {
    /// The name, without a source location.
    pub name: String,
    /// Where the function is defined.
    pub location: Option<Location>,
    /// One group, or several separated by `|`.
    pub group: String,
    /// The sum over all of its call paths, with recursive calls' inclusive values counted once.
    pub totals: Totals,
}

/// A range of source text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The source file.
    pub file: String,
    /// The first line and column, counted from 1.
    pub start: (u32, u32),
    /// The last line and column.
    pub end: (u32, u32),
}

/// A call-path row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    /// The caller's index in [`Profile::paths`], or `None` directly below the root.
    pub parent: Option<usize>,
    /// The last frame's index in [`Profile::timers`].
    pub timer: usize,
    /// What was measured on this path.
    pub totals: Totals,
}

/// A row that repeats a part of a timer's flat row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    /// The timer's index in [`Profile::timers`].
    pub timer: usize,
    /// Which part.
    pub of: Breakdown,
    /// What was measured in that part.
    pub totals: Totals,
}

/// What sets a [`Share`] apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakdown {
    /// The nearest enclosing phase, by its index in [`Profile::timers`].
    Phase(usize),
    /// The names and values of parameters.
    Parameters(Vec<(String, i64)>),
}

/// The numbers of one row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// How often the timer was started.
    pub calls: u64,
    /// How many timers were started directly below it.
    pub subrs: u64,
    /// One for each of [`Profile::metrics`].
    pub values: Vec<Value>,
}

/// A row's share of one metric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    /// Without the timers below it.
    pub exclusive: u64,
    /// With the timers below it.
    pub inclusive: u64,
}

/// The statistics of a user event.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The event's name.
    pub name: String,
    /// The number of values; at least 1.
    pub count: u64,
    /// The smallest value.
    pub min: f64,
    /// The largest value.
    pub max: f64,
    /// The sum of the values.
    pub sum: f64,
    /// The sum of their squares.
    pub sum_of_squares: f64,
}
