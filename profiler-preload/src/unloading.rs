//! `dlclose`, after which whatever is known of an address may be wrong.

use std::ffi::{c_int, c_void};

use crate::runtime::{keeping_errno, settled_host};
use crate::{functions, jumps, loader, openmp};

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(library: *mut c_void) -> c_int {
    keeping_errno(|| settled_host().set_unloading(true));
    // SAFETY: the handle is the caller's.
    let status = unsafe { loader::close(library) };
    keeping_errno(|| {
        settled_host().set_unloading(false);
        functions::forget_unloaded();
        openmp::forget_unloaded();
        jumps::forget_catches();
    });
    status
}
