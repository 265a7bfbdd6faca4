//! Who wrote a file, as its first lines tell.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{keys, trace};

/// The process that wrote a file. The default stands for a program other than rtau.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Whether rtau wrote it.
    pub is_rtau: bool,
    /// The run's id, if the launcher gave one. It is safe as a file name.
    pub run: Option<String>,
    /// The number of ranks.
    pub size: Option<u32>,
    /// Whether the process had initialised MPI.
    pub has_mpi: bool,
    /// When it started measuring, in microseconds since 1970. This tells it from other processes of its rank.
    pub started: Option<u64>,
}

impl Origin {
    /// Reads a profile, a merged profile, a trace's definitions or a record. `None` if there is nothing at `path`.
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok()?;
        Some(Self::parse(&heading(path)))
    }

    pub(super) fn parse(heading: &str) -> Self {
        let value = |key: &str, note_key: &str| {
            let in_metadata = || heading.split_once(&format!("<name>{key}</name><value>"))?.1.split('<').next();
            note(heading, note_key).or_else(in_metadata)
        };
        let is_name = |id: &&str| {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
            (1..=64).contains(&id.len()) && !id.starts_with('.') && id.bytes().all(is_plain)
        };
        Self {
            is_rtau: value(keys::FORMAT_VERSION, trace::keys::VERSION).is_some(),
            run: value(keys::RUN_ID, trace::keys::RUN).filter(is_name).map(str::to_owned),
            size: value(keys::JOB_SIZE, trace::keys::RANKS).and_then(|size| size.parse().ok()),
            has_mpi: value(keys::RANK_SOURCE, trace::keys::RANK_SOURCE) == Some(keys::RANK_FROM_MPI),
            started: value(keys::START_TIME, trace::keys::STARTED).and_then(|time| time.parse().ok()),
        }
    }

    /// The notes by which a trace's definitions or a record tell their origin.
    pub fn notes(&self) -> [(&'static str, Option<String>); 4] {
        [
            (trace::keys::RUN, self.run.clone()),
            (trace::keys::RANKS, self.size.map(|size| size.to_string())),
            (trace::keys::RANK_SOURCE, self.has_mpi.then(|| keys::RANK_FROM_MPI.to_owned())),
            (trace::keys::STARTED, self.started.map(|time| time.to_string())),
        ]
    }

    /// Whether both are known to be one process, given that they have one rank.
    pub fn is_process(&self, other: &Self) -> bool {
        self.is_rtau && other.is_rtau && self.started.is_some() && self.started == other.started
    }

    /// Whether nothing tells the two runs apart. Without ids, only their sizes can.
    pub fn is_of_run_of(&self, other: &Self) -> bool {
        self.is_rtau && other.is_rtau && self.label() == other.label()
    }

    pub(super) fn label(&self) -> String {
        self.run.clone().unwrap_or_else(|| self.size.map_or("ranks".to_owned(), |size| format!("{size}-ranks")))
    }

    /// What the numbered folders of such processes are called.
    pub(super) fn series(&self) -> String {
        self.label() + if self.has_mpi { "-mpi" } else { "" }
    }
}

/// How many threads a trace's definitions say that their rank had.
pub(super) fn threads_of_trace(definitions: &Path) -> u32 {
    note(&heading(definitions), trace::keys::THREADS).and_then(|count| count.parse().ok()).unwrap_or(0)
}

fn heading(path: &Path) -> String {
    const HEADING_BYTES: u64 = 8192;
    let mut bytes = Vec::new();
    // Opening a named pipe would block.
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(HEADING_BYTES).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The value in a line `# rtau key value`.
pub(super) fn note<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("# rtau ")?.strip_prefix(key)?.strip_prefix(' '))
}
