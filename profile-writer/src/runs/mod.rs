//! How several runs share one directory, so that none is lost and no two are mixed.
//!
//! ```text
//! profile.0.0.0 …            the latest run, where ParaProf and Hatchet look
//! .rtau-run                  its record, written when it starts
//! .rtau-runs/<run id>/       an earlier run: the same files, with `dump.` for `profile.`
//! ```
//!
//! ParaProf reads `dump.*` where there is no `profile.*`. Hatchet, which walks every subdirectory, does not.
//!
//! Ranks exchange no message and take no lock. Three rules do instead:
//!
//! 1. A file says who wrote it, its [`Origin`]. A process deletes or replaces only what it wrote itself, and moves
//!    anything else that is in its way to the folder of that file's run.
//! 2. A run whose folder exists has been displaced by a later one. If it is still going, it writes there.
//! 3. Rank 0 starts a run by writing the record. That moves the former record aside, which makes its run's folder.

mod directory;
mod origin;
mod rank_files;
mod record;

pub use self::directory::{EARLIER_RUNS, FOREIGN_PREFIX, RECORD, RunDirectory};
pub use self::origin::Origin;
pub use self::rank_files::RankFiles;
pub use self::record::Record;
