//! A process that holds copies of some descriptors until just after this one has ended.
//!
//! It shares this process's memory, so nothing is copied. It sends no `SIGCHLD`, and `wait` does not see it.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, RawFd};

use syscalls::{Sysno, syscall};

const STACK_WORDS: usize = 4096;

struct Orders {
    /// With `lifeline`.
    kept: Vec<RawFd>,
    /// The end of a pipe that only the parent can write to.
    lifeline: RawFd,
    descriptor_limit: usize,
}

pub(super) fn start(mut kept: Vec<RawFd>) -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    kept.push(reader.as_raw_fd());
    let descriptor_limit = crate::sys::descriptor_limit() as usize;
    let orders = Box::into_raw(Box::new(Orders { kept, lifeline: reader.as_raw_fd(), descriptor_limit }));
    let stack = Vec::leak(vec![0_u128; STACK_WORDS]).as_mut_ptr_range().end;
    // SAFETY: the stack and the orders are never freed or touched again. `keep` uses no thread-local storage.
    if unsafe { libc::clone(keep, stack.cast(), libc::CLONE_VM, orders.cast()) } < 0 {
        return Err(io::Error::last_os_error());
    }
    // The copy stays open until the end.
    crate::descriptors::copy_out_of_the_way(writer.as_raw_fd()).map(drop)
}

/// Makes its system calls without the C library, whose `errno` is the parent thread's.
extern "C" fn keep(orders: *mut c_void) -> c_int {
    // The parent closes its descriptors in no fixed order, and must be done with all of them.
    let grace = libc::timespec { tv_sec: 0, tv_nsec: 250_000_000 };
    let mut byte = 0_u8;
    // SAFETY: `start` passes leaked `Orders`. The descriptors are this process's own copies, and each pointer is to a
    // live value of the type that its call takes.
    unsafe {
        let Orders { kept, lifeline, descriptor_limit } = &*orders.cast::<Orders>();
        let _ = syscall!(Sysno::prctl, libc::PR_SET_NAME, c"rtau-keeper".as_ptr());
        let _ = syscall!(Sysno::chdir, c"/".as_ptr());
        let mut first = 0;
        while first < RawFd::MAX as usize {
            let end =
                kept.iter().fold(RawFd::MAX, |end, &fd| if fd as usize >= first { end.min(fd) } else { end }) as usize;
            // Linux has `close_range` since 5.9.
            if first < end && syscall!(Sysno::close_range, first, end - 1, 0).is_err() {
                (first..end.min(*descriptor_limit)).for_each(|fd| _ = syscall!(Sysno::close, fd));
            }
            first = end + 1;
        }
        let _ = syscall!(Sysno::read, *lifeline, &raw mut byte, 1);
        let _ = syscall!(Sysno::nanosleep, &raw const grace, 0);
    }
    0
}
