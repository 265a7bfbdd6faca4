//! The rows of TAU's `pprof`, which names, merges and orders them by rules of its own.

use foldhash::HashMap;
use rtau_writer::sort;

use crate::grouping::{combined, grouped};
use crate::{Names, Row, SpellingId, Statistics, Thread};

/// Every timer, path and event of the threads that were read, in the order of their names' bytes.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// Timers and paths alike.
    pub timers: Vec<Entry>,
    /// The events' names.
    pub events: Vec<String>,
    /// The index in `timers` or in `events`.
    places: HashMap<SpellingId, usize>,
}

/// A timer or a path as pprof calls it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// May end in a space, as in pprof.
    pub name: String,
    /// That of the first row with this name.
    pub group: String,
}

impl Catalog {
    /// Rows that differ only in their source location are one, unless `with_locations`.
    pub fn new(names: &Names, with_locations: bool) -> Self {
        let by_name = |of_events: bool| {
            let ids = names.spelling_ids().into_iter().filter(|&(_, is_event)| is_event == of_events);
            grouped(ids.map(|(id, _)| (display_name(&names.spelling(id).name, with_locations), id)))
        };
        let (timers, events) = (by_name(false), by_name(true));
        let places = (timers.iter().enumerate().chain(events.iter().enumerate()))
            .flat_map(|(place, (_, ids))| ids.iter().map(move |&id| (id, place)))
            .collect();
        let entry = |(name, ids): (_, Vec<_>)| Entry { name, group: names.spelling(ids[0]).group.clone() };
        Self {
            timers: timers.into_iter().map(entry).collect(),
            events: events.into_iter().map(|(name, _)| name).collect(),
            places,
        }
    }

    /// One thread's table, or `None` if it has a name that this catalogue lacks.
    pub fn table(&self, thread: &Thread, metric: usize) -> Option<Table> {
        let mut table = self.empty_table();
        let timers = thread.timers.iter().map(|row| (row.spelling, Numbers::of(row, metric)));
        for (spelling, numbers) in timers.chain(thread.paths.iter().map(|row| (row.spelling, Numbers::of(row, metric))))
        {
            table.lines[*self.places.get(&spelling)?].numbers.combine(numbers, |a, b| a + b);
        }
        table.whole = table.lines.iter().map(|line| line.numbers.inclusive).fold(0.0, f64::max);

        let events = thread.events.iter().map(|row| Some((*self.places.get(&row.spelling)?, &row.statistics)));
        let events = combined(events.collect::<Option<Vec<_>>>()?.into_iter(), Statistics::merge);
        table.events = (!events.is_empty()).then(|| {
            let sampled = events.into_iter().filter(|(_, statistics)| statistics.count > 0.0);
            sampled.map(|(event, statistics)| EventLine { event, statistics }).collect()
        });
        Some(table)
    }

    fn empty_table(&self) -> Table {
        let lines = (0..self.timers.len()).map(|timer| Line { timer, numbers: Numbers::default() }).collect();
        Table { lines, whole: 0.0, events: None }
    }
}

/// A loop keeps its location, which is all that tells it from the others in its function.
fn display_name(written: &str, with_locations: bool) -> String {
    let (mut name, mut rest) = (String::new(), written);
    if !with_locations && !written.contains("Loop:") {
        while let Some((before, after)) = rest.split_once("[{").and_then(|(a, b)| Some((a, b.split_once("}]")?.1))) {
            name.push_str(before);
            rest = after;
        }
    }
    name.push_str(rest);
    let indent = name.len() - name.trim_start_matches(' ').len();
    let mut letters: Vec<char> = name.split_off(indent).chars().collect();
    letters.dedup_by(|a, b| *a == ' ' && *b == ' ');
    name.extend(letters);
    name
}

/// What pprof prints for a thread, or for a summary of threads.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// One for each of the catalogue's timers, even if it was never called here.
    lines: Vec<Line>,
    /// What counts as 100%: a thread's largest inclusive value.
    pub whole: f64,
    /// `None` if there is no list of events.
    pub events: Option<Vec<EventLine>>,
}

/// A timer in a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// The index in [`Catalog::timers`].
    pub timer: usize,
    /// What was measured.
    pub numbers: Numbers,
}

/// The numbers of a [`Line`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Numbers {
    /// How often the timer was started.
    pub calls: f64,
    /// How many timers were started directly below it.
    pub subrs: f64,
    /// Without the timers below it.
    pub exclusive: f64,
    /// With the timers below it.
    pub inclusive: f64,
}

impl Numbers {
    fn of<Id>(row: &Row<Id>, metric: usize) -> Self {
        let value = row.values[metric];
        Self { calls: row.calls, subrs: row.subrs, exclusive: value.exclusive, inclusive: value.inclusive }
    }

    fn combine(&mut self, other: Self, combine: impl Fn(f64, f64) -> f64) {
        self.calls = combine(self.calls, other.calls);
        self.subrs = combine(self.subrs, other.subrs);
        self.exclusive = combine(self.exclusive, other.exclusive);
        self.inclusive = combine(self.inclusive, other.inclusive);
    }
}

/// An event in a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventLine {
    /// The index in [`Catalog::events`].
    pub event: usize,
    statistics: Statistics,
}

impl EventLine {
    /// The count, maximum, minimum, mean and standard deviation.
    pub fn columns(&self) -> [f64; 5] {
        let Statistics { count, min, max, sum_of_squares, .. } = self.statistics;
        // Unlike `Statistics::deviation`, this keeps pprof's rounding errors, which show in the digits of a dump.
        let mean = self.statistics.sum() / count;
        [count, max, min, mean, (sum_of_squares / count - mean * mean).abs().sqrt()]
    }
}

/// What a table is sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is a column of the table")]
pub enum SortKey {
    Calls,
    Subrs,
    Exclusive,
    Inclusive,
    ExclusivePerCall,
    InclusivePerCall,
    Name,
}

/// How a table is sorted.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    /// The largest comes first.
    pub key: SortKey,
    /// The smallest comes first instead.
    pub is_reversed: bool,
}

impl Table {
    /// Ties keep their order, which at first is that of the names.
    pub fn sort(&mut self, order: Order) {
        let value = |Line { numbers, .. }: &Line| match order.key {
            SortKey::Calls => numbers.calls,
            SortKey::Subrs => numbers.subrs,
            SortKey::Exclusive => numbers.exclusive,
            SortKey::Inclusive => numbers.inclusive,
            SortKey::Name => 0.0,
            _ if numbers.calls == 0.0 => f64::NEG_INFINITY,
            SortKey::ExclusivePerCall => numbers.exclusive / numbers.calls,
            SortKey::InclusivePerCall => numbers.inclusive / numbers.calls,
        };
        sort::by(&mut self.lines, |a, b| {
            let ascending = value(a).total_cmp(&value(b));
            if order.is_reversed { ascending } else { ascending.reverse() }
        });
    }

    /// The lines with calls among the first `limit`, and the sum of all lines after those.
    pub fn split(&self, limit: usize) -> (impl Iterator<Item = &Line>, Numbers) {
        let (first, rest) = self.lines.split_at(limit.min(self.lines.len()));
        let mut others = Numbers::default();
        rest.iter().for_each(|line| others.combine(line.numbers, |a, b| a + b));
        (first.iter().filter(|line| line.numbers.calls > 0.0), others)
    }

    /// Whether there is a line that pprof hides although it has a value.
    pub fn has_values_without_calls(&self) -> bool {
        self.lines.iter().any(|line| line.numbers.calls == 0.0 && line.numbers.inclusive > 0.0)
    }

    fn combine(&mut self, other: &Self, combine: impl Fn(f64, f64) -> f64 + Copy) {
        self.whole = combine(self.whole, other.whole);
        other.lines.iter().for_each(|line| self.lines[line.timer].numbers.combine(line.numbers, combine));
    }
}

/// The tables over all threads. A thread that lacks a timer counts with 0.
#[derive(Clone, Debug)]
pub struct Summaries {
    /// How many tables were added.
    pub threads: usize,
    /// The sum of each number.
    pub total: Table,
    /// The smallest of each number.
    pub min: Table,
    /// The largest of each number.
    pub max: Table,
}

impl Summaries {
    /// Those of no thread.
    pub fn new(catalog: &Catalog) -> Self {
        Self { threads: 0, total: catalog.empty_table(), min: catalog.empty_table(), max: catalog.empty_table() }
    }

    /// Takes in a thread. No summary may have been sorted yet.
    pub fn add(&mut self, table: &Table) {
        let is_first = self.threads == 0;
        self.total.combine(table, |a, b| a + b);
        self.min.combine(table, |a, b| if is_first { b } else { a.min(b) });
        self.max.combine(table, |a, b| if is_first { b } else { a.max(b) });
        self.threads += 1;
    }

    /// The total over the number of threads, in the total's present order.
    pub fn mean(&self) -> Table {
        let (mut mean, threads) = (self.total.clone(), self.threads as f64);
        mean.whole /= threads;
        mean.lines.iter_mut().for_each(|line| line.numbers.combine(Numbers::default(), |sum, _| sum / threads));
        mean
    }
}
