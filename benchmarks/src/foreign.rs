//! Calls into libraries as a C program would, so that whatever is preloaded measures them.

use std::ffi::{CStr, c_int, c_void};
use std::{mem, ptr};

use mpi::ffi::*;
use rtau_bench_harness::{self as harness, Timing};

/// # Safety
/// `F` must be the function's type.
pub unsafe fn function<F>(library: &CStr, name: &CStr) -> F {
    // SAFETY: both names end in a NUL, and the caller vouches for the type.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        let address = libc::dlsym(handle, name.as_ptr());
        assert!(!handle.is_null() && !address.is_null(), "{library:?} has no {name:?}");
        mem::transmute_copy(&address)
    }
}

type Irecv = unsafe extern "C" fn(*mut c_void, c_int, MPI_Datatype, c_int, c_int, MPI_Comm, *mut MPI_Request) -> c_int;
type Send = unsafe extern "C" fn(*const c_void, c_int, MPI_Datatype, c_int, c_int, MPI_Comm) -> c_int;
type Wait = unsafe extern "C" fn(*mut MPI_Request, *mut MPI_Status) -> c_int;

/// The MPI library's own functions. In a measured program even the names `PMPI_*` lead to rtau's.
pub fn unmeasured() -> (Irecv, Send, Wait) {
    // SAFETY: rtau leaves handle conversions alone, so this one's address is in the MPI library. The types are MPI's.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        assert_ne!(libc::dladdr(PMPI_Status_c2f as *const c_void, &mut info), 0);
        let mpi = CStr::from_ptr(info.dli_fname);
        (function(mpi, c"PMPI_Irecv"), function(mpi, c"PMPI_Send"), function(mpi, c"PMPI_Wait"))
    }
}

/// A rank sends itself 8 bytes, through the names that a program sees and through the MPI library's own functions.
pub fn mpi_call() -> Timing {
    let _universe = mpi::initialize().expect("MPI is initialised only here");
    let exchange = |irecv: Irecv, send: Send, wait: Wait| {
        let (sent, mut received) = (7u64, 0u64);
        // SAFETY: both buffers hold one `u64`, and outlive the exchange.
        unsafe {
            let mut request = RSMPI_REQUEST_NULL;
            irecv((&raw mut received).cast(), 1, RSMPI_UINT64_T, 0, 0, RSMPI_COMM_WORLD, &mut request);
            send(ptr::from_ref(&sent).cast(), 1, RSMPI_UINT64_T, 0, 0, RSMPI_COMM_WORLD);
            wait(&mut request, RSMPI_STATUS_IGNORE);
        }
        assert_eq!(received, sent);
    };
    let (irecv, send, wait) = unmeasured();
    harness::added(3, || exchange(MPI_Irecv, MPI_Send, MPI_Wait), || exchange(irecv, send, wait))
}
