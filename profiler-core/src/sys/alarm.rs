//! The signal that takes samples, and a timer that raises it.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// Hardly any program uses it, and its default is to be ignored: it is harmless after `exec` or a reset of handlers.
pub(crate) const SIGNAL: c_int = libc::SIGURG;

/// What raised the signal.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Timer,
    Descriptor(c_int),
}

/// Gets the cause, or `None` if somebody has sent the signal, and the address at which the thread was.
pub(crate) type OnSignal = fn(Option<Cause>, u64);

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
        let cause = match info.as_ref().map(|info| info.si_code) {
            Some(libc::SI_TIMER) => Some(Cause::Timer),
            Some(code) if POLL_CODES.contains(&code) => Some(Cause::Descriptor((*info.cast::<PollInfo>()).descriptor)),
            _ => None,
        };
        let (errno, context) = (*libc::__errno_location(), context.cast::<libc::ucontext_t>());
        HANDLER.get().inspect(|handle| handle(cause, context.as_ref().map_or(0, program_counter)));
        *libc::__errno_location() = errno;
    }
}

fn program_counter(context: &libc::ucontext_t) -> u64 {
    #[cfg(target_arch = "x86_64")]
    return context.uc_mcontext.gregs[libc::REG_RIP as usize] as u64;
    #[cfg(target_arch = "aarch64")]
    return context.uc_mcontext.pc;
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return (context, 0).1;
}

fn installed_handler() -> usize {
    // SAFETY: zeros are a valid `sigaction`, and the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGNAL, null(), &mut action);
        action.sa_sigaction
    }
}

pub(crate) fn handler_is_ours() -> bool {
    installed_handler() == ENTRY as usize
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
            libc::sigaction(SIGNAL, &action, null_mut()) == 0
        }
}

/// On the calling thread.
pub(crate) fn set_blocked(is_blocked: bool) {
    // SAFETY: zeros are the empty set.
    unsafe {
        let mut set = zeroed();
        libc::sigaddset(&mut set, SIGNAL);
        libc::pthread_sigmask(if is_blocked { libc::SIG_BLOCK } else { libc::SIG_UNBLOCK }, &set, null_mut());
    }
}

/// The calling thread's, in nanoseconds.
pub(crate) fn thread_cpu_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Signals the thread that made it when that has used an amount of CPU time. It takes no descriptor.
pub(crate) struct CpuTimer(c_int);

impl CpuTimer {
    pub(crate) fn new() -> std::io::Result<Self> {
        let mut id: c_int = 0;
        // SAFETY: zeros are a valid `sigevent`, and both pointers are to locals.
        let status = unsafe {
            let mut event: libc::sigevent = zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = super::os::thread_id() as c_int;
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_THREAD_CPUTIME_ID, &raw const event, &raw mut id)
        };
        if status == 0 { Ok(Self(id)) } else { Err(std::io::Error::last_os_error()) }
    }

    /// Once only, so that a program which takes the signal over gets at most one from each thread.
    pub(crate) fn ring_after(&self, nanoseconds: u64) {
        let time =
            |total: u64| libc::timespec { tv_sec: (total / 1_000_000_000) as _, tv_nsec: (total % 1_000_000_000) as _ };
        let schedule = libc::itimerspec { it_interval: time(0), it_value: time(nanoseconds.max(1)) };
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
