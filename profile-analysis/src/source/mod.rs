//! Where profiles come from, and the stream of threads that is read from there.

mod database;
mod directory;
mod gzip;
mod numbers;
mod open;
mod overlay;
mod packed;
mod parallel;
mod raw;
mod row_data;
mod sheets;
mod text;
mod xml;
mod xml_index;

use std::path::{Path, PathBuf};

pub use database::{AddedTrial, add_trial, is_sqlite};
pub use directory::split_file_name;
use parallel::load_in_order;
use raw::{Assembler, RawNumbers, RawThread};
use rtau_writer::merged::Sheet;

use crate::census::{Census, listed};
use crate::words::{self, Member};
use crate::{Caveat, CaveatKind, Error, Metric, Names, Thread, ThreadId, keys};

/// A thread's rows are read whole. A million call paths take about a third of this.
const MAX_THREAD_BYTES: u64 = 1 << 30;

const ZEROED: &str = "a block of it is zeroed, as a crash or a full disk can leave it";

/// One format of stored profiles.
trait Store: Sync {
    /// At least one. Wall-clock time comes first if it was measured.
    fn metrics(&self) -> Vec<Metric>;
    /// Every thread, in ascending order.
    fn threads(&self) -> Vec<ThreadId>;
    /// Reads one thread. Several calls run at once.
    fn load(&self, id: ThreadId) -> Result<RawThread, Error>;
    /// Reads one thread just as it is written. `None` if the format keeps only the meaning.
    fn sheet(&self, _id: ThreadId) -> Result<Option<Sheet>, Error> {
        Ok(None)
    }
    /// Damage that is no one thread's, such as the lost end of a file that holds many.
    fn damage(&self) -> Vec<Error> {
        Vec::new()
    }
}

/// Which rows a read hands on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rows {
    /// Those of the files.
    #[default]
    AsWritten,
    /// With call paths in place of phase rows, where a file has both, and with sampled functions among the timers.
    ByCaller,
    /// The same, with the kernel's time given back to the timers above it, and the time of what `MPI_Init` and `MPI_Finalize`
    /// call to those two. Whatever tells work from waiting needs these.
    Folded,
}

/// The profiles of one run. It holds their names but never their rows, and can be read any number of times.
pub struct Source {
    path: PathBuf,
    store: Box<dyn Store>,
    metrics: Vec<Metric>,
    threads: Vec<ThreadId>,
    names: Names,
    /// What was noticed before any thread was read.
    caveats: Vec<Caveat>,
    keep_going: bool,
    progress: Box<dyn FnMut(usize, usize)>,
}

impl Source {
    /// Opens a directory of profiles, one file, or `<database>:<trial>`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut caveats = Vec::new();
        let store = open::store(path, &mut caveats)?;
        Ok(Self { caveats, ..Self::from_store(path, store) })
    }

    /// Opens the text profiles `<prefix>.N.C.T` in a folder, or gives `None` if there are none.
    pub fn open_prefix(folder: &Path, prefix: &str) -> Result<Option<Self>, Error> {
        let files = directory::TextFiles::open(&[folder.to_owned()], prefix)?;
        Ok(files.map(|files| Self::from_store(folder, Box::new(files))))
    }

    fn from_store(path: &Path, store: Box<dyn Store>) -> Self {
        Self {
            path: path.to_owned(),
            metrics: store.metrics(),
            threads: store.threads(),
            store,
            names: Names::default(),
            caveats: Vec::new(),
            keep_going: false,
            progress: Box::new(|_, _| ()),
        }
    }

    /// Whether a damaged thread becomes a [`Caveat`] rather than an error.
    pub fn keep_going(&mut self, keep_going: bool) {
        self.keep_going = keep_going;
    }

    pub(crate) fn keeps_going(&self) -> bool {
        self.keep_going
    }

    /// Has each read call `progress(done, total)` after every thread.
    pub fn on_progress(&mut self, progress: impl FnMut(usize, usize) + 'static) {
        self.progress = Box::new(progress);
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// At least one. Wall-clock time comes first if it was measured.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// Every thread, damaged or not, in ascending order.
    pub fn threads(&self) -> &[ThreadId] {
        &self.threads
    }

    /// What the threads' ranks stand for. This reads a thread.
    pub fn member(&self) -> Member {
        self.threads.iter().find_map(|&id| self.store.load(id).ok()).unwrap_or_default().metadata.member()
    }

    /// The names that have been read so far.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Hands each thread to `visit` in ascending order, and returns what a reader of the results should know.
    pub fn read<E: From<Error>>(
        &mut self,
        visit: impl FnMut(&Thread, &Names) -> Result<(), E>,
    ) -> Result<Vec<Caveat>, E> {
        self.read_with_caveats(Rows::AsWritten, |_| true, visit)
    }

    /// Hands each thread to `visit` just as it is written, in ascending order. Any damage is an error.
    /// Returns what was passed over beside them.
    pub fn read_sheets<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(Sheet) -> Result<(), E>,
    ) -> Result<Vec<Caveat>, E> {
        self.store.damage().into_iter().next().map_or(Ok(()), Err)?;
        let (store, mut done) = (&*self.store, 0);
        let unsuited = || Error::new(&self.path, "only text profiles, merged files and archives can be converted");
        let mut consume = |_, sheet: Result<Option<Sheet>, Error>| {
            visit(sheet?.ok_or_else(unsuited)?)?;
            done += 1;
            (self.progress)(done, self.threads.len());
            Ok(())
        };
        load_in_order(&|id| store.sheet(id), &self.threads, &mut consume).map(|()| self.caveats.clone())
    }

    /// Like [`read`](Self::read) for some of the threads.
    pub fn read_with_caveats<E: From<Error>>(
        &mut self,
        rows: Rows,
        wanted: impl Fn(ThreadId) -> bool,
        mut visit: impl FnMut(&Thread, &Names) -> Result<(), E>,
    ) -> Result<Vec<Caveat>, E> {
        let mut census = Census::default();
        let remarks = self.read_with_remarks(rows, &wanted, &mut |thread, names| {
            census.add(thread);
            visit(thread, names)
        })?;
        Ok(self.caveats_of(&census, remarks))
    }

    fn caveats_of(&self, census: &Census, Remarks { damaged, stale, stray }: Remarks) -> Vec<Caveat> {
        let lost_ends =
            self.store.damage().into_iter().map(|error| format!("The rest of a file is left out: {error}."));
        let member = words::capitalised(census.member.one());
        let lost_threads = damaged
            .iter()
            .map(|(id, error)| format!("{member} {}, thread {} is left out: {error}.", id.rank, id.thread));
        let caveats = census.caveats(&self.threads, lost_ends.chain(lost_threads).collect(), &self.names);
        let remarks = listed(CaveatKind::MixedRuns, stale).chain(listed(CaveatKind::Note, stray));
        self.caveats.iter().cloned().chain(remarks).chain(caveats).collect()
    }

    /// Like [`read`](Self::read) for some of the threads; the others' files are not opened. Returns the damaged ones.
    pub fn read_where<E: From<Error>>(
        &mut self,
        rows: Rows,
        wanted: impl Fn(ThreadId) -> bool,
        mut visit: impl FnMut(&Thread, &Names) -> Result<(), E>,
    ) -> Result<Vec<(ThreadId, Error)>, E> {
        Ok(self.read_with_remarks(rows, &wanted, &mut visit)?.damaged)
    }

    /// The closures are `dyn`, or this and its loaders would be compiled again for each caller.
    fn read_with_remarks<E: From<Error>>(
        &mut self,
        rows: Rows,
        wanted: &dyn Fn(ThreadId) -> bool,
        visit: &mut dyn FnMut(&Thread, &Names) -> Result<(), E>,
    ) -> Result<Remarks, E> {
        if let Some(error) = self.store.damage().into_iter().next().filter(|_| !self.keep_going) {
            return Err(error.into());
        }
        let threads: Vec<ThreadId> = self.threads.iter().copied().filter(|&id| wanted(id)).collect();
        let (mut assembler, mut damaged, mut done) = (Assembler::default(), Vec::new(), 0);
        let (store, mut stale, mut stray, mut rank_start) =
            (&*self.store, Vec::new(), Vec::new(), RankStart::default());
        let (path, call_paths_for) = (&self.path, (rows != Rows::AsWritten).then_some(&self.metrics[..]));
        let load = |id| {
            let mut thread = store.load(id)?;
            let blame = |cause| Error::new(path, format!("thread {id}: {cause}"));
            row_data::read(&mut thread, call_paths_for).map_err(blame).map(|()| thread)
        };
        load_in_order(&load, &threads, &mut |id, loaded| {
            let age = loaded.as_ref().ok().and_then(|raw| rank_start.since_end_of(id, raw, store, &self.threads));
            match (loaded, age) {
                (Ok(_), Some(age)) => stale.push(format!(
                    "Rank {}, thread {} is left out: its file is from an earlier run, which ended {} before this one started.",
                    id.rank,
                    id.thread,
                    words::duration(age as f64)
                )),
                (Ok(mut raw), None) => {
                    stray.extend(raw.stray_text.take().map(|error| format!("The end of a file is passed over: {error}.")));
                    let thread = assembler.assemble(id, raw, self.metrics.len(), &mut self.names);
                    thread.row_data.extend(row_data::of_version_1(thread));
                    if rows == Rows::Folded {
                        crate::kernel::fold(thread, &self.names);
                        crate::startup::fold(thread, &self.names);
                    }
                    if rows != Rows::AsWritten {
                        crate::grafting::graft(thread, &mut self.names, &self.metrics);
                    }
                    visit(thread, &self.names)?;
                }
                (Err(error), _) if self.keep_going => damaged.push((id, error)),
                (Err(error), _) => return Err(E::from(error)),
            }
            done += 1;
            (self.progress)(done, threads.len());
            Ok(())
        })?;
        match damaged.first() {
            Some((_, error)) if damaged.len() == threads.len() => Err(error.clone().into()),
            _ => Ok(Remarks { damaged, stale, stray }),
        }
    }
}

/// What a read has passed over.
struct Remarks {
    damaged: Vec<(ThreadId, Error)>,
    /// Sentences about threads of an earlier run.
    stale: Vec<String>,
    /// Sentences about text after a file's last row.
    stray: Vec<String>,
}

/// When the rank that is being read started. TAU leaves an earlier run's file in place if a later run has fewer threads.
#[derive(Default)]
struct RankStart(Option<(u32, Option<u64>)>);

impl RankStart {
    /// The microseconds from the end of a thread to the start of its rank, if it ended before that.
    fn since_end_of(&mut self, id: ThreadId, thread: &RawThread, store: &dyn Store, all: &[ThreadId]) -> Option<u64> {
        // TAU's merged format gives 0 for the end. Run ids are a surer guide than a clock, which can be set back.
        let is_telling = |&end: &u64| end > 0 && thread.metadata.get(keys::RUN_ID).is_none();
        let main = ThreadId { rank: id.rank, ..ThreadId::default() };
        if id == main {
            self.0 = Some((id.rank, thread.metadata.number(keys::START_TIME)));
            return None;
        }
        let end = thread.metadata.number(keys::END_TIME).filter(is_telling)?;
        if self.0.is_none_or(|(rank, _)| rank != id.rank) {
            let main = all.binary_search(&main).is_ok().then(|| store.load(main).ok()).flatten();
            self.0 = Some((id.rank, main.and_then(|main| main.metadata.number(keys::START_TIME))));
        }
        self.0?.1?.checked_sub(end).filter(|&age| age > 0)
    }
}
