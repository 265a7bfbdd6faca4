//! The C library's functions with which even a Rust program hands over to another process, and runs no handlers.

use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

use super::host;
use crate::sys::image;

type Execvp = unsafe extern "C" fn(*const c_char, *const *const c_char) -> c_int;

fn real_execvp() -> Option<Execvp> {
    static REAL: OnceLock<Option<Execvp>> = OnceLock::new();
    // SAFETY: this is its signature.
    *REAL.get_or_init(|| unsafe { image::find_next(c"execvp") })
}

fn real_fork() -> Option<extern "C" fn() -> libc::pid_t> {
    static REAL: OnceLock<Option<extern "C" fn() -> libc::pid_t>> = OnceLock::new();
    // SAFETY: this is its signature.
    *REAL.get_or_init(|| unsafe { image::find_next(c"_Fork") })
}

/// A child of `fork` or a signal handler must not ask the loader.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_UP: extern "C" fn() = {
    extern "C" fn look_up() {
        real_execvp();
        real_fork();
    }
    look_up
};

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(file: *const c_char, arguments: *const *const c_char) -> c_int {
    host().before_exec();
    // SAFETY: the arguments are the caller's.
    real_execvp().map_or(-1, |real| unsafe { real(file, arguments) })
}

#[unsafe(no_mangle)]
extern "C" fn daemon(keeps_directory: c_int, keeps_streams: c_int) -> c_int {
    // SAFETY: this is its signature.
    let real = unsafe { image::find_next::<extern "C" fn(c_int, c_int) -> c_int>(c"daemon") };
    host().around_daemon(|| real.map_or(-1, |real| real(keeps_directory, keeps_streams))).unwrap_or(-1)
}

#[unsafe(no_mangle)]
extern "C" fn _Fork() -> libc::pid_t {
    // SAFETY: in a C library that lacks the function, this is the nearest.
    let child = real_fork().map_or_else(|| unsafe { libc::fork() }, |real| real());
    if child == 0 {
        host().in_child_without_handlers();
    }
    child
}
