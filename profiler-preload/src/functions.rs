//! The hooks that `-finstrument-functions` calls at both ends of every function.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use rtau::__private::Site;
use rtau::__private::preload::{self, AddressMap, Handle};

use crate::{cancellation, runtime, start, symbols};

static TIMERS: AddressMap<Handle<Site>> = AddressMap::new();

static ENTER: AtomicPtr<()> = AtomicPtr::new(enter as *mut ());
static EXIT: AtomicPtr<()> = AtomicPtr::new(exit as *mut ());

/// Puts the caller's stack pointer in place of the call site.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __cyg_profile_func_enter(function: *const c_void, call_site: *const c_void) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(".cfi_startproc", "lea rsi, [rsp + 8]", "jmp [rip + {0}]", ".cfi_endproc", sym ENTER);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(".cfi_startproc", "mov x1, sp", "adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", ".cfi_endproc", sym ENTER);
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __cyg_profile_func_exit(function: *const c_void, call_site: *const c_void) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(".cfi_startproc", "jmp [rip + {0}]", ".cfi_endproc", sym EXIT);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(".cfi_startproc", "adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", ".cfi_endproc", sym EXIT);
}

extern "C" fn enter(function: usize, stack_pointer: usize) {
    if let Some(timer) = TIMERS.get(function).or_else(|| add_timer(function)) {
        runtime::settled_host().start(timer, stack_pointer);
    }
}

/// Another thread's `dlclose` can have had the timer forgotten since the enter.
extern "C" fn exit(function: usize) {
    if let Some(timer) = TIMERS.get(function).or_else(|| add_timer(function)) {
        runtime::settled_host().stop(timer);
    }
}

#[cold]
#[inline(never)]
extern "C" fn add_timer(address: usize) -> Option<Handle<Site>> {
    let host = start::may_record().then(runtime::host)?;
    let add = || {
        let function = symbols::function_at(address);
        let (file, line) = function.source.unwrap_or_default();
        host.timer(&*function.name, "TAU_DEFAULT", &*file, line).inspect(|&timer| TIMERS.insert(address, timer))
    };
    runtime::keeping_errno(|| host.uncharged(add)?.inspect(|_| preload::take_part()))
}

/// Whether an instrumented function has run.
pub fn any() -> bool {
    !TIMERS.is_empty()
}

/// The hooks pay for asynchronous cancellation only in a program that uses it.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_setcanceltype(kind: c_int, before: *mut c_int) -> c_int {
    extern "C-unwind" fn enter_uncancelled(function: usize, stack_pointer: usize) {
        cancellation::put_off(|| enter(function, stack_pointer));
    }
    extern "C-unwind" fn exit_uncancelled(function: usize) {
        cancellation::put_off(|| exit(function));
    }
    let Some(real) = cancellation::setter() else { return libc::EINVAL };
    if kind == cancellation::ASYNCHRONOUS {
        ENTER.store(enter_uncancelled as *mut (), Relaxed);
        EXIT.store(exit_uncancelled as *mut (), Relaxed);
    }
    // SAFETY: the arguments are the caller's.
    unsafe { real(kind, before) }
}

/// The next library may be loaded at the same addresses, and its functions must not get these names.
pub fn forget_unloaded() {
    if any() {
        runtime::host().uncharged(|| {
            let is_gone = symbols::forget_unloaded();
            TIMERS.retain(|address| !is_gone(address));
        });
    }
}
