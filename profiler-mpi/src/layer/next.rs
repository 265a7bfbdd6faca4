//! Where a wrapper passes its call on to. That is MPI, unless another tool, such as Darshan, wraps the function too.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// Set by the preloaded library, which knows better than the loader. It gives null where there is no other tool.
#[doc(hidden)]
pub static NEXT_OF_THIS_CALL: OnceLock<extern "C" fn() -> *mut c_void> = OnceLock::new();

pub struct Next(AtomicPtr<c_void>);

impl Next {
    pub const fn unknown() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    /// To be called first in the wrapper. `twin` is the function's `PMPI_*` form.
    #[inline(always)]
    pub fn get(&self, name: &CStr, twin: *mut c_void) -> *mut c_void {
        let known = self.0.load(Relaxed);
        if known.is_null() { self.find(name, twin) } else { known }
    }

    #[cold]
    #[inline(never)]
    fn find(&self, name: &CStr, twin: *mut c_void) -> *mut c_void {
        let next = match NEXT_OF_THIS_CALL.get().map(|ask| ask()) {
            Some(of_this_call) if !of_this_call.is_null() => return of_this_call,
            Some(_) => twin,
            // SAFETY: any function's address is a pointer.
            None => unsafe { rtau::__private::mpi::find_next(name) }.unwrap_or(twin),
        };
        self.0.store(next, Relaxed);
        next
    }
}
