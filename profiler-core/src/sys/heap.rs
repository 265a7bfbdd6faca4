//! Memory from rtau's own mappings. It takes no lock, so it can be used inside the program's `malloc`, in a signal
//! handler and in a child of `fork`, and it survives whatever the program does to its heap.
//!
//! Blocks are powers of two, and freed ones wait in a list for each size. A reserve is mapped at the start. Once the
//! system refuses more, half of it is for recording and the rest for the last save.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::sanitizers;

const SMALLEST: usize = 16;
/// Larger blocks go back to the system.
const LARGEST_KEPT: usize = 1 << 20;
/// What small blocks are cut from.
const CHUNK: usize = 256 << 10;
const RESERVE: usize = 16 << 20;
/// No system has larger pages.
pub(crate) const PAGE: usize = 64 << 10;

/// Each is the first block's address, below a count of changes. A thread that was held up thus cannot take a list
/// that has come back to the same block for an unchanged one.
static FREE: [AtomicU64; LARGEST_KEPT.ilog2() as usize + 1] = [const { AtomicU64::new(0) }; _];
const ADDRESS_BITS: u32 = 48;

static CURRENT_CHUNK: Region = Region(AtomicU64::new(0));
static RESERVED: Region = Region(AtomicU64::new(0));
static HAS_RUN_OUT: AtomicBool = AtomicBool::new(false);
static IS_GLOBAL: AtomicBool = AtomicBool::new(false);

/// The unused end of a mapping, in one word: the number of the page after it, and the bytes that are left.
struct Region(AtomicU64);

impl Region {
    const LEFT_BITS: u32 = 26;

    fn word(end: usize, left: usize) -> u64 {
        (end as u64 >> 12) << Self::LEFT_BITS | left as u64
    }

    fn end_and_left(word: u64) -> (usize, usize) {
        (((word >> Self::LEFT_BITS) << 12) as usize, (word & ((1 << Self::LEFT_BITS) - 1)) as usize)
    }

    fn take(&self, size: usize, align: usize) -> Option<usize> {
        let mut start = 0;
        let cut = |word| {
            let (end, left) = Self::end_and_left(word);
            start = (end - left).next_multiple_of(align);
            Some(Self::word(end, end.checked_sub(start + size)?))
        };
        self.0.fetch_update(AcqRel, Acquire, cut).ok().map(|_| start)
    }

    fn left(&self) -> usize {
        Self::end_and_left(self.0.load(Relaxed)).1
    }
}

/// Zeros that take memory only once they are written. Sanitizers stand in for the C library's function.
pub(super) fn map(bytes: usize, sharing: i32) -> Option<usize> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    // SAFETY: the kernel chooses the address, so nothing is replaced.
    usize::try_from(unsafe { libc::syscall(libc::SYS_mmap, 0_usize, bytes, access, kind, -1, 0_usize) }).ok()
}

/// # Safety
/// The pages must be ours, and never be used again.
unsafe fn unmap(start: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_munmap, start, bytes) };
}

fn pages(bytes: usize) -> Option<usize> {
    let bytes = bytes.checked_next_multiple_of(PAGE)?;
    map(bytes, libc::MAP_PRIVATE).or_else(|| {
        HAS_RUN_OUT.store(true, Relaxed);
        RESERVED.take(bytes, 1)
    })
}

/// A block that is never freed. `align` is a page at most.
pub(super) fn carve(size: usize, align: usize) -> *mut u8 {
    let fresh = |bytes| pages(bytes).inspect(|&start| sanitizers::add_leak_root(start, bytes));
    // Two threads may each start a chunk. The rest of the first is then never touched.
    let in_new_chunk =
        || fresh(CHUNK).inspect(|start| _ = CURRENT_CHUNK.0.swap(Region::word(start + CHUNK, CHUNK - size), AcqRel));
    let start = if size >= PAGE { fresh(size) } else { CURRENT_CHUNK.take(size, align).or_else(in_new_chunk) };
    start.map_or(null_mut(), ptr::with_exposed_provenance_mut)
}

fn block_size(layout: Layout) -> usize {
    let size = layout.size().max(layout.align()).max(SMALLEST);
    if size > LARGEST_KEPT { size.next_multiple_of(PAGE) } else { size.next_power_of_two() }
}

fn first_block(list: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut((list & ((1 << ADDRESS_BITS) - 1)) as usize)
}

fn with_first_block(list: u64, block: usize) -> u64 {
    (list >> ADDRESS_BITS).wrapping_add(1) << ADDRESS_BITS | block as u64 & ((1 << ADDRESS_BITS) - 1)
}

/// Null if there is no memory.
pub(super) fn allocate(layout: Layout) -> *mut u8 {
    const MAX_ALIGN: usize = 4096;
    let size = block_size(layout);
    if layout.align() > MAX_ALIGN {
        return null_mut();
    } else if size > LARGEST_KEPT {
        return pages(size).map_or(null_mut(), ptr::with_exposed_provenance_mut);
    }
    let pop = |list| {
        // SAFETY: a listed block stays mapped. If another thread has taken it, the count has changed and this is retried.
        let next = unsafe { first_block(list).cast::<AtomicUsize>().as_ref() }?.load(Relaxed);
        Some(with_first_block(list, next))
    };
    let popped = FREE[size.ilog2() as usize].fetch_update(AcqRel, Acquire, pop);
    popped.map_or_else(|_| carve(size, size.min(MAX_ALIGN)), first_block)
}

/// # Safety
/// [`allocate`] must have given the block for this layout, and it must not be used again.
pub(super) unsafe fn free(block: *mut u8, layout: Layout) {
    let size = block_size(layout);
    if size > LARGEST_KEPT {
        // SAFETY: the caller's promise.
        return unsafe { unmap(block.addr(), size) };
    }
    let _ = FREE[size.ilog2() as usize].fetch_update(AcqRel, Acquire, |list| {
        // SAFETY: the block is ours again, aligned, and larger than a word.
        unsafe { AtomicUsize::from_ptr(block.cast()) }.store(first_block(list).addr(), Relaxed);
        Some(with_first_block(list, block.expose_provenance()))
    });
}

/// The global allocator of the preloaded library.
pub struct Heap;

// SAFETY: blocks have the size and the alignment that was asked for, and none is given out twice.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !is_global() {
            IS_GLOBAL.store(true, Relaxed);
        }
        allocate(layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { free(block, layout) }
    }
}

/// Whether all of this copy's memory comes from here, so that even a save is safe wherever the program is.
pub(crate) fn is_global() -> bool {
    IS_GLOBAL.load(Relaxed)
}

/// To be called as the runtime starts.
pub(crate) fn reserve() {
    map(RESERVE, libc::MAP_PRIVATE).inspect(|start| RESERVED.0.store(Region::word(start + RESERVE, RESERVE), Relaxed));
}

/// Whether the system has refused memory.
pub(crate) fn has_run_out() -> bool {
    HAS_RUN_OUT.load(Relaxed)
}

/// Whether what is left must be kept for the last save.
#[inline]
pub(crate) fn is_low() -> bool {
    has_run_out() && RESERVED.left() <= RESERVE / 2
}

/// Asks the system whether there is room for a save.
pub(crate) fn has_room() -> bool {
    // SAFETY: the mapping was just made.
    let has_room = map(RESERVE / 2, libc::MAP_PRIVATE).map(|start| unsafe { unmap(start, RESERVE / 2) }).is_some();
    HAS_RUN_OUT.fetch_or(!has_room, Relaxed);
    has_room
}

/// Lets any allocator have the reserve.
pub(crate) fn give_up_reserve() {
    let (end, left) = Region::end_and_left(RESERVED.0.swap(0, AcqRel));
    // SAFETY: nothing has been cut from this part, and now nothing will be.
    unsafe { unmap(end - left, left) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_never_get_the_same_block_and_freed_ones_are_used_again() {
        let layouts = [(1, 1), (24, 8), (100, 64), (70_000, 16), (3 << 20, 4096)];
        let churn = |mark: u8| {
            let mut seen = std::collections::HashSet::new();
            for (size, align) in layouts.into_iter().cycle().take(2000) {
                let layout = Layout::from_size_align(size, align).unwrap();
                let block = allocate(layout);
                assert!(!block.is_null() && block.addr().is_multiple_of(align));
                seen.extend((size == 70_000).then_some(block));
                // SAFETY: the block has that size, and is freed once.
                unsafe {
                    [0, size - 1].into_iter().for_each(|at| block.add(at).write_volatile(mark));
                    std::thread::yield_now();
                    assert_eq!([0, size - 1].map(|at| block.add(at).read_volatile()), [mark; 2]);
                    free(block, layout);
                }
            }
            assert!(seen.len() <= 4, "{}", seen.len());
        };
        std::thread::scope(|scope| (1..=4).for_each(|mark| _ = scope.spawn(move || churn(mark))));
    }
}
