//! Leads each of MPI's functions to its wrapper.
//!
//! Every `MPI_X` and `PMPI_X` is a stub, whose first call shows which MPI the process has loaded. Both go to one
//! wrapper, which counts only the outermost call. That is how Fortran is seen, whose bindings call `PMPI_X`.
//!
//! Another tool that wraps a function, such as Darshan, comes after the layer, and sees the name that the program called:
//!
//! ```text
//! MPI_X ─► stub ─► wrapper ─► the tool's MPI_X ─► PMPI_X ─► stub ─► wrapper, which counts nothing ─► MPI
//! ```
#![allow(unsafe_code)]

use super::function::{Function, NEXT_OF_THIS_CALL};
use super::handles::Word;
use super::library;
use super::wrappers::{FUNCTIONS, NAMES};
use rtau::__private::preload;
use rtau_interpose::loader::{self, Address, Library};
use rtau_interpose::stubs::Slot;
use rtau_interpose::{hidden, weak};
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Every MPI has it. No stand-in for MPI in a serial build does, no tool wraps it, and it has no stub.
pub const MARK_OF_MPI: &CStr = c"PMPI_Get_version";

/// Says whether the stubs that ask are to measure at all.
pub type IsWanted = fn() -> bool;

/// Set once an MPI is loaded.
static IS_MEASURING: OnceLock<bool> = OnceLock::new();

pub fn was_seen() -> bool {
    IS_MEASURING.get().is_some()
}

/// False as long as no MPI is loaded.
pub fn is_measuring(is_wanted: IsWanted) -> bool {
    let connect = || {
        let path = loader::object_at(loader::find_anywhere_else(MARK_OF_MPI)?.addr().get())?.path;
        let mpi = Library::if_loaded(&path)?;
        Some(*IS_MEASURING.get_or_init(|| is_wanted().then(|| library::connect(mpi, path)).is_some()))
    };
    IS_MEASURING.get().copied().or_else(connect).unwrap_or(false)
}

/// The definition that a stub hides. In a program, that is never the stub of the preloaded library.
pub(super) fn find_hidden(name: &CStr) -> Option<Address> {
    let next = loader::find_anywhere_else(name)?;
    // SAFETY: every release that defines it does so with this signature.
    let preloaded = unsafe { hidden!("rtau_find_next_v1", unsafe extern "C" fn(*const c_char) -> Option<Address>) };
    let holds_next = |address: usize| loader::object_at(address).is_some_and(|object| object.holds(next.addr().get()));
    match preloaded.filter(|&find| holds_next(find as usize)) {
        // SAFETY: the name ends in a NUL.
        Some(find) => unsafe { find(name.as_ptr()) },
        None => Some(next),
    }
}

/// Where a call to `MPI_X` or `PMPI_X` goes.
pub fn resolve(slot: &'static Slot, is_wanted: IsWanted) -> Word {
    let [next, wrapper] = &slot.known;
    if wrapper.load(Acquire).is_null() {
        weak::clear_missing_functions();
        // The slot stays empty, since an MPI may yet be loaded.
        let Some(hidden) = find_hidden(slot.name) else { return stand_in_for(slot.name) };
        let name = if slot.name.to_bytes().starts_with(b"P") { &slot.name[1..] } else { slot.name };
        let settle = |target: Word| {
            slot.target.store(target, Release);
            target
        };
        let Some(function) = function_named(name).filter(|_| is_measuring(is_wanted)) else {
            return settle(hidden.as_ptr());
        };
        if let Some(real) = real_unless_wrapped(name) {
            function.real.store(real.as_ptr(), Relaxed);
            return settle(function.wrapper.load(Relaxed));
        }
        next.store(hidden.as_ptr(), Release);
        wrapper.store(function.wrapper.load(Relaxed), Release);
    }
    NEXT_OF_THIS_CALL.set(next.load(Acquire));
    wrapper.load(Acquire)
}

fn function_named(name: &CStr) -> Option<&'static Function> {
    FUNCTIONS.get(NAMES.split(' ').position(|known| known.as_bytes() == name.to_bytes())?)
}

/// The library's `PMPI_X`, unless anything else is the next to define that or `MPI_X`.
fn real_unless_wrapped(name: &CStr) -> Option<Address> {
    let twin = CString::new([b"P", name.to_bytes()].concat()).ok()?;
    library::find(&twin).filter(|_| [name, &twin].into_iter().all(|name| find_hidden(name) == library::find(name)))
}

/// What answers a call that no library takes.
fn stand_in_for(name: &CStr) -> Word {
    unsafe extern "C" fn answer_no(flag: *mut c_int) -> c_int {
        // SAFETY: the caller passes a writable flag.
        unsafe { flag.write(0) };
        0
    }
    /// Any code but 0 is an error.
    extern "C" fn fail() -> c_int {
        1
    }
    if [&b"MPI_Initialized"[..], b"MPI_Finalized"].iter().any(|question| name.to_bytes().ends_with(question)) {
        return answer_no as Word;
    }
    complain_of_missing(name);
    fail as Word
}

pub(super) fn complain_of_missing(name: &CStr) {
    preload::say(format_args!("the program called {}, which none of its shared libraries has", name.to_string_lossy()));
}
