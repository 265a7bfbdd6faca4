//! The functions of `include/rtau.h`. Each takes null or strings that end in a NUL.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::sync::Once;

use rtau::__private::preload::{self, Host};

use crate::{runtime, start};

/// Runs `record` with the text, unless the pointer is null.
unsafe fn with_text(text: *const c_char, record: impl FnOnce(&Host, Cow<str>)) {
    if !text.is_null() && start::may_record() {
        preload::take_part();
        // SAFETY: the caller passes a string that ends in a NUL.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        runtime::keeping_errno(|| record(runtime::host(), text));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_start(name: *const c_char) {
    // SAFETY: the name is the caller's.
    unsafe { with_text(name, |host, name| host.named_timer(&*name).map_or((), |timer| host.start(timer, 0_usize))) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_stop(name: *const c_char) {
    static NOT_RUNNING: Once = Once::new();
    let stop = |host: &Host, name: Cow<str>| {
        if host.named_timer(&*name).is_some_and(|timer| !host.stop(timer)) {
            NOT_RUNNING.call_once(|| {
                let sentence = format!("rtau_stop({name:?}) did nothing: no such timer was running on its thread");
                preload::say(&sentence);
                host.note("Timer not running", &*sentence);
            });
        }
    };
    // SAFETY: the name is the caller's.
    unsafe { with_text(name, stop) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_event(name: *const c_char, value: f64) {
    // SAFETY: the name is the caller's.
    unsafe { with_text(name, |host, name| host.add_value(&*name, value)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_metadata(key: *const c_char, value: *const c_char) {
    // SAFETY: both strings are the caller's.
    unsafe { with_text(key, |_, key| with_text(value, |host, value| host.metadata(&*key, &*value))) }
}
