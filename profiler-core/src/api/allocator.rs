//! The allocator wrapper that gives each timer its allocations.

use std::alloc::{GlobalAlloc, Layout, System};

/// Wraps a global allocator, and adds the metrics `ALLOCATIONS` and `ALLOCATED_BYTES` to the profile.
///
/// A reallocation counts as one allocation of the new size. Freeing subtracts nothing.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: rtau::Allocator = rtau::Allocator::new(std::alloc::System);
/// ```
pub struct Allocator<A = System>(A);

impl<A> Allocator<A> {
    /// `inner` does the work.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

#[inline]
#[cfg_attr(not(feature = "enable"), expect(unused_variables))]
fn counted(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(feature = "enable")]
    if !block.is_null() {
        let totals = crate::runtime::thread::current().map(|thread| &thread.gauge.tallies);
        crate::services::counters::tallies::count_allocation(totals, bytes);
    }
    block
}

// SAFETY: every call goes to `A` unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        counted(unsafe { self.0.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        counted(unsafe { self.0.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        counted(unsafe { self.0.realloc(block, layout, new_size) }, new_size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { self.0.dealloc(block, layout) }
    }
}
