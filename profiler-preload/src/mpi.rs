//! MPI's functions, which go to the layer's wrappers unless the program has a layer of its own.

use std::ffi::{CStr, c_char};

use rtau::__private::preload::Run;
use rtau_mpi_layer::dispatch;
pub use rtau_mpi_layer::dispatch::was_seen;

use crate::loader::{self, Address};
use crate::runtime;

rtau_mpi_layer::define_functions!(is_wanted);

fn is_wanted() -> bool {
    let has_own_layer =
        runtime::program_has_its_own() && loader::find_first(c"MPI_Init").is_some_and(|init| !loader::is_ours(init));
    !has_own_layer && !runtime::is_shut_out() && Run::is_wanted()
}

/// Whether the program is linked with an MPI whose calls are measured here.
pub fn prepare() -> bool {
    loader::find_next(dispatch::MARK_OF_MPI).is_some() && dispatch::is_measuring(is_wanted)
}

/// Lets a layer in the program pass over this library's stubs.
#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_find_next_v1(name: *const c_char) -> Option<Address> {
    // SAFETY: the layer passes a name that ends in a NUL.
    loader::find_anywhere_else(unsafe { CStr::from_ptr(name) })
}
