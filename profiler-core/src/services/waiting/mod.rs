//! What it takes to say why ranks wait, in bounded memory and with no communication. It knows no real clock.
//!
//! ```text
//! an MPI call ends ─► its site's calls of that size      how much is waiting, and how much transfer?
//!                 └─► the step that it closes ◄─ samples  which work were the others waiting for?
//! the watcher     ─► the totals so far, in bins          since when?
//! ```

mod bins;
mod held;
mod ledger;
mod sites;
mod steps;

pub(crate) use self::bins::Bins;
pub use self::held::Place;
pub use self::ledger::{Ended, Ledger, Rows};
