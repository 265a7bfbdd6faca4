//! Where a process's profiles go, and how they come to be there whole. It knows no one service.

mod claim;
pub(crate) mod command_line;
mod fallback;
pub(crate) mod helpers;
mod hydra;
pub(crate) mod launcher;
pub(crate) mod layout;
pub(crate) mod node_files;
pub(crate) mod place;
pub(crate) mod run;
pub(crate) mod saves;
pub(crate) mod scheduler;
mod trace_place;
mod writer_log;
