//! Words that have a mapping to themselves, for the life of the process.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::heap::{self, PAGE};

fn words(count: usize, sharing: i32) -> Option<&'static [AtomicU64]> {
    let start = std::ptr::with_exposed_provenance_mut(heap::map(count * size_of::<u64>(), sharing)?);
    // SAFETY: the mapping is fresh, aligned, full of zeros and never unmapped.
    unsafe {
        libc::madvise(start, count * size_of::<u64>(), libc::MADV_NOHUGEPAGE);
        Some(std::slice::from_raw_parts(start.cast(), count))
    }
}

/// Zeros that take memory only once they are written.
pub(crate) fn lazy_words(count: usize) -> Option<&'static [AtomicU64]> {
    words(count, libc::MAP_PRIVATE)
}

/// Zeros that children of `fork` write to as well.
pub(crate) fn shared_words(count: usize) -> Option<&'static [AtomicU64]> {
    words(count, libc::MAP_SHARED)
}

/// Gives the whole pages in a part of some [`lazy_words`] back to the system. They hold zeros again.
pub(crate) fn discard(words: &[AtomicU64], part: Range<usize>) {
    const STEP: usize = PAGE / size_of::<u64>();
    if let Some(whole @ [_, ..]) = words.get(part.start.next_multiple_of(STEP)..part.end / STEP * STEP) {
        // SAFETY: the pages lie within the slice, whose atomics may change at any time.
        unsafe { libc::madvise(whole.as_ptr().cast_mut().cast(), size_of_val(whole), libc::MADV_DONTNEED) };
    }
}
