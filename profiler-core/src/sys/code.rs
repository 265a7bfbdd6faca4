//! Files of code, and what the dynamic loader has done with them.

use std::ffi::{c_int, c_void};
use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

/// The whole file, for the life of the process. Only the pages that are read are fetched: see [`read_ahead`].
pub(crate) fn map_for_good(file: &File) -> Option<&'static [u8]> {
    let length = usize::try_from(file.metadata().ok()?.len()).ok()?;
    // SAFETY: the mapping is never unmapped. The files hold code that this process has loaded, or its debugging
    // information. Like the loader, this relies on such files being replaced and not changed in place.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ, libc::MAP_PRIVATE, file.as_raw_fd(), 0);
        (start != libc::MAP_FAILED).then(|| {
            // The kernel would fetch up to megabytes around each page, and so all of a file for a few hundred names.
            libc::madvise(start, length, libc::MADV_RANDOM);
            std::slice::from_raw_parts(start.cast(), length)
        })
    }
}

/// Has a part of a mapped file fetched in large requests, because all of it is about to be read.
pub(crate) fn read_ahead(bytes: &[u8]) {
    // The kernel cuts a request down to the device's limit, which is seldom less than this.
    const REQUEST: usize = 128 << 10;
    for part in bytes.chunks(REQUEST) {
        // SAFETY: this advice changes no memory.
        unsafe {
            let slack = part.as_ptr().addr() % libc::getauxval(libc::AT_PAGESZ) as usize;
            libc::madvise(part.as_ptr().wrapping_sub(slack).cast_mut().cast(), part.len() + slack, libc::MADV_WILLNEED);
        }
    }
}

/// The library that the kernel maps into each process, if these addresses, from the kernel's list, are its own.
pub(crate) fn vdso_at(addresses: &Range<u64>) -> Option<&'static [u8]> {
    // SAFETY: the kernel has mapped these pages, readable and for the life of the process.
    unsafe {
        let start = std::ptr::with_exposed_provenance(addresses.start as usize);
        (libc::getauxval(libc::AT_SYSINFO_EHDR) == addresses.start)
            .then(|| std::slice::from_raw_parts(start, (addresses.end - addresses.start) as usize))
    }
}

pub(crate) fn is_owned_by_this_user(file: &Metadata) -> bool {
    // SAFETY: it has no preconditions.
    file.uid() == unsafe { libc::geteuid() }
}

pub(crate) fn any_library_was_unloaded() -> bool {
    unsafe extern "C" fn look(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description. Any result but 0 ends the walk and is returned.
        if unsafe { (*info).dlpi_subs } > 0 { 1 } else { -1 }
    }
    // SAFETY: `look` does not use the data pointer.
    unsafe { libc::dl_iterate_phdr(Some(look), std::ptr::null_mut()) == 1 }
}

/// Whole pages of code that the loader has mapped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Segment {
    pub(crate) addresses: Range<u64>,
    /// In the file.
    pub(crate) offset: u64,
}

/// It makes no system call, but takes the loader's lock.
pub(crate) fn loaded_segments() -> Vec<Segment> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, segments: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that stays loaded during this call, and `segments` is the vector below.
        let (bias, headers, segments, page) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            ((*info).dlpi_addr, headers, &mut *segments.cast::<Vec<Segment>>(), libc::getauxval(libc::AT_PAGESZ))
        };
        let code = headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0);
        segments.extend(code.map(|header| {
            let start = bias.wrapping_add(header.p_vaddr);
            let addresses = start / page * page..(start + header.p_filesz).next_multiple_of(page);
            Segment { addresses, offset: header.p_offset / page * page }
        }));
        0
    }
    let mut segments = Vec::<Segment>::new();
    // SAFETY: `add` gets the pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut segments).cast()) };
    segments
}
