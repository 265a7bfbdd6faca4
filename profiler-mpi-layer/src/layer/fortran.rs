//! The few Fortran calls that cannot be counted where the binding calls the C library.
#![allow(unsafe_code)]

use super::dispatch::{self, IsWanted};
use super::handles::Word;
use rtau::__private::{Site, mpi::host};
use rtau_interpose::loader::Address;
use std::ffi::CStr;

/// Fortran passes addresses. Six fit into registers, so passing on more than the caller gave is harmless.
pub type Procedure = unsafe extern "C-unwind" fn(Word, Word, Word, Word, Word, Word);

/// Without the procedure its outputs would be junk, so the program ends as it would under the loader.
pub fn find(name: &CStr) -> Option<Address> {
    dispatch::find_hidden(name).or_else(|| {
        dispatch::complain_of_missing(name);
        std::process::abort()
    })
}

/// # Safety
/// The arguments must be the caller's.
#[inline(always)]
pub unsafe fn call(site: &'static Site, is_wanted: IsWanted, real: Option<Procedure>, [a, b, c, d, e, f]: [Word; 6]) {
    let _call = dispatch::is_measuring(is_wanted).then(|| host().enter_mpi(site));
    // SAFETY: the caller's promise.
    real.inspect(|real| unsafe { real(a, b, c, d, e, f) });
}

/// Defines the procedure `$symbol` as a timer round the one that it hides.
#[macro_export]
macro_rules! procedure {
    ($is_wanted:expr, $timer:literal, $symbol:literal) => {
        const _: () = {
            type Word = *mut std::ffi::c_void;
            #[unsafe(export_name = $symbol)]
            unsafe extern "C-unwind" fn timed(a: Word, b: Word, c: Word, d: Word, e: Word, f: Word) {
                static SITE: $crate::Site = $crate::Site::named($timer, "MPI");
                // SAFETY: it takes at most six addresses, and they are the caller's.
                unsafe {
                    let real = $crate::interpose::hidden!($symbol, $crate::fortran::Procedure, $crate::fortran::find);
                    $crate::fortran::call(&SITE, $is_wanted, real, [a, b, c, d, e, f]);
                }
            }
        };
    };
}
