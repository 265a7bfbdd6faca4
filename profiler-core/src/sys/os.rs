//! The calls into the C library that `std` does not offer.

use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Lets `work` use files in the middle of the program's code: `errno` stays, and the thread is not cancelled there.
pub(crate) fn keeping_errno_uncancelled<R>(work: impl FnOnce() -> R) -> R {
    const CANCEL_DISABLE: c_int = 1;
    unsafe extern "C-unwind" {
        fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
    }
    let (mut state, mut unused) = (0, 0);
    // SAFETY: `errno` is this thread's, and the states are ours to write.
    unsafe {
        let errno = libc::__errno_location().read();
        pthread_setcancelstate(CANCEL_DISABLE, &mut state);
        let result = work();
        pthread_setcancelstate(state, &mut unused);
        libc::__errno_location().write(errno);
        result
    }
}

/// A descriptor of our own for what another part of the process has open.
pub(crate) fn duplicate(descriptor: c_int) -> Option<OwnedFd> {
    // SAFETY: the call checks the number, and nobody else has the new one.
    unsafe {
        Some(libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3))
            .filter(|&new| new >= 0)
            .map(|new| OwnedFd::from_raw_fd(new))
    }
}

/// `_exit`, without the C library's function, for which rtau stands in.
pub fn exit_at_once(status: c_int) -> ! {
    loop {
        // SAFETY: it ends the process.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}

pub(crate) fn user_id() -> u32 {
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Whether the main thread has called `pthread_exit`, and only so many of the profiler's are left besides it.
pub(crate) fn has_only_own_threads(own: u32) -> bool {
    const FIELDS_FROM_STATE_TO_THREADS: usize = 16;
    let mut buffer = [0; 512];
    let length = std::fs::File::open("/proc/self/stat").and_then(|mut file| io::Read::read(&mut file, &mut buffer));
    let after_name = buffer[..length.unwrap_or(0)].rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let mut fields = after_name.trim_ascii().split(|&byte| byte == b' ');
    fields.next() == Some(b"Z") && fields.nth(FIELDS_FROM_STATE_TO_THREADS) == Some(&[b'1' + own as u8])
}

thread_local!(static HAS_OWN_DESCRIPTORS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Whether the calling thread has [left](leave_descriptors) the program's.
pub(crate) fn has_own_descriptors() -> bool {
    HAS_OWN_DESCRIPTORS.get()
}

/// Gives the calling thread an empty table of descriptors of its own. False if the system refuses.
pub(crate) fn leave_descriptors() -> bool {
    HAS_OWN_DESCRIPTORS.set(true);
    // SAFETY: each descriptor that is closed is a copy in the new table.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            || libc::syscall(libc::SYS_unshare, libc::CLONE_FILES) == 0 && {
                let entries = std::fs::read_dir("/proc/thread-self/fd").into_iter().flatten().flatten();
                let all: Vec<c_int> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
                all.into_iter().for_each(|descriptor| _ = libc::syscall(libc::SYS_close, descriptor));
                true
            }
    }
}

/// Whether this process has a thread with that kernel id.
pub(crate) fn has_thread(id: u32) -> bool {
    // SAFETY: signal 0 is only a question, and the call touches no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), id, 0) == 0 }
}

pub(crate) fn thread_id() -> u32 {
    // SAFETY: `gettid` takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Unlike `std::env`, this allocates nothing, so it can be asked from within the program's allocator.
pub(crate) fn has_variable(name: &CStr) -> bool {
    // SAFETY: the name ends in a NUL, and the value is not read. As in C, `setenv` must rule out readers.
    !unsafe { libc::getenv(name.as_ptr()) }.is_null()
}

/// Of all this process's threads.
pub(crate) fn cpu_time() -> std::time::Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The kernel's name for this thread, which holds at most 15 bytes.
pub(crate) fn thread_name(buffer: &mut [u8; 16]) -> &str {
    // SAFETY: `PR_GET_NAME` writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, buffer.as_mut_ptr()) };
    let name = CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_bytes();
    name.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// Calls a function when a thread ends, after the destructors of its `thread_local!`s.
pub(crate) struct ThreadEndHook(libc::pthread_key_t);

impl ThreadEndHook {
    pub(crate) fn new(hook: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is writable, and the hook is a safe function.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    /// The hook gets `value`, and runs only if that is not null.
    pub(crate) fn arm_for_this_thread(&self, value: *const c_void) {
        // SAFETY: the key was created and is never deleted.
        unsafe { libc::pthread_setspecific(self.0, value) };
    }
}

pub(crate) fn call_in_forked_children(hook: extern "C" fn()) {
    // SAFETY: the hook is a safe function.
    unsafe { libc::pthread_atfork(None, None, Some(hook)) };
}

pub(crate) fn check_writable(directory: &Path) -> io::Result<()> {
    let path = CString::new(directory.as_os_str().as_bytes())?;
    // SAFETY: `path` ends in a NUL.
    let status = unsafe { libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Opens an empty descriptor that every descendant inherits and finds by name in `/proc/self/fd`.
pub(crate) fn leave_marker_for_descendants(name: &str) {
    let Ok(name) = CString::new(name) else { return };
    // SAFETY: `name` ends in a NUL, and the descriptor that is closed is the one just opened.
    unsafe {
        let marker = libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) as c_int;
        if marker >= 0 {
            // The copy survives `exec`.
            let _ = rtau_perf::copy_out_of_the_way(marker).map(|copy| libc::fcntl(copy, libc::F_SETFD, 0));
            libc::close(marker);
        }
    }
}

/// Whether an MPI library is loaded and `MPI_Init` was called, asked in a way that every MPI understands.
pub(crate) fn mpi_was_initialized() -> bool {
    let mut flag: c_int = 0;
    // SAFETY: the MPI standard gives this signature, and allows the call at any time and on any thread.
    unsafe {
        super::image::find::<unsafe extern "C" fn(*mut c_int) -> c_int>(libc::RTLD_DEFAULT, c"PMPI_Initialized")
            .map(|ask| ask(&mut flag))
    };
    flag != 0
}

pub(super) fn timespec(time: std::time::Duration) -> libc::timespec {
    libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos() as _ }
}
