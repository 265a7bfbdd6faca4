//! Sees threads start, so that one that never starts a timer is sampled too, and an overflow of its stack is saved.

use std::ffi::{c_char, c_int, c_void};

use rtau::__private::preload::{Handle, Thread};

use crate::loader::hidden;
use crate::runtime;

/// `C-unwind`, because `pthread_exit` and cancellation unwind the thread.
type Body = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create = unsafe extern "C" fn(*mut libc::pthread_t, *const libc::pthread_attr_t, Body, *mut c_void) -> c_int;

fn real() -> Option<Create> {
    // SAFETY: this is its signature.
    unsafe { hidden!("pthread_create", Create) }
}

type SetName = unsafe extern "C" fn(libc::pthread_t, *const c_char) -> c_int;

fn real_set_name() -> Option<SetName> {
    // SAFETY: this is its signature.
    unsafe { hidden!("pthread_setname_np", SetName) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_setname_np(thread: libc::pthread_t, name: *const c_char) -> c_int {
    // SAFETY: the arguments are the caller's.
    let (status, own) =
        unsafe { (real_set_name().map_or(libc::ENOSYS, |real| real(thread, name)), libc::pthread_self()) };
    if status == 0 && thread == own {
        runtime::keeping_errno(|| runtime::settled_host().after_naming_thread());
    }
    status
}

/// Looks the real functions up, which makes `dlerror` forget the program's error.
pub fn prepare() {
    real();
    real_set_name();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    body: Body,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: the arguments are the caller's. The box goes to the thread, if there is one.
    unsafe {
        let Some(create) = real() else { return libc::EAGAIN };
        let host = runtime::settled_host();
        if !host.wants_thread() {
            return create(thread, attributes, body, argument);
        }
        let number = runtime::keeping_errno(|| host.reserve_thread());
        let start = Box::into_raw(Box::new((body, argument, number)));
        let status = create(thread, attributes, recorded_body, start.cast());
        if status != 0 {
            drop(Box::from_raw(start));
            number.inspect(|&number| host.release_thread(number));
        }
        status
    }
}

/// Holds nothing that needs dropping while the program's function runs.
unsafe extern "C-unwind" fn recorded_body(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for this thread.
    let (body, argument, number) =
        *unsafe { Box::from_raw(start.cast::<(Body, *mut c_void, Option<Handle<Thread>>)>()) };
    runtime::keeping_errno(|| runtime::host().begin_thread(number));
    // SAFETY: this is the program's function, with its argument.
    unsafe { body(argument) }
}
