//! Read-only views of a call's pointer arguments.
//!
//! They hold no reference, because MPI writes to the memory while they exist. A null pointer reads as nothing, so that
//! MPI gets to report the mistake.
#![allow(unsafe_code)]

use super::SUCCESS;
use super::handles::Element;
use rtau::__private::mpi::Call;
use std::ffi::c_int;

/// An argument that points to one value.
#[derive(Clone, Copy)]
pub struct Pointer<T>(*const T);

impl<T: Element> Pointer<T> {
    /// # Safety
    /// `pointer` is null or stays valid while the view is used. An output is read only after MPI has written it.
    #[inline]
    pub unsafe fn new(pointer: *const T) -> Self {
        Self(pointer)
    }

    #[inline]
    pub fn get(self) -> Option<T> {
        // SAFETY: the contract of `new`.
        (!self.0.is_null()).then(|| unsafe { T::read(self.0) })
    }
}

/// An argument that points to several values.
#[derive(Clone, Copy)]
pub struct Array<T> {
    first: *const T,
    len: usize,
}

impl<T: Element> Array<T> {
    /// # Safety
    /// As for [`Pointer::new`], for each of `count` elements.
    #[inline]
    pub unsafe fn new(first: *const T, count: c_int) -> Self {
        Self { first, len: if first.is_null() { 0 } else { usize::try_from(count).unwrap_or(0) } }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn address(self, index: usize) -> *mut T {
        self.first.wrapping_byte_add(index * T::stride()).cast_mut()
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<T> {
        // SAFETY: the index is in bounds, and the contract of `new` covers the rest.
        (index < self.len).then(|| unsafe { T::read(self.address(index)) })
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = T> {
        // SAFETY: as in `get`.
        (0..self.len).map(move |index| unsafe { T::read(self.address(index)) })
    }

    /// # Safety
    /// The array is an output of the call, and the library's `T` is as large as ours.
    pub unsafe fn overwrite(self, values: &[T]) {
        // SAFETY: no more than `len` elements are written, which the caller allows.
        unsafe { self.first.cast_mut().copy_from_nonoverlapping(values.as_ptr(), self.len.min(values.len())) };
    }
}

impl<T> From<Pointer<T>> for Array<T> {
    fn from(Pointer(first): Pointer<T>) -> Self {
        Self { first, len: usize::from(!first.is_null()) }
    }
}

/// The difference between a wait and a test, or a probe and its immediate form.
#[derive(Clone, Copy)]
pub enum Until {
    /// The call blocks until its operation is done.
    Done,
    /// The call returns at once, and sets this flag if its operation is done.
    Flag(Pointer<c_int>),
}

impl Until {
    #[inline]
    pub fn blocks(self) -> bool {
        matches!(self, Self::Done)
    }

    /// Runs a test or a probe, and says if it has failed.
    #[inline]
    pub fn poll(self, call: &Call, real: impl FnOnce() -> c_int) -> c_int {
        let code = real();
        if code == SUCCESS && !self.is_done() {
            call.found_nothing();
        }
        code
    }

    /// To be asked after the call has succeeded.
    #[inline]
    pub fn is_done(self) -> bool {
        match self {
            Self::Done => true,
            Self::Flag(flag) => flag.get().is_some_and(|flag| flag != 0),
        }
    }
}
