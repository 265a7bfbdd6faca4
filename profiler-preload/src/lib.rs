//! `librtau.so`, which `rtau run` preloads and which C programs link for `rtau.h`.
//!
//! It is the same for every MPI, and needs none.
#![allow(unsafe_code, reason = "standing in for C functions is this crate's whole job")]

mod allocation;
mod annotations;
mod cancellation;
mod children;
mod exits;
mod functions;
mod io;
mod jumps;
mod masks;
mod mpi;
mod namespaces;
mod openmp;
mod probes;
mod runtime;
mod signals;
mod start;
mod starters;
mod streams;
mod symbols;
mod threads;
mod unloading;
mod variadic;
mod written;

use rtau_interpose::{imports, loader, stubs, weak};
