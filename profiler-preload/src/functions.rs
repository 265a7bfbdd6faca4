//! The hooks that `-finstrument-functions` calls at both ends of every function.

use std::ffi::{c_int, c_void};

use rtau::__private::Site;
use rtau::__private::preload::{self, AddressMap, Handle};

use crate::loader;
use crate::{runtime, start, symbols};

static TIMERS: AddressMap = AddressMap::new();

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: *const c_void, _call_site: *const c_void) {
    if let Some(timer) = TIMERS.get(function.addr()).or_else(|| add_timer(function.addr())) {
        runtime::settled_host().start(timer);
    }
}

/// The timer is looked for among the open ones, so the functions that a `longjmp` left are stopped with it.
#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: *const c_void, _call_site: *const c_void) {
    if let Some(timer) = TIMERS.get(function.addr()) {
        runtime::settled_host().stop(timer);
    }
}

#[cold]
#[inline(never)]
fn add_timer(address: usize) -> Option<Handle<Site>> {
    if !start::may_record() {
        return None;
    }
    let host = runtime::host();
    let add = || {
        let function = symbols::function_at(address);
        let (file, line) = function.source.unwrap_or_default();
        host.timer(&*function.name, "TAU_DEFAULT", &*file, line).inspect(|&timer| TIMERS.insert(address, timer))
    };
    runtime::keeping_errno(|| host.uncharged(add)?.inspect(|_| preload::take_part()))
}

/// The next library may be loaded at the same addresses, and its functions must not get these names.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(library: *mut c_void) -> c_int {
    let look_at_libraries = || runtime::keeping_errno(|| runtime::settled_host().look_at_libraries());
    look_at_libraries();
    // SAFETY: the handle is the caller's.
    let status = unsafe { loader::close(library) };
    look_at_libraries();
    if !TIMERS.is_empty() {
        runtime::host().uncharged(|| {
            let objects = loader::objects();
            TIMERS.retain(|address| objects.iter().any(|object| object.holds(address)));
            symbols::forget_all_but(&objects);
        });
    }
    status
}
