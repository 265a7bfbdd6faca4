//! `rtau-mpi`'s wrappers as a library, which `rtau-preload` loads into a process that has the matching MPI.
//!
//! In that process the `PMPI_*` names lead to the wrappers too. So the wrappers' own calls are bound here, at link
//! time, to private functions of those names that jump into the real MPI.
#![allow(unsafe_code, reason = "standing in for C functions is this crate's whole job")]

use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Release;

use rtau::__private::preload::{self, Host};

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp [rip + {0}]"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "adrp x16, {0}\nldr x17, [x16, :lo12:{0}]\nbr x17"
    };
}

macro_rules! private_twins {
    ($($name:ident)*) => {
        $(
            #[allow(non_upper_case_globals)]
            static $name: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

            std::arch::global_asm!(
                ".text",
                ".p2align 3",
                concat!(".globl P", stringify!($name)),
                concat!(".hidden P", stringify!($name)),
                concat!("P", stringify!($name), ":"),
                jump!(),
                sym $name,
            );
        )*

        /// The name of each real function, with its NUL, and where its address goes.
        static TWINS: &[(&str, &AtomicPtr<c_void>)] = &[$((concat!("P", stringify!($name), "\0"), &$name)),*];
    };
}

rtau_mpi::__functions!(private_twins);

/// One reference to the real MPI, so that the linker records which MPI this library is for.
#[used]
static NEEDS_MPI: unsafe extern "C" fn(*const mpi_sys::MPI_Status, *mut std::ffi::c_int) -> std::ffi::c_int =
    mpi_sys::PMPI_Status_c2f;

/// To be called before any wrapper, with the loader's handle for the MPI library.
#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_connect(host: &'static Host, mpi: *mut c_void, next: extern "C" fn() -> *mut c_void) {
    rtau_mpi::NEXT_OF_THIS_CALL.get_or_init(|| next);
    // SAFETY: the preloaded library passes its host, and no wrapper has run yet.
    unsafe { preload::defer_to(host) };
    for (name, address) in TWINS {
        // SAFETY: the handle is open, and the name ends in a NUL.
        address.store(unsafe { libc::dlsym(mpi, name.as_ptr().cast()) }, Release);
    }
    // SAFETY: it only clears the error of a function that this release of the MPI lacks.
    unsafe { libc::dlerror() };
}
