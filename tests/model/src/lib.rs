//! Checks with loom every view that a snapshot can get of a thread that is recording.
#![cfg(test)]

mod addresses;
mod events;
mod race;
#[allow(dead_code, reason = "the runtime's own modules use some of it, and the model does not run them all")]
mod site;
mod table;
mod timers;

#[allow(unused, clippy::all, reason = "it is linted where it comes from")]
mod runtime {
    include!(concat!(env!("OUT_DIR"), "/runtime.rs"));
}
use runtime::{record, sys};
