//! What the kernel tells one thread about another of its process, without disturbing that. Nothing here allocates.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use super::registers::Registers;

/// A bit for each CPU.
pub(crate) type CpuSet = [u64; 128];

pub(crate) struct Task {
    pub(crate) id: u32,
    state: Option<File>,
    schedule: Option<File>,
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "it lives on the stack for one look, which must not allocate")]
pub(crate) enum State {
    /// It runs, or waits for a CPU.
    Runnable,
    Blocked(Registers, Awaited),
}

/// What a blocked thread's system call waits for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Awaited {
    /// Another thread, which is to change the word at this address from this value.
    Futex {
        address: u64,
        value: u32,
    },
    /// Any of an event loop's descriptors.
    Events,
    /// It reads or writes.
    File,
    Other,
}

impl Task {
    pub(crate) fn open(id: u32) -> Self {
        let open = |name: &str| {
            let mut path = std::io::Cursor::new([0; 48]);
            write!(path, "/proc/self/task/{id}/{name}").ok()?;
            File::open(str::from_utf8(&path.get_ref()[..path.position() as usize]).ok()?).ok()
        };
        Self { id, state: open("syscall"), schedule: open("schedstat") }
    }

    /// `None` if the system hides it.
    pub(crate) fn state(&self) -> Option<State> {
        read(self.state.as_ref()?, |line| Some(blocked_state(line).unwrap_or(State::Runnable)))
    }

    /// The nanoseconds for which it has had a CPU, and those for which it has waited for one.
    pub(crate) fn cpu_time_and_delay(&self) -> Option<[u64; 2]> {
        read(self.schedule.as_ref()?, |line| {
            let mut numbers = line.split(' ').map(|number| number.parse().ok());
            Some([numbers.next()??, numbers.next()??])
        })
    }
}

/// The process's resident memory.
pub(crate) struct Resident(Option<File>);

impl Resident {
    pub(crate) fn open() -> Self {
        Self(File::open("/proc/thread-self/statm").ok())
    }

    pub(crate) fn kilobytes(&self) -> Option<u64> {
        // SAFETY: it only reads a constant.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        read(self.0.as_ref()?, |line| Some(line.split(' ').nth(1)?.parse::<u64>().ok()? * page / 1024))
    }
}

fn read<R>(file: &File, parse: impl FnOnce(&str) -> Option<R>) -> Option<R> {
    let mut line = [0; 256];
    let length = file.read_at(&mut line, 0).ok()?;
    parse(str::from_utf8(&line[..length]).ok()?)
}

/// The line has the call's number and arguments, and ends with the stack pointer and the program counter.
fn blocked_state(line: &str) -> Option<State> {
    #[cfg(target_arch = "x86_64")]
    const EPOLL: [libc::c_long; 3] = [libc::SYS_epoll_pwait, libc::SYS_epoll_pwait2, libc::SYS_epoll_wait];
    #[cfg(not(target_arch = "x86_64"))]
    const EPOLL: [libc::c_long; 2] = [libc::SYS_epoll_pwait, libc::SYS_epoll_pwait2];
    let mut words = line.split_ascii_whitespace();
    let call = words.next()?.parse().ok()?;
    let mut numbers = words.map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap_or(0));
    let (pc, sp) = (numbers.next_back().filter(|&pc| pc != 0)?, numbers.next_back()?);
    let awaited = match call {
        libc::SYS_futex => Awaited::Futex { address: numbers.next()?, value: numbers.nth(1)? as u32 },
        libc::SYS_read
        | libc::SYS_pread64
        | libc::SYS_readv
        | libc::SYS_write
        | libc::SYS_pwrite64
        | libc::SYS_writev => Awaited::File,
        libc::SYS_openat | libc::SYS_close | libc::SYS_fsync | libc::SYS_fdatasync => Awaited::File,
        _ if EPOLL.contains(&call) => Awaited::Events,
        _ => Awaited::Other,
    };
    Some(State::Blocked(Registers::new(pc, sp), awaited))
}

/// Those that a thread is allowed.
pub(crate) fn cpus_of(thread: u32) -> Option<CpuSet> {
    let mut cpus: CpuSet = [0; _];
    // SAFETY: the call writes no more bytes than the set has.
    let written = unsafe { libc::syscall(libc::SYS_sched_getaffinity, thread, size_of::<CpuSet>(), cpus.as_mut_ptr()) };
    (written > 0).then_some(cpus)
}

/// Gives the calling thread the CPUs of another.
pub(crate) fn take_cpus_of(thread: u32) {
    if let Some(cpus) = cpus_of(thread) {
        // SAFETY: the call reads as many bytes as the set has.
        unsafe { libc::syscall(libc::SYS_sched_setaffinity, 0, size_of::<CpuSet>(), cpus.as_ptr()) };
    }
}

/// How many are online.
pub(crate) fn node_cpus() -> Option<u32> {
    // The C library's answer can be the process's own share.
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online").ok()?;
    Some(rtau_writer::cpus::parse(&list)?.iter().map(|range| range.end() - range.start() + 1).sum())
}
