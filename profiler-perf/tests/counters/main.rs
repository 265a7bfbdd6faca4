//! Counts real events through the kernel. `make test-pmu` runs this again on an emulated PMU.
#![allow(unsafe_code)]

mod hardware;
mod refusals;
mod rings;
#[path = "../../../tests/skipping.rs"]
mod skipping;
mod software;
mod support;
