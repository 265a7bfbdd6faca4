//! Why ranks wait, from the [row data](rtau_writer::waiting) of their profiles.
//!
//! What is kept grows with the number of call sites, and not with the number of ranks.

pub(crate) mod blame;
pub mod course;
pub mod sites;
mod tally;
pub(crate) mod turns;

pub(crate) use self::tally::{Tallies, polled};
