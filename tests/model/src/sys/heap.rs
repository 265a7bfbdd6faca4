//! Stands in for the runtime's heap, which is no part of the check.

pub(super) fn carve(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the size is not zero.
    unsafe { std::alloc::alloc(std::alloc::Layout::from_size_align(size, align).unwrap()) }
}
