//! Making `MPI_Waitall` fail with our statuses as it would without any.
//!
//! If a persistent request fails, `MPI_Waitall` in Open MPI 4.1 and 5.0 runs the error handler when the statuses are
//! ignored. When it has statuses, it only notes the error there, and returns success. The request remembers its error,
//! and a wait that fails raises that of its first failed request. So we wait again, with a request at the end that is
//! made to fail: MPI then runs the program's handler, and frees what it would have freed.
//!
//! Intel MPI and MPICH 5 stop at a failed request if they have statuses to say so in, and otherwise complete the rest.
//! After a handler of the program's, MPICH 5 even returns success.
#![allow(unsafe_code)]

use super::abi::constants;
use super::arguments::Array;
use super::library::*;
use super::status::Statuses;
use super::{Real, SUCCESS, query};
use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};

/// Makes the call to `MPI_Waitall`. `are_ours` says that the program ignores `statuses`.
#[inline(always)]
pub fn wait_all(handles: Array<MPI_Request>, statuses: Statuses, are_ours: bool, real: impl Real) -> c_int {
    let may_stop = are_ours && stops_at_failure();
    let each = || (0..handles.len()).filter_map(|index| statuses.get(index));
    if may_stop {
        // SAFETY: the statuses are ours.
        each().for_each(|status| unsafe { set_error(status.address(), SUCCESS) });
    }
    let code = real();
    let has_failed = || each().any(|status| status.error() != SUCCESS);
    // Only Open MPI sets the error of every status in a call that succeeds.
    if code == SUCCESS && are_ours && is_open_mpi() && has_failed() {
        return raise(handles);
    } else if may_stop && has_failed() {
        complete_the_rest(handles, statuses);
    }
    code
}

#[cold]
#[inline(never)]
fn complete_the_rest(handles: Array<MPI_Request>, statuses: Statuses) {
    for (index, status) in (0..handles.len()).filter_map(|index| Some((index, statuses.get(index)?))) {
        if status.error() == constants().err_pending {
            // SAFETY: the caller of `MPI_Waitall` lets it write the handle, and the status is ours.
            unsafe { set_error(status.address(), PMPI_Wait(handles.address(index), status.address())) };
        }
    }
}

unsafe fn set_error(status: *mut MPI_Status, code: c_int) {
    // SAFETY: the caller passes a status that may be written.
    unsafe { status.byte_add(constants().status_error).cast::<c_int>().write(code) };
}

#[cold]
#[inline(never)]
fn raise(handles: Array<MPI_Request>) -> c_int {
    let mut failing = query::request_null();
    // SAFETY: the callbacks have the standard's signatures and use no state.
    unsafe {
        PMPI_Grequest_start(fail as Word, free as Word, cancel as Word, null_mut(), &mut failing);
        PMPI_Grequest_complete(failing);
    }
    let mut all: Vec<MPI_Request> = handles.iter().chain([failing]).collect();
    // SAFETY: `all` holds valid handles, which are complete or inactive. `handles` are those of `MPI_Waitall`, which
    // its caller lets it write, and Open MPI's are words.
    unsafe {
        let code =
            PMPI_Waitall(all.len() as c_int, all.as_mut_ptr(), without_provenance_mut(constants().statuses_ignore));
        handles.overwrite(&all);
        code
    }
}

unsafe extern "C" fn fail(_: *mut c_void, status: *mut MPI_Status) -> c_int {
    // SAFETY: MPI passes the request's own status.
    unsafe { set_error(status, constants().err_other) };
    constants().err_other
}

extern "C" fn free(_: *mut c_void) -> c_int {
    SUCCESS
}

extern "C" fn cancel(_: *mut c_void, _: c_int) -> c_int {
    SUCCESS
}
