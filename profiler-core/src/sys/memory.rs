//! Memory that lives as long as the process, and atomic references to it.
//!
//! It comes from the system allocator, never from the program's global one, which may itself be profiled.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomic::{AtomicPtr, constructor};

/// Each block ends in a pointer to the one before, so that valgrind and LeakSanitizer can reach them all. They would
/// otherwise fail the program for those that we no longer use, such as a table's outgrown slots.
fn allocate_for_ever(contents: Layout) -> NonNull<u8> {
    // No part of the model check, and so the standard library's.
    static LATEST: std::sync::atomic::AtomicPtr<u8> = std::sync::atomic::AtomicPtr::new(ptr::null_mut());
    let Ok((layout, offset)) = contents.extend(Layout::new::<*mut u8>()) else { handle_alloc_error(contents) };
    // SAFETY: the layout's size is not zero.
    let start = NonNull::new(unsafe { System.alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout));
    // SAFETY: the layout has room for an aligned pointer at `offset`.
    unsafe { start.add(offset).cast::<*mut u8>().write(LATEST.swap(start.as_ptr(), Relaxed)) };
    start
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
