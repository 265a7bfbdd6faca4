//! The C library's functions with which a Rust program hands over to another process, and runs no exit handlers.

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

/// A child of `fork` must not ask the loader.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_UP: extern "C" fn() = {
    extern "C" fn look_up() {
        real_execvp();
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
