//! A CPU's native event names, from libpfm4 where it is installed.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use perf_event_open_sys::bindings::perf_event_attr;

use crate::event::{Event, Mode};
use crate::refusal::Refusal;
use crate::text::split;

const USER_LEVEL: c_int = 0x8;
const OS_NONE: c_int = 0;
const OS_PERF_EVENT: c_int = 1;
const NOT_FOUND: c_int = -4;
const CORE_PMU: c_int = 1;
const UNIT_MASK: c_int = 1;
/// Above every `pfm_pmu_t`.
const PMU_IDS: c_int = 4096;

/// `pfm_perf_encode_arg_t`.
#[repr(C)]
struct EncodeArgument {
    attr: *mut perf_event_attr,
    full_name: *mut *mut c_char,
    size: usize,
    results: [c_int; 4],
}

/// `pfm_pmu_info_t`. A size of 0, here and below, means the first version of the structure.
#[derive(Default)]
#[repr(C)]
struct PmuInfo {
    _name_description_and_size: [usize; 3],
    _id: c_int,
    kind: c_int,
    _events: c_int,
    first_event: c_int,
    _counts: [c_int; 3],
    is_present_in_lowest_bit: u32,
}

/// `pfm_event_info_t` and `pfm_event_attr_info_t`, which differ only in what their integers mean.
#[derive(Default)]
#[repr(C)]
struct Info {
    name: *const c_char,
    description: *const c_char,
    _equivalent_and_size: [usize; 2],
    _code: u64,
    attribute_kind: c_int,
    _indexes: [c_int; 2],
    attribute_count: c_int,
    _flags: u64,
}

struct Library {
    encode: unsafe extern "C" fn(*const c_char, c_int, c_int, *mut EncodeArgument) -> c_int,
    describe_error: unsafe extern "C" fn(c_int) -> *const c_char,
    pmu_info: unsafe extern "C" fn(c_int, *mut PmuInfo) -> c_int,
    next_event: unsafe extern "C" fn(c_int) -> c_int,
    event_info: unsafe extern "C" fn(c_int, c_int, *mut Info) -> c_int,
    attribute_info: unsafe extern "C" fn(c_int, c_int, c_int, *mut Info) -> c_int,
}

/// # Safety
/// `F` is the type of the function `name` in the open library `handle`.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr());
        (!address.is_null()).then(|| mem::transmute_copy(&address))
    }
}

fn load() -> Option<Library> {
    // SAFETY: the types are those of pfmlib.h for this soname, and the library is never unloaded.
    unsafe {
        let handle = libc::dlopen(c"libpfm.so.4".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        if handle.is_null() || function::<unsafe extern "C" fn() -> c_int>(handle, c"pfm_initialize")?() != 0 {
            return None;
        }
        Some(Library {
            encode: function(handle, c"pfm_get_os_event_encoding")?,
            describe_error: function(handle, c"pfm_strerror")?,
            pmu_info: function(handle, c"pfm_get_pmu_info")?,
            next_event: function(handle, c"pfm_get_event_next")?,
            event_info: function(handle, c"pfm_get_event_info")?,
            attribute_info: function(handle, c"pfm_get_event_attr_info")?,
        })
    }
}

/// libpfm4 is not safe for threads.
fn library() -> Option<MutexGuard<'static, Library>> {
    static LIBRARY: LazyLock<Option<Mutex<Library>>> = LazyLock::new(|| load().map(Mutex::new));
    Some(LIBRARY.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
}

pub(super) fn is_installed() -> bool {
    library().is_some()
}

/// # Safety
/// `text` is null or one of the library's constant strings.
unsafe fn text_at(text: *const c_char) -> &'static str {
    // SAFETY: the caller's promise, and the library is never unloaded.
    if text.is_null() { "" } else { unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default() }
}

/// `None` if the library is absent or knows no such event.
pub(super) fn encode(name: &str) -> Option<Result<Event, Refusal>> {
    let (library, text) = (library()?, CString::new(name).ok()?);
    let mut attr = Event::default().attributes();
    let size = size_of::<EncodeArgument>();
    let mut argument = EncodeArgument { attr: &mut attr, full_name: ptr::null_mut(), size, results: [0; 4] };
    // SAFETY: the pointers are valid for the call, and `attr` is at least as large as the library's own.
    match unsafe { (library.encode)(text.as_ptr(), USER_LEVEL, OS_PERF_EVENT, &mut argument) } {
        0 => {
            let mode = match (attr.exclude_user(), attr.exclude_kernel()) {
                (0, 0) => Mode::Both,
                (0, _) => Mode::Open,
                _ => Mode::Kernel,
            };
            Some(Ok(Event { config: [attr.config, attr.config1, attr.config2], mode, ..Event::new(attr.type_, 0) }))
        }
        NOT_FOUND => None,
        error => {
            // SAFETY: the function returns a static string for any number.
            let why = unsafe { text_at((library.describe_error)(error)) };
            // A PMU's name and two colons may come before the event's.
            let event = match split(name, ":")[..] {
                [pmu, event, ..] if name.as_bytes()[pmu.len()..].starts_with(b"::") => event,
                ref parts => parts.first()?,
            }
            .escape_debug();
            Some(Err(Refusal::Malformed(format!("libpfm4 says: {why}; `rtau events {event}` lists the forms"))))
        }
    }
}

/// Visits the name and meaning of each of this CPU's core events, once for each unit mask.
pub(super) fn list(visit: &mut dyn FnMut(&str, &str)) {
    let Some(library) = library() else { return };
    for id in 0..PMU_IDS {
        let mut pmu = PmuInfo::default();
        // SAFETY: `pmu` is a valid place for the result, and the library checks the id.
        let is_known = unsafe { (library.pmu_info)(id, &mut pmu) } == 0;
        let mut index = pmu.first_event;
        while is_known && pmu.kind == CORE_PMU && pmu.is_present_in_lowest_bit & 1 == 1 && index >= 0 {
            library.list_forms(index, visit);
            // SAFETY: the library checks the index.
            index = unsafe { (library.next_event)(index) };
        }
    }
}

impl Library {
    fn list_forms(&self, index: c_int, visit: &mut dyn FnMut(&str, &str)) {
        let (mut event, mut has_masks) = (Info::default(), false);
        // SAFETY: each `Info` is a valid place for a result, and then holds null or the library's strings.
        unsafe {
            if (self.event_info)(index, OS_NONE, &mut event) != 0 {
                return;
            }
            for attribute in 0..event.attribute_count {
                let mut mask = Info::default();
                if (self.attribute_info)(index, attribute, OS_NONE, &mut mask) == 0 && mask.attribute_kind == UNIT_MASK
                {
                    visit(&format!("{}:{}", text_at(event.name), text_at(mask.name)), text_at(mask.description));
                    has_masks = true;
                }
            }
            if !has_masks {
                visit(text_at(event.name), text_at(event.description));
            }
        }
    }
}
