//! The program's `errno`.

/// Runs the profiler's work where the program may be about to read `errno`.
pub fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the C library gives this thread's `errno`, which lives as long as the thread.
    unsafe {
        let errno = libc::__errno_location();
        let before = errno.read();
        let result = work();
        errno.write(before);
        result
    }
}
