//! TAU's Fortran interface. Every argument is an address, and the lengths of the strings follow the others.
//!
//! Each subroutine is a stub, which leaves the call to any other library that has it: `tau` is a common word in physics,
//! and the program may be linked with TAU itself.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Release;

use super::labels::{Label, record};
use super::open;
use super::tau::{self, ALL_GROUPS, USER, rtau_tau_enable_groups};
use crate::loader;
use crate::stubs::{Call, Slot, stub};

/// The program's `integer profiler(2)`, which starts as 0 and is not aligned for a pointer.
#[repr(C, packed(4))]
struct Saved(Option<&'static Label>);

impl Saved {
    fn fill(&mut self, make: impl FnOnce() -> &'static Label) {
        self.0 = Some({ self.0 }.unwrap_or_else(make));
    }
}

/// The start of a `character` argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Characters(*const u8);

impl Characters {
    /// Without padding, and without what a continuation line leaves in it. Older compilers pass the length as an `int`.
    fn text(self, length: c_int) -> String {
        // SAFETY: only the program makes one, and passes its length.
        let bytes = unsafe { std::slice::from_raw_parts(self.0, length.max(0) as usize) };
        let text = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
        text.split('&').map(str::trim_start).collect::<String>().trim_end().to_owned()
    }
}

/// `group>name` puts the timer into a group.
fn timer(text: &str, is_phase: bool) -> &'static Label {
    match text.split_once('>').filter(|(group, name)| !group.is_empty() && !name.is_empty()) {
        Some((group, name)) => tau::timer(name.as_bytes(), tau::group(group.as_bytes()), group, is_phase),
        None => tau::timer(text.as_bytes(), USER, "TAU_DEFAULT", is_phase),
    }
}

fn settle(slot: &Slot, ours: *mut c_void) -> *mut c_void {
    let target = loader::find_anywhere_else(slot.name).map_or(ours, |other| other.as_ptr());
    slot.target.store(target, Release);
    target
}

macro_rules! subroutines {
    ($($($name:literal)|+ ($($argument:tt: $type:ty),*) $body:block)*) => {$(
        const _: () = {
            extern "C" fn ours($($argument: $type),*) $body
            fn resolve(slot: &'static Slot, _: Call) -> *mut c_void {
                settle(slot, ours as *mut c_void)
            }
            $(const _: &Slot = stub!(resolve; "tau_", $name, "_");)+
        };
    )*};
}

subroutines! {
    "profile_timer" | "profile_timer_dynamic" (saved: &mut Saved, name: Characters, length: c_int) {
        saved.fill(|| timer(&name.text(length), false));
    }
    "phase_create_static" | "phase_create_dynamic" (saved: &mut Saved, name: Characters, length: c_int) {
        saved.fill(|| timer(&name.text(length), true));
    }
    "profile_timer_group" (saved: &mut Saved, name: Characters, mask: &u32, length: c_int) {
        saved.fill(|| tau::timer(name.text(length).as_bytes(), *mask, "TAU_DEFAULT", false));
    }
    "profile_dynamic_iter" (iteration: &c_int, saved: &mut Saved, name: Characters, length: c_int) {
        saved.0 = Some(timer(&format!("{}[{iteration}]", name.text(length)), false));
    }
    "phase_dynamic_iter" (iteration: &c_int, saved: &mut Saved, name: Characters, length: c_int) {
        saved.0 = Some(timer(&format!("{}[{iteration}]", name.text(length)), true));
    }
    "profile_start" | "phase_start" (saved: &Saved) {
        tau::rtau_tau_start(saved.0);
    }
    "profile_stop" | "phase_stop" (saved: &Saved) {
        tau::rtau_tau_stop(saved.0);
    }
    "start" | "pure_start" | "static_timer_start" (name: Characters, length: c_int) {
        tau::start_named(name.text(length).as_bytes(), false, false);
    }
    "static_phase_start" (name: Characters, length: c_int) {
        tau::start_named(name.text(length).as_bytes(), true, false);
    }
    "stop" | "pure_stop" | "static_timer_stop" | "static_phase_stop" (name: Characters, length: c_int) {
        tau::stop_named(name.text(length).as_bytes());
    }
    "dynamic_timer_start" (_: *const c_int, name: Characters, length: c_int) {
        tau::start_named(name.text(length).as_bytes(), false, true);
    }
    "dynamic_phase_start" (_: *const c_int, name: Characters, length: c_int) {
        tau::start_named(name.text(length).as_bytes(), true, true);
    }
    "dynamic_timer_stop" | "dynamic_phase_stop" (_: *const c_int, name: Characters, length: c_int) {
        tau::stop_named(name.text(length).as_bytes());
    }
    "profile_param_1l" (name: Characters, value: &c_int, length: c_int) {
        open::add_parameter(&name.text(length), (*value).into());
    }
    "register_event" | "register_context_event" (saved: &mut Saved, name: Characters, length: c_int) {
        saved.fill(|| tau::event(name.text(length).as_bytes()));
    }
    "event" (saved: &Saved, value: &f64) {
        tau::rtau_tau_add_value(saved.0, *value, 0);
    }
    "context_event" (saved: &Saved, value: &f64) {
        tau::rtau_tau_add_value(saved.0, *value, 1);
    }
    "metadata" (key: Characters, value: Characters, key_length: c_int, value_length: c_int) {
        record(|host| host.metadata(&*key.text(key_length), &*value.text(value_length)));
    }
    "enable_group" (mask: &u32) {
        rtau_tau_enable_groups((*mask).into(), 1);
    }
    "disable_group" (mask: &u32) {
        rtau_tau_enable_groups((*mask).into(), 0);
    }
    "enable_group_name" (name: Characters, length: c_int) {
        rtau_tau_enable_groups(tau::group(name.text(length).as_bytes()).into(), 1);
    }
    "disable_group_name" (name: Characters, length: c_int) {
        rtau_tau_enable_groups(tau::group(name.text(length).as_bytes()).into(), 0);
    }
    "enable_all_groups" () {
        rtau_tau_enable_groups(ALL_GROUPS.into(), 1);
    }
    "disable_all_groups" () {
        rtau_tau_enable_groups(ALL_GROUPS.into(), 0);
    }
    "enable_instrumentation" () {
        tau::rtau_tau_enable(1);
    }
    "disable_instrumentation" () {
        tau::rtau_tau_enable(0);
    }
    "db_dump" () {
        tau::dump(Some("dump"));
    }
    "db_dump_incr" () {
        tau::dump(None);
    }
    "db_dump_prefix" (prefix: Characters, length: c_int) {
        tau::dump(Some(&prefix.text(length)));
    }
    "profile_init" | "register_thread" () {
        record(|host| host.uncharged(|| ()));
    }
    "profile_set_node" (node: &c_int) {
        tau::rtau_tau_set_node(*node);
    }
    "profile_set_context" (context: &c_int) {
        tau::rtau_tau_set_context(*context);
    }
    "profile_exit" (message: Characters, length: c_int) {
        record(|host| host.metadata("TAU Exit Message", &*message.text(length)));
    }
}

/// GNU's linker prints such a section beside its complaint that the subroutine is undefined.
macro_rules! lacking {
    ($($name:ident)*) => {
        std::arch::global_asm!($(
            concat!(".pushsection .gnu.warning.tau_", stringify!($name), "_, \"R\""),
            concat!(".string \"rtau lacks TAU's tau_", stringify!($name), "; include/rtau/lacking.h names the nearest thing\""),
            ".popsection",
        )*);
    };
}

lacking! {
    alloc dealloc db_purge online_dump profile_snapshot profile_snapshot_1l report_statistics report_thread_statistics
    set_interrupt_interval trace_sendmsg trace_recvmsg track_memory track_memory_here track_memory_footprint
    track_memory_footprint_here track_memory_headroom track_memory_headroom_here track_power track_power_here track_load
    track_load_here enable_tracking_memory disable_tracking_memory enable_tracking_memory_headroom
    disable_tracking_memory_headroom
}
