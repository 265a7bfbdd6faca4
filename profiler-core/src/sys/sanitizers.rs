//! What a program's sanitizers must be told, since they do not see rtau's own memory and its atomics.

use std::ffi::c_void;
use std::sync::OnceLock;

use super::image;

struct Sanitizers {
    add_leak_root: Option<unsafe extern "C" fn(*const c_void, usize)>,
    ignore_accesses: Option<[extern "C" fn(); 2]>,
}

static FOUND: OnceLock<Sanitizers> = OnceLock::new();

/// To be called as the runtime starts, or before.
pub(crate) fn find() {
    // SAFETY: these are the functions' signatures.
    FOUND.get_or_init(|| unsafe {
        let pair = [c"__tsan_ignore_thread_begin", c"__tsan_ignore_thread_end"]
            .map(|name| image::find(libc::RTLD_DEFAULT, name));
        Sanitizers {
            add_leak_root: image::find(libc::RTLD_DEFAULT, c"__lsan_register_root_region"),
            ignore_accesses: pair[0].zip(pair[1]).map(Into::into),
        }
    });
}

/// Has LeakSanitizer search memory for pointers. It must stay mapped.
pub(super) fn add_leak_root(start: usize, bytes: usize) {
    if let Some(add) = FOUND.get().and_then(|found| found.add_leak_root) {
        // SAFETY: the function only notes the range.
        unsafe { add(std::ptr::without_provenance(start), bytes) };
    }
}

/// While this lives, ThreadSanitizer overlooks the thread's `memcpy`, `read` and the like, which it takes for races
/// when a block of rtau's heap has gone from one thread to another.
pub(crate) struct Overlooked(Option<extern "C" fn()>);

impl Overlooked {
    #[inline]
    pub(crate) fn begin() -> Self {
        Self(FOUND.get().and_then(|found| found.ignore_accesses).map(|[begin, end]| (begin(), end).1))
    }
}

impl Drop for Overlooked {
    #[inline]
    fn drop(&mut self) {
        self.0.inspect(|end| end());
    }
}
