//! The source lines in which each timer or function spends its own time.

use rtau_writer::names::{NOT_RUNNING, SAMPLE_MARK};
use rtau_writer::sort;
use serde::Serialize;

use crate::grouping::{grouped, summed};
use crate::{Origin, Scope, Summary, TimerId};

/// What is called in a line is named if it has this share of the line.
const MAIN_PART: f64 = 0.5;

/// The samples of one timer in one line, with those in the libraries that the line calls.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HotLine<'a> {
    /// The innermost function or timer of the program's.
    #[serde(skip)]
    pub timer: TimerId,
    /// As the compiler named it.
    pub file: &'a str,
    /// Counted from 1.
    pub line: u32,
    /// Of all the timer's samples, by their time.
    pub share: f64,
    /// Over all ranks.
    pub samples: f64,
    /// The function that most of them fell in, if that is another.
    pub within: Option<&'a str>,
}

/// At most `most` lines of each timer. Those with the most time come first.
pub fn of(summary: &Summary, scope: Scope, most: usize) -> Vec<HotLine<'_>> {
    let names = &summary.names;
    let samples = summary.paths(scope, 0).filter(|&(path, _)| names.class(names.leaf(path)).origin == Origin::Sample);
    // A wait's line is one of its own row's, and one of the function that waits.
    let waits = |path| names.known_graft(path).and_then(|graft| graft.wait);
    let samples = samples
        .flat_map(|(path, row)| waits(path).map(Some).into_iter().chain([None]).map(move |wait| (path, row, wait)));
    let samples = samples.filter_map(|(path, row, wait)| {
        let leaf = names.leaf(path);
        let (timer, frame, inner) = match names.known_graft(path) {
            Some(graft) => (wait.unwrap_or(graft.owner), graft.frame.unwrap_or(leaf), graft.wait.or(graft.routine)),
            None => (names.frames(path).into_iter().rfind(|&id| !names.class(id).is_repeat())?, leaf, Some(leaf)),
        };
        let within = inner.map(|id| names.timer(id).name.trim_start_matches(SAMPLE_MARK));
        let within = within.filter(|&name| name != NOT_RUNNING && name != names.timer(timer).name);
        Some((timer, (names.timer(frame).location.as_ref(), (within, row.inclusive.sum, row.calls.sum))))
    });
    let mut lines = Vec::new();
    for (timer, samples) in grouped(samples) {
        let total: f64 = samples.iter().map(|(_, (_, time, _))| time).sum();
        let mut own = Vec::new();
        for (place, rows) in grouped(samples.into_iter()) {
            let time: f64 = rows.iter().map(|row| row.1).sum();
            let Some((file, line @ 1..)) = place.filter(|_| time > 0.0) else { continue };
            let inner = summed(rows.iter().map(|&(within, time, _)| (within, time)));
            let within = inner.into_iter().find(|&(_, part)| part >= MAIN_PART * time).and_then(|(name, _)| name);
            let samples = rows.iter().map(|row| row.2).sum();
            own.push((time, HotLine { timer, file, line: *line, share: time / total, samples, within }));
        }
        sort::largest_first(&mut own, |(time, _)| *time);
        lines.extend(own.into_iter().take(most));
    }
    sort::largest_first(&mut lines, |(time, _)| *time);
    lines.into_iter().map(|(_, line)| line).collect()
}
