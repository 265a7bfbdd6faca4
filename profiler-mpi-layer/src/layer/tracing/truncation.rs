//! A call that fails with `MPI_ERR_TRUNCATE` has still taken its message, or its part in a collective.
//!
//! The other ranks have numbered theirs, so without a number here every later one would get the wrong partner.

use super::super::handles::MPI_Comm;
use super::super::status::Status;
use super::super::{Real, SUCCESS, communicators, identities, query};
use super::channels::Order;
use super::{CHANNELS, is_on};
use std::ffi::c_int;

/// A rank and a tag, as a call names them.
type End = (c_int, c_int);

/// Whether there is a trace, and MPI has just returned `code` for a truncation.
#[cold]
pub fn is_traced(code: c_int) -> bool {
    is_on() && query::is_truncation(code)
}

/// Makes a blocking receive, which may have a sending half.
#[inline(always)]
pub fn receive(comm: MPI_Comm, to: Option<End>, from: End, status: Status, real: impl Real) -> c_int {
    let code = real();
    if code != SUCCESS && is_traced(code) {
        take_numbers(comm, to, from, status);
    }
    code
}

#[cold]
#[inline(never)]
fn take_numbers(comm: MPI_Comm, to: Option<End>, (source, tag): End, status: Status) {
    let channel = |(rank, tag): End| (identities::of(comm), communicators::world_rank(comm, rank), tag);
    if let Some(sent) = to.filter(|&(rank, _)| query::is_process(rank)).map(channel) {
        CHANNELS.with(|channels| channels.send(sent));
    }
    // Open MPI and MPICH fill in the envelope of a message that was too long.
    let has_wildcard = source == query::any_source() || tag == query::any_tag();
    let received = channel(if has_wildcard { (status.source(), status.tag()) } else { (source, tag) });
    CHANNELS.with(|channels| channels.receive(received, Order::Last));
}
