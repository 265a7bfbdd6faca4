//! The signal that takes samples, and a timer that raises it.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use super::registers::Registers;
use super::signal::sigaction;

/// Hardly any program uses it, and its default is to be ignored: it is harmless after `exec` or a reset of handlers.
pub(crate) const SIGNAL: c_int = libc::SIGURG;

/// Nobody blocks this signal but along with all others. So it tells which masks the program believes to be full.
pub const WITNESS: c_int = libc::SIGSTKFLT;

/// What raised the signal.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Timer,
    Descriptor(c_int),
    /// [`call_other_threads`].
    RollCall,
    /// Somebody else. If the thread believes the signal blocked, that comes true, and it is kept pending.
    Sent {
        is_kept: bool,
    },
}

/// Also gets a way to the thread's registers.
pub(crate) type OnSignal = fn(Cause, &dyn Fn() -> Registers);

static HANDLER: OnceLock<OnSignal> = OnceLock::new();

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// A static, so that the function has one address however the crate is split for compiling.
static ENTRY: Handler = entry;

/// The start of a `siginfo_t` that a descriptor has raised.
#[repr(C)]
struct PollInfo {
    _number_error_and_code: [c_int; 3],
    _band: libc::c_long,
    descriptor: c_int,
}

unsafe extern "C" fn entry(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    const POLL_CODES: std::ops::RangeInclusive<c_int> = 1..=6;
    // SAFETY: with `SA_SIGINFO` the kernel fills both in, and the code says what `info` holds. `errno` is the thread's.
    unsafe {
        let (errno, context) = (*libc::__errno_location(), context.cast::<libc::ucontext_t>());
        let cause = match info.as_ref().map(|info| info.si_code) {
            Some(libc::SI_TIMER) if !(*info).si_value().sival_ptr.is_null() => Cause::RollCall,
            Some(libc::SI_TIMER) => Cause::Timer,
            Some(code) if POLL_CODES.contains(&code) => Cause::Descriptor((*info.cast::<PollInfo>()).descriptor),
            _ => Cause::Sent {
                is_kept: info
                    .as_ref()
                    .zip(context.as_mut())
                    .is_some_and(|(info, it)| keep_pending(info, &mut it.uc_sigmask)),
            },
        };
        HANDLER
            .get()
            .inspect(|handle| handle(cause, &|| context.as_ref().map_or(Registers::new(0, 0), Registers::of_context)));
        *libc::__errno_location() = errno;
    }
}

/// If the thread believes the signal blocked, makes that true and sends it again.
fn keep_pending(info: &libc::siginfo_t, mask: &mut libc::sigset_t) -> bool {
    // SAFETY: the set and `info` are valid, and sending only reads that.
    unsafe {
        let is_kept = libc::sigismember(mask, WITNESS) == 1 && libc::sigaddset(mask, SIGNAL) == 0;
        let (process, copy) = (libc::getpid(), std::ptr::from_ref(info));
        if is_kept && info.si_code == libc::SI_TKILL {
            libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, libc::syscall(libc::SYS_gettid), SIGNAL, copy);
        } else if is_kept && libc::syscall(libc::SYS_rt_sigqueueinfo, process, SIGNAL, copy) != 0 {
            // Only the main thread may repeat the sender of a `kill`.
            libc::kill(process, SIGNAL);
        }
        is_kept
    }
}

fn installed_handler() -> usize {
    // SAFETY: zeros are a valid `sigaction`, and the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        sigaction(SIGNAL, null(), &mut action);
        action.sa_sigaction
    }
}

pub(crate) fn handler_is_ours() -> bool {
    installed_handler() == ENTRY as usize
}

/// To be called after the program's `sigaction` for the signal, with its answer. The program is to see the default
/// action where there is our handler, and may put that back.
pub(crate) fn after_sigaction(old: &mut libc::sigaction) {
    if old.sa_sigaction == ENTRY as usize {
        // SAFETY: zeros are the default action.
        *old = unsafe { zeroed() };
    }
    match installed_handler() {
        libc::SIG_DFL => _ = HANDLER.get().map(|&handler| install_handler(handler)),
        _ if !handler_is_ours() && super::signal::blocked().any(|signal| signal == WITNESS) => set_blocked(true),
        _ => {}
    }
}

/// False if the program has a handler for the signal.
pub(crate) fn install_handler(on_signal: OnSignal) -> bool {
    let _ = HANDLER.set(on_signal);
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    matches!(installed_handler(), libc::SIG_DFL | libc::SIG_IGN)
        && unsafe {
            let mut action: libc::sigaction = zeroed();
            (action.sa_sigaction, action.sa_flags) =
                (ENTRY as usize, libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK);
            // Another handler could leave by `longjmp`, with a sample half written. So could the C library's own for
            // cancellation, which `sigfillset` leaves out.
            (&raw mut action.sa_mask).write_bytes(u8::MAX, 1);
            sigaction(SIGNAL, &action, null_mut()) == 0
        }
}

/// On the calling thread.
pub(crate) fn set_blocked(is_blocked: bool) {
    super::signal::set_blocked(super::signal::bit(SIGNAL), is_blocked);
}

/// How many times the calling thread has blocked.
pub(crate) fn times_blocked() -> u64 {
    // SAFETY: zeros are a valid `rusage`, which is writable.
    unsafe {
        let mut usage: libc::rusage = zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage.ru_nvcsw as u64
    }
}

/// The nanoseconds from one of the kernel's ticks to the next. A CPU timer rings only at a tick.
pub(crate) fn tick() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
    (time.tv_nsec as u64).max(1)
}

/// The calling thread's, in nanoseconds.
pub(crate) fn thread_cpu_time() -> u64 {
    cpu_time_of(0).unwrap_or(0)
}

/// The nanoseconds of the ticks that found the calling thread running, and of those that found it in user space.
/// `getrusage` would scale them up to its CPU time, and so hide that the ticks have missed it.
pub(crate) fn time_at_ticks() -> [u64; 2] {
    [CpuClock::Ticks, CpuClock::UserTicks].map(|kind| read(kind.of(0)).unwrap_or(0))
}

/// The kernel's numbers for a thread's clocks.
enum CpuClock {
    Ticks = 4,
    UserTicks = 5,
    Scheduler = 6,
}

impl CpuClock {
    /// For a thread of this process, by the kernel's id for it, or 0 for the calling one.
    fn of(self, thread: u32) -> libc::clockid_t {
        (!thread << 3 | self as u32).cast_signed()
    }
}

pub(crate) fn cpu_time_of(thread: u32) -> Option<u64> {
    read(CpuClock::Scheduler.of(thread))
}

fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Has each thread that is there already get the signal once, when it next runs.
pub(crate) fn call_other_threads() {
    let entries = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let threads = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for timer in threads.filter(|&id| id != super::os::thread_id()).flat_map(|id| CpuTimer::of(id, true)) {
        std::mem::ManuallyDrop::new(timer).ring_after(100_000);
    }
}

/// Signals a thread when that has used an amount of CPU time. It takes no descriptor.
pub(crate) struct CpuTimer(c_int);

impl CpuTimer {
    /// For the calling thread.
    pub(crate) fn new() -> std::io::Result<Self> {
        Self::of(super::os::thread_id(), false)
    }

    fn of(thread: u32, is_roll_call: bool) -> std::io::Result<Self> {
        let mut id: c_int = 0;
        // SAFETY: zeros are a valid `sigevent`, and both pointers are to locals.
        let status = unsafe {
            let mut event: libc::sigevent = zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = thread as c_int;
            event.sigev_value.sival_ptr = std::ptr::without_provenance_mut(is_roll_call.into());
            libc::syscall(libc::SYS_timer_create, CpuClock::Scheduler.of(thread), &raw const event, &raw mut id)
        };
        if status == 0 { Ok(Self(id)) } else { Err(std::io::Error::last_os_error()) }
    }

    /// Once only, so that a program which takes the signal over gets at most one from each thread.
    pub(crate) fn ring_after(&self, nanoseconds: u64) {
        self.set(nanoseconds.max(1));
    }

    pub(crate) fn stop(&self) {
        self.set(0);
    }

    fn set(&self, nanoseconds: u64) {
        let time =
            |total: u64| libc::timespec { tv_sec: (total / 1_000_000_000) as _, tv_nsec: (total % 1_000_000_000) as _ };
        let schedule = libc::itimerspec { it_interval: time(0), it_value: time(nanoseconds) };
        // SAFETY: the schedule is valid.
        unsafe { libc::syscall(libc::SYS_timer_settime, self.0, 0, &raw const schedule, null::<c_void>()) };
    }
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        // SAFETY: the timer is this value's own.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}
