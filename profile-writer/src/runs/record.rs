//! What a run says of itself when it starts, and all that is known of one that left no profile.

use std::io::{self, Write};
use std::path::Path;

use super::directory::{RECORD, RunDirectory};
use super::origin::{Origin, note};
use crate::{trace, typed_file};

const VERSION: u32 = 1;
const COMMAND: &str = "command";
const PARENT: &str = "parent";

/// The contents of [`RECORD`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The run's rank 0.
    pub origin: Origin,
    /// Its command line.
    pub command: String,
    /// The id of the `rtau run` whose script started it.
    pub parent: Option<String>,
}

impl Record {
    /// The record of the run whose files are in `directory`.
    pub fn read(directory: &Path) -> Option<Self> {
        let path = directory.join(RECORD);
        let text = typed_file::read(path.is_file().then_some(&path)?).ok()?;
        let command = note(&text, COMMAND)?.to_owned();
        Some(Self { origin: Origin::parse(&text), command, parent: note(&text, PARENT).map(str::to_owned) })
    }
}

impl RunDirectory {
    /// Makes the writer's run the latest.
    pub fn write_record(&self, command: &str, parent: Option<&str>) -> io::Result<()> {
        let own = [
            (PARENT, parent.filter(|&id| Some(id) != self.writer().run.as_deref()).map(str::to_owned)),
            (COMMAND, Some(command.to_owned())),
        ];
        let notes =
            [(trace::keys::VERSION, Some(VERSION.to_string()))].into_iter().chain(self.writer().notes()).chain(own);
        let line = |(key, value): (&str, Option<String>)| {
            Some(format!("# rtau {key} {}\n", value?.replace(char::is_control, " ")))
        };
        let text: String = notes.filter_map(line).collect();
        self.write(Path::new(RECORD), |out| out.write_all(text.as_bytes()))
    }
}
