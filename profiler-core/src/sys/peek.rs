//! Reads this process's memory at addresses that may be wrong, as those on a stack can be.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// No system has smaller pages.
const PAGE: u64 = 4096;

pub(crate) trait Memory {
    /// `None` unless the word is aligned and readable.
    fn word(&mut self, address: u64) -> Option<u64>;

    fn byte(&mut self, address: u64) -> Option<u8> {
        Some(self.word(address & !7)?.to_ne_bytes()[address as usize % 8])
    }

    /// At any alignment.
    /// Whether the instruction before this address is a system call. A signal that finds a thread there fell in the kernel.
    fn follows_system_call(&mut self, address: u64) -> bool {
        let before = address.checked_sub(4).and_then(|start| self.u32(start)).unwrap_or(0);
        if cfg!(target_arch = "aarch64") { before == 0xd400_0001 } else { before >> 16 == 0x050f }
    }

    fn u32(&mut self, address: u64) -> Option<u32> {
        let mut bytes = [0; 4];
        for (byte, address) in bytes.iter_mut().zip(address..) {
            *byte = self.byte(address)?;
        }
        Some(u32::from_ne_bytes(bytes))
    }
}

/// For what the calling thread is using, which nobody unmaps meanwhile. It is async-signal-safe, and changes `errno`.
pub(crate) struct Own {
    readable: [u64; 64],
}

impl Own {
    pub(crate) fn new() -> Self {
        Self { readable: [u64::MAX; _] }
    }
}

impl Memory for Own {
    fn word(&mut self, address: u64) -> Option<u64> {
        let page = Some(address / PAGE).filter(|&page| page != 0 && address.is_multiple_of(8))?;
        let known = &mut self.readable[page as usize % 64];
        // SAFETY: the kernel reads the word, and only then refuses the request, which does not exist.
        let probe = || unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0_usize, 8_usize) };
        if *known != page && (probe() == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EINVAL)) {
            return None;
        }
        *known = page;
        // SAFETY: the word is aligned, and its page is readable.
        unsafe { Trusted::new() }.word(address)
    }
}

/// For addresses that are known to be right.
pub(crate) struct Trusted(());

impl Trusted {
    /// # Safety
    /// Every address that it gets must be 0, or aligned and readable.
    #[inline(always)]
    pub(super) unsafe fn new() -> Self {
        Self(())
    }
}

impl Memory for Trusted {
    #[inline(always)]
    fn word(&mut self, address: u64) -> Option<u64> {
        // SAFETY: the promise of whoever made this.
        (address >= PAGE).then(|| unsafe { std::ptr::with_exposed_provenance::<u64>(address as usize).read_volatile() })
    }
}

/// For what another thread may unmap at any moment. It shows memory as it was at some time since [`Self::forget`].
pub(crate) struct Copied {
    file: File,
    pages: Vec<(u64, Box<[u8; PAGE as usize]>)>,
}

impl Copied {
    pub(crate) fn open() -> Option<Self> {
        let pages = (0..16).map(|_| (u64::MAX, Box::new([0; _]))).collect();
        Some(Self { file: File::open("/proc/thread-self/mem").ok()?, pages })
    }

    pub(crate) fn forget(&mut self) {
        self.pages.iter_mut().for_each(|(page, _)| *page = u64::MAX);
    }
}

impl Memory for Copied {
    fn word(&mut self, address: u64) -> Option<u64> {
        let page = Some(address / PAGE).filter(|_| address.is_multiple_of(8))?;
        let (known, bytes) = &mut self.pages[page as usize % 16];
        if *known != page {
            *known = u64::MAX;
            self.file.read_exact_at(&mut bytes[..], page * PAGE).ok()?;
            *known = page;
        }
        Some(u64::from_ne_bytes(bytes.as_chunks().0[(address % PAGE / 8) as usize]))
    }
}

/// Words of a thread's stack with the values that they once had, each found by way of those before it.
pub(crate) struct StackWords {
    position: usize,
    words: &'static [(u64, u64)],
}

impl StackWords {
    /// Keeps those of `words` that lie in the callers of the function whose stack pointer is `position`.
    pub(crate) fn new(position: usize, words: &[(u64, u64)]) -> Self {
        let above: Vec<_> = words.iter().copied().filter(|&(address, _)| address >= position as u64).collect();
        Self { position, words: super::memory::leak_slice(above.into_iter()) }
    }

    /// Whether a function of the calling thread, whose stack pointer is `position`, has the same callers.
    #[inline(always)]
    pub(crate) fn are_unchanged(&self, position: usize) -> bool {
        // SAFETY: as long as all before it are the same, a word lies in a frame of this thread.
        let read = |address: u64| unsafe { std::ptr::with_exposed_provenance::<u64>(address as usize).read_volatile() };
        position == self.position && self.words.iter().all(|&(address, value)| read(address) == value)
    }
}

/// The unwinding tables of an object that has a frame on a stack, and so stays loaded while that is walked.
pub(crate) fn loaded_bytes(addresses: std::ops::Range<u64>) -> &'static [u8] {
    let length = addresses.end.saturating_sub(addresses.start) as usize;
    // SAFETY: the object's own headers say that it has these bytes, and no code changes them.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(addresses.start as usize), length) }
}
