//! The wrappers, which `build/wrapper.rs` generates from `build/functions.txt`.
//!
//! The body of each is one `unsafe` block, sound for one reason: the caller keeps the contract of the MPI function,
//! which is what the library and the views in `arguments` and `status` require.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
#![allow(non_snake_case, unused_variables, clippy::redundant_closure, clippy::too_many_arguments)]

use super::abi::{self, constants};
use super::arguments::{Array, Pointer, Until};
use super::collectives::{Blocks, both_ways, is_root};
use super::datatypes::data;
use super::function::Function;
use super::handles::*;
use super::point_to_point::envelope;
use super::query::is_process;
use super::spawning::Commands;
use super::status::{SpareStatus, SpareStatuses, Status, Statuses};
use super::{
    communicators, completion, datatypes, files, identities, life_cycle, lost_errors, partitioned, point_to_point,
    probes, query, requests, traced_requests, tracing, transfers,
};
use rtau::__private::{EventSite, mpi::host};
use std::ffi::c_int;

include!(concat!(env!("OUT_DIR"), "/wrappers.rs"));
