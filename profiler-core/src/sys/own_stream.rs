//! The calling thread's stream of kernel records, with its head one load away.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence};

use rtau_perf::kernel::Stream;

/// A position that no ring reaches, and that differs from [`NEVER_SEEN`].
static NO_HEAD: AtomicU64 = AtomicU64::new(u64::MAX - 1);

/// A position that [`ticks_and_head`] never gives.
pub(crate) const NEVER_SEEN: u64 = u64::MAX;

thread_local! {
    /// A destructor would run before the thread's last timers have stopped.
    static STREAM: ManuallyDrop<RefCell<Option<Arc<Stream>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
    /// `NO_HEAD`, or a word in the mapping of `STREAM`.
    static HEAD: Cell<*const AtomicU64> = const { Cell::new(&raw const NO_HEAD) };
}

/// Gives the thread's earlier stream.
pub(crate) fn replace(stream: Option<Arc<Stream>>) -> Option<Arc<Stream>> {
    forget_head();
    let earlier = STREAM.with(|own| own.replace(stream));
    find_head();
    earlier
}

/// A forked child lacks the mapping, and the program's fork handlers can run timers there before any of ours runs.
pub(crate) fn forget_head_while_forking() {
    // SAFETY: the handlers are safe functions.
    unsafe { libc::pthread_atfork(Some(forget_head), Some(find_head), None) };
}

extern "C" fn find_head() {
    HEAD.set(with(|stream| std::ptr::from_ref(stream.and_then(Stream::head_word).unwrap_or(&NO_HEAD))));
}

extern "C" fn forget_head() {
    HEAD.set(&raw const NO_HEAD);
    compiler_fence(SeqCst);
}

pub(crate) fn with<R>(consume: impl FnOnce(Option<&Stream>) -> R) -> R {
    STREAM.with(|own| consume(own.try_borrow().ok().as_ref().and_then(|own| own.as_deref())))
}

/// Reads the clock, and then the position up to which the kernel has written.
#[inline(always)]
pub(crate) fn ticks_and_head() -> (u64, u64) {
    let head = HEAD.get();
    let ticks = super::clock::raw_counter();
    compiler_fence(SeqCst);
    // SAFETY: `STREAM` keeps the mapping, and only this thread replaces it, after it has reset `HEAD`. So
    // does `fork`, and the preloaded library turns recording off in a child of `_Fork`.
    (ticks, unsafe { &*head }.load(Acquire))
}
