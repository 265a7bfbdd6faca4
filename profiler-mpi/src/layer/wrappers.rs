//! The `MPI_*` functions, generated from `mpi.h` by `build/wrapper.rs`.
//!
//! The body of each is one `unsafe` block, sound for one reason: the caller keeps the contract of the MPI function,
//! which is what its `PMPI_*` twin and the views in `arguments` and `status` require.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
// Which names are used, and how, depends on the header.
#![allow(unused_imports, unused_variables, clippy::redundant_closure)]

use super::arguments::{Array, Pointer, Until};
use super::collectives::{Blocks, both_ways, is_root};
use super::datatypes::data;
use super::next::Next;
use super::point_to_point::envelope;
use super::query::is_process;
use super::spawning::Commands;
use super::status::{SpareStatus, SpareStatuses, Status, Statuses};
use super::{
    communicators, completion, datatypes, files, identities, life_cycle, lost_errors, partitioned, point_to_point,
    probes, query, requests, traced_requests, tracing, transfers,
};
use mpi_sys::*;
use rtau::__private::{EventSite, Site, mpi::host};

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));
