//! Calls whose arguments give their size: collectives, one-sided calls and file writes.

use super::arguments::Pointer;
use super::handles::MPI_Request;
use super::requests::{self, Request};
use super::{Real, on_success};
use rtau::__private::{EventSite, mpi::Call};
use std::ffi::c_int;

/// `bytes` gives `None` on a rank that records no event for this call.
#[inline]
pub fn run(call: &Call, event: &'static EventSite, bytes: impl FnOnce() -> Option<u64>, real: impl Real) -> c_int {
    on_success(real, || {
        if let Some(bytes) = bytes() {
            call.event(event, bytes);
        }
    })
}

/// Makes a persistent collective, which counts each time it is started.
pub fn prepare(
    event: &'static EventSite,
    bytes: impl FnOnce() -> Option<u64>,
    request: Pointer<MPI_Request>,
    real: impl Real,
) -> c_int {
    on_success(real, || requests::note(request, bytes().map(|bytes| Request::persistent_collective(event, bytes))))
}
