//! Stacks of rtau's own: for work that is more than recording, and for signal handlers.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use super::os::{self, ThreadEndHook};
use super::sanitizers::Overlooked;
use super::{heap, signal};

const WORK_STACK: Layout = Layout::new::<[u128; (1 << 20) / 16]>();
/// A handler of the program's may run on it too.
const SIGNAL_STACK: Layout = Layout::new::<[u128; (256 << 10) / 16]>();

/// Where the calling function's frame ends. What it calls lies below.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it copies a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    (pointer = std::ptr::from_ref(std::hint::black_box(&std::mem::MaybeUninit::<u8>::uninit())).addr());
    pointer
}

/// Runs work in the middle of the program's code, whose stack may be tiny. `errno` stays, the thread is not cancelled,
/// a write that fails raises no signal, and a panic gives `None`.
pub(crate) fn on_own_stack<R>(work: impl FnOnce() -> R) -> Option<R> {
    let (mut work, mut result) = (Some(work), None);
    run_on_own_stack(&mut || result = work.take().map(|work| work()));
    result
}

#[inline(never)]
fn run_on_own_stack(work: &mut dyn FnMut()) {
    let _overlooked = Overlooked::begin();
    let mut run = || {
        let mut work: &mut dyn FnMut() = &mut || signal::without_write_signals(&mut *work);
        // SAFETY: `call` gets what it expects, and the stack is unused and aligned.
        with_stack(|top| unsafe { switch((&raw mut work).cast(), call, top) }).unwrap_or_else(|| {
            // SAFETY: as above.
            unsafe { call((&raw mut work).cast()) }
        });
    };
    // Once a handler has left its stack, the kernel takes that for free, and would start the next handler there.
    let is_on_signal_stack = signal_stack().contains(&stack_pointer());
    os::keeping_errno_uncancelled(|| if is_on_signal_stack { signal::with_all_blocked(run) } else { run() });
}

/// Only switches the stack, for a caller that has all signals blocked. `None` if there is no memory for that.
pub(crate) fn on_spare_stack<R>(work: impl FnOnce() -> R) -> Option<R> {
    let (mut work, mut result, _overlooked) = (Some(work), None, Overlooked::begin());
    let mut work: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    // SAFETY: `call` gets what it expects, and the stack is unused and aligned.
    with_stack(|top| unsafe { switch((&raw mut work).cast(), call, top) });
    result
}

/// Runs work that opens files, although the program may have used up its descriptors. `None` after a panic.
pub fn with_free_descriptors<R>(work: impl FnOnce() -> R) -> Option<R> {
    let (mut work, mut result) = (Some(work), None);
    run_with_free_descriptors(&mut || result = work.take().map(|work| work()));
    result
}

/// The work then runs on a thread with a copy of the table of descriptors, in which some can be closed. That borrows
/// the thread-local storage of this one, which waits.
#[inline(never)]
fn run_with_free_descriptors(work: &mut dyn FnMut()) {
    const NEEDED: usize = 4;
    unsafe extern "C" {
        /// Sanitizers stand in for the function's usual name.
        #[cfg_attr(target_env = "gnu", link_name = "__clone")]
        fn clone(
            body: unsafe extern "C" fn(*mut c_void) -> i32,
            top: *mut u8,
            flags: i32,
            data: *mut c_void,
            ...
        ) -> i32;
    }
    unsafe extern "C" fn body(work: *mut c_void) -> i32 {
        // SAFETY: the descriptors are this thread's copies, and `work` is the one below.
        unsafe {
            (3..3 + 4 * NEEDED).for_each(|descriptor| _ = libc::syscall(libc::SYS_close, descriptor));
            call(work);
        }
        0
    }
    let flags = libc::CLONE_VM | libc::CLONE_FS | libc::CLONE_SIGHAND | libc::CLONE_THREAD | libc::CLONE_VFORK;
    // SAFETY: each of these is a new descriptor, which is closed at once.
    let has_enough = unsafe {
        let probes = [(); NEEDED].map(|()| libc::syscall(libc::SYS_eventfd2, 0, libc::EFD_CLOEXEC));
        probes.iter().filter(|&&probe| probe >= 0 && libc::syscall(libc::SYS_close, probe) == 0).count() == NEEDED
    };
    let mut work = work;
    // SAFETY: the stack is unused, and `CLONE_VFORK` holds this thread until the other has ended.
    let borrow = |top| signal::with_all_blocked(|| unsafe { clone(body, top, flags, (&raw mut work).cast()) } > 0);
    if has_enough || with_stack(borrow) != Some(true) {
        work();
    }
}

/// Lends the top of a stack.
fn with_stack<R>(borrower: impl FnOnce(*mut u8) -> R) -> Option<R> {
    let stack = Some(heap::allocate(WORK_STACK)).filter(|stack| !stack.is_null())?;
    let result = borrower(stack.wrapping_add(WORK_STACK.size()));
    // SAFETY: the borrower has returned.
    unsafe { heap::free(stack, WORK_STACK) };
    Some(result)
}

/// # Safety
/// `work` must point at a `&mut dyn FnMut()`.
unsafe extern "C" fn call(work: *mut c_void) {
    // SAFETY: the caller's promise.
    let _ = catch_unwind(AssertUnwindSafe(|| unsafe { (*work.cast::<&mut dyn FnMut()>())() }));
}

/// Calls `body(data)` with the stack pointer at `top`. Debuggers find their way back through the frame pointer.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C" fn switch(data: *mut c_void, body: unsafe extern "C" fn(*mut c_void), top: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp; mov rbp, rsp",
        ".cfi_def_cfa rbp, 16; .cfi_offset rbp, -16",
        "mov rsp, rdx; call rsi",
        "mov rsp, rbp; pop rbp; ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!; mov x29, sp",
        ".cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
        "mov sp, x2; blr x1",
        "mov sp, x29; ldp x29, x30, [sp], #16; ret",
        ".cfi_endproc",
    );
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe fn switch(data: *mut c_void, body: unsafe extern "C" fn(*mut c_void), _top: *mut u8) {
    // SAFETY: the caller made the two for each other.
    unsafe { body(data) }
}

/// The calling thread's stack for signal handlers. Empty if it has none.
pub(crate) fn signal_stack() -> Range<usize> {
    let mut stack = libc::stack_t { ss_sp: null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: the call only writes to `stack`.
    unsafe { libc::syscall(libc::SYS_sigaltstack, null::<c_void>(), &raw mut stack) };
    stack.ss_sp.addr()..stack.ss_sp.addr() + stack.ss_size
}

fn set_signal_stack(ss_sp: *mut c_void, ss_flags: i32) -> bool {
    let stack = libc::stack_t { ss_sp, ss_flags, ss_size: SIGNAL_STACK.size() };
    // SAFETY: the memory is ours until the stack is disabled.
    unsafe { libc::syscall(libc::SYS_sigaltstack, &raw const stack, null::<c_void>()) == 0 }
}

/// Gives this thread a stack for handlers, without which none can run after a stack overflow. False if it has one.
pub(crate) fn provide_signal_stack() -> bool {
    static AT_THREAD_END: OnceLock<Option<ThreadEndHook>> = OnceLock::new();
    extern "C" fn take_back(stack: *mut c_void) {
        if signal_stack().start != stack.addr() || set_signal_stack(null_mut(), libc::SS_DISABLE) {
            // SAFETY: the thread no longer has this stack, and is ending.
            unsafe { heap::free(stack.cast(), SIGNAL_STACK) };
        }
    }
    let Some(hook) = AT_THREAD_END.get_or_init(|| ThreadEndHook::new(take_back)) else { return false };
    let stack =
        if signal_stack().is_empty() && !heap::has_run_out() { heap::allocate(SIGNAL_STACK) } else { null_mut() };
    let is_set = !stack.is_null() && set_signal_stack(stack.cast(), 0);
    if is_set {
        hook.arm_for_this_thread(stack.cast());
    }
    is_set
}
