//! The table of outstanding requests.
//!
//! A library may give one shared handle to every operation that is complete at once. That is never the receive of a
//! real message, which needs a status of its own, and a send has been counted by then. So those entries may overwrite
//! each other.

use super::arguments::{Array, Pointer};
use super::handles::MPI_Request;
pub use super::request::Request;
use super::request::{Awaited, Entry};
use super::shared::Shared;
use super::status::Status;
use super::table::Table;
use super::tracing::{self, Ticket};
use super::{Real, SUCCESS, on_success};
use rtau::__private::mpi::Call;
use smallvec::SmallVec;
use std::ffi::c_int;

static REQUESTS: Shared<Table<Entry>> = Shared::new(Table::new());

#[inline(always)]
fn put(handle: MPI_Request, entry: Entry) {
    REQUESTS.with(
        #[inline(always)]
        move |requests| requests.insert(handle.0, entry),
    );
}

#[inline(always)]
pub fn take(handle: MPI_Request) -> Option<Entry> {
    REQUESTS.with(
        #[inline(always)]
        move |requests| requests.remove(handle.0),
    )
}

/// Ends a request that was taken from the table. `status` is `None` if the operation failed.
#[inline(always)]
pub fn complete(call: &Call, handle: MPI_Request, entry: Entry, status: Option<Status>) {
    if let Some(persistent) = entry.complete(call, status) {
        put_back(handle, persistent, Some(handle));
    }
}

/// Returns a request that was taken to the table, unless an error has freed its handle.
#[inline(never)]
pub fn put_back(before: MPI_Request, entry: Entry, after: Option<MPI_Request>) {
    if after == Some(before) {
        put(before, entry);
    }
}

pub fn awaited(handle: MPI_Request) -> Option<Awaited> {
    REQUESTS.with(|requests| requests.get(handle.0)?.awaited())
}

/// Notes a new request. With nothing to follow, it still clears whatever the handle meant before.
#[inline(always)]
pub fn note(handle: Pointer<MPI_Request>, request: Option<Request>) {
    let entry = request.map(Entry::new);
    match (handle.get(), entry) {
        (Some(handle), Some(entry)) => put(handle, entry),
        _ => forget(handle),
    }
}

#[inline(never)]
fn forget(handle: Pointer<MPI_Request>) {
    handle.get().and_then(take);
}

/// Follows a request for the trace. It may have been noted already, for its peer or its size.
pub fn attach_ticket(handle: Pointer<MPI_Request>, ticket: Ticket, is_persistent: bool) {
    let request = handle.get().and_then(take).map_or_else(Request::collective, Entry::into_request);
    let request = if is_persistent { request.persistent() } else { request };
    note(handle, Some(request.with_ticket(Some(Box::new(ticket)))));
}

/// A receive that is cancelled may take no message.
pub fn cancel(handle: Pointer<MPI_Request>, real: impl Real) -> c_int {
    let look_up = |handle: MPI_Request| {
        REQUESTS.with(|requests| match requests.get(handle.0)? {
            Entry::Other(request) => request.ticket(),
            _ => None,
        })
    };
    if let Some((ticket, message)) = handle.get().filter(|_| tracing::is_on()).and_then(look_up) {
        ticket.cancel(message.peer, message.tag);
    }
    real()
}

/// Makes a request whose completion counts nothing.
pub fn create(handle: Pointer<MPI_Request>, real: impl Real) -> c_int {
    on_success(real, || forget(handle))
}

/// Forgets first: once the handle is free, another thread may be given it.
pub fn free(handle: Pointer<MPI_Request>, real: impl Real) -> c_int {
    forget(handle);
    real()
}

/// Starts persistent requests. Open MPI may replace a handle as it does so, if its last send is still in flight.
pub fn start(call: &Call, handles: Array<MPI_Request>, real: impl Real) -> c_int {
    let mut taken: SmallVec<[_; 16]> = SmallVec::new();
    taken.extend(handles.iter().map(take));
    let code = real();
    for (handle, request) in handles.iter().zip(&mut taken) {
        let Some(mut entry) = request.take() else { continue };
        if let (SUCCESS, Entry::Other(request)) = (code, &mut entry) {
            request.start(call);
        }
        put(handle, entry);
    }
    code
}

pub fn forget_all() {
    REQUESTS.with(Table::drain);
}
