//! The functions that the loaded objects take from others.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr;

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const STB_WEAK: u8 = 2;

/// A word into which the loader writes the address of something that another object defines.
pub struct Import<'a> {
    /// Empty for the program.
    pub object: &'a CStr,
    pub name: &'a CStr,
    pub is_weak: bool,
    /// Whether calls go through it, as opposed to code that takes the address.
    pub is_call: bool,
    /// `None` unless it is an aligned word of data.
    pub word: Option<usize>,
    pub is_read_only: bool,
}

/// Visits every import of every object, under the loader's lock. `skips` gets the number of objects that were ever loaded.
pub fn for_each(skips: &dyn Fn(u64) -> bool, visit: &mut dyn FnMut(Import)) {
    type Visitor<'a> = (&'a dyn Fn(u64) -> bool, &'a mut dyn FnMut(Import));
    unsafe extern "C" fn of_object(info: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that stays loaded during this call, and `visitor` is the one below.
        unsafe {
            let (skips, visit) = &mut *visitor.cast::<Visitor>();
            if *(*info).dlpi_name == 0 && skips((*info).dlpi_adds) {
                return 1;
            }
            visit_imports(&*info, visit);
        }
        0
    }
    let mut visitor: Visitor = (skips, visit);
    // SAFETY: `of_object` gets the pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(of_object), (&raw mut visitor).cast()) };
}

pub fn page_of(address: usize) -> usize {
    // SAFETY: it only reads a constant.
    address - address % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}

/// # Safety
/// The object must be loaded.
unsafe fn visit_imports(info: &libc::dl_phdr_info, visit: &mut dyn FnMut(Import)) -> Option<()> {
    let bias = info.dlpi_addr as usize;
    // SAFETY: each table is read where the object's own headers put it, as the loader has done before.
    unsafe {
        let (object, headers) =
            (CStr::from_ptr(info.dlpi_name), std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()));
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
        let (symbols, strings) = (address(DT_SYMTAB)?, address(DT_STRTAB)?);

        for (start, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
            let relocations = address(start).zip(entry(size)).map_or(0..0, |(start, size)| start..start + size);
            for &[offset, kind_and_symbol, _] in table::<[usize; 3]>(relocations) {
                let symbol = &*ptr::with_exposed_provenance::<libc::Elf64_Sym>(symbols).add(kind_and_symbol >> 32);
                if symbol.st_shndx == 0 && symbol.st_name != 0 {
                    let word = bias + offset;
                    visit(Import {
                        object,
                        name: CStr::from_ptr(ptr::with_exposed_provenance::<c_char>(strings + symbol.st_name as usize)),
                        is_weak: symbol.st_info >> 4 == STB_WEAK,
                        is_call: start == DT_JMPREL,
                        word: (is_data(word) && word.is_multiple_of(align_of::<usize>())).then_some(word),
                        is_read_only: read_only.contains(&word),
                    });
                }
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
