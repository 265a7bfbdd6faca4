//! TAU's merged format: one `tauprofile.xml` for a job.
//!
//! A thread's rows are a [`Sheet`]. The ranks of a job write theirs with [`write_together`], and one process that has
//! them all uses an [`Assembly`].
//!
//! # How it is written
//!
//! 1. The ranks copy `MPI_COMM_WORLD` with `MPI_Comm_idup` and compare their settings. They do not talk before that.
//! 2. Names and each timer's statistics go up a binomial tree. Each rank gets back the ids of its own subtree's names.
//! 3. Sizes go up and offsets come down.
//! 4. One rank in 128 takes the rows of the next 127, in pieces of 4 MiB, and writes them under a hidden name.
//! 5. Rank 0 hears that all went well, adds the statistics, renames the file, and sends the news down.
//!
//! Every call is a non-blocking one with a deadline. MPI cannot bound a collective open, so each writer opens the file
//! on a communicator of its own. It uses system calls on NFS, if MPI-IO fails, and for a path that has a colon or more
//! than 200 bytes. Those writes are synchronous (`O_DSYNC`), which keeps an NFS client from overwriting its
//! neighbours' bytes. A file system that hangs holds up the writers, as it would any rank in the default format.
//!
//! A rank holds its own rows and its subtree's distinct names, and a writer up to 20 MiB more. The matrix gives each
//! receiver a name, so rank 0 holds one for each rank unless `TAU_COMM_MATRIX` is off. A subtree's names must pack
//! into 2 GiB.
//!
//! # The file
//!
//! ParaProf computes no timer statistics for this format, so the file holds the total, minimum and maximum, and the
//! mean and standard deviation both over all threads and over those that have the timer.
//!
//! ParaProf's XML reader takes only ASCII, and differs from its text reader over spaces and repeated rows. The file
//! therefore has what ParaProf needs in TAU's places, and the exact form beside it where the two differ:
//!
//! | Addition | Holds |
//! |---|---|
//! | `<rtau_run>`, first in the file | The format version, the run id and the rank source |
//! | `rtau_name`, `rtau_group` on a definition | The exact bytes, with `%` and two hexadecimal digits for any that XML dislikes |
//! | `<rtau_metadata>` in a thread | Its exact attributes in the same code, once or for each metric |
//! | `<rtau_interval_data>`, `<rtau_atomic_data>` | Its exact rows, if some share a name or hold `inf` or `nan` |

mod assembly;
mod block;
mod catalogue;
mod collective;
mod sheet;
pub mod simulation;
mod spelling;
mod statistics;
mod wire;
mod xml;

pub use assembly::Assembly;
pub use collective::{is_temporary, write_together};
pub use sheet::{Row, Sheet};
pub use spelling::from_exact;

/// The name of the merged file.
pub const FILE_NAME: &str = "tauprofile.xml";

/// The elements and attributes that rtau adds, and that ParaProf passes over.
pub mod extension {
    /// The first element of the file, with the keys that tell its format and its run.
    pub const RUN: &str = "rtau_run";
    /// On a definition: the name as the text format has it, where that differs. See [`from_exact`](super::from_exact).
    pub const NAME: &str = "rtau_name";
    /// The same for the groups.
    pub const GROUP: &str = "rtau_group";
    /// In a thread: the same for the metadata, once for all metrics or once for each.
    pub const METADATA: &str = "rtau_metadata";
    /// In a profile: the timer rows as the text format has them, where ParaProf needed others.
    pub const TIMERS: &str = "rtau_interval_data";
    /// The same for the event rows.
    pub const EVENTS: &str = "rtau_atomic_data";
}
