//! A generated wrapper starts the timer, and gives the arguments and a closure for the real call to the function that
//! `build/rules.rs` names for it. Three rules hold throughout:
//!
//! - Only a call that succeeded is counted.
//! - MPI is asked only about handles that it has accepted or created, so a query of ours never raises an error.
//! - No MPI function is called while a table is locked, because MPI calls back into the program under its own locks.

pub mod abi;
mod arguments;
mod collectives;
mod communicators;
mod completion;
mod counting;
mod datatypes;
pub mod dispatch;
mod files;
pub mod fortran;
mod function;
mod gathering;
mod handles;
mod identities;
mod library;
mod life_cycle;
mod lost_errors;
mod partitioned;
mod point_to_point;
mod probes;
mod query;
mod request;
mod requests;
mod shared;
mod spawning;
mod status;
mod table;
mod traced_requests;
mod tracing;
mod transfers;
mod transport;
mod wrappers;

use std::ffi::c_int;

/// The call to the MPI library that a wrapper stands in for. It gives MPI's return code.
trait Real: FnOnce() -> c_int {}

impl<F: FnOnce() -> c_int> Real for F {}

const SUCCESS: c_int = 0;

/// Makes the call, and runs `record` if it succeeded.
#[inline(always)]
fn on_success(real: impl Real, record: impl FnOnce()) -> c_int {
    let code = real();
    if code == SUCCESS {
        record();
    } else {
        rarely();
    }
    code
}

/// Keeps a branch out of the straight line. The compiler would otherwise guess that a code is seldom 0.
#[cold]
#[inline(always)]
fn rarely() {}
