//! Defines functions as jumps through a slot, as in a procedure linkage table. A jump passes any arguments on untouched,
//! and leaves no frame on the stack.

use std::arch::naked_asm;
use std::ffi::{CStr, c_void};
use std::sync::atomic::AtomicPtr;

use crate::errno::keeping_errno;

/// The starts of the names of stubs whose functions a process may lack.
pub const OPTIONAL: [&[u8]; 6] = [b"MPI_", b"PMPI_", b"GOMP_", b"omp_set_", b"omp_test_", b"ompt_start_tool"];

/// Gives the function that a call goes on to.
pub type Resolve = fn(&'static Slot, Call) -> *mut c_void;

#[repr(C)]
pub struct Slot {
    /// Until this is changed, every call asks `resolve`.
    pub target: AtomicPtr<c_void>,
    /// For `resolve` to remember what it has looked up.
    pub known: [AtomicPtr<c_void>; 2],
    pub name: &'static CStr,
    resolve: Resolve,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub first_argument: *mut c_void,
    /// The caller's.
    pub stack_pointer: usize,
    pub return_address: usize,
}

impl Slot {
    pub const fn new(name: &'static CStr, resolve: Resolve) -> Self {
        let known = [const { AtomicPtr::new(std::ptr::null_mut()) }; 2];
        Self { target: AtomicPtr::new(resolve_and_jump as *mut c_void), known, name, resolve }
    }
}

/// Defines the function whose name is these strings joined, and gives its slot. The function leaves the slot's address
/// in a scratch register.
#[macro_export]
macro_rules! stub {
    ($resolve:expr; $($part:expr),+) => {{
        static SLOT: $crate::stubs::Slot = $crate::stubs::Slot::new($crate::c_name!($($part),+), $resolve);

        #[unsafe(naked)]
        #[unsafe(export_name = concat!($($part),+))]
        unsafe extern "C" fn stub() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("lea r11, [rip + {0}]", "jmp [r11]", sym SLOT);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("adrp x16, {0}", "add x16, x16, :lo12:{0}", "ldar x17, [x16]", "br x17", sym SLOT);
        }
        &SLOT
    }};
}
pub use crate::stub;

/// Keeps the registers that hold arguments meanwhile. No function with a stub takes a floating-point one.
#[unsafe(naked)]
unsafe extern "C" fn resolve_and_jump() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        // Seven words and the return address align the stack. `rax` counts for variadic functions.
        "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push rax",
        ".cfi_adjust_cfa_offset 56",
        "mov rsi, rdi; mov rdi, r11; lea rdx, [rsp + 64]; mov rcx, [rsp + 56]",
        "call {resolve}",
        "mov r11, rax",
        "pop rax; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
        ".cfi_adjust_cfa_offset -56",
        "jmp r11",
        ".cfi_endproc",
        resolve = sym resolve,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-80]!",
        ".cfi_def_cfa_offset 80; .cfi_offset x29, -80; .cfi_offset x30, -72",
        "mov x29, sp",
        "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]",
        "mov x1, x0; mov x0, x16; add x2, sp, #80; mov x3, x30",
        "bl {resolve}",
        "mov x17, x0",
        "ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]",
        "ldp x29, x30, [sp], #80",
        "br x17",
        ".cfi_endproc",
        resolve = sym resolve,
    );
}

extern "C-unwind" fn resolve(
    slot: &'static Slot,
    first_argument: *mut c_void,
    stack_pointer: usize,
    return_address: usize,
) -> *mut c_void {
    keeping_errno(|| (slot.resolve)(slot, Call { first_argument, stack_pointer, return_address }))
}
