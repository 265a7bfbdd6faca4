//! Locks that never allocate, and a hash that all processes agree on.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, PoisonError};

static HELD: AtomicUsize = AtomicUsize::new(0);

/// A lock that is held. The mutex is released before the count falls.
pub struct Guard<'a, T>(MutexGuard<'a, T>, Counted);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        HELD.fetch_sub(1, SeqCst);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// For what the whole process shares. A lock whose holder panicked is as good as any: the profiler carries on.
pub fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    HELD.fetch_add(1, SeqCst);
    Guard(lock_of_thread(mutex), Counted)
}

/// For what belongs to one thread's recording, which a child of `fork` makes anew.
pub(crate) fn lock_of_thread<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// In a child of `fork`, such a [`lock`] would never be released.
pub(crate) fn any_lock_is_held() -> bool {
    HELD.load(SeqCst) > 0
}

/// The same in every process of one build.
pub(crate) fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
