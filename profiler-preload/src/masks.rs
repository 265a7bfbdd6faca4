//! Keeps samples coming in a thread that blocks all signals, and the signal that takes them out of its `sigwait`.

use std::ffi::c_int;

use libc::sigset_t;
use rtau::__private::preload::WITNESS;

use crate::loader::hidden;
use crate::runtime::{keeping_errno, settled_host};

type SetMask = unsafe extern "C" fn(c_int, *const sigset_t, *mut sigset_t) -> c_int;

/// # Safety
/// The arguments must be those of `sigprocmask`.
unsafe fn set_mask(real: SetMask, how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: each set is the caller's, or a copy. A call that succeeds has filled `old` in.
    unsafe {
        let spared = |set: &sigset_t| {
            let signal =
                (libc::sigismember(set, WITNESS) == 1).then(|| keeping_errno(|| settled_host().sampling_signal()));
            signal.filter(|&signal| signal != 0)
        };
        let mut copy = new.as_ref().copied();
        if let Some(set) = copy.as_mut().filter(|_| how != libc::SIG_UNBLOCK) {
            spared(set).map(|signal| libc::sigdelset(set, signal));
        }
        let mut unwanted: sigset_t = std::mem::zeroed();
        let old = if old.is_null() { &raw mut unwanted } else { old };
        let status = real(how, copy.as_ref().map_or(new, std::ptr::from_ref), old);
        if status == 0 {
            spared(&*old).map(|signal| libc::sigaddset(old, signal));
        }
        status
    }
}

macro_rules! masks {
    ($($name:ident)*) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
                // SAFETY: this is its signature, and the arguments are the caller's.
                unsafe { hidden!(stringify!($name), SetMask).map_or(-1, |real| set_mask(real, how, new, old)) }
            }
        )*

        /// Looks the real functions up, which would not be safe if the first call came from a handler.
        pub fn prepare() {
            // SAFETY: without sets, the calls change nothing.
            unsafe { $($name(libc::SIG_BLOCK, std::ptr::null(), std::ptr::null_mut());)* }
        }
    };
}

masks!(sigprocmask pthread_sigmask);
