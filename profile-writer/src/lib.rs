//! The profile data model of rtau, and the TAU files written from it.
//!
//! This crate serves rtau's own packages. Programs use the `rtau` crate; the files are the stable interface.
//!
//! Every measured program compiles it. What only readers call is marked `#[inline]`, which leaves it to them to compile.
#![forbid(unsafe_code)]

pub mod calls;
pub mod closing;
pub mod conf;
pub mod cpus;
mod drafts;
pub mod endings;
mod error;
mod files;
pub mod groups;
pub mod kernel;
pub mod keys;
pub mod launcher;
pub mod merged;
mod model;
pub mod names;
pub mod row_data;
pub mod runs;
pub mod secrets;
pub mod select;
pub mod sort;
mod strings;
mod text;
pub mod trace;
pub mod transport;
pub mod typed_file;
pub mod waiting;

pub use drafts::replace_file;
pub use error::FileError;
pub use files::{
    METRIC_DIRECTORY_PREFIX, metric_directories, metric_directory, write_profile, write_profile_into,
    write_profile_of_run,
};
pub use model::{Breakdown, Event, Location, Metric, Path, Profile, ROOT, Share, ThreadId, Timer, Totals, Unit, Value};
