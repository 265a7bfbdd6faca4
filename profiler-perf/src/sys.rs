//! The system calls.

use std::io;
use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};
use perf_event_open_sys::ioctls;
use syscalls::{Sysno, syscall};

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// An open event.
#[derive(Debug)]
pub(crate) struct Descriptor {
    fd: RawFd,
    id: Option<u64>,
}

impl Descriptor {
    /// Opens an event on a thread (0 is the caller), for the time that it spends on `cpu` or on any.
    pub(crate) fn open(
        mut attr: perf_event_attr,
        thread: u32,
        cpu: Option<u32>,
        leader: Option<&Self>,
    ) -> io::Result<Self> {
        let (cpu, leader) = (cpu.map_or(-1, |cpu| cpu as i32), leader.map_or(-1, Self::raw));
        let flags = abi::PERF_FLAG_FD_CLOEXEC.into();
        // SAFETY: `attr` is a whole `perf_event_attr` that states its own size.
        let fd =
            checked(unsafe { perf_event_open_sys::perf_event_open(&mut attr, thread as i32, cpu, leader, flags) })?;
        // If the program closes every descriptor, a low number is its next file's, from which readings would take bytes.
        let low = Self { fd, id: event_id(fd) };
        Ok(Self { fd: crate::descriptors::copy_out_of_the_way(low.fd)?, id: low.id })
    }

    pub(crate) fn raw(&self) -> RawFd {
        self.fd
    }

    /// What the kernel calls the event in its records.
    pub(crate) fn id(&self) -> Option<u64> {
        self.id
    }

    /// A program that closes all its descriptors may have reused this number for a file of its own.
    pub(crate) fn is_open(&self) -> bool {
        event_id(self.fd) == self.id
    }

    pub(crate) fn enable(&self) -> io::Result<()> {
        // SAFETY: this request takes no pointer.
        checked(unsafe { ioctls::ENABLE(self.fd, 0) }).map(drop)
    }

    pub(crate) fn disable(&self) -> io::Result<()> {
        // SAFETY: this request takes no pointer.
        checked(unsafe { ioctls::DISABLE(self.fd, 0) }).map(drop)
    }

    /// Has each overflow send a signal to a thread of this process.
    pub(crate) fn signal_thread(&self, thread: u32, signal: i32) -> io::Result<()> {
        const F_SETSIG: i32 = 10;
        const F_SETOWN_EX: i32 = 15;
        const F_OWNER_TID: i32 = 0;
        let owner = [F_OWNER_TID, thread as i32];
        // SAFETY: `owner` has the layout of `f_owner_ex`, and the other requests take no pointer.
        unsafe {
            checked(libc::fcntl(self.fd, F_SETOWN_EX, owner.as_ptr()))?;
            checked(libc::fcntl(self.fd, F_SETSIG, signal))?;
            checked(libc::fcntl(self.fd, libc::F_SETFL, libc::O_ASYNC)).map(drop)
        }
    }

    pub(crate) fn enable_for_one_overflow(&self) {
        // SAFETY: this request takes no pointer.
        unsafe { ioctls::REFRESH(self.fd, 1) };
    }

    /// Returns the number of words read. The C library's `read` is a cancellation point, and rtau stands in for it.
    #[inline]
    pub(crate) fn read(&self, words: &mut [u64]) -> io::Result<usize> {
        // SAFETY: the kernel writes at most the slice's bytes, and any bytes are a valid `u64`.
        let bytes = unsafe { syscall!(Sysno::read, self.fd, words.as_mut_ptr(), size_of_val(words)) };
        bytes.map(|bytes| bytes / size_of::<u64>()).map_err(|error| io::Error::from_raw_os_error(error.into_raw()))
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the descriptor is still the one that `open` made, and nothing else owns it.
            unsafe { libc::close(self.fd) };
        }
    }
}

fn event_id(fd: RawFd) -> Option<u64> {
    let mut id = 0;
    // SAFETY: the request writes one `u64`.
    (unsafe { ioctls::ID(fd, &mut id) } == 0).then_some(id)
}

/// The soft limit on the process's descriptors.
pub(crate) fn descriptor_limit() -> u64 {
    crate::descriptors::limits().rlim_cur
}

/// A thread's CPU time, which any thread of the process can read while that thread lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CpuClock(libc::clockid_t);

impl CpuClock {
    /// The kernel's encoding, which `pthread_getcpuclockid` uses too but offers only for a `pthread_t`.
    pub(crate) fn of(thread: u32) -> Self {
        const THREAD_SCHEDULER_CLOCK: libc::clockid_t = 0b110;
        Self(!(thread as libc::clockid_t) << 3 | THREAD_SCHEDULER_CLOCK)
    }

    #[inline]
    pub(crate) fn nanoseconds(self) -> io::Result<u64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result.
        checked(unsafe { libc::clock_gettime(self.0, &mut time) })?;
        Ok(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }
}

pub(crate) fn this_thread() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Tells a process from its forked children, whose inherited descriptors still count the parent and which lack
/// the events' mappings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Process {
    /// Holds the number of the process that reads it, or 0 in a child that has none yet.
    mark: &'static AtomicU64,
    number: u64,
}

impl Process {
    pub(crate) fn current() -> Self {
        static MARK: OnceLock<&'static AtomicU64> = OnceLock::new();
        static PLAIN_WORD: AtomicU64 = AtomicU64::new(0);
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        extern "C" fn in_child() {
            MARK.get().inspect(|mark| mark.store(0, Relaxed));
        }
        let mark = *MARK.get_or_init(|| {
            // SAFETY: the handler only changes an atomic, which is safe in a forked child.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            word_that_forks_wipe().unwrap_or(&PLAIN_WORD)
        });
        let _ = mark.compare_exchange(0, NEXT_NUMBER.fetch_add(1, Relaxed), Relaxed, Relaxed);
        Self { mark, number: mark.load(Relaxed) }
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.number == self.mark.load(Relaxed)
    }
}

/// A fork handler alone is too late for the program's earlier handlers, and `_Fork` runs none. This needs Linux 4.14.
fn word_that_forks_wipe() -> Option<&'static AtomicU64> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the page is fresh, aligned, full of zeros and never unmapped.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), size_of::<u64>(), access, kind, -1, 0);
        (page != libc::MAP_FAILED && libc::madvise(page, size_of::<u64>(), libc::MADV_WIPEONFORK) == 0)
            .then(|| AtomicU64::from_ptr(page.cast()))
    }
}

/// Keeps the calling thread on `cpus`.
pub(crate) fn pin_to(cpus: &[usize]) -> io::Result<()> {
    let mut mask = vec![0_u64; cpus.iter().max().map_or(1, |last| last / 64 + 1)];
    cpus.iter().for_each(|cpu| mask[cpu / 64] |= 1 << (cpu % 64));
    // SAFETY: the kernel reads as many bytes as the mask has.
    checked(unsafe { libc::sched_setaffinity(0, size_of_val(&mask[..]), mask.as_ptr().cast()) }).map(drop)
}
