//! Connects recording, the services and the output. Each module imports only from those listed before it.
//!
//! | Modules | Job |
//! |---|---|
//! | `mode`, `gauge`, `open_stack`, `teams`, `watched`, `thread`, `state`, `overhead` | What a thread has, and what the process has once |
//! | `allocator_trial`, `control`, `ending`, `children` | What the program has done: its allocator, its pauses, how it ends |
//! | `metadata`, `profiles`, `save_requests`, `tracing`, `merging`, `save` | From threads to files |
//! | `schedule`, `signals`, `course`, `watcher`, `saver`, `exit` | The profiler's own threads, and who asks for a save |
//! | `start`, `fork`, `enter`, `named` | Start-up, and entering and leaving timers |

pub(crate) mod allocator_trial;
mod children;
pub(crate) mod control;
mod course;
pub(crate) mod ending;
pub(crate) mod enter;
pub(crate) mod exit;
pub(crate) mod fork;
mod gauge;
pub(crate) mod merging;
pub(crate) mod metadata;
pub(crate) mod mode;
pub(crate) mod named;
mod open_stack;
mod overhead;
pub(crate) mod profiles;
pub(crate) mod save;
mod save_requests;
pub(crate) mod saver;
mod schedule;
pub(crate) mod signals;
pub(crate) mod start;
pub(crate) mod state;
pub(crate) mod teams;
pub(crate) mod thread;
pub(crate) mod tracing;
mod watched;
mod watcher;
