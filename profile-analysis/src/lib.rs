//! Reads TAU and rtau profiles, and turns them into statistics and a diagnosis, all as plain data.
//!
//! A [`Source`] streams one [`Thread`] at a time, so memory does not grow with the number of rows in a job.
//! A [`Summary`] is what is left of that stream, and [`diagnose`] makes a [`Verdict`] of it.
//!
//! ```no_run
//! # fn main() -> Result<(), rtau_analysis::Error> {
//! let mut source = rtau_analysis::Source::open("profiles".as_ref())?;
//! let summary = rtau_analysis::Summary::read(&mut source)?;
//! println!("{}", rtau_analysis::diagnose(&mut source, &summary)?.headline);
//! # Ok(()) }
//! ```
//!
//! This crate serves the `rtau` command, whose arguments and JSON are the stable interface.

pub mod binning;
mod budget;
pub mod call_sites;
mod call_tree;
pub mod calls;
mod census;
pub mod compare;
pub mod counters;
mod diagnosis;
mod grafting;
mod grouping;
pub mod history;
pub mod hot_lines;
pub mod hotspots;
pub mod kernel;
pub mod latency;
mod metadata;
mod names;
pub mod overhead;
pub mod pprof;
pub mod source;
mod spread;
pub mod stacks;
mod startup;
pub mod structure;
mod summary;
mod thread;
pub mod threading;
pub mod trace;
pub mod waiting;
mod whereabouts;
pub mod words;

pub use budget::Budget;
pub use call_tree::{CallTree, Node};
pub use census::{Caveat, CaveatKind};
pub use diagnosis::{
    Efficiency, Factor, Figure, Finding, FindingKind, Gauge, Overhead, ThreadEfficiency, TraceChoice, Verdict,
    diagnose, diagnose_with,
};
pub use metadata::Metadata;
pub use names::{
    Activity, Class, EventId, EventName, Names, Origin, Paradigm, PathId, Spelling, SpellingId, TimerId, TimerName,
};
pub use rtau_writer::{FileError as Error, ROOT, ThreadId, keys};
pub use source::{Rows, Source};
pub use spread::Spread;
pub use summary::{Place, RankTimes, RowSummary, Scope, Summary};
pub use thread::{EventRow, Metric, Row, Statistics, Thread, Value};
pub use whereabouts::{OpenStack, PeakMemory, Wait, Whereabouts};
