//! TAU's merged format: one `tauprofile.xml` for a job. `docs/scale.md` describes the file and how it is made.
//!
//! A thread's rows are a [`Sheet`]. The ranks of a job write theirs with [`write_together`], and one process that has
//! them all uses an [`Assembly`].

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
