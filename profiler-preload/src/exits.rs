//! The ends of a process that run no exit handlers.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::runtime::{keeping_errno, settled_host};
use crate::start;

/// The descriptor on which MPICH talks to its launcher.
static LAUNCHER: AtomicI32 = AtomicI32::new(-1);

pub fn prepare() {
    unsafe extern "C" {
        /// What `at_quick_exit` calls. glibc passes such a hook the status too.
        fn __cxa_at_quick_exit(hook: extern "C" fn(*mut c_void, c_int), library: *mut c_void) -> c_int;
    }
    extern "C" fn at_quick_exit(_: *mut c_void, status: c_int) {
        settled_host().before_sudden_exit(status);
    }
    // SAFETY: the hook is a safe function, and this library stays loaded.
    unsafe { __cxa_at_quick_exit(at_quick_exit, std::ptr::null_mut()) };
    LAUNCHER.store(std::env::var("PMI_FD").ok().and_then(|text| text.parse().ok()).unwrap_or(-1), Relaxed);
}

/// Some shells end this way, and so does Open MPI after a fatal error.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    start::explain_if_starter();
    settled_host().before_sudden_exit(status);
    rtau::__private::preload::exit_at_once(status)
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

/// After a fatal error MPICH asks its launcher to end the job, and is killed before it gets to `exit`.
///
/// # Safety
/// The arguments must be those of a `write`.
#[inline]
pub unsafe fn before_write(descriptor: c_int, bytes: *const c_void, count: usize) {
    if descriptor != LAUNCHER.load(Relaxed) || bytes.is_null() || !settled_host().is_inside_mpi() {
        return;
    }
    // SAFETY: the caller is about to write these bytes.
    let request = unsafe { std::slice::from_raw_parts(bytes.cast::<u8>(), count) };
    let code = request.strip_prefix(b"cmd=abort exitcode=").and_then(|rest| rest.split(u8::is_ascii_whitespace).next());
    if let Some(status) = code.and_then(|code| str::from_utf8(code).ok()?.parse::<c_int>().ok()) {
        keeping_errno(|| settled_host().before_sudden_exit(status));
    }
}
