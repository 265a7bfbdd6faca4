//! `#[profiled]` as users write it. That these files compile without a warning is part of the test.

#![forbid(unsafe_op_in_unsafe_fn)]
#![deny(warnings, clippy::pedantic)]

mod asynchronous;
mod blocks;
mod drop_order;
mod errors;
mod fragments;
mod generated;
mod names;
mod nesting;
mod other_builds;
mod same_function;
mod support;
