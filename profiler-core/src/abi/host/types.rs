//! The C types that stand for Rust's in the table. A process has one host, so whatever it made goes back to it.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};

use rtau_writer::names;

use crate::abi::addresses::Word;
use crate::record::meter::Counter;
use crate::runtime::thread::Thread;
use crate::services::messages::Awaited;
use crate::sys::memory::leak_str;

/// A `&'static T` of the host's: a timer's or an event's site, a team or a thread.
#[repr(transparent)]
pub struct Handle<T>(NonZeroU64, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Handle<T> {
    pub(super) fn of(site: &'static T) -> Option<Self> {
        Some(Self(NonZeroU64::new(ptr::from_ref(site).expose_provenance() as u64)?, PhantomData))
    }

    /// For the host alone.
    #[inline(always)]
    pub(super) fn site(self) -> &'static T {
        // SAFETY: `of` made it from a `&'static T`, in this copy of the runtime.
        unsafe { &*ptr::with_exposed_provenance(self.0.get() as usize) }
    }

    /// `place` must hold 0, or what [`store`](Self::store) put there for this `T`.
    #[inline(always)]
    pub(in crate::abi) fn load(place: &Counter) -> Option<Self> {
        Some(Self(NonZeroU64::new(place.get())?, PhantomData))
    }

    pub(in crate::abi) fn store(self, place: &Counter) {
        place.set(self.0.get());
    }
}

impl<T> Word for Handle<T> {
    fn to_word(self) -> NonZeroU64 {
        self.0
    }

    #[inline(always)]
    fn from_word(word: NonZeroU64) -> Self {
        Self(word, PhantomData)
    }
}

/// A `&[u8]`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Bytes<'a>(*const u8, usize, PhantomData<&'a [u8]>);

impl<'a> From<&'a [u8]> for Bytes<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len(), PhantomData)
    }
}

impl<'a> Bytes<'a> {
    pub(super) fn get(self) -> &'a [u8] {
        // SAFETY: `from` took these from a `&'a [u8]`.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// A `&str`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(Bytes<'a>);

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl<'a> Text<'a> {
    pub(super) fn get(self) -> &'a str {
        // SAFETY: `from` took the bytes from a `&str`.
        unsafe { str::from_utf8_unchecked(self.0.get()) }
    }

    pub(super) fn keep(self) -> &'static str {
        leak_str(names::cut(self.get()))
    }
}

/// A `&mut dyn FnMut()` that does not unwind.
#[repr(C)]
pub(super) struct Work<'a>(unsafe extern "C" fn(*mut c_void), *mut c_void, PhantomData<&'a mut ()>);

impl Work<'_> {
    /// Lends `work` to an entry of the table. `None` if that did not run it, or if it panicked.
    pub(super) fn lend<R>(work: impl FnOnce() -> R, entry: impl FnOnce(Work)) -> Option<R> {
        unsafe extern "C" fn call(data: *mut c_void) {
            // SAFETY: `data` is the `run` below.
            unsafe { (*data.cast::<&mut dyn FnMut()>())() }
        }
        let (mut work, mut result) = (Some(AssertUnwindSafe(work)), None);
        let mut run: &mut dyn FnMut() = &mut || result = work.take().and_then(|work| catch_unwind(work).ok());
        entry(Work(call, (&raw mut run).cast(), PhantomData));
        result
    }

    pub(super) fn run(self) {
        // SAFETY: `lend` made the two for each other, and is still running.
        unsafe { (self.0)(self.1) }
    }
}

/// The host's thread, while it is in an MPI call. Only its first field is known to the other copies.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct RawCall(NonNull<Awaited>);

const _: () = assert!(std::mem::offset_of!(Thread, mpi_call) == 0);

impl RawCall {
    #[inline(always)]
    pub(super) fn of(thread: &'static Thread) -> Self {
        Self(NonNull::from(thread).cast())
    }

    /// For the host alone.
    #[inline(always)]
    pub(super) fn thread(self) -> &'static Thread {
        // SAFETY: `of` made it from a `&'static Thread`, in this copy of the runtime.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline(always)]
    pub(super) fn awaited(self) -> &'static Awaited {
        // SAFETY: a thread is never freed, and `repr(C)` puts that field at its start.
        unsafe { self.0.as_ref() }
    }
}
