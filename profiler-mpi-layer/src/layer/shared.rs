//! State that all threads share, locked only if the program may call MPI from several at once.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

const UNDECIDED: u8 = 0;
const SERIAL: u8 = 1;
const CONCURRENT: u8 = 2;

static CALLS: AtomicU8 = AtomicU8::new(UNDECIDED);

/// Notes a thread level that MPI has granted. Once calls may be concurrent, they stay so.
pub fn set_thread_level(concurrent: bool) {
    CALLS.fetch_max(if concurrent { CONCURRENT } else { SERIAL }, Relaxed);
}

#[inline]
pub fn calls_may_overlap() -> bool {
    CALLS.load(Relaxed) != SERIAL
}

/// A value that is used only inside MPI calls that are subject to the thread level.
pub struct Shared<T> {
    lock: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: `with` takes the lock, unless the program has promised MPI to order its calls itself.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self { lock: Mutex::new(()), value: UnsafeCell::new(value) }
    }

    /// `action` must neither call MPI nor drop anything that does: it returns such values instead.
    #[inline(always)]
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        if calls_may_overlap() {
            return self.with_lock(action);
        }
        // SAFETY: the program orders its MPI calls itself, and without calling MPI `action` cannot come back here.
        action(unsafe { &mut *self.value.get() })
    }

    /// Kept apart, so that the usual way stays a straight line.
    #[cold]
    #[inline(never)]
    fn with_lock<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let _guard = self.lock.lock();
        // SAFETY: the lock is held, and once calls may overlap every thread takes it.
        action(unsafe { &mut *self.value.get() })
    }
}

/// Whether `MPI_COMM_WORLD` may be used. In a program that only has sessions, it never may.
pub static HAS_WORLD: AtomicBool = AtomicBool::new(false);
pub static IS_TRACING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_tracing() -> bool {
    IS_TRACING.load(Relaxed)
}
