//! `rtau pprof`, `diff`, `scaling`, `select` and `export`, and the report on made-up runs, through the command line.

mod convert;
mod database;
mod diff;
mod export;
mod output;
mod overhead;
mod pftrace;
mod pprof;
mod processes;
mod released;
#[expect(dead_code, reason = "the page's helpers are not needed here")]
#[path = "../html/runs.rs"]
mod runs;
mod sampled;
mod scaling;
mod scripts;
#[path = "../../../tests/skipping.rs"]
mod skipping;
mod structure;
mod support;
mod timeline;
mod waits;
