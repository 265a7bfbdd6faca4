//! What the end-to-end tests share.

pub mod mpi;
pub mod preload;
pub mod profile;
pub mod readers;
pub mod run;
#[path = "../../skipping.rs"]
mod skipping;
pub mod trace;
pub mod verdict;

pub use skipping::skip;
