//! One thread's measurements. Only the owner writes them; any thread may take a snapshot at any time.
//!
//! Nothing here knows a real clock, so the tests supply their own.

pub(crate) mod calibration;
mod completions;
pub(crate) mod events;
mod handover;
pub(crate) mod jumps;
pub(crate) mod meter;
pub(crate) mod own_work;
pub(crate) mod phases;
mod placeholders;
pub(crate) mod recorder;
mod rows;
pub(crate) mod run_time_names;
pub(crate) mod site;
mod snapshot;
mod spill;
mod stack;
pub(crate) mod table;
#[cfg(test)]
mod tests;
pub(crate) mod throttle;
pub(crate) mod trace;
pub(crate) mod tree;

pub(crate) use rows::{NodeRows, Rows};
pub(crate) use snapshot::Correction;
