//! Reading `MPI_Status`, and standing in for the ones that the program ignores.
#![allow(unsafe_code)]

use mpi_sys::*;
use smallvec::SmallVec;
use std::{ffi::c_int, mem::MaybeUninit};

/// A status that MPI fills in.
#[derive(Clone, Copy)]
pub struct Status(*const MPI_Status);

impl Status {
    /// # Safety
    /// The view is read only after MPI has filled in `status`, and while that is alive.
    #[inline]
    pub unsafe fn new(status: *const MPI_Status) -> Self {
        Self(status)
    }

    #[inline]
    pub fn source(self) -> c_int {
        // SAFETY: the contract of `new`.
        unsafe { (*self.0).MPI_SOURCE }
    }

    #[inline]
    pub fn tag(self) -> c_int {
        // SAFETY: the contract of `new`.
        unsafe { (*self.0).MPI_TAG }
    }

    /// By the standard, set only by a call that returned `MPI_ERR_IN_STATUS`.
    #[inline]
    pub fn error(self) -> c_int {
        // SAFETY: the contract of `new`.
        unsafe { (*self.0).MPI_ERROR }
    }
}

/// Open MPI's header names these two fields, and reading them saves two calls into the library.
#[cfg(open_mpi)]
impl Status {
    #[inline]
    pub fn is_cancelled(self) -> bool {
        // SAFETY: the contract of `new`.
        unsafe { (*self.0)._cancelled != 0 }
    }

    #[inline]
    pub fn bytes(self) -> Option<u64> {
        // SAFETY: the contract of `new`.
        u64::try_from(unsafe { (*self.0)._ucount }).ok()
    }
}

#[cfg(not(open_mpi))]
impl Status {
    #[inline]
    pub fn is_cancelled(self) -> bool {
        let mut flag = 0;
        // SAFETY: the contract of `new`.
        unsafe { PMPI_Test_cancelled(self.0, &mut flag) };
        flag != 0
    }

    /// A status holds a number of bytes, so the receive's own datatype, which may have been freed, is not needed.
    #[inline(always)]
    pub fn bytes(self) -> Option<u64> {
        let mut count = 0;
        // SAFETY: the contract of `new`; the datatype is predefined.
        let code = unsafe { PMPI_Get_count(self.0, RSMPI_UINT8_T, &mut count) };
        u64::try_from(count).ok().filter(|_| code == super::SUCCESS).or_else(|| self.bytes_beyond_int())
    }

    #[cold]
    fn bytes_beyond_int(self) -> Option<u64> {
        let mut count = 0;
        // SAFETY: as in `bytes`.
        let code = unsafe { PMPI_Get_elements_x(self.0, RSMPI_UINT8_T, &mut count) };
        u64::try_from(count).ok().filter(|_| code == super::SUCCESS)
    }
}

/// An array of statuses that MPI fills in.
#[derive(Clone, Copy)]
pub struct Statuses {
    first: *const MPI_Status,
    len: usize,
}

impl Statuses {
    /// # Safety
    /// As for [`Status::new`], for each of `count` elements.
    #[inline]
    pub unsafe fn new(first: *const MPI_Status, count: c_int) -> Self {
        Self { first, len: usize::try_from(count).unwrap_or(0) }
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<Status> {
        (index < self.len).then(|| Status(self.first.wrapping_add(index)))
    }
}

pub struct SpareStatus(MaybeUninit<MPI_Status>);

impl SpareStatus {
    #[inline]
    pub fn new() -> Self {
        Self(MaybeUninit::zeroed())
    }

    #[inline]
    pub fn unless_given(&mut self, given: *mut MPI_Status) -> *mut MPI_Status {
        // SAFETY: a constant of the C shim.
        if given == unsafe { RSMPI_STATUS_IGNORE } { self.0.as_mut_ptr() } else { given }
    }
}

pub struct SpareStatuses(SmallVec<[MPI_Status; 64]>);

impl SpareStatuses {
    #[inline]
    pub fn new() -> Self {
        Self(SmallVec::new())
    }

    #[inline]
    pub fn holds(&self, statuses: Statuses) -> bool {
        self.0.as_ptr() == statuses.first
    }

    #[inline]
    pub fn unless_given(&mut self, given: *mut MPI_Status, count: c_int) -> *mut MPI_Status {
        // SAFETY: a constant of the C shim.
        if given != unsafe { RSMPI_STATUSES_IGNORE } {
            return given;
        }
        self.0.reserve_exact(usize::try_from(count).unwrap_or(0));
        self.0.as_mut_ptr()
    }
}
