//! Times the C library's file calls, for `rtau run --io`. Those that read and write streams are in [`crate::streams`].
//!
//! Most of them are cancellation points, so a thread may be unwound through these frames. None has a destructor.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use libc::{FILE, iovec, off_t, size_t, ssize_t};
use rtau::__private::Site;
use rtau::__private::preload::{AddressMap, Handle, frame_pointer, stack_pointer, unrecorded_file_mode};

use crate::loader::hidden;
use crate::runtime::{self, keeping_errno};
use crate::written::{self, WRITTEN, after_open, after_seek, after_write, after_write_at};
use crate::written::{before_close, before_seek, descriptor_of};

pub const READ: &str = "Bytes Read";

static IS_ON: AtomicBool = AtomicBool::new(false);
/// Changes whenever a stream's address may have come to mean another file.
static STREAM_EPOCH: AtomicUsize = AtomicUsize::new(0);

pub fn turn_on() {
    IS_ON.store(true, Relaxed);
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Pipes, sockets and terminals are left out: waiting on them is not file I/O, and MPI's threads do it all the time.
pub fn is_file(descriptor: c_int) -> bool {
    matches!(unrecorded_file_mode(descriptor) & libc::S_IFMT, libc::S_IFREG | libc::S_IFBLK | libc::S_IFDIR)
}

/// Remembers its last answers, because a system call would cost many times as much as a buffered `fwrite`.
pub unsafe fn is_file_stream(stream: *mut FILE) -> bool {
    type Answer = Cell<((usize, c_int, usize), bool)>;
    // By descriptor, for a loop that reads one stream and writes others.
    thread_local!(static LATEST: [Answer; 8] = const { [const { Cell::new(((0, 0, 0), false)) }; 8] });
    if stream.is_null() {
        return false;
    }
    // SAFETY: the caller passes an open stream.
    let descriptor = unsafe { libc::fileno(stream) };
    let key = (stream.addr(), descriptor, STREAM_EPOCH.load(Relaxed));
    LATEST.with(|answers| {
        let latest = &answers[descriptor as usize % answers.len()];
        if latest.get().0 != key {
            latest.set((key, is_file(descriptor)));
        }
        latest.get().1
    })
}

/// For a call that opens or closes a stream.
fn new_epoch(is_timed: bool) -> bool {
    STREAM_EPOCH.fetch_add(1, Relaxed);
    is_timed
}

#[inline(always)]
pub fn uninterrupted<R: Copy>(work: impl Fn() -> R + Copy) -> R {
    crate::cancellation::put_off(|| keeping_errno(work))
}

/// What MPI does within a call is part of that call.
pub fn start(name: &'static str, is_on_file: impl FnOnce() -> bool) -> Option<Handle<Site>> {
    static TIMERS: AddressMap<Handle<Site>> = AddressMap::new();
    let host = runtime::settled_host();
    if host.is_inside_mpi() || !is_on_file() {
        return None;
    }
    let key = name.as_ptr().addr();
    let add = || host.timer(name, "TAU_IO", "", 0_u32).inspect(|&timer| TIMERS.insert(key, timer));
    let timer = TIMERS.get(key).or_else(|| host.uncharged(add)?)?;
    host.start_call(timer, stack_pointer(), frame_pointer());
    Some(timer)
}

pub fn stop(timer: Handle<Site>, transfer: Option<(&str, ssize_t)>) {
    let host = runtime::settled_host();
    host.stop(timer);
    if let Some((event, bytes @ 0..)) = transfer {
        host.add_value(event, bytes as f64);
    }
}

/// Each line gives the timer's name, the symbols that share it, their signature, whether this call is on a file, and
/// what it transferred. After `=>` stands what must come first, timed or not. In braces stands what [`written`] does
/// before the call, and with its result.
/// A variadic argument is passed like a fixed one on Linux.
macro_rules! calls {
    ($($timer:literal: [$($symbol:ident)+] $parameters:tt -> $result:ty, $({ $before:expr; $after:expr })?
        if $test:expr $(, $transfer:expr)? $(=> $first:expr)?;)*) => {
        $(calls!(
            @each $timer [$($symbol)+] $parameters $result, $test, (None$(.or(Some($transfer)))?), { $($first)? },
            [$($before, $after)?]
        );)*

        /// Looks the real functions up. That is not safe in a handler, and makes `dlerror` forget the program's error.
        pub fn prepare() {
            $($($symbol::real();)+)*
        }
    };
    (@each $timer:literal [$($symbol:ident)+] $parameters:tt $result:ty, $test:expr, $transfer:expr, $first:block,
        $counting:tt) => {$(
        calls!(@one $timer $symbol $parameters $result, $test, $transfer, $first, $counting);
    )+};
    (@one $timer:literal $symbol:ident ($($name:ident: $type:ty),*) $result:ty, $test:expr, $transfer:expr,
        $first:block, [$($before:expr, $after:expr)?]) => {
        mod $symbol {
            use super::*;

            #[inline]
            pub fn real() -> Option<unsafe extern "C-unwind" fn($($type),*) -> $result> {
                // SAFETY: this is the C library's signature.
                unsafe { hidden!(stringify!($symbol), unsafe extern "C-unwind" fn($($type),*) -> $result) }
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $symbol($($name: $type),*) -> $result {
            // SAFETY: the arguments are the caller's, and `errno` is this thread's.
            unsafe {
                let Some(real) = $symbol::real() else {
                    libc::__errno_location().write(libc::ENOSYS);
                    return Outcome::FAILURE;
                };
                let real_call = || real($($name),*);
                $first
                $(if written::is_on() {
                    uninterrupted(|| $before);
                    let result = real_call();
                    uninterrupted(|| apply($after, result));
                    return result;
                })?
                let timer = is_on().then(|| uninterrupted(|| start(concat!($timer, "()"), || $test)));
                let result = real_call();
                if let Some(Some(timer)) = timer {
                    uninterrupted(|| stop(timer, $transfer.map(|event: &str| (event, result.bytes(1)))));
                }
                result
            }
        }
    };
}

/// Gives the closures of a table their parameter's type.
pub fn apply<T, R>(function: impl FnOnce(T) -> R, result: T) -> R {
    function(result)
}

/// What a file call returns.
pub trait Outcome: Copy {
    const FAILURE: Self;

    /// Negative if the call failed.
    fn bytes(self, _unit: size_t) -> ssize_t {
        -1
    }
}

impl Outcome for ssize_t {
    const FAILURE: Self = -1;

    fn bytes(self, _: size_t) -> ssize_t {
        self
    }
}

impl Outcome for size_t {
    const FAILURE: Self = 0;

    fn bytes(self, unit: size_t) -> ssize_t {
        self.wrapping_mul(unit).cast_signed()
    }
}

impl Outcome for c_int {
    const FAILURE: Self = -1;
}

impl Outcome for off_t {
    const FAILURE: Self = -1;
}

impl Outcome for () {
    const FAILURE: Self = ();
}

impl<T> Outcome for *mut T {
    const FAILURE: Self = std::ptr::null_mut();
}

pub type Text = *const c_char;
pub type Buffer = *mut c_void;
type Vector = *const iovec;

// The names with `_2` and `_chk` are what `_FORTIFY_SOURCE` makes of a call.
calls! {
    "open": [open open64] (path: Text, flags: c_int, mode: c_uint) -> c_int, if true;
    "open": [__open_2 __open64_2] (path: Text, flags: c_int) -> c_int, if true;
    "openat": [openat openat64] (at: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int, if true;
    "openat": [__openat_2 __openat64_2] (at: c_int, path: Text, flags: c_int) -> c_int, if true;
    "creat": [creat creat64] (path: Text, mode: c_uint) -> c_int, if true;
    "close": [close] (file: c_int) -> c_int,
        { before_close(file); drop } if new_epoch(is_file(file));
    "lseek": [lseek lseek64] (file: c_int, offset: off_t, whence: c_int) -> off_t,
        { before_seek(file); |_| after_seek(file) } if is_file(file);
    "fsync": [fsync] (file: c_int) -> c_int, if is_file(file);
    "fdatasync": [fdatasync] (file: c_int) -> c_int, if is_file(file);
    "ftruncate": [ftruncate ftruncate64] (file: c_int, length: off_t) -> c_int, if is_file(file);

    "read": [read] (file: c_int, to: Buffer, size: size_t) -> ssize_t, if is_file(file), READ;
    "read": [__read_chk] (file: c_int, to: Buffer, size: size_t, room: size_t) -> ssize_t, if is_file(file), READ;
    "pread": [pread pread64] (file: c_int, to: Buffer, size: size_t, at: off_t) -> ssize_t, if is_file(file), READ;
    "pread": [__pread_chk __pread64_chk] (file: c_int, to: Buffer, size: size_t, at: off_t, room: size_t) -> ssize_t,
        if is_file(file), READ;
    "readv": [readv] (file: c_int, to: Vector, count: c_int) -> ssize_t, if is_file(file), READ;
    "preadv": [preadv preadv64] (file: c_int, to: Vector, count: c_int, at: off_t) -> ssize_t,
        if is_file(file), READ;
    "preadv": [preadv2 preadv64v2] (file: c_int, to: Vector, count: c_int, at: off_t, flags: c_int) -> ssize_t,
        if is_file(file), READ;

    "write": [write] (file: c_int, from: Buffer, size: size_t) -> ssize_t,
        { (); |bytes| after_write(file, bytes) } if is_file(file), WRITTEN
        => crate::exits::before_write(file, from, size);
    "pwrite": [pwrite pwrite64] (file: c_int, from: Buffer, size: size_t, at: off_t) -> ssize_t,
        { (); |bytes| after_write_at(file, bytes) } if is_file(file), WRITTEN;
    "writev": [writev] (file: c_int, from: Vector, count: c_int) -> ssize_t,
        { (); |bytes| after_write(file, bytes) } if is_file(file), WRITTEN;
    "pwritev": [pwritev pwritev64] (file: c_int, from: Vector, count: c_int, at: off_t) -> ssize_t,
        { (); |bytes| after_write_at(file, bytes) } if is_file(file), WRITTEN;
    "pwritev": [pwritev2 pwritev64v2] (file: c_int, from: Vector, count: c_int, at: off_t, flags: c_int) -> ssize_t,
        { (); |bytes| after_write_at(file, bytes) } if is_file(file), WRITTEN;

    "fopen": [fopen fopen64] (path: Text, mode: Text) -> *mut FILE,
        { (); |stream| after_open(stream, mode) } if new_epoch(true);
    "fclose": [fclose] (stream: *mut FILE) -> c_int,
        { before_close(descriptor_of(stream)); drop } if new_epoch(is_file_stream(stream));
    "fflush": [fflush] (stream: *mut FILE) -> c_int, if is_file_stream(stream);

    // These put another file behind a stream or a descriptor, and are never timed.
    "freopen": [freopen freopen64] (path: Text, mode: Text, stream: *mut FILE) -> *mut FILE,
        { before_close(descriptor_of(stream)); |stream| after_open(stream, mode) } if new_epoch(false);
    "pclose": [pclose] (stream: *mut FILE) -> c_int,
        { before_close(descriptor_of(stream)); drop } if new_epoch(false);
    "dup2": [dup2] (from: c_int, to: c_int) -> c_int,
        { before_close(to); drop } if new_epoch(false);
    "dup3": [dup3] (from: c_int, to: c_int, flags: c_int) -> c_int,
        { before_close(to); drop } if new_epoch(false);

    // Nor are these, which move a stream's position without writing.
    "fseek": [fseek fseeko fseeko64] (stream: *mut FILE, offset: off_t, whence: c_int) -> c_int,
        { before_seek(descriptor_of(stream)); |_| after_seek(descriptor_of(stream)) } if false;
    "fsetpos": [fsetpos fsetpos64] (stream: *mut FILE, position: *const c_void) -> c_int,
        { before_seek(descriptor_of(stream)); |_| after_seek(descriptor_of(stream)) } if false;
    "rewind": [rewind] (stream: *mut FILE) -> (),
        { before_seek(descriptor_of(stream)); |_| after_seek(descriptor_of(stream)) } if false;
}
