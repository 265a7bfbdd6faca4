//! Why ranks wait, from the [row data](rtau_writer::waiting) of their profiles.
//!
//! What is kept grows with the number of call sites, and not with the number of ranks.
//!
//! # Waiting or transfer
//!
//! For each doubling of the size, a site keeps its shortest call, which is what a transfer costs when nobody is late.
//! Calls of up to twice that give the usual cost, and the rest of a longer call is waiting. A rank that is always
//! early goes by the other ranks' calls. If even the shortest takes over 200 µs plus 20 ns a byte, all of it is
//! waiting. Within one node that is 8 µs, and for collective file calls 5 ms plus 100 ns a byte. A size counts both
//! directions, and a call that completes requests has the bytes that were posted since the previous call that could
//! wait.
//!
//! # Late work
//!
//! A *step* is a stretch of work, with the calls after it that can wait. It is equally long on the ranks that meet in
//! it.
//!
//! ```text
//! rank 0   │ work ..... │ waiting ........... │   early
//! rank 1   │ work ........................... ││  late
//! ```
//!
//! Each thread holds back a step's samples, and books them when it ends, by its site, its length, and whether it
//! waited for less than a sixteenth of it. The late steps are the critical path. The report sets them against the
//! early steps of the same length, at the same site or else at a blocking send, and names the functions that have the
//! extra work, if that is 2.5 standard errors or more. Without call stacks the watcher supplies the samples, by noting
//! the innermost timer about every 10 ms.

pub(crate) mod blame;
pub mod course;
pub mod sites;
mod tally;
pub(crate) mod turns;

pub(crate) use self::tally::{Tallies, polled};
