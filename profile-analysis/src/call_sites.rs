//! The lines from which a timer was called.

use rtau_writer::names::{CALL_SITE_MARK, CALLED_AT};
use rtau_writer::sort;
use serde::Serialize;

use crate::{RowSummary, Scope, Summary, TimerId};

/// The calls from one line. Its numbers are exact, and means over the ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CallSite<'a> {
    /// The function that the line is in.
    pub caller: &'a str,
    /// Its source file, or its binary if that has no lines.
    pub file: Option<&'a str>,
    /// Counted from 1.
    pub line: Option<u32>,
    /// The two for a reader.
    #[serde(skip)]
    pub place: Option<String>,
    /// How many calls there were.
    pub calls: f64,
    /// In microseconds.
    pub time: f64,
    /// What they sent and received on all threads. `None` if they have no sizes.
    pub bytes: Option<f64>,
}

/// The longest first. Only time is recorded by site, so any other metric has none.
pub fn of(summary: &Summary, call: TimerId, scope: Scope, metric: usize) -> Vec<CallSite<'_>> {
    let start = format!("{CALL_SITE_MARK}{}{CALLED_AT}[", summary.names.timer(call).name);
    let site = |(id, row): (TimerId, RowSummary)| {
        let timer = summary.names.timer(id);
        Some(CallSite {
            caller: timer.name.strip_prefix(&start)?.strip_suffix(']').filter(|_| metric == 0)?,
            file: timer.location.as_ref().map(|(file, _)| file.as_str()),
            line: timer.location.as_ref().map(|&(_, line)| line).filter(|&line| line != 0),
            place: timer.short_place(),
            calls: row.calls.mean,
            time: row.inclusive.mean,
            bytes: summary.bytes.get(&id).map(|bytes| bytes / summary.rank_count(scope) as f64),
        })
    };
    let mut sites: Vec<_> = summary.timers(scope, 0).filter_map(site).collect();
    sort::largest_first(&mut sites, |site| site.time);
    sites
}
