//! Records `Bytes Written` without timers, for a sampled run that has no `--io`.
//!
//! A `write` is a system call, and counting it costs little in comparison. A `putc` is not, so a stream's calls are left
//! alone: its bytes are how far its position has moved when it is closed, when it seeks, or when the program ends.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, AtomicU8, AtomicU32};

use libc::FILE;
use rtau::__private::preload::unrecorded_file_mode;

use crate::runtime::settled_host;

pub const WRITTEN: &str = "Bytes Written";

const UNKNOWN: u8 = 0;
const REGULAR: u8 = 1;
const OTHER: u8 = 2;

struct Descriptor {
    kind: AtomicU8,
    /// The stream on it that can only write, or null.
    stream: AtomicPtr<FILE>,
    /// The stream's position up to which its bytes are recorded.
    recorded: AtomicI64,
    /// The process that opened the stream. A forked child shares its position.
    process: AtomicU32,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static DESCRIPTORS: [Descriptor; 4096] = [const {
    let (stream, process) = (AtomicPtr::new(null_mut()), AtomicU32::new(0));
    Descriptor { kind: AtomicU8::new(UNKNOWN), stream, recorded: AtomicI64::new(0), process }
}; _];

unsafe extern "C" {
    static mut stdout: *mut FILE;
    fn __fpending(stream: *mut FILE) -> usize;
}

/// Must come after the runtime's start, so that this exit handler runs before the one that saves.
pub fn turn_on() {
    extern "C" fn at_exit() {
        let open = DESCRIPTORS.iter().zip(0..).filter(|(entry, _)| !entry.stream.load(Relaxed).is_null());
        open.for_each(|(_, descriptor)| before_close(descriptor));
    }
    IS_ON.store(true, Relaxed);
    // SAFETY: `stdout` is a stream, the handler is a safe function, and this library stays loaded.
    unsafe {
        after_open(stdout, c"w".as_ptr());
        libc::atexit(at_exit);
    }
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

fn entry(descriptor: c_int) -> Option<&'static Descriptor> {
    DESCRIPTORS.get(usize::try_from(descriptor).ok()?).filter(|_| !settled_host().has_own_descriptors())
}

fn is_regular(descriptor: c_int) -> bool {
    unrecorded_file_mode(descriptor) & libc::S_IFMT == libc::S_IFREG
}

pub fn after_write(descriptor: c_int, bytes: isize) {
    let Some(entry) = entry(descriptor).filter(|_| bytes >= 0 && !settled_host().is_inside_mpi()) else { return };
    if entry.kind.load(Relaxed) == UNKNOWN {
        entry.kind.store(if is_regular(descriptor) { REGULAR } else { OTHER }, Relaxed);
    }
    if entry.kind.load(Relaxed) == REGULAR {
        // C++ opens a stream and then writes to its descriptor, which moves the stream's position too.
        entry.recorded.fetch_add(bytes as i64, Relaxed);
        settled_host().add_value(WRITTEN, bytes as f64);
    }
}

/// For `pwrite`, which leaves the position where it is.
pub fn after_write_at(descriptor: c_int, bytes: isize) {
    let Some(entry) = entry(descriptor) else { return };
    let recorded = entry.recorded.load(Relaxed);
    after_write(descriptor, bytes);
    entry.recorded.store(recorded, Relaxed);
}

/// # Safety
/// The stream must be null or open, and the mode that of its `fopen`.
pub unsafe fn after_open(stream: *mut FILE, mode: *const c_char) {
    // SAFETY: the caller's promise.
    let (descriptor, mode) = unsafe { (descriptor_of(stream), mode.as_ref().map(|mode| CStr::from_ptr(mode))) };
    let Some(entry) = entry(descriptor) else { return };
    entry.kind.store(UNKNOWN, Relaxed);
    // Reading moves the position too.
    let only_writes = mode.is_some_and(|mode| !mode.to_bytes().iter().any(|letter| b"r+".contains(letter)));
    let is_followed = only_writes && !settled_host().is_inside_mpi() && is_regular(descriptor);
    entry.process.store(std::process::id(), Relaxed);
    entry.stream.store(if is_followed { stream } else { null_mut() }, Relaxed);
    after_seek(descriptor);
}

/// -1 if it has none.
///
/// # Safety
/// The stream must be null or open.
pub unsafe fn descriptor_of(stream: *mut FILE) -> c_int {
    // SAFETY: the caller's promise.
    if stream.is_null() { -1 } else { unsafe { libc::fileno(stream) } }
}

/// Of the descriptor's stream, if this process follows one. `ftell` would wait for a lock that may never be released.
fn position(descriptor: c_int) -> Option<(&'static Descriptor, i64)> {
    let entry = entry(descriptor)?;
    let stream = entry.stream.load(Relaxed);
    if stream.is_null() || entry.process.load(Relaxed) != std::process::id() {
        return None;
    }
    // SAFETY: a stream is forgotten before it is closed. The system call takes no pointer.
    let (flushed, pending) =
        unsafe { (libc::syscall(libc::SYS_lseek, descriptor, 0_i64, libc::SEEK_CUR), __fpending(stream)) };
    (flushed >= 0).then_some((entry, flushed + pending as i64))
}

pub fn before_seek(descriptor: c_int) {
    let Some((entry, now)) = position(descriptor) else { return };
    let bytes = now - entry.recorded.swap(now, Relaxed);
    if bytes > 0 {
        settled_host().add_value(WRITTEN, bytes as f64);
    }
}

pub fn after_seek(descriptor: c_int) {
    if let Some((entry, now)) = position(descriptor) {
        entry.recorded.store(now, Relaxed);
    }
}

/// Also before another file takes the descriptor.
pub fn before_close(descriptor: c_int) {
    let Some(entry) = entry(descriptor) else { return };
    before_seek(descriptor);
    entry.kind.store(UNKNOWN, Relaxed);
    // A child of `vfork` shares this table, but not the descriptors.
    if !entry.stream.load(Relaxed).is_null() && entry.process.load(Relaxed) == std::process::id() {
        entry.stream.store(null_mut(), Relaxed);
    }
}
