//! The buffer that the kernel writes records into, by the protocol of perf_event_open(2).

use std::io;
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use perf_event_open_sys::bindings::perf_event_mmap_page;

use crate::sys::{Descriptor, Process};

const WORD: usize = size_of::<u64>();
const HEAD: usize = offset_of!(perf_event_mmap_page, data_head) / WORD;
const TAIL: usize = offset_of!(perf_event_mmap_page, data_tail) / WORD;

pub(crate) fn page_bytes() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A page of positions, and then the data. Positions count bytes and never wrap.
pub(crate) struct Ring {
    address: usize,
    page_words: usize,
    data_words: usize,
    process: Process,
}

/// One record, which may wrap round the end of the data.
pub(crate) struct Entry<'a> {
    data: &'a [AtomicU64],
    start: usize,
    pub(crate) kind: u32,
    pub(crate) flags: u16,
    pub(crate) bytes: usize,
}

impl Entry<'_> {
    /// The word at a byte offset, which is a multiple of 8.
    #[inline(always)]
    pub(crate) fn word(&self, offset: usize) -> u64 {
        self.data[(self.start + offset / WORD) & (self.data.len() - 1)].load(Relaxed)
    }

    /// The same for a multiple of 4.
    #[inline(always)]
    pub(crate) fn half_word(&self, offset: usize) -> u32 {
        let is_high = offset.is_multiple_of(WORD) == cfg!(target_endian = "big");
        (self.word(offset) >> if is_high { 32 } else { 0 }) as u32
    }

    /// A task's name, with zeros after its end.
    pub(crate) fn name(&self, offset: usize) -> [u8; 16] {
        let mut name = [0; 16];
        let bytes = (offset..self.bytes).map(|at| self.word(at).to_ne_bytes()[at % WORD]).take_while(|&byte| byte != 0);
        name.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        name
    }
}

impl Ring {
    /// `bytes` is a power of two, and at least a page.
    pub(crate) fn map(event: &Descriptor, bytes: usize) -> io::Result<Self> {
        let (page, access) = (page_bytes(), libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: a new mapping at an address of the kernel's choice.
        let start = unsafe { libc::mmap(ptr::null_mut(), page + bytes, access, libc::MAP_SHARED, event.raw(), 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let address = start.expose_provenance();
        Ok(Self { address, page_words: page / WORD, data_words: bytes / WORD, process: Process::current() })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.data_words * WORD
    }

    /// Empty in a forked child, which lacks the mapping.
    #[inline(always)]
    fn words(&self) -> &[AtomicU64] {
        if !self.process.is_current() {
            return &[];
        }
        let start = ptr::with_exposed_provenance(self.address);
        // SAFETY: in the process that made it, the mapping lives as long as `self`. The data get only relaxed loads,
        // which read-only memory allows.
        unsafe { std::slice::from_raw_parts(start, self.page_words + self.data_words) }
    }

    /// The position up to which the kernel has written.
    #[inline(always)]
    pub(crate) fn head(&self) -> u64 {
        self.head_word().map_or(0, |head| head.load(Acquire))
    }

    #[inline(always)]
    pub(crate) fn head_word(&self) -> Option<&AtomicU64> {
        self.words().get(HEAD)
    }

    /// Visits and frees the records before `end`, an earlier [`head`](Self::head). Returns the room that there was.
    pub(crate) fn drain(&self, end: u64, mut visit: impl FnMut(&Entry<'_>)) -> usize {
        let Some((positions, data)) = self.words().split_at_checked(self.page_words) else { return self.bytes() };
        let mut tail = positions[TAIL].load(Relaxed);
        let room = self.bytes().saturating_sub(end.saturating_sub(tail) as usize);
        while tail < end {
            let mut entry = Entry { data, start: tail as usize / WORD, kind: 0, flags: 0, bytes: 0 };
            let [a, b, c, d, e, f, g, h] = entry.word(0).to_ne_bytes();
            entry.kind = u32::from_ne_bytes([a, b, c, d]);
            entry.flags = u16::from_ne_bytes([e, f]);
            entry.bytes = usize::from(u16::from_ne_bytes([g, h])).max(WORD);
            visit(&entry);
            tail += entry.bytes as u64;
            positions[TAIL].store(tail, Release);
        }
        room
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if self.process.is_current() {
            let start = ptr::with_exposed_provenance_mut(self.address);
            // SAFETY: `map` made this mapping in this process, and no reference to it is left.
            unsafe { libc::munmap(start, (self.page_words + self.data_words) * WORD) };
        }
    }
}
