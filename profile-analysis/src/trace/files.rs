//! Finds a run's trace files, and reads their definitions and first records.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rtau_writer::sort;
use rtau_writer::trace::{self, Layout, keys};

use super::Trace;
use super::cursor::{Cursor, at_offset};
use super::symbols::{self, Ids, Symbols};
use crate::census::listed;
use crate::words::{RankSet, capitalised};
use crate::{Caveat, CaveatKind, Error, ThreadId};

/// What `tau_treemerge.pl` calls its result.
const MERGED: &str = "tau.trc";
const MAX_DEFINITION_BYTES: u64 = 256 << 20;

pub(super) struct RecordFile {
    pub path: PathBuf,
    pub length: u64,
    pub layout: Layout,
    pub ids: Ids,
    /// `None` for a merged file.
    pub thread: Option<ThreadId>,
}

/// Whether a directory holds a trace.
pub fn is_in(directory: &Path) -> bool {
    list(directory).is_ok_and(|files| !files.is_empty())
}

fn list(directory: &Path) -> io::Result<Vec<(Option<ThreadId>, PathBuf)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        files.extend(thread_of(&path).map(|id| (Some(id), path)));
    }
    sort::by(&mut files, Ord::cmp);
    if files.is_empty() && directory.join(MERGED).exists() {
        files.push((None, directory.join(MERGED)));
    }
    Ok(files)
}

fn thread_of(path: &Path) -> Option<ThreadId> {
    trace::thread_of_file(path.file_name()?.to_str()?)
}

pub(super) fn open(path: &Path, keep_going: bool) -> Result<Trace, Error> {
    let is_directory = fs::metadata(path).map_err(|error| Error::new(path, error))?.is_dir();
    let files = if is_directory { list(path) } else { Ok(vec![(thread_of(path), path.to_owned())]) };
    let files = files.map_err(|error| Error::new(path, error))?;
    if files.is_empty() {
        let cause = "no trace here: expected tautrace.N.C.T.trc files or tau.trc. Run the program with TAU_TRACE=1";
        return Err(Error::new(path, cause));
    }
    let trace = Trace {
        path: path.to_owned(),
        files: Vec::new(),
        threads: Vec::new(),
        symbols: Symbols::default(),
        origin: u64::MAX,
        run_id: None,
        started: None,
        clock_error: 0,
        keep_going,
        caveats: Vec::new(),
    };
    let (mut opening, mut damage) = (Opening { trace, notes: HashMap::default() }, Vec::new());
    for rank in files.chunk_by(|a, b| a.0.map(|id| id.rank) == b.0.map(|id| id.rank)) {
        damage.extend(opening.add_rank(rank));
        if !keep_going && !damage.is_empty() {
            break;
        }
    }
    if let Some(error) = damage.first().filter(|_| !keep_going || opening.trace.files.is_empty()) {
        return Err(error.clone());
    }
    let left_out = damage.iter().map(|error| format!("A file is left out: {error}."));
    opening.trace.caveats = listed(CaveatKind::Damaged, left_out.collect()).collect();
    Ok(opening.finish(is_directory))
}

struct Opening {
    trace: Trace,
    /// For each key of rtau's notes, the ranks that gave each value.
    notes: HashMap<String, BTreeMap<String, RankSet>>,
}

impl Opening {
    /// Returns why files were left out.
    fn add_rank(&mut self, files: &[(Option<ThreadId>, PathBuf)]) -> Vec<Error> {
        let mut damage = Vec::new();
        // The lengths come first, because a running job defines an id before it writes a record with it.
        let heads = files.iter().map(|(thread, path)| RecordFile::open(path, *thread));
        let heads: Vec<_> = heads.filter_map(|head| head.map_err(|error| damage.push(error)).ok()).collect();
        let has_records = heads.iter().any(|file| file.length >= file.layout.record_bytes() as u64);
        let (thread, path) = &files[0];
        let ids = if has_records { self.define(&definitions_of(path, *thread), *thread) } else { Ok(Ids::default()) };
        match ids {
            Ok(ids) => heads.into_iter().for_each(|file| self.add(RecordFile { ids: ids.clone(), ..file })),
            Err(error) => damage.push(error),
        }
        damage
    }

    fn define(&mut self, path: &Path, thread: Option<ThreadId>) -> Result<Ids, Error> {
        let text = start_of(path, MAX_DEFINITION_BYTES + 1)?.0;
        if text.len() as u64 > MAX_DEFINITION_BYTES {
            return Err(Error::new(path, "the file is larger than 256 MiB, the limit for definitions"));
        }
        let definitions = trace::Definitions::parse(&String::from_utf8_lossy(&text))
            .map_err(|bad| Error::at_line(path, bad.line, bad.cause))?;
        let ids = self.trace.symbols.add(&definitions);
        for (key, value) in definitions.notes {
            self.notes.entry(key).or_default().entry(value).or_default().push(thread.unwrap_or_default().rank);
        }
        Ok(ids)
    }

    fn add(&mut self, file: RecordFile) {
        // Only a merged file must be read through to know its threads. Damage is reported when it is read again.
        let head = if file.thread.is_some() { file.length.min(64) } else { file.length };
        let mut cursor = Cursor::new(&file.path, file.layout, head, 1);
        let (trace, mut threads) = (&mut self.trace, HashSet::from_iter(file.thread));
        while let Ok(Some(record)) = cursor.next() {
            let Some(symbol) = symbols::look_up(&file.ids, record.id) else { break };
            trace.origin = trace.origin.min(record.microseconds * 1000);
            if trace.started.is_none() && trace.name(symbol).name == "WALL_CLOCK" {
                trace.started = record.parameter.try_into().ok();
            }
            threads.insert(file.thread.unwrap_or(super::stream::thread_of(record)));
        }
        let known = trace.threads.len();
        trace.threads.extend(threads);
        trace.threads[known..].sort_unstable();
        trace.files.push(file);
    }

    fn finish(mut self, is_whole_run: bool) -> Trace {
        let mut take = |key| self.notes.remove(key).unwrap_or_default();
        let (runs, sizes, clocks) = (take(keys::RUN), take(keys::RANKS), take(keys::CLOCK));
        let thread_counts = take(keys::THREADS);
        let clock_error = take(keys::CLOCK_ERROR).keys().filter_map(|error| error.parse().ok()).max();
        let mut trace = Trace { clock_error: clock_error.unwrap_or(0), ..self.trace };
        trace.run_id = runs.keys().next().cloned();
        let mut say = |kind, text| trace.caveats.push(Caveat { kind, text });

        let ranks: RankSet = trace.threads.iter().map(|id| id.rank).collect();
        let last = sizes.keys().filter_map(|size| size.parse::<u32>().ok()?.checked_sub(1)).max();
        let absent = ranks.absent_from(0..=last.max(ranks.last()).unwrap_or(0));
        if let Some(values) = [&runs, &sizes].into_iter().find(|values| values.len() > 1) {
            let groups: Vec<_> = values.values().take(3).map(RankSet::to_string).collect();
            say(
                CaveatKind::MixedRuns,
                format!("The trace files are from {} runs ({}).", values.len(), groups.join("; ")),
            );
        } else if is_whole_run && !absent.is_empty() {
            say(CaveatKind::Absent, format!("There is no trace of {absent}."));
        }
        let has_fewer = |rank: &&[ThreadId]| {
            let count = thread_counts.iter().find(|(_, ranks)| ranks.contains(rank[0].rank));
            count.is_some_and(|(count, _)| count.parse().is_ok_and(|count: usize| rank.len() < count))
        };
        let short = trace.threads.chunk_by(|a, b| a.rank == b.rank).filter(has_fewer);
        let short: RankSet = short.map(|rank| rank[0].rank).collect();
        if is_whole_run && !short.is_empty() {
            say(CaveatKind::Note, format!("Some threads of {short} have no trace file."));
        }
        if let Some(unmeasured) = clocks.get(keys::CLOCK_UNMEASURED).filter(|_| ranks.len() > 1) {
            let who = capitalised(&unmeasured.to_string());
            say(CaveatKind::Note, format!("{who}: the clock was not compared with rank 0's, so times may be shifted."));
        }
        trace
    }
}

impl RecordFile {
    fn open(path: &Path, thread: Option<ThreadId>) -> Result<Self, Error> {
        let (start, length) = start_of(path, 32)?;
        // A thread's file that was cut within its first record holds nothing, but is no mistake.
        let is_empty = thread.is_some() && start.len() < Layout::OWN.record_bytes();
        let layout = Layout::detect(&start).or(is_empty.then_some(Layout::OWN));
        let layout = layout.ok_or_else(|| at_offset(path, 0, "not a TAU trace: the first record is not EV_INIT"))?;
        Ok(Self { path: path.to_owned(), length, layout, ids: Ids::default(), thread })
    }
}

fn definitions_of(records: &Path, thread: Option<ThreadId>) -> PathBuf {
    let (namesake, usual) = (records.with_extension("edf"), records.with_file_name("tau.edf"));
    match thread {
        Some(id) => records.with_file_name(trace::definitions_file(id.rank)),
        None if !namesake.exists() && usual.exists() => usual,
        None => namesake,
    }
}

/// At most so many bytes, and the file's length.
fn start_of(path: &Path, bytes: u64) -> Result<(Vec<u8>, u64), Error> {
    let read = || {
        // Opening a pipe would wait for its writer.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut start = Vec::new();
        File::open(path)?.take(bytes.min(metadata.len())).read_to_end(&mut start)?;
        Ok((start, metadata.len()))
    };
    read().map_err(|error| Error::new(path, error))
}
