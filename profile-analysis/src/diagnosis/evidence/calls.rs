//! The MPI calls that take the time, and where they are called from.

use rtau_writer::sort;

use super::load::Load;
use super::spot::Spot;
use crate::grouping::summed;
use crate::names::Role;
use crate::{Activity, Names, PathId, RowSummary, Scope, Summary, TimerId};

/// Each list has the longest first.
pub struct MpiCalls {
    pub files: Vec<(TimerId, RowSummary)>,
    pub others: Vec<(TimerId, RowSummary)>,
    /// What the busiest rank can be losing to files.
    pub file_time: f64,
}

impl MpiCalls {
    /// `waiting_in_files` is for late ranks, and no fault of the file system.
    pub fn of(summary: &Summary, load: &Load, waiting_in_files: f64) -> Self {
        let role = |id| summary.names.class(id).role;
        let mut calls: Vec<_> =
            mpi_calls(&summary.names).filter_map(|id| Some((id, summary.timer(id, load.mpi_scope, 0)?))).collect();
        sort::largest_first(&mut calls, |(_, row)| row.inclusive.mean);
        let (files, others): (Vec<_>, _) =
            calls.into_iter().partition(|&(id, _)| summary.names.class(id).activity == Activity::File);
        let time = |&(id, row): &(TimerId, RowSummary)| {
            if role(id) == Role::OwnFile { row.inclusive.max } else { row.inclusive.mean }
        };
        Self {
            file_time: (files.iter().map(time).sum::<f64>() - waiting_in_files).min(load.communication()).max(0.0),
            files,
            others,
        }
    }
}

/// Time in an MPI call.
pub struct CallSite {
    pub call: TimerId,
    pub time: f64,
    /// The one that has nearly all of the time.
    pub caller: Option<TimerId>,
    /// The line that has the most.
    pub spot: Option<Spot>,
}

impl CallSite {
    /// `part` gives each call path's part of the time.
    pub fn new(summary: &Summary, call: TimerId, time: f64, scope: Scope, part: impl Fn(PathId) -> f64) -> Self {
        let names = &summary.names;
        let paths = names.path_ids().filter(|&path| names.leaf(path) == call && summary.path(path, scope, 0).is_some());
        let callers = by_caller(names, paths.map(|path| (path, part(path).max(0.0))));
        let total: f64 = callers.iter().map(|&(_, part)| part).sum();
        let main = callers.first().filter(|&&(id, part)| part > 0.8 * total && !names.class(id).is_root());
        Self {
            call,
            time,
            caller: main.map(|&(caller, _)| caller),
            spot: Spot::of(summary, call, scope, &|path| part(path).max(0.0)),
        }
    }

    /// Up to three of `calls`, with the mean time of a rank.
    pub fn largest(summary: &Summary, scope: Scope, calls: &[(TimerId, RowSummary)]) -> Vec<Self> {
        let total: f64 = calls.iter().map(|(_, row)| row.inclusive.mean).sum();
        let notable =
            calls.iter().enumerate().take_while(|(at, (_, row))| *at == 0 || row.inclusive.mean >= 0.15 * total);
        let time = |path| summary.path(path, scope, 0).map_or(0.0, |row| row.inclusive.mean);
        notable.take(3).map(|(_, (id, row))| Self::new(summary, *id, row.inclusive.mean, scope, time)).collect()
    }
}

/// The calls that the program makes.
pub fn mpi_calls(names: &Names) -> impl Iterator<Item = TimerId> {
    names.timer_ids().filter(|&id| names.class(id).is_mpi() && names.class(id).role != Role::Sync)
}

/// Sums the paths' weights by their last frame but one. The heaviest comes first.
pub fn by_caller(names: &Names, paths: impl Iterator<Item = (PathId, f64)>) -> Vec<(TimerId, f64)> {
    let mut callers = summed(paths.filter_map(|(path, weight)| Some((names.leaf(names.parent(path)?), weight))));
    sort::largest_first(&mut callers, |&(_, weight)| weight);
    callers
}
