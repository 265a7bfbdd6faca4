//! The interfaces through which a program names its own regions. Each is an adapter over [`labels`] and [`open`].
//!
//! Every string that one of them takes is null, which does nothing, or ends in a NUL.

pub mod kokkos;
mod labels;
mod nvtx;
mod open;
mod own;
pub mod perfstubs;
mod spans;
mod tau;
mod tau_fortran;
