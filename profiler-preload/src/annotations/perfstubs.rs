//! PerfStubs, which PETSc and ADIOS2 have built in.
//!
//! It prints a line on the program's standard output when it finds a tool. So these functions are not exported: our
//! `dlsym` hands them out, and only if they were asked for.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use rtau::__private::preload::Run;

use super::labels::{Label, Labels, Text, record};
use super::open::{self, Owner};
use super::own::set_metadata;
use crate::loader;

pub const PREFIX: &[u8] = b"ps_tool_";
const GROUP: &str = "PERFSTUBS";
static LABELS: Labels = Labels::new();

/// A tool that the user has chosen stays.
pub fn is_served() -> bool {
    Run::serves_perfstubs() && loader::find_first(c"ps_tool_initialize").is_none()
}

/// Stands in for `dlsym`, for a name with the [`PREFIX`]. PerfStubs does without any function that it is not given.
pub unsafe extern "C" fn find(_: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the name ends in a NUL.
    match &unsafe { CStr::from_ptr(name) }.to_bytes()[PREFIX.len()..] {
        b"initialize" => initialize as _,
        b"timer_create" | b"create_counter" => create as _,
        b"timer_start" => start as _,
        b"timer_stop" => stop as _,
        b"start_string" => start_named as _,
        b"stop_string" => stop_named as _,
        b"stop_current" => stop_innermost as _,
        b"set_parameter" => set_parameter as _,
        b"dynamic_phase_start" => start_phase as _,
        b"dynamic_phase_stop" => stop_phase as _,
        b"sample_counter" => sample as _,
        b"set_metadata" => set_metadata as _,
        b"pause_measurement" => control::<0> as _,
        b"resume_measurement" => control::<1> as _,
        b"dump_data" => control::<2> as _,
        _ => ptr::null_mut(),
    }
}

extern "C" fn initialize() {}

extern "C" fn create(name: Text) -> Option<&'static Label> {
    Some(LABELS.plain(name.bytes()?, GROUP))
}

extern "C" fn start(label: Option<&Label>) {
    label.inspect(|label| open::start(Owner::PerfStubs, label.id, Some(label)));
}

extern "C" fn stop(label: Option<&Label>) {
    if let Some(label) = label.filter(|label| !open::stop(Owner::PerfStubs, Some(label.id))) {
        open::complain_of_stop("ps_timer_stop", &label.name);
    }
}

extern "C" fn start_named(name: Text) {
    start(create(name));
}

extern "C" fn stop_named(name: Text) {
    stop(create(name));
}

extern "C" fn stop_innermost() {
    open::stop(Owner::PerfStubs, None);
}

extern "C" fn set_parameter(name: Text, value: i64) {
    name.to_str().inspect(|name| open::add_parameter(name, value));
}

fn phase(prefix: Text, iteration: c_int) -> Option<&'static Label> {
    let describe = |prefix: &str| (format!("{prefix}[{iteration}]"), format!("{GROUP}|TAU_PHASE"));
    Some(LABELS.get(prefix.bytes()?, 1 << 32 | u64::from(iteration.cast_unsigned()), describe))
}

extern "C" fn start_phase(prefix: Text, iteration: c_int) {
    start(phase(prefix, iteration));
}

extern "C" fn stop_phase(prefix: Text, iteration: c_int) {
    stop(phase(prefix, iteration));
}

extern "C" fn sample(counter: Option<&Label>, value: f64) {
    counter.inspect(|counter| counter.add_value(value));
}

extern "C" fn control<const LEVEL: i32>() {
    record(|host| host.control(LEVEL));
}
