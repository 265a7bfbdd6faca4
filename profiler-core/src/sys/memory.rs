//! Memory that lives as long as the process, and atomic references to it.
//!
//! It comes from rtau's own [heap](super::heap), never from the program's, which may be profiled, locked or broken.

use std::alloc::{Layout, handle_alloc_error};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Release};

use super::atomic::{AtomicPtr, constructor};

fn allocate_for_ever(layout: Layout) -> NonNull<u8> {
    /// Threads write to their blocks at every edge, and must not share one.
    const CACHE_LINE: usize = 64;
    NonNull::new(super::heap::carve(layout.size().max(1), layout.align().max(CACHE_LINE)))
        .unwrap_or_else(|| handle_alloc_error(layout))
}

pub(crate) fn leak<T>(value: T) -> &'static T {
    let place = allocate_for_ever(Layout::new::<T>()).cast::<T>();
    // SAFETY: the block has the size and the alignment of a `T`, and is never freed.
    unsafe {
        place.write(value);
        place.as_ref()
    }
}

pub(crate) fn leak_slice<T>(values: impl ExactSizeIterator<Item = T>) -> &'static [T] {
    let capacity = values.len();
    let Ok(layout) = Layout::array::<T>(capacity) else { return &[] };
    let start = if layout.size() == 0 { NonNull::dangling() } else { allocate_for_ever(layout).cast::<T>() };
    let mut length = 0;
    for value in values.take(capacity) {
        // SAFETY: `length` is below `capacity`, for which the block was allocated.
        unsafe { start.add(length).write(value) };
        length += 1;
    }
    // SAFETY: the first `length` elements were just written, and the block is never freed.
    unsafe { std::slice::from_raw_parts(start.as_ptr(), length) }
}

pub(crate) fn leak_str(text: &str) -> &'static str {
    str::from_utf8(leak_slice(text.bytes())).unwrap_or_default()
}

/// An atomic `&'static T`.
pub(crate) struct Link<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Link<T> {
    constructor! {
        pub(crate) fn new(target: &'static T) -> Self {
            Self(AtomicPtr::new(ptr::from_ref(target).cast_mut()), PhantomData)
        }
    }

    #[inline]
    pub(crate) fn get(&self) -> &'static T {
        // SAFETY: only `&'static T`s are stored, and `Acquire` makes the target's contents visible.
        unsafe { &*self.0.load(Acquire) }
    }

    #[inline]
    pub(crate) fn set(&self, target: &'static T) {
        self.0.store(ptr::from_ref(target).cast_mut(), Release);
    }
}

/// An atomic `Option<&'static T>`.
pub(crate) struct OptionalLink<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> OptionalLink<T> {
    constructor! {
        pub(crate) fn none() -> Self {
            Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
        }
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: only null and `&'static T`s are stored, and `Acquire` makes the target's contents visible.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline]
    pub(crate) fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(ptr::null_mut(), |target| ptr::from_ref(target).cast_mut()), Release);
    }
}
