//! Keeps an asynchronous cancellation, which can come between any two instructions, out of the profiler's work.
//!
//! Unwinding from the middle of a function that has a landing pad aborts, so this code calls no generic function.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::loader::hidden;

const DEFERRED: c_int = 0;
pub const ASYNCHRONOUS: c_int = 1;

/// A cancellation may unwind the thread from it.
type SetType = unsafe extern "C-unwind" fn(c_int, *mut c_int) -> c_int;

/// The C library's `pthread_setcanceltype`, once the program has called it.
static SET_TYPE: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
fn known() -> Option<SetType> {
    // SAFETY: it is 0 or that function.
    unsafe { std::mem::transmute(SET_TYPE.load(Relaxed)) }
}

/// The C library's `pthread_setcanceltype`.
#[inline(always)]
pub fn setter() -> Option<SetType> {
    if SET_TYPE.load(Relaxed) == 0 {
        // SAFETY: this is its signature.
        SET_TYPE.store(unsafe { hidden!("pthread_setcanceltype", SetType) }? as usize, Relaxed);
    }
    known()
}

/// Changes the type, not the state: some versions of glibc lose `PTHREAD_CANCELED` when the state is restored.
#[inline(always)]
pub fn put_off<R: Copy>(work: impl FnOnce() -> R + Copy) -> R {
    let Some(set_type) = known() else { return work() };
    let mut before = DEFERRED;
    // SAFETY: `before` is writable.
    unsafe { set_type(DEFERRED, &raw mut before) };
    let result = work();
    // SAFETY: as above.
    unsafe { set_type(before, &raw mut before) };
    result
}
