//! A safe layer over `perf_event_open`: event names and counter groups.
//!
//! This crate serves rtau's own packages. Programs ask for counters with `TAU_METRICS`.
//!
//! ```
//! use rtau_perf::{Machine, Plan, Subject, split_tau_metrics};
//!
//! let plan = Plan::new(&Machine::detect(), &split_tau_metrics("page-faults,ipc"), Subject::Thread);
//! plan.complaints().iter().for_each(|line| eprintln!("{line}"));
//! let mut readings = vec![0; plan.width()];
//! plan.open()?.reader().read(&mut readings)?;
//! for metric in plan.metrics() {
//!     println!("{}: {:?}", metric.name, metric.estimate(&readings).value);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Machine`] says what the machine has. A [`Plan`] turns names into groups of events that fit its counter slots, once
//! for each process. [`Counters`] are one thread's open groups. Their readings only grow, and the difference between
//! two of them gives an [`Estimate`] of each [`Metric`].

// Every measured program compiles this crate. Code that runs once therefore has plain loops and `#[inline(never)]`.

mod counters;
mod cpu;
#[allow(unsafe_code)]
mod descriptors;
mod event;
mod group;
pub mod kernel;
mod machine;
mod metric;
mod names;
mod overflow;
#[allow(unsafe_code)]
mod page;
mod plan;
mod refusal;
#[allow(unsafe_code)]
mod ring;
#[cfg(test)]
#[path = "../../tests/skipping.rs"]
mod skipping;
mod slots;
#[allow(unsafe_code)]
mod sys;
mod text;

pub use counters::{Counters, Reader};
pub use descriptors::copy_out_of_the_way;
pub use event::Subject;
pub use machine::{Cache, CorePmu, Machine};
pub use metric::{Estimate, Metric};
pub use names::{Entry, THREAD_CPU_TIME, catalogue, native_catalogue, split_events, split_tau_metrics};
pub use overflow::{Overflow, Trigger, TriggerKind};
pub use plan::Plan;
pub use refusal::Refusal;
pub use slots::{allows_user_reads, usable_slots};
