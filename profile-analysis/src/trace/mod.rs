//! Reads the traces of rtau and of TAU as one stream in the order of time.
//!
//! Memory follows the number of threads and names and the messages in flight, but not the trace's length. No file
//! stays open between two reads.

mod cursor;
mod files;
mod lane;
mod matching;
mod stream;
mod symbols;
pub mod timeline;
pub mod waits;

use std::path::{Path, PathBuf};

use files::RecordFile;
pub use files::is_in;
use rtau_writer::trace::Collective;
pub use rtau_writer::trace::Message;
pub use symbols::Symbol;
use symbols::Symbols;

use crate::{Caveat, Error, ThreadId, TimerName};

/// The trace files of one run.
pub struct Trace {
    path: PathBuf,
    files: Vec<RecordFile>,
    /// In ascending order. A position in this list is called a lane.
    threads: Vec<ThreadId>,
    symbols: Symbols,
    /// The time of the first record in nanoseconds. All other times count from it.
    origin: u64,
    run_id: Option<String>,
    /// When the first thread started, in seconds since 1970.
    started: Option<u64>,
    /// The nanoseconds by which a rank's clock may be off.
    clock_error: u64,
    keep_going: bool,
    /// What was noticed before any record was read.
    caveats: Vec<Caveat>,
}

impl Trace {
    /// Opens a directory of traces, or one `.trc` file. With `keep_going`, a damaged file is read up to the damage,
    /// which becomes a [`Caveat`] rather than an error.
    pub fn open(path: &Path, keep_going: bool) -> Result<Self, Error> {
        files::open(path, keep_going)
    }

    /// Every thread, in ascending order.
    pub fn threads(&self) -> &[ThreadId] {
        &self.threads
    }

    /// The name of a timer or an event.
    pub fn name(&self, symbol: Symbol) -> &TimerName {
        &self.symbols.get(symbol).name
    }

    /// The id of the run, if rtau wrote the trace and had one.
    pub fn run_id(&self) -> Option<&str> {
        self.run_id.as_deref()
    }

    pub(crate) fn started(&self) -> Option<u64> {
        self.started
    }

    pub(crate) fn caveats(&self) -> &[Caveat] {
        &self.caveats
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.length).sum()
    }

    pub(crate) fn rank_count(&self) -> usize {
        self.threads.chunk_by(|a, b| a.rank == b.rank).count()
    }

    fn has_rank(&self, rank: u32) -> bool {
        self.threads.binary_search_by_key(&rank, |id| id.rank).is_ok()
    }
}

/// One thing that happened on a thread. Enters and exits nest, and a lane's times never decrease.
#[derive(Clone, Copy, Debug)]
struct Event {
    time: u64,
    lane: usize,
    step: Step,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Enter(Symbol),
    /// Of the innermost timer. If it is clipped, the trace ends here but the timer did not.
    Exit {
        is_clipped: bool,
    },
    Sample(Symbol, f64),
    Send(Message),
    Receive(Message),
    SendCompletion(Message),
    Collective(Collective),
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}
