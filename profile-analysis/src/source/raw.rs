//! A thread's rows between parsing, which runs in parallel, and the interning of their names, which does not.

use std::ops::Range;

use rtau_writer::groups;
use rtau_writer::row_data::Datum;
use smallvec::smallvec;

use crate::names::RowKey;
use crate::{EventRow, Metadata, Names, Row, SpellingId, Statistics, Thread, ThreadId, Value};

/// What a [`Store`](super::Store) knows of one thread, with names as they were written.
#[derive(Debug, Default)]
pub(super) struct RawThread {
    /// The thread's keys and values.
    pub metadata: Metadata,
    /// Rows point into this, so that a file's names are never copied.
    pub text: Vec<u8>,
    pub rows: Vec<RawRow>,
    pub events: Vec<(Range<usize>, Statistics)>,
    /// By the rows' names.
    pub row_data: Vec<(String, Vec<Datum>)>,
    /// Where text follows the last row that the file announces.
    pub stray_text: Option<crate::Error>,
}

#[derive(Debug)]
pub(super) struct RawRow {
    pub name: Range<usize>,
    pub group: Range<usize>,
    pub numbers: RawNumbers,
}

/// One row's numbers for one metric.
#[derive(Clone, Copy, Debug)]
pub(super) struct RawNumbers {
    /// An index into the store's metrics.
    pub metric: usize,
    /// The same for each metric.
    pub calls: f64,
    /// The same for each metric.
    pub subrs: f64,
    /// Microseconds or counts.
    pub value: Value,
}

impl RawThread {
    /// Adds one metric of a timer, or of a path `a => b`.
    pub fn push_row(&mut self, name: &str, group: &str, numbers: RawNumbers) {
        let row = RawRow { name: self.push_text(name), group: self.push_text(group), numbers };
        self.rows.push(row);
    }

    /// Adds an event.
    pub fn push_event(&mut self, name: &str, statistics: Statistics) {
        let name = self.push_text(name);
        self.events.push((name, statistics));
    }

    fn push_text(&mut self, text: &str) -> Range<usize> {
        self.text.extend_from_slice(text.as_bytes());
        self.text.len() - text.len()..self.text.len()
    }
}

/// Turns one [`RawThread`] after another into a [`Thread`], reusing its memory.
#[derive(Default)]
pub(super) struct Assembler {
    thread: Thread,
    timers: Positions,
    paths: Positions,
    events: Positions,
    /// The text and the rows of the thread before. Most threads repeat its names in its order.
    previous: (Vec<u8>, Vec<RawRow>),
    /// What each of those rows stands for.
    known: Vec<Known>,
}

impl Assembler {
    pub fn assemble(&mut self, id: ThreadId, raw: RawThread, metrics: usize, names: &mut Names) -> &mut Thread {
        let (thread, (text, rows)) = (&mut self.thread, &self.previous);
        thread.timers.clear();
        thread.paths.clear();
        thread.events.clear();
        (thread.id, thread.metadata, thread.sample_us) = (id, raw.metadata, 0.0);

        self.known.truncate(raw.rows.len());
        for (at, &RawRow { ref name, ref group, numbers }) in raw.rows.iter().enumerate() {
            let (name, group) = (&raw.text[name.clone()], &raw.text[group.clone()]);
            let is_same = |row: &RawRow| *name == text[row.name.clone()] && *group == text[row.group.clone()];
            if !rows.get(at).is_some_and(is_same) {
                let known = intern(name, group, names);
                if at < self.known.len() { self.known[at] = known } else { self.known.push(known) }
            }
            let (key, is_estimated) = self.known[at];
            match key {
                (RowKey::Timer(id), spelling) => {
                    add(&mut thread.timers, self.timers.of(id.index()), (id, spelling), numbers, metrics)
                        .is_estimated |= is_estimated;
                }
                (RowKey::Path(id), spelling) => {
                    add(&mut thread.paths, self.paths.of(id.index()), (id, spelling), numbers, metrics).is_estimated |=
                        is_estimated;
                }
            }
        }
        for (name, statistics) in raw.events {
            let (id, spelling) = names.intern_event(&raw.text[name]);
            let position = self.events.of(id.index()).get_or_insert_with(|| {
                thread.events.push(EventRow { id, spelling, statistics: Statistics::default() });
                Position { row: thread.events.len() - 1, first_metric: 0 }
            });
            thread.events[position.row].statistics.merge(&statistics);
        }
        thread.row_data.clear();
        for (name, data) in raw.row_data {
            let timer = names.find_timer(&name);
            thread.row_data.extend(data.into_iter().filter_map(|datum| Some((timer?, datum))));
        }
        thread.timers.iter().for_each(|row| *self.timers.of(row.id.index()) = None);
        thread.paths.iter().for_each(|row| *self.paths.of(row.id.index()) = None);
        thread.events.iter().for_each(|row| *self.events.of(row.id.index()) = None);
        self.previous = (raw.text, raw.rows);
        thread
    }
}

/// A row's ids, and whether it is estimated.
type Known = ((RowKey, SpellingId), bool);

fn intern(name: &[u8], group: &[u8], names: &mut Names) -> Known {
    let key = names.intern_row(name, group);
    let is_estimated = group.split(|&byte| byte == b'|').any(|one| one.trim_ascii() == groups::ESTIMATED.as_bytes());
    if is_estimated {
        names.mark_as_estimated(key);
    }
    (key, is_estimated)
}

/// For each id, where the current thread has its row.
#[derive(Default)]
struct Positions(Vec<Option<Position>>);

#[derive(Clone, Copy)]
struct Position {
    row: usize,
    /// Each metric repeats the calls, so only this one's are counted.
    first_metric: usize,
}

impl Positions {
    fn of(&mut self, index: usize) -> &mut Option<Position> {
        if index >= self.0.len() {
            self.0.resize(index + 1, None);
        }
        &mut self.0[index]
    }
}

fn add<'a, Id>(
    rows: &'a mut Vec<Row<Id>>,
    position: &mut Option<Position>,
    (id, spelling): (Id, SpellingId),
    numbers: RawNumbers,
    metrics: usize,
) -> &'a mut Row<Id> {
    let position = position.get_or_insert_with(|| {
        rows.push(Row {
            id,
            spelling,
            calls: 0.0,
            subrs: 0.0,
            is_estimated: false,
            values: smallvec![Value::default(); metrics],
        });
        Position { row: rows.len() - 1, first_metric: numbers.metric }
    });
    let row = &mut rows[position.row];
    if numbers.metric == position.first_metric {
        row.calls += numbers.calls;
        row.subrs += numbers.subrs;
    }
    let value = &mut row.values[numbers.metric];
    value.exclusive += numbers.value.exclusive;
    value.inclusive += numbers.value.inclusive;
    row
}
