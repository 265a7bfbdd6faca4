//! Writes profiles and traces in the formats of other tools.
//!
//! This crate serves the `rtau` command, which is itself built without optimisation. So what runs for each row of each
//! thread belongs here, behind functions that are not generic: a generic one would be compiled by the command.

pub mod csv;
pub mod flame;
pub mod json;
pub mod perfetto;
pub mod pprof;
