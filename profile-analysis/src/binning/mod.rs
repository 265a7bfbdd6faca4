//! A run reduced to what one page can show, whatever its number of ranks, timers and paths.
//!
//! The summary decides which timers matter; a second read then bins those alone. Every bin keeps its extremes and
//! their ranks beside its mean, so one odd rank among thousands is not averaged away.

mod bins;
mod choice;
mod flame;
mod matrix;

pub use bins::{Bar, Bin, Extent};
pub use choice::{Layer, LayerKind};
pub use flame::{Flame, Frame};
pub use matrix::{Cell, Matrix, Pair};

use crate::words::Member;
use crate::{Error, Metadata, RowSummary, Scope, Source, Summary, TimerId, Value};
use bins::Binner;
use matrix::MatrixBinner;

/// More than TAU can measure at once.
pub const MAX_METRICS: usize = 32;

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
            rows: (6000 / views).min(2000),
            frames: (8000 / views).min(4000),
            binned_values: 25_600 / views,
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
        for (view, binner) in views.iter_mut().zip(binners) {
            view.bins = binner.finish();
            let bars = view.bins.iter().rev().map(|bin| &bin.busiest);
            view.busiest_rank = bars.max_by(|a, b| a.outside_mpi.total_cmp(&b.outside_mpi)).map_or(0, |bar| bar.rank);
        }

        let busiest: Vec<_> = views.iter().map(|view| view.busiest_rank).collect();
        let mut busiest_metadata = None;
        source.read_where(
            summary.rows,
            |id| busiest.contains(&id.rank),
            |thread, _| {
                if thread.id.rank == busiest[0] {
                    busiest_metadata.get_or_insert_with(|| thread.metadata.clone());
                }
                for view in &mut views {
                    if view.busiest_rank == thread.id.rank && (view.scope == Scope::All || thread.is_main()) {
                        view.flame.add_busiest(thread, view.metric);
                    }
                }
                Ok::<_, Error>(())
            },
        )?;
        Ok(Self { views, matrix: matrix.finish(), busiest_metadata: busiest_metadata.unwrap_or_default() })
    }
}

impl View {
    /// All that the summary alone can tell.
    fn plan(summary: &Summary, scope: Scope, metric: usize, limits: Limits) -> Self {
        let is_summable = |id| LayerKind::of(summary.names.class(id)).is_some();
        let all: Vec<_> = summary.timers(scope, metric).filter(|&(id, _)| is_summable(id)).collect();
        let rows = choice::rows(&all, limits.rows);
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
            flame: Flame::plan(summary, scope, metric, limits.frames),
        }
    }
}

fn add(sum: &mut Value, value: Value) {
    sum.exclusive += value.exclusive;
    sum.inclusive += value.inclusive;
}
