//! Checks with loom every view that a snapshot can get of a thread that is recording.
#![cfg(test)]

mod events;
mod race;
#[allow(unused, clippy::all, reason = "it is linted where it comes from, and the model does not run all of it")]
mod record;
#[allow(unused, clippy::all, reason = "as above")]
mod sys;
mod table;
mod timers;
