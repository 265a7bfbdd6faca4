//! Hides the stubs of functions that the process's MPI lacks from code that asks whether they exist.
//!
//! Code that suits several releases of MPI, such as mpi4py's wheels, declares the newer functions weak and calls them
//! only if their address is not null. The loader gives it our stubs. This puts the null back.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::loader::{self, Library, Object};

const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const STB_WEAK: u8 = 2;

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
    let mut references = Vec::<Reference>::new();
    // SAFETY: `collect` gets the pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut references).cast()) };
    let Some(ours) = (!references.is_empty()).then(loader::this_library).flatten() else { return };
    for reference in references.iter().filter(|reference| loader::find_anywhere_else(&reference.name).is_none()) {
        // Another thread may be loading or unloading the object. Opening it waits for that, and keeps it in place.
        let Some(library) = Library::if_loaded(&reference.object) else { continue };
        if loader::object_at(reference.word.addr()).is_some_and(|object| object.path == reference.object) {
            // SAFETY: the word is in that object, which stays open meanwhile.
            unsafe { reference.clear_if_in(&ours) };
        }
        // SAFETY: the handle was just opened, and is not used again.
        unsafe { loader::close(library.0.as_ptr()) };
    }
}

impl Reference {
    /// # Safety
    /// The word's object must stay loaded.
    unsafe fn clear_if_in(&self, ours: &Object) {
        /// Keeps one thread from protecting a page while another writes to it.
        static WRITING: Mutex<()> = Mutex::new(());
        let (word, _writing) = (self.word, WRITING.lock());
        // SAFETY: the word is aligned and mapped, and is made writable for as long as it is written.
        unsafe {
            let protect = |access| libc::mprotect(word.with_addr(page_of(word.addr())).cast(), 1, access) == 0;
            if ours.holds(word.read()) && (!self.is_read_only || protect(libc::PROT_READ | libc::PROT_WRITE)) {
                word.write(0);
                if self.is_read_only {
                    protect(libc::PROT_READ);
                }
            }
        }
    }
}

fn page_of(address: usize) -> usize {
    // SAFETY: it only reads a constant.
    address - address % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}

unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, references: *mut c_void) -> c_int {
    /// How many objects had ever been loaded at the last scan.
    static SCANNED: AtomicU64 = AtomicU64::new(0);
    // SAFETY: the loader describes an object that stays loaded during this call, and `references` is the vector above.
    unsafe {
        let is_first = *(*info).dlpi_name == 0;
        if is_first && SCANNED.swap((*info).dlpi_adds, Relaxed) == (*info).dlpi_adds {
            return 1;
        }
        add_references(&*info, &mut *references.cast());
    }
    0
}

/// # Safety
/// The object must be loaded.
unsafe fn add_references(object: &libc::dl_phdr_info, references: &mut Vec<Reference>) -> Option<()> {
    let bias = object.dlpi_addr as usize;
    // SAFETY: each table is read where the object's own headers put it, as the loader has done before.
    unsafe {
        let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let range = |header: &libc::Elf64_Phdr| {
            bias + header.p_vaddr as usize..bias + (header.p_vaddr + header.p_memsz) as usize
        };
        let segment = |kind| headers.iter().find(|header| header.p_type == kind).map(range);
        let read_only: Range<_> = segment(libc::PT_GNU_RELRO).map_or(0..0, |all| page_of(all.start)..page_of(all.end));
        let is_data = |address| headers.iter().any(|it| it.p_flags & libc::PF_W != 0 && range(it).contains(&address));

        let dynamic = table::<[usize; 2]>(segment(libc::PT_DYNAMIC)?);
        let entry =
            |tag| dynamic.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|it| it[1]);
        // The loader adds the bias only where the table is writable.
        let address = |tag| entry(tag).map(|value| if value < bias { bias + value } else { value });
        let (symbols, strings, relocations) = (address(DT_SYMTAB)?, address(DT_STRTAB)?, address(DT_RELA)?);

        for &[offset, kind_and_symbol, _] in table::<[usize; 3]>(relocations..relocations + entry(DT_RELASZ)?) {
            let symbol = &*ptr::with_exposed_provenance::<libc::Elf64_Sym>(symbols).add(kind_and_symbol >> 32);
            if symbol.st_info >> 4 != STB_WEAK || symbol.st_shndx != 0 {
                continue;
            }
            let name = CStr::from_ptr(ptr::with_exposed_provenance::<c_char>(strings + symbol.st_name as usize));
            let word = bias + offset;
            let is_mpi = [&b"MPI_"[..], b"PMPI_"].iter().any(|prefix| name.to_bytes().starts_with(prefix));
            if is_mpi && is_data(word) && word.is_multiple_of(align_of::<usize>()) {
                let is_read_only = read_only.contains(&word);
                references.push(Reference {
                    word: ptr::with_exposed_provenance_mut(word),
                    object: OsStr::from_bytes(CStr::from_ptr(object.dlpi_name).to_bytes()).into(),
                    name: name.into(),
                    is_read_only,
                });
            }
        }
    }
    Some(())
}

/// # Safety
/// The addresses must hold `T`s for as long as the result is used.
unsafe fn table<'a, T>(addresses: Range<usize>) -> &'a [T] {
    if addresses.is_empty() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe {
        std::slice::from_raw_parts(ptr::with_exposed_provenance(addresses.start), addresses.len() / size_of::<T>())
    }
}
