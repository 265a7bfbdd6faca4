//! The line of the program's that a function's time, or a call's, comes down to.

use rtau_writer::names::NOT_RUNNING;

use crate::grouping::summed;
use crate::names::Graft;
use crate::{Origin, PathId, Scope, Summary, TimerId};

/// A routine, or being blocked, is named if it has this share.
const MAIN_PART: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Spot {
    pub function: TimerId,
    /// The frame that has its line.
    pub frame: TimerId,
    /// That line's share of the time.
    pub share: f64,
    /// What the function calls there.
    pub routine: Option<TimerId>,
    pub is_blocked: bool,
    /// The row of what it waits for, if that is other threads.
    pub wait: Option<TimerId>,
}

impl Spot {
    /// That of all of a function's or a call's time.
    pub fn of_all(summary: &Summary, timer: TimerId, scope: Scope) -> Option<Self> {
        Self::of(summary, timer, scope, &|path| summary.path(path, scope, 0).map_or(0.0, |row| row.exclusive.sum))
    }

    /// `timer` is a function, or a call that has sites. `part` gives each row's part of the time in question.
    pub fn of(summary: &Summary, timer: TimerId, scope: Scope, part: &dyn Fn(PathId) -> f64) -> Option<Self> {
        let names = &summary.names;
        let is_its = |path: PathId, graft: &Graft| match names.class(names.leaf(path)).origin {
            Origin::Sample => graft.wait.unwrap_or(graft.owner) == timer,
            _ => graft.call == Some(timer) && !names.class(timer).is_region(),
        };
        let rows = summary.paths(scope, 0).filter_map(|(path, _)| Some((path, names.known_graft(path)?)));
        let mut rows: Vec<_> = rows
            .filter(|(path, it)| is_its(*path, it) && it.frame.is_some())
            .map(|(path, it)| (path, it, part(path)))
            .collect();
        // Samples can be more here and fewer there by chance, and only their sum tells.
        let total = Some(rows.iter().map(|row| row.2).sum::<f64>()).filter(|&total| total > 0.0)?;
        let is_blocked = |path| names.timer(names.leaf(path)).is_blocked();
        let blocked: f64 = rows.iter().filter(|row| is_blocked(row.0)).map(|row| row.2).sum();

        let routines = summed(
            rows.iter().filter_map(|(_, graft, part)| Some((graft.routine.filter(|_| graft.call.is_none())?, *part))),
        );
        let routine = heaviest(routines).filter(|&(_, part)| part >= MAIN_PART * total).map(|(routine, _)| routine);
        rows.retain(|(_, graft, _)| routine.is_none() || graft.routine == routine);
        // A line has one frame where it calls and another where it is sampled.
        let line = |graft: &Graft| (graft.owner, graft.frame.and_then(|frame| names.timer(frame).location.as_ref()));
        let (wanted, part) = heaviest(summed(rows.iter().map(|(_, graft, part)| (line(graft), *part))))?;
        let (_, graft, _) = rows.iter().find(|(_, graft, _)| line(graft) == wanted)?;
        Some(Self {
            function: graft.owner,
            frame: graft.frame?,
            share: (part / total).min(1.0),
            routine: graft.call.or(routine.filter(|&routine| names.timer(routine).name != NOT_RUNNING)),
            wait: graft.wait,
            is_blocked: blocked >= MAIN_PART * total,
        })
    }
}

fn heaviest<T>(parts: Vec<(T, f64)>) -> Option<(T, f64)> {
    parts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
}
