//! MPI-IO reads, which count when they complete because they can end early.
//!
//! An empty read is not sized by its status: after a collective one, the ROMIO in Open MPI 4 leaves that unset, or
//! repeats the size of an earlier read.

use super::arguments::Pointer;
use super::counting::{BYTES_READ, count_read};
use super::datatypes::Data;
use super::handles::{MPI_File, MPI_Request};
use super::requests::{self, Request};
use super::shared::Shared;
use super::status::Status;
use super::table::Table;
use super::{Real, on_success};
use rtau::__private::mpi::Call;
use std::ffi::c_int;

/// Whether the split read that is under way on a file is empty. A file has one at most.
static IS_EMPTY: Shared<Table<bool>> = Shared::new(Table::new());

pub fn read(call: &Call, data: Data, status: Status, real: impl Real) -> c_int {
    on_success(real, || count_unless_empty(call, data.bytes() == 0, status))
}

pub fn begin_read(file: MPI_File, data: Data, real: impl Real) -> c_int {
    on_success(real, || {
        let is_empty = data.bytes() == 0;
        IS_EMPTY.with(|files| files.insert(file.0, is_empty));
    })
}

pub fn end_read(call: &Call, file: MPI_File, status: Status, real: impl Real) -> c_int {
    let is_empty = IS_EMPTY.with(|files| files.remove(file.0)) == Some(true);
    on_success(real, || count_unless_empty(call, is_empty, status))
}

fn count_unless_empty(call: &Call, is_empty: bool, status: Status) {
    if is_empty { call.event(&BYTES_READ, 0) } else { count_read(call, status) }
}

pub fn post_read(request: Pointer<MPI_Request>, real: impl Real) -> c_int {
    on_success(real, || requests::note(request, Some(Request::file_read())))
}
