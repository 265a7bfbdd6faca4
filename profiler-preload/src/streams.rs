//! Times the C library's calls that read and write streams, for `rtau run --io`.
//!
//! Some take only nanoseconds, so each is defined as a jump. Without `--io` it leads straight to the real function, and
//! leaves no frame. The C library's calls to itself do not come here, so no byte is counted twice.
//!
//! As in [`io`], a thread may be unwound through these frames, and none has a destructor.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use libc::{FILE, size_t, ssize_t};

use crate::io::{self, Buffer, Outcome, READ, Text, apply, is_file, is_file_stream, uninterrupted};
use crate::loader::hidden;
use crate::variadic::{List, call_with_list};
use crate::written::WRITTEN;

type Stream = *mut FILE;
type Line = *mut c_char;

unsafe extern "C" {
    static mut stdin: Stream;
    static mut stdout: Stream;
}

/// Defines the function as a jump to `timed` of the module in which this stands, until `route` is called.
macro_rules! jump {
    ($symbol:ident) => {
        static TARGET: AtomicPtr<c_void> = AtomicPtr::new(timed as *mut c_void);

        #[unsafe(naked)]
        #[unsafe(export_name = stringify!($symbol))]
        unsafe extern "C" fn jump() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(".cfi_startproc", "jmp [rip + {0}]", ".cfi_endproc", sym TARGET);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                ".cfi_startproc", "adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", ".cfi_endproc", sym TARGET
            );
        }

        pub fn route(is_timed: bool) {
            TARGET.store(real().filter(|_| !is_timed).map_or(timed as *mut c_void, |real| real as *mut c_void), Relaxed);
        }
    };
}

/// Each line gives the timer's name, the symbols that share it, their signature, whether this call is on a file, the
/// event, and the bytes as a function of the result. With `from`, the bytes are what that stream has advanced by.
/// After a symbol stand its variadic form and the number of that form's fixed arguments.
macro_rules! calls {
    ($($timer:literal: [$($symbol:ident $(($variadic:ident $fixed:tt))?)+] $parameters:tt -> $result:ty,
        if $test:expr, $event:ident $(from $stream:ident)?, $bytes:expr;)*) => {
        $(calls!(
            @each $timer [$($symbol)+] $parameters $result, $test, $event, (None$(.or(Some($stream)))?), $bytes
        );)*

        $($($(mod $variadic {
            use super::*;

            fn real() -> Option<unsafe extern "C" fn()> {
                // SAFETY: it is only jumped to, with the caller's arguments.
                unsafe { hidden!(stringify!($variadic), unsafe extern "C" fn()) }
            }

            #[unsafe(naked)]
            unsafe extern "C" fn timed() {
                call_with_list!($fixed, $symbol::timed);
            }

            jump!($variadic);
        })?)+)*

        /// Looks the real functions up, and sends the program's calls through the timers or past them.
        pub fn route(is_timed: bool) {
            $($($symbol::route(is_timed); $($variadic::route(is_timed);)?)+)*
        }
    };
    (@each $timer:literal [$($symbol:ident)+] $parameters:tt $result:ty, $test:expr, $event:ident, $stream:expr,
        $bytes:expr) => {$(
        calls!(@one $timer $symbol $parameters $result, $test, $event, $stream, $bytes);
    )+};
    (@one $timer:literal $symbol:ident ($($name:ident: $type:ty),*) $result:ty, $test:expr, $event:ident, $stream:expr,
        $bytes:expr) => {
        #[allow(non_snake_case, reason = "it is the C function's name")]
        mod $symbol {
            use super::*;

            fn real() -> Option<unsafe extern "C-unwind" fn($($type),*) -> $result> {
                // SAFETY: this is the C library's signature.
                unsafe { hidden!(stringify!($symbol), unsafe extern "C-unwind" fn($($type),*) -> $result) }
            }

            pub unsafe extern "C-unwind" fn timed($($name: $type),*) -> $result {
                // SAFETY: the arguments are the caller's, and `errno` is this thread's.
                unsafe {
                    // Before `main`, this is the first lookup, and `%m` prints `errno`.
                    let Some(real) = uninterrupted(real) else {
                        libc::__errno_location().write(libc::ENOSYS);
                        return Outcome::FAILURE;
                    };
                    let timer = io::is_on().then(|| uninterrupted(|| io::start(concat!($timer, "()"), || $test)));
                    let Some(Some(timer)) = timer else { return real($($name),*) };
                    let position = || $stream.map(|stream| libc::ftello(stream) as ssize_t);
                    let before = uninterrupted(position);
                    let result = real($($name),*);
                    uninterrupted(|| {
                        let advance = position().zip(before).map(|(now, before)| now - before).filter(|&it| it > 0);
                        io::stop(timer, Some(($event, advance.unwrap_or_else(|| apply($bytes, result)))));
                    });
                    result
                }
            }

            jump!($symbol);
        }
    };
}

/// A call that failed, or met the end of the file, transferred nothing and is no value of the event.
const NOTHING: ssize_t = -1;

fn printed(result: c_int) -> ssize_t {
    result as ssize_t
}

fn one_character(result: c_int) -> ssize_t {
    if result == libc::EOF { NOTHING } else { 1 }
}

/// # Safety
/// The text must be null or end in a NUL.
unsafe fn length(text: Text) -> ssize_t {
    // SAFETY: the caller's promise.
    if text.is_null() { NOTHING } else { unsafe { libc::strlen(text) }.cast_signed() }
}

// The names with `_chk` are what `_FORTIFY_SOURCE` makes of a call, and those with `isoc` what the C standard does.
calls! {
    "fprintf": [vfprintf(fprintf 2)] (stream: Stream, format: Text, list: List) -> c_int,
        if is_file_stream(stream), WRITTEN, printed;
    "fprintf": [__vfprintf_chk(__fprintf_chk 3)] (stream: Stream, level: c_int, format: Text, list: List) -> c_int,
        if is_file_stream(stream), WRITTEN, printed;
    "printf": [vprintf(printf 1)] (format: Text, list: List) -> c_int, if is_file_stream(stdout), WRITTEN, printed;
    "printf": [__vprintf_chk(__printf_chk 2)] (level: c_int, format: Text, list: List) -> c_int,
        if is_file_stream(stdout), WRITTEN, printed;
    "dprintf": [vdprintf(dprintf 2)] (file: c_int, format: Text, list: List) -> c_int,
        if is_file(file), WRITTEN, printed;
    "dprintf": [__vdprintf_chk(__dprintf_chk 3)] (file: c_int, level: c_int, format: Text, list: List) -> c_int,
        if is_file(file), WRITTEN, printed;

    "fputs": [fputs fputs_unlocked] (text: Text, stream: Stream) -> c_int,
        if is_file_stream(stream), WRITTEN, |result| if result < 0 { NOTHING } else { length(text) };
    "puts": [puts] (text: Text) -> c_int,
        if is_file_stream(stdout), WRITTEN, |result| if result < 0 { NOTHING } else { length(text) + 1 };
    "fputc": [fputc fputc_unlocked putc putc_unlocked _IO_putc] (character: c_int, stream: Stream) -> c_int,
        if is_file_stream(stream), WRITTEN, one_character;
    "putchar": [putchar putchar_unlocked] (character: c_int) -> c_int,
        if is_file_stream(stdout), WRITTEN, one_character;
    "fwrite": [fwrite fwrite_unlocked] (from: Buffer, unit: size_t, count: size_t, stream: Stream) -> size_t,
        if is_file_stream(stream), WRITTEN, |result| result.bytes(unit);

    "fread": [fread fread_unlocked] (to: Buffer, unit: size_t, count: size_t, stream: Stream) -> size_t,
        if is_file_stream(stream), READ, |result| result.bytes(unit);
    "fread": [__fread_chk __fread_unlocked_chk]
        (to: Buffer, room: size_t, unit: size_t, count: size_t, stream: Stream) -> size_t,
        if is_file_stream(stream), READ, |result| result.bytes(unit);
    "fgets": [fgets fgets_unlocked] (to: Line, size: c_int, stream: Stream) -> Line,
        if is_file_stream(stream), READ, |line| length(line);
    "fgets": [__fgets_chk __fgets_unlocked_chk] (to: Line, room: size_t, size: c_int, stream: Stream) -> Line,
        if is_file_stream(stream), READ, |line| length(line);
    "getline": [getline] (to: *mut Line, size: *mut size_t, stream: Stream) -> ssize_t,
        if is_file_stream(stream), READ, |length| length;
    "getline": [getdelim __getdelim] (to: *mut Line, size: *mut size_t, end: c_int, stream: Stream) -> ssize_t,
        if is_file_stream(stream), READ, |length| length;
    "fgetc": [fgetc fgetc_unlocked getc getc_unlocked _IO_getc] (stream: Stream) -> c_int,
        if is_file_stream(stream), READ, one_character;
    "getchar": [getchar getchar_unlocked] () -> c_int, if is_file_stream(stdin), READ, one_character;

    "fscanf": [vfscanf(fscanf 2) __isoc99_vfscanf(__isoc99_fscanf 2) __isoc23_vfscanf(__isoc23_fscanf 2)]
        (stream: Stream, format: Text, list: List) -> c_int, if is_file_stream(stream), READ from stream, |_| NOTHING;
    "scanf": [vscanf(scanf 1) __isoc99_vscanf(__isoc99_scanf 1) __isoc23_vscanf(__isoc23_scanf 1)]
        (format: Text, list: List) -> c_int, if is_file_stream(stdin), READ from stdin, |_| NOTHING;
}
