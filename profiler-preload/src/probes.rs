//! Keeps `dlsym` from finding the stub of a function that the process would not have without this library.
//!
//! mpi4py, for one, looks up `MPI_Get_version` to learn whether an MPI is loaded. PerfStubs looks for its tool this
//! way, and is shown ours.

use std::ffi::{CStr, c_char, c_void};

use crate::annotations::perfstubs;
use crate::loader::{self, Library};
use crate::runtime::keeping_errno;
use crate::stubs::OPTIONAL;

/// Returned in two registers.
#[repr(C)]
struct Lookup {
    scope: *mut c_void,
    dlsym: loader::Dlsym,
}

/// It jumps to the real function, whose answer depends on the address that it is called from.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(scope: *mut c_void, name: *const c_char) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("push rsi", "call {}", "pop rsi", "mov rdi, rax", "jmp rdx", sym redirect);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x1, x30, [sp, #-16]!",
        "bl {}",
        "mov x17, x1",
        "ldp x1, x30, [sp], #16",
        "br x17",
        sym redirect,
    );
}

/// Sends the lookup of a missing function to the C library, where it fails with a proper error.
unsafe extern "C" fn redirect(scope: *mut c_void, name: *const c_char) -> Lookup {
    // No library call for other names: sanitizers and allocators come here before they can serve one.
    // SAFETY: the name ends in a NUL, at which the comparison ends.
    let starts_with =
        |prefix: &[u8]| prefix.iter().enumerate().all(|(at, &byte)| unsafe { *name.add(at) } as u8 == byte);
    if !name.is_null() && starts_with(perfstubs::PREFIX) && keeping_errno(perfstubs::is_served) {
        return Lookup { scope, dlsym: perfstubs::find };
    }
    let is_optional = !name.is_null() && OPTIONAL.into_iter().any(starts_with);
    // SAFETY: as above.
    let elsewhere = is_optional.then(|| keeping_errno(|| scope_without(scope, unsafe { CStr::from_ptr(name) })));
    Lookup { scope: elsewhere.flatten().map_or(scope, |library| library.0.as_ptr()), dlsym: loader::real_dlsym() }
}

fn scope_without(scope: *mut c_void, name: &CStr) -> Option<Library> {
    // SAFETY: the program has passed this scope to `dlsym`.
    unsafe { loader::find_in(scope, name) }.filter(|&found| loader::is_ours(found))?;
    // The program's own handle does not lead to libraries that were loaded for one module's use.
    let is_of_program = Library::if_loaded("".as_ref()).is_some_and(|program| program.0.as_ptr() == scope);
    let real = if is_of_program { loader::find_next(name) } else { loader::find_anywhere_else(name) };
    if real.is_some() { None } else { Library::if_loaded("libc.so.6".as_ref()) }
}
