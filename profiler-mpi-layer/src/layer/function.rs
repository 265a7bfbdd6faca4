//! One of MPI's functions, and where its wrapper passes a call on to.

use super::handles::Word;
use rtau::__private::Site;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

thread_local! {
    /// For the wrapper that is being entered, if another tool wraps that function too.
    pub static NEXT_OF_THIS_CALL: Cell<Word> = const { Cell::new(null_mut()) };
}

pub struct Function {
    pub site: Site,
    pub wrapper: AtomicPtr<c_void>,
    /// The library's own `PMPI_*`. It stays null if another tool wraps the function too.
    pub real: AtomicPtr<c_void>,
}

impl Function {
    pub const fn new(timer: &'static str, wrapper: Word) -> Self {
        Self { site: Site::named(timer, "MPI"), wrapper: AtomicPtr::new(wrapper), real: AtomicPtr::new(null_mut()) }
    }

    /// To be called first in the wrapper.
    #[inline(always)]
    pub fn next(&self) -> Word {
        #[cold]
        #[inline(never)]
        fn of_this_call() -> Word {
            NEXT_OF_THIS_CALL.get()
        }
        let real = self.real.load(Relaxed);
        if real.is_null() { of_this_call() } else { real }
    }
}
