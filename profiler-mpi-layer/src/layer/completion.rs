//! Every form of wait and test.
//!
//! Completion frees a handle, and another thread may be given it before we are back. So where calls can overlap,
//! requests leave the table before the real call, and those that are still alive afterwards go back.

use super::abi::constants;
use super::arguments::{Array, Pointer, Until};
use super::handles::MPI_Request;
use super::request::Entry;
use super::requests;
use super::status::{Status, Statuses};
use super::{Real, SUCCESS, query, rarely, shared};
use rtau::__private::mpi::Call;
use smallvec::SmallVec;
use std::ffi::c_int;

#[inline(always)]
pub fn one(call: &Call, pointer: Pointer<MPI_Request>, until: Until, status: Status, real: impl Real) -> c_int {
    let Some((handle, request)) = pointer.get().and_then(|handle| Some((handle, requests::take(handle)?))) else {
        return real();
    };
    if until.blocks()
        && let Some((peer, tag)) = request.awaited()
    {
        call.waits_for(peer, tag);
    }
    let code = real();
    if code == SUCCESS && until.is_done() {
        requests::complete(call, handle, request, Some(status));
    } else {
        if until.blocks() {
            rarely();
        }
        requests::put_back(handle, request, pointer.get());
    }
    code
}

pub fn any(
    call: &Call,
    handles: Array<MPI_Request>,
    index: Pointer<c_int>,
    until: Until,
    status: Status,
    real: impl Real,
) -> c_int {
    if until.blocks() {
        announce(call, handles);
    }
    call.takes_any();
    Batch::around(call, handles, real, |batch, code| {
        if code == SUCCESS
            && until.is_done()
            && let Some(index) = position(index.get())
        {
            batch.complete(index, Some(status));
        }
    })
}

pub fn all(call: &Call, handles: Array<MPI_Request>, until: Until, statuses: Statuses, real: impl Real) -> c_int {
    if until.blocks() {
        announce(call, handles);
    }
    Batch::around(call, handles, real, |batch, code| {
        let has_statuses = if code == SUCCESS { until.is_done() } else { query::is_error_in_status(code) };
        if has_statuses {
            for index in 0..handles.len() {
                batch.complete_unless_pending(index, statuses.get(index), code);
            }
        }
    })
}

pub fn some(
    call: &Call,
    handles: Array<MPI_Request>,
    completed: Pointer<c_int>,
    indices: Array<c_int>,
    statuses: Statuses,
    real: impl Real,
) -> c_int {
    call.takes_any();
    Batch::around(call, handles, real, |batch, code| {
        if code == SUCCESS || query::is_error_in_status(code) {
            if completed.get() == Some(0) {
                call.found_nothing();
            }
            for nth in 0..position(completed.get()).unwrap_or(0) {
                if let Some(index) = position(indices.get(nth)) {
                    batch.complete_unless_pending(index, statuses.get(nth), code);
                }
            }
        }
    })
}

/// `MPI_UNDEFINED`, which says that no request was active, is negative.
fn position(output: Option<c_int>) -> Option<usize> {
    usize::try_from(output?).ok()
}

/// Names the peer of a wait for several requests only if they all have the same, as any of them may be the late one.
pub fn announce(call: &Call, handles: Array<MPI_Request>) {
    let mut awaited = handles.iter().filter(|&handle| handle != query::request_null()).map(requests::awaited);
    let Some(Some((peer, tag))) = awaited.next() else { return };
    let common_tag = awaited.try_fold(tag, |tag, other| {
        let (other_peer, other_tag) = other?;
        (other_peer == peer).then_some(if other_tag == tag { tag } else { query::any_tag() })
    });
    if let Some(tag) = common_tag {
        call.waits_for(peer, tag);
    }
}

/// The requests of one call, as they were before it.
struct Batch<'a> {
    call: &'a Call,
    handles: SmallVec<[MPI_Request; 64]>,
    /// Empty unless calls can overlap, so that polling many requests looks up only those that complete.
    taken: SmallVec<[Option<Entry>; 64]>,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    fn around(
        call: &'a Call,
        handles: Array<MPI_Request>,
        real: impl Real,
        complete: impl FnOnce(&mut Self, c_int),
    ) -> c_int {
        let mut batch = Self { call, handles: SmallVec::new(), taken: SmallVec::new() };
        batch.handles.extend(handles.iter());
        if shared::calls_may_overlap() {
            batch.taken.extend(handles.iter().map(requests::take));
        }
        let code = real();
        complete(&mut batch, code);
        for ((request, &before), after) in batch.taken.iter_mut().zip(&batch.handles).zip(handles.iter()) {
            if let Some(request) = request.take() {
                requests::put_back(before, request, Some(after));
            }
        }
        code
    }

    fn complete(&mut self, index: usize, status: Option<Status>) {
        let Some(&handle) = self.handles.get(index) else { return };
        if let Some(request) = self.taken.get_mut(index).map_or_else(|| requests::take(handle), Option::take) {
            requests::complete(self.call, handle, request, status);
        }
    }

    /// `code` is success, or says that each status has its own error.
    fn complete_unless_pending(&mut self, index: usize, status: Option<Status>, code: c_int) {
        match status.filter(|_| code != SUCCESS).map_or(SUCCESS, Status::error) {
            SUCCESS => self.complete(index, status),
            error if error == constants().err_pending => {}
            _ => self.complete(index, None),
        }
    }
}
