//! Signal handlers that stand in front of the program's own. Everything here is async-signal-safe.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::time::Duration;

pub(crate) type Signal = c_int;

/// `C-unwind`, because a program's handler may throw an exception or end its thread.
type Handler = unsafe extern "C-unwind" fn(Signal, *mut libc::siginfo_t, *mut c_void);

pub(crate) const CRASHES: [Signal; 5] = [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];

static HANDLER: OnceLock<fn(&Delivery)> = OnceLock::new();

/// Names the function that every [taken](take) signal goes to.
pub(crate) fn set_handler(handler: fn(&Delivery)) {
    let _ = HANDLER.set(handler);
}

/// The handler and the flags that each signal had before [`take`].
static PREVIOUS: [(AtomicUsize, AtomicI32); 65] = [const { (AtomicUsize::new(libc::SIG_DFL), AtomicI32::new(0)) }; 65];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Disposition {
    Default,
    Ignored,
    Ours,
    Others,
}

impl Disposition {
    pub(crate) fn of(signal: Signal) -> Self {
        Self::of_handler(action(signal).sa_sigaction)
    }

    /// What the signal had before [`take`].
    pub(crate) fn before(signal: Signal) -> Self {
        Self::of_handler(PREVIOUS[signal as usize].0.load(SeqCst))
    }

    /// What the program has chosen, whether or not our handler stands in front.
    pub(crate) fn of_program(signal: Signal) -> Self {
        Some(Self::of(signal)).filter(|&installed| installed != Self::Ours).unwrap_or_else(|| Self::before(signal))
    }

    pub(crate) fn of_handler(handler: usize) -> Self {
        match handler {
            libc::SIG_DFL => Self::Default,
            libc::SIG_IGN => Self::Ignored,
            _ if handler == ENTRY as usize => Self::Ours,
            _ => Self::Others,
        }
    }
}

unsafe extern "C" {
    /// By glibc's second name for it, since the preloaded library stands in for the first.
    #[cfg_attr(target_env = "gnu", link_name = "__sigaction")]
    pub(super) fn sigaction(signal: Signal, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
}

fn action(signal: Signal) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and the call only writes to it.
    unsafe {
        let mut action = zeroed();
        sigaction(signal, null(), &mut action);
        action
    }
}

/// Keeps the mask, which is the program's.
fn set_action(signal: Signal, handler: usize, flags: c_int) {
    let mut action = action(signal);
    (action.sa_sigaction, action.sa_flags) = (handler, flags);
    // SAFETY: the handler is ours or the default, or the program had installed it with these flags.
    unsafe { sigaction(signal, &action, null_mut()) };
}

/// Installs our handler. If the program has one, its mask and flags stay in force.
pub(crate) fn take(signal: Signal, always_on_signal_stack: bool) {
    let libc::sigaction { sa_sigaction: handler, sa_flags: flags, .. } = action(signal);
    let kept = match Disposition::of_handler(handler) {
        Disposition::Ours => return,
        Disposition::Others => flags & !libc::SA_RESETHAND,
        Disposition::Default | Disposition::Ignored => libc::SA_RESTART | libc::SA_ONSTACK,
    };
    PREVIOUS[signal as usize].1.store(flags, SeqCst);
    PREVIOUS[signal as usize].0.store(handler, SeqCst);
    let on_stack = if always_on_signal_stack { libc::SA_ONSTACK } else { 0 };
    set_action(signal, ENTRY as usize, kept | on_stack | libc::SA_SIGINFO);
}

/// Undoes [`take`]. False if the installed handler is not ours.
pub(crate) fn give_back(signal: Signal) -> bool {
    let is_ours = Disposition::of(signal) == Disposition::Ours;
    if is_ours {
        let (handler, flags) = &PREVIOUS[signal as usize];
        set_action(signal, handler.load(SeqCst), flags.load(SeqCst));
    }
    is_ours
}

/// Turns an action of ours into the one that it stands in front of.
pub(crate) fn disguise(signal: Signal, action: &mut libc::sigaction) {
    if let (Disposition::Ours, Some((handler, flags))) =
        (Disposition::of_handler(action.sa_sigaction), PREVIOUS.get(signal as usize))
    {
        (action.sa_sigaction, action.sa_flags) = (handler.load(SeqCst), flags.load(SeqCst));
    }
}

/// A static, so that the function has one address however the crate is split for compiling.
static ENTRY: Handler = entry;

unsafe extern "C-unwind" fn entry(signal: Signal, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the C library gives every thread its own `errno`.
    let errno = unsafe { *libc::__errno_location() };
    HANDLER.get().inspect(|handle| handle(&Delivery::new(signal, info, context)));
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

/// One call of our handler.
pub(crate) struct Delivery {
    pub(crate) signal: Signal,
    /// False if a handler that was installed after ours has called us. That one decides what the signal does.
    pub(crate) is_direct: bool,
    /// A handler that was installed with `signal()` gets, and so passes on, nothing but the number.
    has_details: bool,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
}

impl Delivery {
    fn new(signal: Signal, info: *mut libc::siginfo_t, context: *mut c_void) -> Self {
        let installed = action(signal);
        let has_details = installed.sa_flags & libc::SA_SIGINFO != 0 && !info.is_null() && !context.is_null();
        Self { signal, is_direct: installed.sa_sigaction == ENTRY as usize, has_details, info, context }
    }

    /// Whether an instruction raised the signal, and will do so again when the handler returns.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(self.signal, libc::SIGSEGV | libc::SIGBUS | libc::SIGFPE | libc::SIGILL)
            && self.has_details
            // SAFETY: with `SA_SIGINFO`, the kernel has filled `info` in.
            && unsafe { (*self.info).si_code } > 0
            // SAFETY: as above. This code reports damaged memory that has not been touched yet.
            && (self.signal, unsafe { (*self.info).si_code }) != (libc::SIGBUS, libc::BUS_MCEERR_AO)
    }

    /// Whether the fault lies next to the stack pointer.
    pub(crate) fn is_stack_overflow(&self) -> bool {
        const BELOW: usize = 64 * 1024;
        const ABOVE: usize = 4096;
        if self.signal != libc::SIGSEGV || !self.is_fault() {
            return false;
        }
        // SAFETY: a fault has its details, which are its address and the thread's registers.
        let (address, context) = unsafe { ((*self.info).si_addr().addr(), self.context.cast::<libc::ucontext_t>()) };
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        let pointer = Some(unsafe { (*context).uc_mcontext.gregs[libc::REG_RSP as usize] } as usize);
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        let pointer = Some(unsafe { (*context).uc_mcontext.sp } as usize);
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let pointer = None::<usize>.filter(|_| !context.is_null());
        pointer.is_some_and(|pointer| address.wrapping_sub(pointer).wrapping_add(BELOW) < BELOW + ABOVE)
    }

    /// Calls the handler that the program had, if any. That may never return, so callers must hold no guard.
    pub(crate) fn pass_on(&self) {
        let (handler, flags) = &PREVIOUS[self.signal as usize];
        let (handler, flags) = (handler.load(SeqCst), flags.load(SeqCst));
        if Disposition::of_handler(handler) != Disposition::Others {
            return;
        }
        if flags & libc::SA_RESETHAND != 0 && self.is_direct {
            set_action(self.signal, libc::SIG_DFL, 0);
        }
        // SAFETY: the program installed this function, and its flags say which of the two signatures it has.
        unsafe {
            if flags & libc::SA_SIGINFO == 0 {
                transmute::<usize, unsafe extern "C-unwind" fn(Signal)>(handler)(self.signal);
            } else {
                transmute::<usize, Handler>(handler)(self.signal, self.info, self.context);
            }
        }
    }

    /// Makes the signal pending on this thread again, and leaves it blocked when the handler returns.
    pub(crate) fn defer(&self) -> bool {
        if !self.is_direct || !self.has_details {
            return false;
        }
        // For a handler with `SA_NODEFER`.
        set_blocked(bit(self.signal), true);
        // SAFETY: the kernel has filled both in, and takes the thread's mask from the context when the handler returns.
        unsafe {
            let (process, thread) = (std::process::id(), super::os::thread_id());
            libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, self.signal, self.info) == 0
                && libc::sigaddset(&raw mut (*self.context.cast::<libc::ucontext_t>()).uc_sigmask, self.signal) == 0
        }
    }

    /// Lets the default action happen once the handler returns, so that a core dump shows the program's registers.
    pub(crate) fn repeat_by_default(&self) {
        set_action(self.signal, libc::SIG_DFL, 0);
        if !self.is_fault() {
            // SAFETY: `raise` touches no memory.
            unsafe { libc::raise(self.signal) };
        }
    }
}

/// Takes the signal's default action now.
pub(crate) fn die_of(signal: Signal) {
    set_action(signal, libc::SIG_DFL, 0);
    with_unblocked(&[signal], || {
        // SAFETY: `raise` touches no memory.
        unsafe { libc::raise(signal) };
    });
}

/// Has the kernel send the signal to this process again and again. False if it refuses.
pub(crate) fn send_every(period: Duration, signal: Signal) -> bool {
    let period = super::os::timespec(period);
    let (schedule, mut timer): (_, c_int) = (libc::itimerspec { it_interval: period, it_value: period }, 0);
    // SAFETY: zeros are a valid `sigevent`, and all pointers are to locals. The C library's wrapper may allocate.
    unsafe {
        let mut event: libc::sigevent = zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, signal);
        libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &raw const event, &raw mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const schedule, null::<c_void>()) == 0
    }
}

/// The preloaded library stands in for the C library's function, so this asks the kernel.
fn with_mask<R>(set: u64, is_blocked: bool, work: impl FnOnce() -> R) -> R {
    struct Restore(u64);
    impl Drop for Restore {
        fn drop(&mut self) {
            change_mask(libc::SIG_SETMASK, self.0);
        }
    }
    let _before = Restore(set_blocked(set, is_blocked));
    work()
}

pub(crate) fn with_all_blocked<R>(work: impl FnOnce() -> R) -> R {
    // The C library needs its own signals on every thread, as for `setuid`.
    let of_c_library: u64 = (libc::SIGSYS + 1..libc::SIGRTMIN()).map(bit).sum();
    with_mask(!of_c_library, true, work)
}

pub(crate) fn with_unblocked<R>(signals: &[Signal], work: impl FnOnce() -> R) -> R {
    with_mask(signals.iter().copied().map(bit).sum(), false, work)
}

/// The signals that this thread blocks now.
pub(crate) fn blocked() -> impl Iterator<Item = Signal> {
    let mask = set_blocked(0, true);
    (1..=libc::SIGRTMAX()).filter(move |&signal| mask & bit(signal) != 0)
}

/// False only if this thread cannot be in any signal's handler, which blocks its signal unless it has `SA_NODEFER`.
pub(crate) fn any_handler_may_be_running() -> bool {
    blocked().next().is_some() || (1..=libc::SIGRTMAX()).any(|signal| action(signal).sa_flags & libc::SA_NODEFER != 0)
}

/// Makes a write to a closed pipe or past `ulimit -f` a plain error, where it would kill the process.
pub(crate) fn without_write_signals(work: &mut dyn FnMut()) {
    const SIGNALS: [Signal; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    let pending = || {
        let mut set = 0_u64;
        // SAFETY: the kernel's set is one word.
        unsafe { libc::syscall(libc::SYS_rt_sigpending, &raw mut set, size_of_val(&set)) };
        set
    };
    // Only these are unblocked again, since the work may change the mask too.
    let added = SIGNALS.map(bit).iter().sum::<u64>();
    let added = added & !set_blocked(added, true);
    let programs = pending();
    work();
    let ours = pending() & !programs;
    for set in SIGNALS.map(|signal| ours & bit(signal)).into_iter().filter(|&set| set != 0) {
        let now = super::os::timespec(Duration::ZERO);
        // SAFETY: the set and the time are valid. The C library's function is a cancellation point.
        unsafe { libc::syscall(libc::SYS_rt_sigtimedwait, &raw const set, 0_usize, &raw const now, size_of_val(&set)) };
    }
    set_blocked(added, false);
}

/// The signal in the kernel's form of a set.
pub(crate) fn bit(signal: Signal) -> u64 {
    1 << (signal - 1)
}

/// Changes this thread's mask by a set in the kernel's form, and gives the mask that it had.
pub(crate) fn set_blocked(set: u64, is_blocked: bool) -> u64 {
    change_mask(if is_blocked { libc::SIG_BLOCK } else { libc::SIG_UNBLOCK }, set)
}

fn change_mask(how: c_int, set: u64) -> u64 {
    let mut before = 0_u64;
    // SAFETY: the kernel's set is one word.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const set, &raw mut before, size_of_val(&set)) };
    before
}
