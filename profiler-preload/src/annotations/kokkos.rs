//! Kokkos Tools: kernels, regions and deep copies become timers, and sizes become events.

use std::env;
use std::ffi::{CStr, OsString, c_void};
use std::sync::Mutex;

use rtau::__private::preload::{lock, readable};

use super::labels::{Label, Labels, Text, record};
use super::open::{self, Owner};
use super::spans;
use crate::loader;

const GROUP: &str = "TAU_KOKKOS";
const KERNEL: &str = "TAU_KOKKOS|RTAU_FUNCTOR";
static LABELS: Labels = Labels::new();

/// What a label is of. The first is a region, whose name is the program's alone.
const KINDS: [&str; 4] = ["", "parallel_for", "parallel_reduce", "parallel_scan"];

/// `rtau run` names this library in the variable that Kokkos reads since 3.7. To be called before `main`.
pub fn settle_variables() {
    const NEW: &str = "KOKKOS_TOOLS_LIBS";
    const OLD: &str = "KOKKOS_PROFILE_LIBRARY";
    let has = |function: &CStr| loader::find_first(function).is_some();
    let is_ours = |path: &OsString| env::var_os("RTAU_RUN_LIBRARY").as_ref() == Some(path);
    let Some(ours) = env::var_os(NEW).filter(is_ours) else { return };
    let is_old =
        || has(c"_ZN6Kokkos10initializeERiPPc") && !has(c"_ZN6Kokkos10initializeERKNS_22InitializationSettingsE");
    // SAFETY: the program's own code has not run yet, and only a process with Kokkos or a tool for it gets this far.
    unsafe {
        match env::var_os(OLD) {
            // A script has chosen a tool since, and Kokkos aborts if the two differ.
            Some(chosen) if chosen != ours => env::remove_var(NEW),
            None if is_old() => env::set_var(OLD, ours),
            _ => {}
        }
    }
}

/// A kernel without a label has the mangled name of its functor's type, and perhaps of its tag's after a slash.
fn demangled(label: &str) -> String {
    let of_type = |mangled: &str| {
        let mangled = mangled.trim_start_matches('*');
        let name = mangled.starts_with(|first: char| first.is_ascii_digit() || first == 'N' || first == 'Z');
        Some(name.then(|| readable(&format!("_ZTS{mangled}")))?.strip_prefix("typeinfo name for ")?.to_owned())
    };
    label.split('/').map(of_type).collect::<Option<Vec<_>>>().map_or_else(|| label.to_owned(), |types| types.join(", "))
}

#[inline(always)]
fn start(text: Text, kind: usize) {
    let describe = |label: &str| match kind {
        0 => (label.to_owned(), GROUP.to_owned()),
        _ => (format!("{} (Kokkos {})", demangled(label), KINDS[kind]), KERNEL.to_owned()),
    };
    open::start(Owner::Kokkos, kind as u64, text.bytes().map(|text| LABELS.get(text, kind as u64, describe)));
}

macro_rules! kernels {
    ($($kind:literal $begin:ident $end:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $begin(label: Text, _device: u32, _id: *mut u64) {
            start(label, $kind);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(_id: u64) {
            open::stop(Owner::Kokkos, Some($kind));
        }
    )*};
}

kernels! {
    1 kokkosp_begin_parallel_for kokkosp_end_parallel_for
    2 kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce
    3 kokkosp_begin_parallel_scan kokkosp_end_parallel_scan
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_push_profile_region(name: Text) {
    start(name, 0);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    open::stop(Owner::Kokkos, Some(0));
}

/// Fences round every kernel would change how the program runs.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_count: u32, requires_global_fencing: Option<&mut bool>) {
    requires_global_fencing.into_iter().for_each(|flag| *flag = false);
}

/// The name of a memory space, which need not end in a NUL.
#[repr(C)]
struct Space([u8; 64]);

impl Space {
    fn name(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.0[..63].split(|&byte| byte == 0).next().unwrap_or_default())
    }
}

const COPY: u64 = KINDS.len() as u64;

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_deep_copy(
    to: Space,
    _: Text,
    _: *const c_void,
    from: Space,
    _: Text,
    _: *const c_void,
    bytes: u64,
) {
    let name = format!("{} to {} (Kokkos deep_copy)", from.name(), to.name());
    record(|host| host.add_value(&*format!("Bytes from {name}"), bytes as f64));
    open::start(Owner::Kokkos, COPY, Some(LABELS.plain(name.as_bytes(), KERNEL)));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_deep_copy() {
    open::stop(Owner::Kokkos, Some(COPY));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_allocate_data(space: Space, _: Text, _: *const c_void, bytes: u64) {
    record(|host| host.add_value(&*format!("Bytes that Kokkos allocated in {}", space.name()), bytes as f64));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_profile_event(name: Text) {
    name.bytes().inspect(|name| LABELS.plain(name, GROUP).add_value(1.0));
}

/// Each section's name, and its span while it is started. A destroyed one leaves its place to the next.
static SECTIONS: Mutex<Vec<Option<(&Label, u64)>>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn kokkosp_create_profile_section(name: Text, id: &mut u32) {
    let section = Some((LABELS.plain(name.bytes().unwrap_or_default(), GROUP), 0));
    let mut sections = lock(&SECTIONS);
    let free = sections.iter().position(Option::is_none).unwrap_or_else(|| {
        sections.push(None);
        sections.len() - 1
    });
    (sections[free], *id) = (section, free as u32);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_start_profile_section(id: u32) {
    if let Some(Some((label, span))) = lock(&SECTIONS).get_mut(id as usize) {
        *span = spans::start(label);
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_stop_profile_section(id: u32) {
    let section = lock(&SECTIONS).get(id as usize).copied().flatten();
    section.inspect(|&(_, span)| spans::end(span));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_destroy_profile_section(id: u32) {
    lock(&SECTIONS).get_mut(id as usize).map(Option::take);
}
