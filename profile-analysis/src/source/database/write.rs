//! Adds a run to a database, whole or not at all.

use std::fs;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OpenFlags, Statement, TransactionBehavior, params};

use super::{APPLICATION_ID, Fault, SCHEMA_VERSION, check_schema, connect, locate};
use crate::{
    Caveat, CaveatKind, Error, Names, PathId, Row, Source, SpellingId, Statistics, Thread, ThreadId, TimerId, Value,
};

/// What [`add_trial`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddedTrial {
    /// `<database>:<name>` opens it.
    pub name: String,
    /// What a reader of its numbers should know.
    pub caveats: Vec<Caveat>,
}

/// Stores `source` in one transaction, creating the database if there is none.
///
/// Without a `name`, the trial is called after the source, with a number if that is taken.
pub fn add_trial(database: &Path, name: Option<&str>, source: &mut Source) -> Result<AddedTrial, Error> {
    add(database, name, source).map_err(|fault| fault.at(database))
}

fn add(database: &Path, name: Option<&str>, source: &mut Source) -> Result<AddedTrial, Fault> {
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // Reading would wait for the lock that writing holds.
    if locate(source.path()).is_some_and(|(file, _)| real(&file) == real(database)) {
        return Err(Fault::Other("the trial is in this database already".to_owned()));
    }
    let mut connection = connect(database, OpenFlags::SQLITE_OPEN_CREATE)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !transaction.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?;
    }
    check_schema(&transaction)?;

    let origin = real(source.path());
    let name = free_name(&transaction, name, &origin)?;
    let trial = transaction
        .prepare("INSERT INTO trial (name, source, rtau_version) VALUES (?, ?, ?)")?
        .insert(params![name, origin.to_string_lossy(), env!("CARGO_PKG_VERSION")])?;
    let caveats = {
        let mut writer = Writer::new(&transaction, trial, source)?;
        source.read(|thread, names| writer.thread(thread, names))?
    };
    for caveat in &caveats {
        let from_files = caveat.kind == CaveatKind::Damaged || source.caveats.contains(caveat);
        transaction.execute(
            "INSERT INTO caveat (trial_id, kind, text, from_files) VALUES (?, ?, ?, ?)",
            params![trial, caveat_kind(caveat.kind), caveat.text, from_files],
        )?;
    }
    transaction.commit()?;
    Ok(AddedTrial { name, caveats })
}

fn free_name(connection: &Connection, chosen: Option<&str>, origin: &Path) -> Result<String, Fault> {
    let mut taken = connection.prepare("SELECT 1 FROM trial WHERE name = ?")?;
    if let Some(name) = chosen {
        if taken.exists([name])? {
            return Err(Fault::Other(format!("there is a trial `{name}` already; choose another name")));
        }
        return Ok(name.to_owned());
    }
    let stem = match locate(origin) {
        Some((_, Some(trial))) => trial.into(),
        _ => origin.file_name().map_or("trial".into(), |name| name.to_string_lossy()),
    };
    let (mut name, mut number) = (stem.to_string(), 1);
    while taken.exists([&name])? {
        number += 1;
        name = format!("{stem}-{number}");
    }
    Ok(name)
}

/// As `CaveatKind` is spelt in JSON.
fn caveat_kind(kind: CaveatKind) -> &'static str {
    match kind {
        CaveatKind::Damaged => "damaged",
        CaveatKind::Absent => "absent",
        CaveatKind::MixedRuns => "mixed_runs",
        CaveatKind::Ending => "ending",
        CaveatKind::Note => "note",
    }
}

struct Writer<'a> {
    trial: i64,
    metrics: Vec<i64>,
    /// The row in `timer` or `event` that each name has.
    keys: HashMap<SpellingId, i64>,
    /// The rows in `timer` whose groups say that they are estimated.
    estimated: HashSet<i64>,
    regroup: Statement<'a>,
    thread: Statement<'a>,
    metadata: Statement<'a>,
    timer: Statement<'a>,
    measurement: Statement<'a>,
    event: Statement<'a>,
    sample: Statement<'a>,
}

impl<'a> Writer<'a> {
    fn new(connection: &'a Connection, trial: i64, source: &Source) -> rusqlite::Result<Self> {
        let mut metric = connection.prepare("INSERT INTO metric VALUES (NULL, ?, ?, ?)")?;
        let metrics = source.metrics().iter().map(|each| metric.insert(params![trial, each.name, each.unit()]));
        Ok(Self {
            trial,
            metrics: metrics.collect::<Result<_, _>>()?,
            keys: HashMap::default(),
            estimated: HashSet::default(),
            regroup: connection.prepare("UPDATE timer SET groups = ? WHERE id = ?")?,
            thread: connection.prepare("INSERT INTO thread VALUES (NULL, ?, ?, ?, ?)")?,
            metadata: connection.prepare("INSERT INTO metadata VALUES (?, ?, ?, ?)")?,
            timer: connection.prepare("INSERT INTO timer VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?,
            measurement: connection.prepare("INSERT INTO measurement VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?,
            event: connection.prepare("INSERT INTO event VALUES (NULL, ?, ?, ?)")?,
            sample: connection.prepare("INSERT INTO sample VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?,
        })
    }

    fn thread(&mut self, thread: &Thread, names: &Names) -> Result<(), Fault> {
        let ThreadId { rank, context, thread: number } = thread.id;
        let key = self.thread.insert(params![self.trial, rank, context, number])?;
        for (position, (name, value)) in (0_i64..).zip(thread.metadata.pairs()) {
            self.metadata.execute(params![key, position, name, value])?;
        }
        self.rows(key, thread, names)?;
        for (position, row) in (0_i64..).zip(&thread.events) {
            if !self.keys.contains_key(&row.spelling) {
                let text = params![self.trial, names.event(row.id).full, names.spelling(row.spelling).name];
                self.keys.insert(row.spelling, self.event.insert(text)?);
            }
            let (event, Statistics { count, min, max, mean, sum_of_squares }) =
                (self.keys[&row.spelling], row.statistics);
            self.sample.execute(params![key, position, event, count, min, max, mean, sum_of_squares])?;
        }
        Ok(())
    }

    /// Timers and paths are interleaved so that reading the trial meets the names in the order in which reading
    /// the files did. Names then get the same ids, and ties in any table are broken alike.
    fn rows(&mut self, thread_key: i64, thread: &Thread, names: &Names) -> rusqlite::Result<()> {
        let (mut timers, mut paths) = (thread.timers.iter().peekable(), thread.paths.iter().peekable());
        for position in 0.. {
            if let Some(row) = timers.next_if(|timer| paths.peek().is_none_or(|path| timer.spelling < path.spelling)) {
                let timer = self.timer_key(row, names)?;
                self.measurements([thread_key, position, timer], row, names)?;
            } else if let Some(row) = paths.next() {
                let path = self.path_key(row, names)?;
                self.measurements([thread_key, position, path], row, names)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    fn timer_key(&mut self, row: &Row<TimerId>, names: &Names) -> rusqlite::Result<i64> {
        let timer = names.timer(row.id);
        let kind = if timer.class.is_repeat() { "detail" } else { "timer" };
        self.key(row.spelling, kind, || timer.name.clone(), timer.location.as_ref(), names)
    }

    fn path_key(&mut self, row: &Row<PathId>, names: &Names) -> rusqlite::Result<i64> {
        let location = names.timer(names.leaf(row.id)).location.as_ref();
        self.key(row.spelling, "path", || names.path_name(row.id), location, names)
    }

    fn key(
        &mut self,
        spelling: SpellingId,
        kind: &str,
        name: impl Fn() -> String,
        location: Option<&(String, u32)>,
        names: &Names,
    ) -> rusqlite::Result<i64> {
        if let Some(&key) = self.keys.get(&spelling) {
            return Ok(key);
        }
        let (written, (file, line)) = (names.spelling(spelling), location.cloned().unzip());
        let key = self.timer.insert(params![self.trial, kind, name(), file, line, written.group, written.name])?;
        self.keys.insert(spelling, key);
        Ok(key)
    }

    fn measurements<Id>(
        &mut self,
        [thread, position, timer]: [i64; 3],
        row: &Row<Id>,
        names: &Names,
    ) -> rusqlite::Result<()> {
        // An earlier thread may have stored the timer as exact.
        if row.is_estimated && self.estimated.insert(timer) {
            self.regroup.execute(params![names.spelling(row.spelling).group, timer])?;
        }
        for (metric, Value { exclusive, inclusive }) in self.metrics.iter().zip(&row.values) {
            self.measurement
                .execute(params![thread, position, metric, timer, row.calls, row.subrs, exclusive, inclusive])?;
        }
        Ok(())
    }
}
