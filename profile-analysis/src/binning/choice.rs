//! Which timers are shown when not all can be.

use rtau_writer::sort;

use crate::{Class, Names, RowSummary, Scope, Summary, TimerId};

/// A smaller share of a bar cannot be seen.
const LEAST_VISIBLE_SHARE: f64 = 0.004;

/// A slice of the stacked bars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// `None` for all timers of the kind that have no layer of their own.
    pub timer: Option<TimerId>,
    /// What its timers do.
    pub kind: LayerKind,
}

/// The parts of a rank's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LayerKind {
    /// Outside MPI.
    Compute,
    /// In MPI, apart from start-up and shutdown.
    Mpi,
    /// While all measurement was paused.
    Paused,
    /// In `MPI_Init` and `MPI_Finalize`.
    Startup,
}

impl LayerKind {
    /// `None` for a row that repeats part of another.
    pub fn of(class: Class) -> Option<Self> {
        match class {
            _ if class.is_repeat() => None,
            _ if class.is_useful() || class.is_threading() => Some(Self::Compute),
            _ if class.is_startup() => Some(Self::Startup),
            _ if class.is_paused() => Some(Self::Paused),
            _ => Some(Self::Mpi),
        }
    }
}

type TimerRow = (TimerId, RowSummary);
type Measure = fn(&RowSummary) -> f64;

/// The max lets in a timer that is large on a single rank, which its mean would hide.
const MEASURES: [Measure; 3] = [|row| row.exclusive.mean, |row| row.exclusive.max, |row| row.inclusive.mean];

/// The timers and functions of a scope, with the routines whose time their callers' rows have too.
pub(super) fn candidates(summary: &Summary, scope: Scope, metric: usize) -> Vec<TimerRow> {
    summary.timers(scope, metric).filter(|&(id, _)| summary.names.class(id).is_in_tree()).collect()
}

pub(super) fn rows(all: &[TimerRow], limit: usize) -> Vec<TimerRow> {
    foremost(all.iter().collect(), &MEASURES, limit)
}

pub(super) fn layers(all: &[TimerRow], names: &Names) -> Vec<Layer> {
    let kind_of = |id| LayerKind::of(names.class(id));
    let running = all.iter().filter(|&&(id, _)| matches!(kind_of(id), Some(LayerKind::Compute | LayerKind::Mpi)));
    let least = LEAST_VISIBLE_SHARE * running.map(|(_, row)| row.exclusive.mean).sum::<f64>();
    let mut layers = Vec::new();
    // As many as there are colours that can be told apart.
    for (kind, limit) in [(LayerKind::Compute, 8), (LayerKind::Mpi, 5), (LayerKind::Paused, 0), (LayerKind::Startup, 0)]
    {
        let members = all.iter().filter(|&&(id, row)| kind_of(id) == Some(kind) && row.exclusive.max > 0.0);
        let own =
            foremost(members.clone().filter(|(_, row)| row.exclusive.max >= least).collect(), &MEASURES[..2], limit);
        layers.extend(own.iter().map(|&(id, _)| Layer { timer: Some(id), kind }));
        if members.count() > own.len() {
            layers.push(Layer { timer: None, kind });
        }
    }
    layers
}

/// The measures take turns to pick their largest row.
fn foremost(rows: Vec<&TimerRow>, measures: &[Measure], limit: usize) -> Vec<TimerRow> {
    let mut turns = vec![usize::MAX; rows.len()];
    let mut order: Vec<usize> = (0..rows.len()).collect();
    for (seat, measure) in measures.iter().enumerate() {
        sort::by(&mut order, |&a, &b| measure(&rows[b].1).total_cmp(&measure(&rows[a].1)));
        for (place, &row) in order.iter().enumerate() {
            turns[row] = turns[row].min(place * measures.len() + seat);
        }
    }
    sort::by_key(&mut order, |&row| turns[row]);
    order.into_iter().take(limit).map(|row| *rows[row]).collect()
}
