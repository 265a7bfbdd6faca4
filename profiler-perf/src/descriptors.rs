//! Where the descriptors go that rtau keeps open, so that they are none of those that the program counts on.

use std::io;
use std::os::fd::RawFd;
use std::sync::Mutex;

pub(crate) fn limits() -> libc::rlimit {
    let mut limits = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limits` is a valid place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limits) };
    limits
}

/// Copies a descriptor above the soft limit and above the range of `select`, if the hard limit has room for that.
/// Otherwise the copies take at most a quarter of the limit, from a high number on. The copy is closed by `exec`.
pub fn copy_out_of_the_way(descriptor: RawFd) -> io::Result<RawFd> {
    /// The kernel's table grows with the highest number, and every `fork` copies it.
    const HIGHEST_START: u64 = 16_384;
    const START_UNDER_A_HIGH_LIMIT: u64 = 4096;
    /// Held while the limit is raised. A child of `fork` may inherit it locked, so nobody waits long.
    static RAISING: Mutex<()> = Mutex::new(());
    let copy = |first: u64| {
        // SAFETY: this request takes no pointer.
        let copy = unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, first as RawFd) };
        if copy < 0 { Err(io::Error::last_os_error()) } else { Ok(copy) }
    };
    // SAFETY: the pointer is to a whole `rlimit`.
    let set = |limits: libc::rlimit| unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limits) } == 0;

    let raising = (0..10_000).find_map(|_| RAISING.try_lock().inspect_err(|_| std::thread::yield_now()).ok());
    let before @ libc::rlimit { rlim_cur: soft, rlim_max: hard } = limits();
    if raising.is_some() && soft < hard && soft <= HIGHEST_START && set(libc::rlimit { rlim_cur: hard, ..before }) {
        let above = copy(soft.max(libc::FD_SETSIZE as u64)).or_else(|_| copy(soft));
        set(before);
        if above.is_ok() {
            return above;
        }
    }
    let first = (soft - soft / 4).min(START_UNDER_A_HIGH_LIMIT);
    let within = copy(first)?;
    if within as u64 - first >= soft / 4 {
        // SAFETY: the copy was just made.
        unsafe { libc::close(within) };
        return Err(io::Error::from_raw_os_error(libc::EMFILE));
    }
    Ok(within)
}
