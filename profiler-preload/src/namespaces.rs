//! Keeps rtau's own thread from failing the calls that only a process with one thread may make.

use std::ffi::c_int;

use crate::loader::hidden;
use crate::runtime::settled_host;

#[unsafe(no_mangle)]
extern "C" fn unshare(flags: c_int) -> c_int {
    const NEEDS_ONE_THREAD: c_int = libc::CLONE_NEWUSER | libc::CLONE_THREAD | libc::CLONE_SIGHAND | libc::CLONE_VM;
    // SAFETY: this is its signature, and it takes no pointer.
    let real = || unsafe { hidden!("unshare", unsafe extern "C" fn(c_int) -> c_int).map_or(-1, |real| real(flags)) };
    if flags & NEEDS_ONE_THREAD == 0 { real() } else { alone(real) }
}

#[unsafe(no_mangle)]
extern "C" fn setns(descriptor: c_int, kind: c_int) -> c_int {
    // SAFETY: this is its signature, and it takes no pointer.
    let real = || unsafe {
        hidden!("setns", unsafe extern "C" fn(c_int, c_int) -> c_int).map_or(-1, |real| real(descriptor, kind))
    };
    if kind == libc::CLONE_NEWNET { real() } else { alone(real) }
}

fn alone(real: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the C library gives every thread its own `errno`.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: as above.
    let (result, cause) = settled_host().without_saver(|| (real(), unsafe { *errno })).unwrap_or((-1, libc::EINVAL));
    // SAFETY: as above.
    unsafe { *errno = cause };
    result
}
