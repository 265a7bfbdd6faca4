//! The system calls that streams need.

use std::io;
use std::os::fd::RawFd;

use perf_event_open_sys::ioctls;

use crate::sys::{Descriptor, this_thread};

/// Has an event write into another's ring.
pub(super) fn redirect(event: &Descriptor, owner: &Descriptor) -> io::Result<()> {
    // SAFETY: this request takes no pointer.
    if unsafe { ioctls::SET_OUTPUT(event.raw(), owner.raw()) } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub(super) fn wish_for_input(event: &Descriptor) -> libc::pollfd {
    libc::pollfd { fd: event.raw(), events: libc::POLLIN, revents: 0 }
}

/// False if the events' thread has ended.
pub(super) fn wait_for_any(wishes: &mut [libc::pollfd]) -> bool {
    // SAFETY: the pointer is to that many writable `pollfd`s.
    let status = unsafe { libc::poll(wishes.as_mut_ptr(), wishes.len() as _, -1) };
    let has_failed = status < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted;
    !has_failed && wishes.iter().all(|wish| wish.revents & !libc::POLLIN == 0)
}

/// `gettid` ignores its arguments, but its tracepoint shows them.
pub(super) const MARKER_CALL: u32 = libc::SYS_gettid as u32;
pub(super) const MARKER: u32 = u32::from_be_bytes(*b"rtau");
pub(super) const END_MARKER: u32 = u32::from_be_bytes(*b"rta/");
/// `fstat` ignores the upper half of its first argument, which the tracepoint shows too.
pub(super) const STATUS_CALL: u32 = libc::SYS_fstat as u32;

/// The calling thread's id, asked so that its stream gets a [`Step::HandlerBegins`](super::Step::HandlerBegins).
///
/// It is for a signal handler that runs with all signals blocked.
pub fn this_thread_in_handler() -> u32 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(MARKER_CALL as _, MARKER as usize) as u32 }
}

/// Gives the calling thread's stream a [`Step::HandlerEnds`](super::Step::HandlerEnds).
pub fn end_handler() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(MARKER_CALL as _, END_MARKER as usize) };
}

/// A descriptor's `st_mode`, or 0, asked so that no stream takes the system call for the program's.
pub fn unrecorded_file_mode(descriptor: RawFd) -> libc::mode_t {
    let marked = u64::from(MARKER) << 32 | u64::from(descriptor.cast_unsigned());
    // SAFETY: all zeros are a valid `stat`, which is writable, and on 64-bit Linux has the kernel's layout.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        libc::syscall(STATUS_CALL as _, marked, &raw mut status);
        status.st_mode
    }
}

/// `ulimit -l`, in bytes.
pub(super) fn lock_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) };
    limit.rlim_cur as usize
}

/// Lets the calling thread run before others, if it may: one that drains a ring must not wait for a CPU.
pub fn hurry_this_thread() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, this_thread(), -20) };
}
