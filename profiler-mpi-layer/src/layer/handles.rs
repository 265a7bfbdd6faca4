//! MPI's handles, each widened to a word whatever the library's own size.
#![allow(unsafe_code, non_camel_case_types, reason = "these are MPI's names")]

use super::abi::constants;
use std::ffi::{c_int, c_void};

/// An argument as it lies in a register or on the stack. Above an `int` there may be junk.
pub type Word = *mut c_void;

/// What an array among MPI's arguments can hold.
pub trait Element: Copy {
    #[inline(always)]
    fn stride() -> usize {
        size_of::<Self>()
    }

    /// # Safety
    /// `at` must point to [`stride`](Self::stride) bytes that can be read.
    #[inline(always)]
    unsafe fn read(at: *const Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe { at.read() }
    }
}

impl Element for c_int {}
impl Element for i64 {}

// MPI may write a handle into the first half of one of ours, whose second half is then 0.
const _: () = assert!(cfg!(target_endian = "little") && size_of::<Word>() == 8);

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub u64);

        impl From<Word> for $name {
            #[inline(always)]
            fn from(word: Word) -> Self {
                Self(word.addr() as u64 & constants().handle_mask)
            }
        }

        impl Element for $name {
            #[inline(always)]
            fn stride() -> usize {
                constants().handle_size
            }

            #[inline(always)]
            unsafe fn read(at: *const Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { if Self::stride() == 8 { at.read() } else { Self(at.cast::<u32>().read().into()) } }
            }
        }
    )*};
}

handles!(MPI_Comm MPI_Datatype MPI_Errhandler MPI_Group MPI_Info MPI_Message MPI_Op MPI_Request MPI_Session);

/// A pointer in every library.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct MPI_File(pub u64);

impl From<Word> for MPI_File {
    fn from(word: Word) -> Self {
        Self(word.addr() as u64)
    }
}

/// Room for any library's status. One of the program's may be smaller.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct MPI_Status([u64; 4]);
