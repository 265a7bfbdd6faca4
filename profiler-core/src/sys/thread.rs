//! A thread that the program does not notice, and waits that are safe in a signal handler.

use std::ffi::c_void;
use std::io;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use super::os::timespec;

/// Starts a thread with all signals blocked. Unlike `std::thread`, this never calls the global allocator.
pub(crate) fn spawn_with_signals_blocked(body: extern "C" fn(*mut c_void) -> *mut c_void) -> io::Result<()> {
    /// The default is often 8 MiB, which counts against `ulimit -v`.
    const STACK: usize = 1 << 20;
    // SAFETY: `thread` is writable, and is used only once the call has filled it in. The body is a safe function.
    super::signal::with_all_blocked(|| unsafe {
        let (mut thread, mut small) = std::mem::zeroed();
        libc::pthread_attr_init(&mut small);
        libc::pthread_attr_setstacksize(&mut small, STACK + super::image::thread_local_bytes());
        let code = libc::pthread_create(&mut thread, &small, body, null_mut());
        libc::pthread_attr_destroy(&mut small);
        match code {
            0 => Ok(_ = libc::pthread_detach(thread)),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    })
}

pub(crate) fn set_name(name: &std::ffi::CStr) {
    // SAFETY: the name ends in a NUL.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// The monotonic clock as a number, which unlike an `Instant` fits in an atomic.
pub(crate) fn now() -> Duration {
    let mut time = timespec(Duration::ZERO);
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Sleeps while `word` holds `value`, for at most `limit`. It may return early.
pub(crate) fn wait(word: &AtomicU32, value: u32, limit: Duration) {
    let (operation, limit) = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, timespec(limit));
    // SAFETY: both pointers are valid, and the kernel only reads through them.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, &raw const limit) };
}

pub(crate) fn wake_all(word: &AtomicU32) {
    // SAFETY: the kernel uses the pointer only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, i32::MAX) };
}

/// Unlike `std::thread::sleep`, this is no cancellation point.
pub(crate) fn sleep(time: Duration) {
    let end = now() + time;
    while let Some(rest) = end.checked_sub(now()) {
        wait(&AtomicU32::new(0), 0, rest);
    }
}
