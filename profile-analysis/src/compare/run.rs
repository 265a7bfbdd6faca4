//! What a comparison keeps of one run.

use std::path::PathBuf;

use foldhash::HashMap;
use serde::Serialize;

use crate::diagnosis::{Load, lack_of_cpus};
use crate::summary::Table;
use crate::words::Member;
use crate::{
    Budget, Caveat, Class, Error, Factor, Metric, Names, PathId, RowSummary, Rows, Source, Summary, Thread, TimerId,
    keys,
};

/// Whose time a row is. The two are never added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Threads {
    /// Thread 0 of each rank.
    Main,
    /// The sum over each rank's other threads.
    Workers,
}

/// Which of a timer's values is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Without the timers below it.
    Exclusive,
    /// With the timers below it.
    Inclusive,
}

impl Measure {
    pub(super) fn of(self, row: &RowSummary) -> crate::Spread {
        if self == Self::Exclusive { row.exclusive } else { row.inclusive }
    }
}

/// One metric of one run, by names that outlast an edit of the source code.
#[derive(Clone, Debug)]
pub struct Run {
    /// Where it was read from.
    pub path: PathBuf,
    /// Its first rank's command line.
    pub command: Option<String>,
    /// What its values are.
    pub metric: Metric,
    /// The size of the job, whether or not every rank left a profile.
    pub ranks: usize,
    /// The most threads that work side by side in any rank.
    pub threads: usize,
    /// What `ranks` counts.
    pub member: Member,
    /// Without `MPI_Init`, `MPI_Finalize` and pauses: the slowest rank's wall time, or for any other metric the mean rank's
    /// sum over its threads.
    pub total: f64,
    /// What `total` leaves out.
    pub startup: f64,
    /// Its efficiencies, if it has any.
    pub factors: Vec<Factor>,
    /// What a reader of its numbers should know.
    pub caveats: Vec<Caveat>,
    /// The most that a sample stands for on a main thread, or 0.
    pub(super) sample_us: f64,
    pub(super) frames: Vec<Frame>,
    pub(super) rows: Vec<RunRow>,
}

/// A timer without its line numbers and directories.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub name: String,
    pub file: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct RunRow {
    pub threads: Threads,
    /// Indices into the run's frames: one for a timer, more for a path.
    pub frames: Vec<usize>,
    /// That of the last frame.
    pub class: Class,
    pub numbers: RowSummary,
}

impl Run {
    /// Whether the time of a timer with this name rests on a sample of calls.
    pub(super) fn estimates(&self, name: &str) -> bool {
        self.rows.iter().any(|row| {
            row.numbers.is_estimated && row.frames.last().is_some_and(|&leaf| self.frames[leaf].name == name)
        })
    }

    /// A run that lacks a factor loses nothing to it.
    pub(super) fn factor(&self, key: &str) -> f64 {
        self.factors.iter().find(|factor| factor.key == key).map_or(1.0, |factor| factor.value)
    }

    /// Reads the whole source.
    pub fn read(source: &mut Source, metric: usize) -> Result<Self, Error> {
        let mut reader =
            Reader { metric, tables: [(); 2].map(|()| Table::new(source.metrics().len())), ..Reader::default() };
        let mut summary = Summary::new(Rows::Folded, source.metrics());
        let mut caveats = source.read_with_caveats(
            Rows::Folded,
            |_| true,
            |thread, names| {
                reader.add(thread, names);
                summary.add(thread, names);
                Ok::<_, Error>(())
            },
        )?;
        reader.end_rank();
        summary.finish(source.names());
        let is_timed = summary.has_wall_time() && !summary.ranks.is_empty();
        let load = is_timed.then(|| Load::of(&summary));
        let efficiency = load.as_ref().and_then(Load::efficiency);
        caveats.extend(load.and_then(|load| lack_of_cpus(&summary, &load)));
        let metric = source.metrics()[metric].clone();
        let ranks = reader.ranks as f64;
        let (total, whole) = if metric.is_wall_clock() {
            (reader.slowest.0, reader.slowest.1)
        } else {
            (reader.sum.0 / ranks, reader.sum.1 / ranks)
        };
        Ok(Self {
            path: source.path().to_owned(),
            command: reader.command.take(),
            metric,
            ranks: reader.job_size.unwrap_or(0).max(reader.ranks),
            threads: summary.ranks.iter().map(|times| times.team.count).fold(1, u32::max) as usize,
            member: reader.member,
            total,
            startup: whole - total,
            factors: efficiency.map(|all| all.factors(summary.has_workers())).unwrap_or_default(),
            caveats,
            sample_us: summary.sample_us,
            rows: reader.rows(source.names()),
            frames: reader.frames,
        })
    }
}

/// Unlike a [`Summary`](crate::Summary), this merges rows rank by rank, before a maximum over the ranks is taken.
#[derive(Default)]
struct Reader {
    metric: usize,
    frames: Vec<Frame>,
    frame_indices: HashMap<Frame, usize>,
    /// For each merged row, its frames and one of the timers that it ends in.
    rows: Vec<(Vec<usize>, TimerId)>,
    row_indices: HashMap<Vec<usize>, usize>,
    row_of_timer: HashMap<TimerId, usize>,
    row_of_path: HashMap<PathId, usize>,
    /// Indexed by [`Threads`].
    tables: [Table; 2],
    current_rank: Option<u32>,
    ranks: usize,
    job_size: Option<usize>,
    command: Option<String>,
    member: Member,
    /// Without and with start-up: the most of any main thread, and the sum over all threads.
    slowest: (f64, f64),
    sum: (f64, f64),
}

impl Reader {
    fn add(&mut self, thread: &Thread, names: &Names) {
        if self.ranks == 0 {
            self.job_size = thread.metadata.number(keys::JOB_SIZE);
            self.command = thread.metadata.command_line();
            self.member = thread.metadata.member();
        }
        let is_main = thread.is_main();
        if self.current_rank != Some(thread.id.rank) {
            self.end_rank();
            self.current_rank = Some(thread.id.rank);
            self.ranks += 1;
        }
        let table = if is_main { Threads::Main } else { Threads::Workers } as usize;
        for row in &thread.timers {
            let index = self.row_of_timer.get(&row.id).copied().unwrap_or_else(|| {
                let index = self.row_index(&[row.id], names);
                *self.row_of_timer.entry(row.id).or_insert(index)
            });
            self.tables[table].add(index, row, |a, b| a + b);
        }
        for row in &thread.paths {
            let index = self.row_of_path.get(&row.id).copied().unwrap_or_else(|| {
                let index = self.row_index(&names.frames(row.id), names);
                *self.row_of_path.entry(row.id).or_insert(index)
            });
            self.tables[table].add(index, row, |a, b| a + b);
        }

        let (total, whole) = totals(thread, names, self.metric);
        self.sum = (self.sum.0 + total, self.sum.1 + whole);
        if is_main {
            self.slowest = (self.slowest.0.max(total), self.slowest.1.max(whole));
        }
    }

    fn row_index(&mut self, timers: &[TimerId], names: &Names) -> usize {
        let frame_index = |&id| {
            let timer = names.timer(id);
            let file = timer.location.as_ref().and_then(|(path, _)| path.rsplit('/').next()).map(str::to_owned);
            *self.frame_indices.entry(Frame { name: timer.lasting_name(), file }).or_insert_with_key(|frame| {
                self.frames.push(frame.clone());
                self.frames.len() - 1
            })
        };
        *self.row_indices.entry(timers.iter().map(frame_index).collect()).or_insert_with_key(|frames| {
            self.rows.push((frames.clone(), timers[timers.len() - 1]));
            self.rows.len() - 1
        })
    }

    fn end_rank(&mut self) {
        if let Some(rank) = self.current_rank {
            self.tables.iter_mut().for_each(|table| table.end_rank(rank));
        }
    }

    fn rows(&self, names: &Names) -> Vec<RunRow> {
        let rows_of = |threads: Threads| {
            self.rows.iter().enumerate().filter_map(move |(index, (frames, leaf))| {
                let numbers = self.tables[threads as usize].get(index, self.metric, self.ranks)?;
                Some(RunRow { threads, frames: frames.clone(), class: names.class(*leaf), numbers })
            })
        };
        let counts = |row: &RunRow| if row.frames.len() > 1 { row.class.is_in_tree() } else { !row.class.is_repeat() };
        rows_of(Threads::Main).chain(rows_of(Threads::Workers)).filter(counts).collect()
    }
}

/// A thread's share of a metric without and with start-up and pauses. Time outside every timer counts: it can
/// regress too.
fn totals(thread: &Thread, names: &Names, metric: usize) -> (f64, f64) {
    let budget = Budget::of(thread, names, metric);
    (budget.run(), budget.whole)
}
