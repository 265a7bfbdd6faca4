//! The runtime's own files, beside stand-ins for its statics.

mod placeholders;
pub(crate) mod site;

#[path = "../../../../profiler-core/src/record/completions.rs"]
pub(crate) mod completions;
#[path = "../../../../profiler-core/src/record/events.rs"]
pub(crate) mod events;
#[path = "../../../../profiler-core/src/record/handover.rs"]
pub(crate) mod handover;
#[path = "../../../../profiler-core/src/record/meter.rs"]
pub(crate) mod meter;
#[path = "../../../../profiler-core/src/record/recorder.rs"]
pub(crate) mod recorder;
#[path = "../../../../profiler-core/src/record/rows.rs"]
pub(crate) mod rows;
#[path = "../../../../profiler-core/src/record/snapshot.rs"]
pub(crate) mod snapshot;
#[path = "../../../../profiler-core/src/record/spill.rs"]
pub(crate) mod spill;
#[path = "../../../../profiler-core/src/record/stack.rs"]
pub(crate) mod stack;
#[path = "../../../../profiler-core/src/record/table.rs"]
pub(crate) mod table;
#[path = "../../../../profiler-core/src/record/throttle.rs"]
pub(crate) mod throttle;
#[path = "../../../../profiler-core/src/record/trace.rs"]
pub(crate) mod trace;
#[path = "../../../../profiler-core/src/record/tree.rs"]
pub(crate) mod tree;

pub(crate) use rows::Rows;
