//! What the kernel does for a thread, and to it, as a stream of records.
//!
//! [`Sources`] finds out what this process may see. A [`Stream`] joins those events in one ring, and a
//! [`NodeStream`] has such a ring for each CPU.

mod activity;
#[allow(unsafe_code)]
mod keeper;
mod locked;
mod node;
mod sources;
mod stream;
mod symbols;
#[allow(unsafe_code)]
mod sys;
mod tracefs;

pub use activity::{Activity, Class, Record, Step, TaskName};
pub use node::{Backlog, Change, NodeStream, TaskRecord};
pub use sources::Sources;
pub use stream::Stream;
pub use symbols::{Symbol, Symbols};
pub use sys::{end_handler, hurry_this_thread, this_thread_in_handler, unrecorded_file_mode};
