//! The profiler's messages. They go only to the file that the process had as its standard error when it was loaded:
//! descriptor 2 may have become a file of the program's since.

use std::ffi::CStr;
use std::io::IoSlice;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use super::signal;

/// The device and the inode.
type Identity = Option<(u64, u64)>;

static AT_LOAD: OnceLock<Identity> = OnceLock::new();
static IS_HELD: AtomicBool = AtomicBool::new(false);
static HELD: Mutex<String> = Mutex::new(String::new());

/// An empty path stands for descriptor 2.
fn identity(path: &CStr) -> Identity {
    // SAFETY: zeros are a valid `stat`, which is writable, and the path ends in a NUL.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstatat(libc::STDERR_FILENO, path.as_ptr(), &mut status, libc::AT_EMPTY_PATH) == 0)
            .then_some((status.st_dev, status.st_ino))
    }
}

/// To be called as the process is loaded.
pub(crate) fn remember() -> Identity {
    *AT_LOAD.get_or_init(|| identity(c""))
}

/// Whether it is the standard error of that process too.
pub(crate) fn is_shared_with(process: u32) -> bool {
    std::ffi::CString::new(format!("/proc/{process}/fd/2")).is_ok_and(|path| identity(&path) == remember())
}

/// Keeps messages back, in a process whose output another may be reading.
pub(crate) fn hold() {
    IS_HELD.store(true, Relaxed);
}

/// Writes what was kept back, and holds no more.
pub(crate) fn release() {
    if IS_HELD.swap(false, Relaxed) {
        write([&HELD.try_lock().map(|mut held| std::mem::take(&mut *held)).unwrap_or_default()]);
    }
}

/// One system call, so that lines of many ranks do not mix, and no lock that a stopped thread could hold.
///
/// The C library's function is a cancellation point, and `rtau run --io` would time it as the program's.
pub(crate) fn write<const N: usize>(parts: [&str; N]) {
    if IS_HELD.load(Relaxed) {
        let _ = HELD.try_lock().map(|mut held| held.extend(parts));
    } else if remember().is_some() && remember() == identity(c"") {
        let parts = parts.map(|part| IoSlice::new(part.as_bytes()));
        signal::without_write_signals(&mut || {
            // SAFETY: an `IoSlice` has the layout of an `iovec`, and there are `N` of them.
            unsafe { libc::syscall(libc::SYS_writev, libc::STDERR_FILENO, parts.as_ptr(), N) };
        });
    }
}
