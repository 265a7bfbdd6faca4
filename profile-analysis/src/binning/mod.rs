//! A run reduced to what one page can show, whatever its number of ranks, timers and paths.
//!
//! The summary decides which timers matter; a second read then bins those alone. Every bin keeps its extremes and
//! their ranks beside its mean, so one odd rank among thousands is not averaged away.

mod bins;
mod choice;
mod flame;
mod matrix;
mod roster;

pub use bins::{Bar, Bin, Extent};
pub use choice::{Layer, LayerKind};
pub use flame::{Flame, Frame};
pub use matrix::{Cell, Matrix, Pair};
pub use roster::Roster;

use foldhash::HashSet;

use crate::calls::{self, Edge};
use crate::waiting::course;
use crate::words::Member;
use crate::{Error, Metadata, RowSummary, Scope, Source, Summary, ThreadId, TimerId, Value};
use bins::Binner;
use matrix::MatrixBinner;

/// More than TAU can measure at once.
pub const MAX_METRICS: usize = 32;
/// In a larger job, only the busiest and the least busy rank of each bin are followed over time.
const MAX_COURSES: usize = 512;

/// What one view may hold. Views share a page, so the more there are, the less each gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Limits {
    bins: usize,
    rows: usize,
    frames: usize,
    /// Timers times bins.
    binned_values: usize,
}

impl Limits {
    fn for_each_of(views: usize) -> Self {
        Self {
            bins: (1024 / views.next_power_of_two()).min(256),
            rows: (4000 / views).min(2000),
            frames: (8000 / views).min(4000),
            binned_values: 12_800 / views,
        }
    }
}

/// Everything about a run that is drawn.
#[derive(Clone, Debug)]
pub struct Binned {
    /// Main threads come before sums over threads, and the first metric first.
    pub views: Vec<View>,
    /// `None` if no message was recorded by receiver.
    pub matrix: Option<Matrix>,
    /// That of the first view's busiest rank, which says where it ran.
    pub busiest_metadata: Metadata,
    /// Some ranks, each with its run over time.
    pub courses: Vec<(u32, Vec<course::Bin>)>,
}

/// One metric, on each rank's main thread or summed over its threads.
#[derive(Clone, Debug)]
pub struct View {
    /// An index into the summary's metrics.
    pub metric: usize,
    /// [`Scope::Main`] or [`Scope::All`].
    pub scope: Scope,
    /// The mean over ranks of all timers' exclusive values, without start-up and pauses.
    pub total: f64,
    /// The timers that matter most come first. [`Bin::timers`] follows the first of them.
    pub rows: Vec<(TimerId, RowSummary)>,
    /// How many more timers there are.
    pub rows_left_out: usize,
    /// The slices of a stacked bar, from the bottom. Each timer belongs to one.
    pub layers: Vec<Layer>,
    /// In the order of their ranks.
    pub bins: Vec<Bin>,
    /// The first rank with the most outside MPI.
    pub busiest_rank: u32,
    /// For each row of a sum over threads: the thread with the largest exclusive value, and the same for inclusive.
    pub busiest_threads: Vec<[(ThreadId, f64); 2]>,
    /// The largest calls between the timers of the rows.
    pub edges: Vec<Edge>,
    /// The call tree.
    pub flame: Flame,
}

impl Binned {
    /// Reads `source` again. `summary` must be that of the whole of it.
    pub fn read(source: &mut Source, summary: &Summary) -> Result<Self, Error> {
        // The file of a node's process is a sum over its threads.
        let is_summed = summary.metadata.member() == Member::Process;
        let scopes =
            [(Scope::Main, !summary.ranks.is_empty() && !is_summed), (Scope::All, summary.has_workers() || is_summed)];
        let metrics = 0..summary.metrics.len().min(MAX_METRICS);
        let wanted: Vec<_> = (scopes.into_iter().filter(|&(_, exists)| exists))
            .flat_map(|(scope, _)| metrics.clone().map(move |metric| (scope, metric)))
            .collect();
        let limits = Limits::for_each_of(wanted.len().max(1));
        let mut views: Vec<_> =
            wanted.iter().map(|&(scope, metric)| View::plan(summary, scope, metric, limits)).collect();

        let mut binners: Vec<_> = views.iter().map(|view| Binner::new(summary, view, limits)).collect();
        let mut matrix = MatrixBinner::new(summary, source.threads());
        source.read_where(
            summary.rows,
            |_| true,
            |thread, names| {
                binners.iter_mut().for_each(|binner| binner.add(thread));
                matrix.add(thread, names);
                Ok::<_, Error>(())
            },
        )?;
        views.iter_mut().zip(binners).for_each(|(view, binner)| binner.finish(view));

        let busiest: Vec<_> = views.iter().map(|view| view.busiest_rank).collect();
        let bins = views.iter().take(1).flat_map(|view| &view.bins).filter(|_| summary.course.bin_us() > 0.0);
        let mut followed: HashSet<u32> = bins.flat_map(|bin| [bin.busiest.rank, bin.idlest.rank]).collect();
        if !followed.is_empty() && summary.ranks.len() <= MAX_COURSES {
            followed.extend(summary.ranks.iter().map(|times| times.rank));
        }
        let mut courses = Vec::new();
        let mut busiest_metadata = None;
        source.read_where(
            summary.rows,
            |id| busiest.contains(&id.rank) || id.thread == 0 && followed.contains(&id.rank),
            |thread, _| {
                if thread.id.rank == busiest[0] {
                    busiest_metadata.get_or_insert_with(|| thread.metadata.clone());
                }
                if thread.is_main() && followed.contains(&thread.id.rank) {
                    courses.extend(summary.course.of_rank(thread).map(|bins| (thread.id.rank, bins)));
                }
                for view in &mut views {
                    if view.busiest_rank == thread.id.rank && (view.scope == Scope::All || thread.is_main()) {
                        view.flame.add_busiest(thread, view.metric);
                    }
                }
                Ok::<_, Error>(())
            },
        )?;
        Ok(Self { views, matrix: matrix.finish(), busiest_metadata: busiest_metadata.unwrap_or_default(), courses })
    }
}

impl View {
    /// All that the summary alone can tell.
    fn plan(summary: &Summary, scope: Scope, metric: usize, limits: Limits) -> Self {
        let all = choice::candidates(summary, scope, metric);
        let rows = choice::rows(&all, limits.rows);
        let shown: HashSet<_> = rows.iter().map(|&(id, _)| id).collect();
        let mut edges = calls::edges_where(summary, scope, metric, &|a, b| shown.contains(&a) && shown.contains(&b));
        edges.truncate(limits.frames);
        let is_of_run =
            |id| matches!(LayerKind::of(summary.names.class(id)), Some(LayerKind::Compute | LayerKind::Mpi));
        Self {
            metric,
            scope,
            total: all.iter().filter(|&&(id, _)| is_of_run(id)).map(|(_, row)| row.exclusive.mean).sum(),
            rows_left_out: all.len() - rows.len(),
            rows,
            layers: choice::layers(&all, &summary.names),
            bins: Vec::new(),
            busiest_rank: 0,
            busiest_threads: Vec::new(),
            edges,
            flame: Flame::plan(summary, scope, metric, limits.frames),
        }
    }
}

fn add(sum: &mut Value, value: Value) {
    sum.exclusive += value.exclusive;
    sum.inclusive += value.inclusive;
}
