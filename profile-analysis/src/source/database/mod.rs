//! An SQLite database of many runs, each a trial.
//!
//! # Schema, version 1
//!
//! `PRAGMA application_id` is `0x72746175` and `PRAGMA user_version` is the schema's version. rtau refuses any other
//! program's database, and a version newer than its own. Every release reads all earlier versions. `sqlite3 runs.db
//! .schema` shows the types and keys.
//!
//! | Table | A row is | Columns |
//! |---|---|---|
//! | `trial` | A run | `id`, `name` (unique), `source` (the path read), `added` (UTC), `rtau_version` |
//! | `metric` | What was measured; wall-clock time has the lowest `id` | `id`, `trial_id`, `name`, `unit` (`microseconds` or `count`) |
//! | `thread` | One profile | `id`, `trial_id`, `rank`, `context`, `thread` |
//! | `metadata` | A key of a thread | `thread_id`, `position`, `key`, `value` |
//! | `timer` | The name of a timer or path | `id`, `trial_id`, `kind` (`timer`, `path` or `detail`), `name` (without locations), `file` and `line` (of the last frame, or NULL), `groups`, `as_written` |
//! | `measurement` | A timer or path on a thread, for one metric | `thread_id`, `position`, `metric_id`, `timer_id`, `calls`, `subrs`, `exclusive`, `inclusive` |
//! | `event` | The name of an event | `id`, `trial_id`, `name`, `as_written` |
//! | `sample` | An event on a thread | `thread_id`, `position`, `event_id`, `count`, `min`, `max`, `mean`, `sum_of_squares` (NULL for NaN) |
//! | `caveat` | A warning from the export | `id`, `trial_id`, `kind` (as in JSON), `text`, `from_files` (1 if only the files showed it, so that reading repeats it) |
//!
//! `position` keeps the order within a thread. `as_written` is the profile's exact text, and what rtau reads back; two
//! rows of `timer` can share a `name`.

mod read;
mod write;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

pub(super) use read::Trial;
pub use write::{AddedTrial, add_trial};

use crate::Error;

/// `rtau` in ASCII, which tells our databases from others.
const APPLICATION_ID: i32 = 0x7274_6175;
/// A release that changes the schema raises this, and keeps reading the older ones.
const SCHEMA_VERSION: i32 = 1;
/// How long to wait for another job that is adding its trial.
const PATIENCE: Duration = Duration::from_secs(600);

/// Takes `runs.db` or `runs.db:trial` apart, if that file is an SQLite database.
pub(super) fn locate(path: &Path) -> Option<(PathBuf, Option<&str>)> {
    if path.exists() {
        return is_sqlite(path).then(|| (path.to_owned(), None));
    }
    let text = path.to_str()?;
    let mut splits = text.match_indices(':').map(|(at, _)| (PathBuf::from(&text[..at]), Some(&text[at + 1..])));
    splits.find(|(file, _)| is_sqlite(file))
}

/// Whether `path` is an SQLite database, ours or not.
pub fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && &start == b"SQLite format 3\0"
}

/// Readers too ask for write access, which rolling back a killed export needs. SQLite does without if it must.
fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, Fault> {
    // SQLite gives a meaning to relative names such as `:memory:` and `file:x`.
    let path = std::path::absolute(path).map_err(|error| Fault::Other(error.to_string()))?;
    let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

fn check_schema(connection: &Connection) -> Result<(), Fault> {
    let number = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0));
    if number("application_id")? != APPLICATION_ID {
        return Err(Fault::Other("this SQLite database was not made by `rtau export`".to_owned()));
    }
    match number("user_version")? {
        SCHEMA_VERSION => Ok(()),
        version => Err(Fault::Other(format!(
            "the schema has version {version}, but this rtau knows only version {SCHEMA_VERSION}; use a newer rtau"
        ))),
    }
}

/// A failure that does not yet say which database it is about.
enum Fault {
    /// Of the profiles being added, which names their file.
    Profiles(Error),
    Sqlite(rusqlite::Error),
    Other(String),
}

impl Fault {
    fn at(self, path: &Path) -> Error {
        match self {
            Self::Profiles(error) => error,
            Self::Sqlite(cause) => Error::new(path, cause),
            Self::Other(cause) => Error::new(path, cause),
        }
    }

    fn damage(cause: impl fmt::Display) -> Self {
        Self::Other(format!("the trial is damaged: {cause}"))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Profiles(error)
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}
