//! `librtau.so`, which `rtau run` preloads and which C programs link for `rtau.h`.
//!
//! It is the same for every MPI and needs none. What depends on the MPI is in `rtau-preload-mpi`, which [`mpi`] loads
//! once it sees which MPI the process has.
#![allow(unsafe_code, reason = "standing in for C functions is this crate's whole job")]
#![allow(rustdoc::private_intra_doc_links, reason = "nothing here is public")]

mod allocation;
mod api;
mod cancellation;
mod children;
mod exits;
mod functions;
mod imports;
mod io;
mod jumps;
mod loader;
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
mod stubs;
mod symbols;
mod threads;
mod unloading;
mod variadic;
mod weak;
mod written;
