//! Questions to the dynamic loader. None leaves an error for the program's `dlerror` to find.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use crate::stubs::Slot;

pub type Address = NonNull<c_void>;

/// An open library.
#[derive(Clone, Copy)]
pub struct Library(pub Address);

// SAFETY: the loader's handles belong to no thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    pub fn if_loaded(path: &Path) -> Option<Self> {
        let path = CString::new(path.as_os_str().as_bytes()).ok()?;
        // SAFETY: the path ends in a NUL, and no initialiser runs.
        without_error(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).map(Self)
    }

    /// Looks in the library, and then in those that it needs.
    pub fn find(self, name: &CStr) -> Option<Address> {
        // SAFETY: the library is open.
        unsafe { find_in(self.0.as_ptr(), name) }
    }
}

fn without_error(answer: *mut c_void) -> Option<Address> {
    if answer.is_null() {
        // SAFETY: it only clears this thread's error.
        unsafe { libc::dlerror() };
    }
    NonNull::new(answer)
}

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The C library's, which this library hides.
pub fn real_dlsym() -> Dlsym {
    /// The first version of the symbol, which every later glibc keeps.
    const VERSION: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    fn find(name: &CStr) -> Option<Address> {
        // SAFETY: both names end in a NUL.
        NonNull::new(unsafe { libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), VERSION.as_ptr()) })
    }
    extern "C" fn find_nothing(_: *mut c_void, _: *const c_char) -> *mut c_void {
        ptr::null_mut()
    }
    // SAFETY: this is its signature.
    unsafe { self::hidden!("dlsym", Dlsym, find) }.unwrap_or(find_nothing)
}

/// # Safety
/// `scope` must be an open library, or one of the loader's constants.
pub unsafe fn find_in(scope: *mut c_void, name: &CStr) -> Option<Address> {
    // SAFETY: the caller's promise, and the name ends in a NUL.
    without_error(unsafe { real_dlsym()(scope, name.as_ptr()) })
}

/// The definition that the program's calls reach.
pub fn find_first(name: &CStr) -> Option<Address> {
    // SAFETY: it is a constant of the loader's.
    unsafe { find_in(libc::RTLD_DEFAULT, name) }
}

/// The definition that ours hides.
pub fn find_next(name: &CStr) -> Option<Address> {
    // SAFETY: it is a constant of the loader's.
    unsafe { find_in(libc::RTLD_NEXT, name) }
}

/// As [`find_next`], but also in libraries that were loaded for one module's use, as Python loads them.
pub fn find_anywhere_else(name: &CStr) -> Option<Address> {
    find_next(name).or_else(|| {
        let ours = this_library();
        let is_ours = |found: Address| ours.as_ref().is_some_and(|ours| ours.holds(found.addr().get()));
        let libraries = objects().into_iter().filter(|object| !object.is_program());
        libraries.filter_map(|object| Library::if_loaded(&object.path)).find_map(|library| {
            // The library that has it stays open, so that the address stays good.
            let found = library.find(name).filter(|&found| !is_ours(found));
            if found.is_none() {
                // SAFETY: the handle was just opened, and is not used again.
                unsafe { close(library.0.as_ptr()) };
            }
            found
        })
    })
}

/// The definition that a stub hides, which is looked up once. Null if the process has none.
pub fn hidden_by(slot: &Slot) -> *mut c_void {
    let known = NonNull::new(slot.known[0].load(Relaxed)).or_else(|| find_next(slot.name));
    known.map(Address::as_ptr).inspect(|&address| slot.known[0].store(address, Relaxed)).unwrap_or_default()
}

/// What the library that holds an address would find by itself.
pub fn find_for(address: usize, name: &CStr) -> Option<Address> {
    let library = Library::if_loaded(&object_at(address)?.path)?;
    let found = library.find(name).filter(|&found| !is_ours(found));
    // SAFETY: the handle was just opened, and is not used again.
    unsafe { close(library.0.as_ptr()) };
    found
}

/// The C library's `dlclose`.
///
/// # Safety
/// The handle must be open.
pub unsafe fn close(library: *mut c_void) -> c_int {
    // SAFETY: this is its signature, and the caller vouches for the handle.
    unsafe { self::hidden!("dlclose", unsafe extern "C" fn(*mut c_void) -> c_int).map_or(-1, |close| close(library)) }
}

pub fn is_ours(address: Address) -> bool {
    this_library().is_some_and(|library| library.holds(address.addr().get()))
}

pub fn this_library() -> Option<Object> {
    object_at((this_library as *const ()).addr())
}

/// The program or a library, as it lies in memory.
pub struct Object {
    /// Empty for the program.
    pub path: PathBuf,
    segments: Vec<Range<usize>>,
}

impl Object {
    pub fn is_program(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// An address that tells it from the others.
    pub fn start(&self) -> usize {
        self.segments.first().map_or(0, |segment| segment.start)
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }
}

pub fn object_at(address: usize) -> Option<Object> {
    objects().into_iter().find(|object| object.holds(address))
}

pub fn objects() -> Vec<Object> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, objects: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that stays loaded during this call, and `objects` is the vector below.
        let (info, name, headers, objects) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (&*info, CStr::from_ptr((*info).dlpi_name), headers, &mut *objects.cast::<Vec<Object>>())
        };
        let bias = info.dlpi_addr as usize;
        let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
            let start = bias.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        });
        objects.push(Object { path: OsStr::from_bytes(name.to_bytes()).into(), segments: segments.collect() });
        0
    }
    let mut objects = Vec::<Object>::new();
    // SAFETY: `add` gets the pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut objects).cast()) };
    objects
}

/// A string literal, or several, as a `&CStr`.
#[macro_export]
macro_rules! c_name {
    ($($part:expr),+) => {
        const {
            match std::ffi::CStr::from_bytes_with_nul(concat!($($part,)+ "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => panic!("a name holds a NUL"),
            }
        }
    };
}
pub use crate::c_name;

/// The function that one of this library's hides, as an `Option` of the given type. It is looked up once.
///
/// The caller's `unsafe` block vouches for the type.
#[macro_export]
macro_rules! hidden {
    ($name:expr, $type:ty) => {
        $crate::hidden!($name, $type, $crate::loader::find_next)
    };
    ($name:expr, $type:ty, $find:path) => {{
        use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        static KNOWN: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(std::ptr::null_mut());
        std::ptr::NonNull::new(KNOWN.load(Relaxed))
            .or_else(|| $find($crate::c_name!($name)).inspect(|found| KNOWN.store(found.as_ptr(), Relaxed)))
            .map(|address| std::mem::transmute::<$crate::loader::Address, $type>(address))
    }};
}
pub use crate::hidden;
