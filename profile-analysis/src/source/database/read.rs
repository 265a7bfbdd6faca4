//! A trial as a source of threads.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};
use serde::Deserialize;
use serde::de::value::StrDeserializer;

use super::{Fault, check_schema, connect};
use crate::source::{RawNumbers, RawThread, Store};
use crate::{Caveat, CaveatKind, Error, Metadata, Metric, Spelling, Statistics, ThreadId, Value, words};

pub(in crate::source) struct Trial {
    path: PathBuf,
    connection: Mutex<Connection>,
    metrics: Vec<(i64, Metric)>,
    threads: HashMap<ThreadId, i64>,
    timers: HashMap<i64, Spelling>,
    events: HashMap<i64, String>,
}

impl Trial {
    /// Without a name, the database must hold just one trial.
    pub fn open(path: &Path, name: Option<&str>, caveats: &mut Vec<Caveat>) -> Result<Self, Error> {
        let mut open = || {
            let connection = connect(path, OpenFlags::empty())?;
            check_schema(&connection)?;
            check_pages(&connection)?;
            let trial = find_trial(&connection, path, name)?;
            caveats.extend(caveats_of_files(&connection, trial)?);
            Self::read_names(path, connection, trial)
        };
        open().map_err(|fault| fault.at(path))
    }

    fn read_names(path: &Path, connection: Connection, trial: i64) -> Result<Self, Fault> {
        let metrics: Vec<_> =
            select(&connection, "SELECT id, name FROM metric WHERE trial_id = ? ORDER BY id", trial, |row| {
                Ok((row.get(0)?, Metric { name: row.get(1)? }))
            })?;
        let threads: HashMap<_, _> =
            select(&connection, "SELECT rank, context, thread, id FROM thread WHERE trial_id = ?", trial, |row| {
                Ok((ThreadId { rank: row.get(0)?, context: row.get(1)?, thread: row.get(2)? }, row.get(3)?))
            })?;
        if metrics.is_empty() || threads.is_empty() {
            return Err(Fault::damage("it has no metric or no thread"));
        }
        let timers =
            select(&connection, "SELECT id, as_written, groups FROM timer WHERE trial_id = ?", trial, |row| {
                Ok((row.get(0)?, Spelling { name: row.get(1)?, group: row.get(2)? }))
            })?;
        let events = select(&connection, "SELECT id, as_written FROM event WHERE trial_id = ?", trial, pair)?;
        Ok(Self { path: path.to_owned(), connection: Mutex::new(connection), metrics, threads, timers, events })
    }

    fn read_thread(&self, key: i64) -> Result<RawThread, Fault> {
        const METADATA: &str = "SELECT key, value FROM metadata WHERE thread_id = ? ORDER BY position";
        const MEASUREMENTS: &str = "SELECT timer_id, metric_id, calls, subrs, exclusive, inclusive \
                                    FROM measurement WHERE thread_id = ? ORDER BY position, metric_id";
        const SAMPLES: &str =
            "SELECT event_id, count, min, max, mean, sum_of_squares FROM sample WHERE thread_id = ? ORDER BY position";
        let missing = |table: &str, id: i64| Fault::damage(format!("there is no {table} with the id {id}"));
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);

        let pairs: Vec<(String, String)> = select(&connection, METADATA, key, pair)?;
        let mut thread = RawThread { metadata: Metadata::from_pairs(pairs), ..RawThread::default() };
        for_each_row(&connection, MEASUREMENTS, key, &mut |row| {
            let (timer, metric) = pair(row)?;
            let Spelling { name, group } = self.timers.get(&timer).ok_or_else(|| missing("timer", timer))?;
            let metric =
                self.metrics.iter().position(|(id, _)| *id == metric).ok_or_else(|| missing("metric", metric))?;
            let value = Value { exclusive: row.get(4)?, inclusive: row.get(5)? };
            thread.push_row(name, group, RawNumbers { metric, calls: row.get(2)?, subrs: row.get(3)?, value });
            Ok(())
        })?;
        for_each_row(&connection, SAMPLES, key, &mut |row| {
            let event = row.get(0)?;
            // SQLite stores NaN as NULL.
            let [count, min, max, mean, squares] =
                [1, 2, 3, 4, 5].map(|column| row.get(column).map(|value: Option<f64>| value.unwrap_or(f64::NAN)));
            let statistics = Statistics { count: count?, min: min?, max: max?, mean: mean?, sum_of_squares: squares? };
            thread.push_event(self.events.get(&event).ok_or_else(|| missing("event", event))?, statistics);
            Ok(())
        })?;
        Ok(thread)
    }
}

impl Store for Trial {
    fn metrics(&self) -> Vec<Metric> {
        self.metrics.iter().map(|(_, metric)| metric.clone()).collect()
    }

    fn threads(&self) -> Vec<ThreadId> {
        let mut threads: Vec<_> = self.threads.keys().copied().collect();
        threads.sort_unstable();
        threads
    }

    fn load(&self, id: ThreadId) -> Result<RawThread, Error> {
        self.read_thread(self.threads[&id]).map_err(|fault| fault.at(&self.path))
    }
}

/// A query over a damaged page can end early, with no error.
fn check_pages(connection: &Connection) -> Result<(), Fault> {
    match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.as_str() {
        "ok" => Ok(()),
        fault => Err(Fault::Other(format!("the database is damaged: {}", fault.lines().last().unwrap_or_default()))),
    }
}

fn find_trial(connection: &Connection, path: &Path, wanted: Option<&str>) -> Result<i64, Fault> {
    const MOST_LISTED: usize = 20;
    let trials: Vec<(i64, String)> =
        select(connection, "SELECT id, name FROM trial WHERE ? ORDER BY id DESC", 1, pair)?;
    let listed = || words::list(trials.iter().map(|(_, name)| words::code(name)), MOST_LISTED);
    match (wanted, trials.as_slice()) {
        (_, []) => Err("the database holds no trial".to_owned()),
        (None, [(only, _)]) => Ok(*only),
        (None, [(_, latest), ..]) => {
            Err(format!("choose a trial, as in `{}:{latest}`; the database holds {}", path.display(), listed()))
        }
        (Some(wanted), _) => (trials.iter().find(|(_, name)| name == wanted).map(|(id, _)| *id))
            .ok_or_else(|| format!("there is no trial `{wanted}`; the database holds {}", listed())),
    }
    .map_err(Fault::Other)
}

/// The other caveats follow from the threads' metadata, and are found again with each read.
fn caveats_of_files(connection: &Connection, trial: i64) -> Result<Vec<Caveat>, Fault> {
    select(connection, "SELECT kind, text FROM caveat WHERE trial_id = ? AND from_files ORDER BY id", trial, |row| {
        let (kind, text): (String, String) = pair(row)?;
        let kind = CaveatKind::deserialize(StrDeserializer::<serde::de::value::Error>::new(&kind));
        Ok(Caveat { kind: kind.map_err(Fault::damage)?, text })
    })
}

fn select<T, C: Default + Extend<T>>(
    connection: &Connection,
    sql: &str,
    key: i64,
    mut convert: impl FnMut(&Row) -> Result<T, Fault>,
) -> Result<C, Fault> {
    let mut all = C::default();
    for_each_row(connection, sql, key, &mut |row| convert(row).map(|one| all.extend([one])))?;
    Ok(all)
}

fn for_each_row(
    connection: &Connection,
    sql: &str,
    key: i64,
    visit: &mut dyn FnMut(&Row) -> Result<(), Fault>,
) -> Result<(), Fault> {
    // SQLite cannot tell that a part of a long text is zeroed.
    let is_zeroed =
        |value: ValueRef| matches!(value, ValueRef::Text(text) if text.windows(2).any(|pair| pair == [0, 0]));
    let checked = |row: &Row| match (0..).map_while(|column| row.get_ref(column).ok()).any(is_zeroed) {
        true => Err(Fault::damage(crate::source::ZEROED)),
        false => visit(row),
    };
    connection.prepare(sql)?.query_and_then([key], checked)?.collect()
}

fn pair<A: rusqlite::types::FromSql, B: rusqlite::types::FromSql>(row: &Row) -> Result<(A, B), Fault> {
    Ok((row.get(0)?, row.get(1)?))
}
