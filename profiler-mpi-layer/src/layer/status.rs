//! Reading `MPI_Status`, and standing in for the ones that the program ignores.
#![allow(unsafe_code)]

use super::abi::constants;
use super::library::*;
use super::{SUCCESS, query};
use smallvec::SmallVec;
use std::ffi::c_int;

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

    pub fn address(self) -> *mut MPI_Status {
        self.0.cast_mut()
    }

    /// `offset` is one of the constants, and `T` that field's type.
    #[inline(always)]
    fn field<T>(self, offset: usize) -> T {
        // SAFETY: the contract of `new`.
        unsafe { self.0.byte_add(offset).cast::<T>().read() }
    }

    #[inline]
    pub fn source(self) -> c_int {
        self.field(constants().status_source)
    }

    #[inline]
    pub fn tag(self) -> c_int {
        self.field(constants().status_tag)
    }

    /// By the standard, set only by a call that returned `MPI_ERR_IN_STATUS`.
    #[inline]
    pub fn error(self) -> c_int {
        self.field(constants().status_error)
    }

    #[inline(always)]
    pub fn is_cancelled(self) -> bool {
        match constants().status_cancelled {
            0 => self.ask_if_cancelled(),
            offset => self.field::<c_int>(offset) != 0,
        }
    }

    #[inline(never)]
    fn ask_if_cancelled(self) -> bool {
        let mut flag = 0;
        // SAFETY: the contract of `new`.
        unsafe { PMPI_Test_cancelled(self.0, &mut flag) };
        flag != 0
    }

    #[inline(always)]
    pub fn bytes(self) -> Option<u64> {
        match constants().status_bytes {
            0 => self.ask_for_bytes(),
            offset => Some(self.field(offset)),
        }
    }

    /// A status holds a number of bytes, so the receive's own datatype, which may have been freed, is not needed.
    #[inline(never)]
    fn ask_for_bytes(self) -> Option<u64> {
        let mut count = 0;
        // SAFETY: the contract of `new`; the datatype is predefined.
        let code = unsafe { PMPI_Get_count(self.0, query::byte(), &mut count) };
        u64::try_from(count).ok().filter(|_| code == SUCCESS).or_else(|| self.bytes_beyond_int())
    }

    #[cold]
    fn bytes_beyond_int(self) -> Option<u64> {
        let mut count = 0;
        // SAFETY: as in `ask_for_bytes`.
        let code = unsafe { PMPI_Get_elements_x(self.0, query::byte(), &mut count) };
        u64::try_from(count).ok().filter(|_| code == SUCCESS)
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
        (index < self.len).then(|| Status(self.first.wrapping_byte_add(index * constants().status_size)))
    }
}

pub struct SpareStatus(MPI_Status);

impl SpareStatus {
    #[inline]
    pub fn new() -> Self {
        Self(MPI_Status::default())
    }

    #[inline]
    pub fn unless_given(&mut self, given: Word) -> Word {
        if given.addr() == constants().status_ignore { (&raw mut self.0).cast() } else { given }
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
    pub fn unless_given(&mut self, given: Word, count: c_int) -> Word {
        if given.addr() != constants().statuses_ignore {
            return given;
        }
        self.0.reserve_exact(usize::try_from(count).unwrap_or(0));
        self.0.as_mut_ptr().cast()
    }
}
