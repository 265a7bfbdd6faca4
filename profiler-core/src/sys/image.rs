//! The executable or shared library that holds this code.

use std::alloc::{Layout, alloc, dealloc, realloc};
use std::ffi::{CStr, c_void};
use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static HAS_PRELOADED_LIBRARY: AtomicBool = AtomicBool::new(false);

/// Whether rtau's preloaded library is in this process, and so sees to MPI and to `dlclose`.
pub(crate) fn preloaded_library_is_loaded() -> bool {
    HAS_PRELOADED_LIBRARY.load(Relaxed)
}

pub(crate) fn note_preloaded_library() {
    HAS_PRELOADED_LIBRARY.store(true, Relaxed);
}

/// A function by its name, in one of `dlsym`'s scopes. It leaves no error for the program's `dlerror` to find.
///
/// # Safety
/// `F` must be the function's type.
pub(crate) unsafe fn find<F>(scope: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the name ends in a NUL, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(scope, name.as_ptr());
        libc::dlerror();
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// The definition that the one in this file hides.
///
/// # Safety
/// `F` must be the function's type.
pub unsafe fn find_next<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    unsafe { find(libc::RTLD_NEXT, name) }
}

/// Calls the global allocator a few times. The sizes stay below that at which glibc's `malloc` retunes itself.
pub(crate) fn exercise_global_allocator() {
    let (small, large) = (Layout::new::<[u64; 8]>(), Layout::new::<[u64; 4096]>());
    // SAFETY: no size is zero, and the block is freed with the layout that it has by then.
    unsafe {
        let block = black_box(alloc(small));
        if !block.is_null() {
            let grown = black_box(realloc(block, small, large.size()));
            if grown.is_null() { dealloc(block, small) } else { dealloc(grown, large) }
        }
    }
}

/// If this code is in a shared library, keeps that loaded for good and returns true.
pub(crate) fn pin_if_shared_library() -> bool {
    // SAFETY: zeros are a valid `Dl_info`. `dladdr` only compares the address, and gives a name that ends in a NUL.
    unsafe {
        let (mut ours, mut executable): (libc::Dl_info, libc::Dl_info) = std::mem::zeroed();
        let is_library = libc::dladdr(pin_if_shared_library as *const c_void, &mut ours) != 0
            && libc::dladdr(libc::getauxval(libc::AT_PHDR) as *const c_void, &mut executable) != 0
            && ours.dli_fbase != executable.dli_fbase;
        if is_library {
            libc::dlopen(ours.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
        is_library
    }
}

/// What glibc takes from the top of each new thread's stack.
pub(super) fn thread_local_bytes() -> usize {
    const UNKNOWN: usize = 7 << 20;
    type Ask = unsafe extern "C" fn(*mut usize, *mut usize);
    static BYTES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    // SAFETY: this is its signature, and both words are writable.
    *BYTES.get_or_init(|| unsafe {
        let (mut size, mut alignment) = (UNKNOWN, 0);
        find::<Ask>(libc::RTLD_DEFAULT, c"_dl_get_tls_static_info").inspect(|ask| ask(&mut size, &mut alignment));
        size + alignment
    })
}

/// Only glibc tells exit handlers the status.
pub(crate) fn call_with_exit_status(hook: extern "C" fn(i32, *mut c_void)) {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn on_exit(hook: extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
        }
        // SAFETY: the hook is a safe function, and its code stays loaded.
        unsafe { on_exit(hook, std::ptr::null_mut()) };
    }
    #[cfg(not(target_env = "gnu"))]
    let _ = hook;
}

/// Whether Open MPI is loaded with no wrapper round its `MPI_Init`, which is then an alias of `PMPI_Init`.
pub(crate) fn has_unwrapped_open_mpi() -> bool {
    // SAFETY: the name ends in a NUL.
    let address = |name: &CStr| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    !address(c"ompi_mpi_comm_world").is_null() && address(c"MPI_Init") == address(c"PMPI_Init")
}
