//! Keeps this library away from the program's `malloc`, inside which a hook may be running.
//!
//! Rust's code uses rtau's heap. The few functions of the C library that it needs and that allocate are replaced here,
//! for this library alone: `build.rs` has the linker send calls of `x` to `__wrap_x`.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use rtau::__private::preload::Heap;

#[global_allocator]
static HEAP: Heap = Heap;

/// A `DIR`. The kernel's entries have the layout of `dirent64`.
#[repr(C)]
struct Directory {
    entries: [u64; 1024],
    descriptor: c_int,
    next: usize,
    end: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_opendir(path: *const c_char) -> Option<Box<Directory>> {
    // SAFETY: the path is the caller's.
    let descriptor = unsafe { libc::open(path, libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC) };
    (descriptor >= 0).then(|| __wrap_fdopendir(descriptor))
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_fdopendir(descriptor: c_int) -> Box<Directory> {
    Box::new(Directory { entries: [0; _], descriptor, next: 0, end: 0 })
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_dirfd(directory: &Directory) -> c_int {
    directory.descriptor
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_readdir64(Directory { entries, descriptor, next, end }: &mut Directory) -> *mut libc::dirent64 {
    // SAFETY: the kernel writes at most the buffer's bytes, as whole aligned entries that each give their length.
    unsafe {
        if next == end {
            let bytes = libc::syscall(libc::SYS_getdents64, *descriptor, entries.as_mut_ptr(), size_of_val(entries));
            let Ok(bytes @ 1..) = usize::try_from(bytes) else { return null_mut() };
            (*next, *end) = (0, bytes);
        }
        let entry = entries.as_mut_ptr().byte_add(*next).cast::<libc::dirent64>();
        *next += usize::from((*entry).d_reclen);
        entry
    }
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_closedir(directory: Box<Directory>) -> c_int {
    // SAFETY: the descriptor is the directory's own.
    unsafe { libc::close(directory.descriptor) }
}

/// The real one also takes the loader's lock. No thread-local of this library has more to free than a few bytes.
#[unsafe(no_mangle)]
extern "C" fn __wrap___cxa_thread_atexit_impl(_: *mut c_void, _: *mut c_void, _: *mut c_void) -> c_int {
    0
}

// The loader's `__tls_get_addr` allocates once other libraries have come or gone. This one adds a fixed offset, and so
// makes the loader give the library a fixed place in every thread. Arm's descriptors then do the same by themselves.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".section .tbss.rtau_anchor, \"awT\", @nobits",
    "rtau_anchor: .zero 8",
    ".text",
    ".p2align 5",
    ".globl __tls_get_addr; .hidden __tls_get_addr; .type __tls_get_addr, @function",
    "__tls_get_addr: .cfi_startproc",
    "movq rtau_anchor@gottpoff(%rip), %rax",
    "subq $rtau_anchor@dtpoff, %rax",
    "addq 8(%rdi), %rax",
    "addq %fs:0, %rax",
    "ret; .cfi_endproc",
    options(att_syntax),
);
