//! Hides the stubs of functions that the process lacks from code that asks whether they exist.
//!
//! Code that suits several releases of MPI, such as mpi4py's wheels, declares the newer functions weak and calls them
//! only if their address is not null. The loader gives it our stubs. This puts the null back.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::imports::{self, page_of};
use crate::loader::{self, Library, Object};
use crate::stubs::OPTIONAL;

/// A word into which the loader wrote the address of a weak function.
struct Reference {
    word: *mut usize,
    /// The program or library that it is in.
    object: PathBuf,
    name: Box<CStr>,
    is_read_only: bool,
}

/// Does nothing unless a library was loaded since the last call.
pub fn clear_missing_functions() {
    /// How many objects had ever been loaded at the last scan.
    static SCANNED: AtomicU64 = AtomicU64::new(0);
    let mut references = Vec::new();
    imports::for_each(&|loaded| SCANNED.swap(loaded, Relaxed) == loaded, &mut |import| {
        let is_optional = || OPTIONAL.iter().any(|prefix| import.name.to_bytes().starts_with(prefix));
        references.extend(import.word.filter(|_| import.is_weak && !import.is_call && is_optional()).map(|word| {
            Reference {
                word: ptr::with_exposed_provenance_mut(word),
                object: OsStr::from_bytes(import.object.to_bytes()).into(),
                name: import.name.into(),
                is_read_only: import.is_read_only,
            }
        }));
    });
    let Some(ours) = (!references.is_empty()).then(loader::this_library).flatten() else { return };
    // Another thread may be loading or unloading an object. Opening it waits for that, and keeps it in place.
    let open = |object: Object| Some((Library::if_loaded(&object.path)?, object));
    let mut objects: Vec<_> = loader::objects().into_iter().filter_map(open).collect();
    for reference in &references {
        let is_home =
            |(_, object): &(_, Object)| object.path == reference.object && object.holds(reference.word.addr());
        // SAFETY: the word is in an object that is open.
        if !objects.iter().any(is_home) || !ours.holds(unsafe { reference.word.read() }) {
            continue;
        }
        let has_it =
            |(library, _): &(Library, _)| library.find(&reference.name).is_some_and(|it| !ours.holds(it.addr().get()));
        match objects.iter().position(has_it) {
            // The next name is most likely there too.
            Some(place) => objects.swap(0, place),
            None if loader::find_next(&reference.name).is_some() => {}
            // SAFETY: as above.
            None => unsafe { reference.clear() },
        }
    }
    for (library, _) in objects {
        // SAFETY: the handle was opened above, and is not used again.
        unsafe { loader::close(library.0.as_ptr()) };
    }
}

impl Reference {
    /// # Safety
    /// The word's object must stay loaded.
    unsafe fn clear(&self) {
        /// Keeps one thread from protecting a page while another writes to it.
        static WRITING: Mutex<()> = Mutex::new(());
        let (word, _writing) = (self.word, WRITING.lock());
        // SAFETY: the word is aligned and mapped, and is made writable for as long as it is written.
        unsafe {
            let protect = |access| libc::mprotect(word.with_addr(page_of(word.addr())).cast(), 1, access) == 0;
            if !self.is_read_only || protect(libc::PROT_READ | libc::PROT_WRITE) {
                word.write(0);
                if self.is_read_only {
                    protect(libc::PROT_READ);
                }
            }
        }
    }
}
