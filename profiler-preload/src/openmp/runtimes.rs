//! Which of a process's OpenMP runtimes a call is meant for.
//!
//! Python's wheels each bring a copy of their own. A region that one copy starts and another shares out would be run
//! whole by every thread, so a call has to go where its library's other calls go.

use std::ffi::{CStr, c_uint};
use std::num::NonZeroU64;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use rtau::__private::preload::AddressMap;

use crate::imports;
use crate::loader::{self, Address, Library};
use crate::stubs::Slot;

pub struct Runtime {
    /// By the address of the stub's slot.
    functions: AddressMap<NonZeroU64>,
    pub team_size: Option<unsafe extern "C" fn() -> c_uint>,
    pub has_ompt: bool,
}

/// The addresses of runtimes: by the start of each one's library, and by an address in a caller.
static LOADED: AddressMap<NonZeroU64> = AddressMap::new();
static OF_CALLERS: AddressMap<NonZeroU64> = AddressMap::new();

pub fn forget_callers() {
    OF_CALLERS.retain(|_| false);
}

impl Runtime {
    fn from_word(word: NonZeroU64) -> &'static Self {
        // SAFETY: the two maps hold only the addresses of leaked runtimes.
        unsafe { &*ptr::with_exposed_provenance(word.get() as usize) }
    }

    /// That of the code at `caller`. `current` has started the team that this thread is in, and `slots` are all stubs'.
    #[inline]
    pub fn of(caller: usize, name: &CStr, current: Option<&'static Self>, slots: &[&Slot]) -> Option<&'static Self> {
        OF_CALLERS.get(caller).map(Self::from_word).or_else(|| Self::find(caller, name, current, slots))
    }

    #[cold]
    #[inline(never)]
    fn find(caller: usize, name: &CStr, current: Option<&'static Self>, slots: &[&Slot]) -> Option<&'static Self> {
        // The profiler is the caller after a jump from the end of an outlined function.
        let Some(object) =
            loader::object_at(caller).filter(|_| !loader::this_library().is_some_and(|it| it.holds(caller)))
        else {
            return current.or_else(|| Self::at(loader::find_anywhere_else(name)?.addr().get(), slots));
        };
        let by_loader = || {
            let found = loader::find_next(name).or_else(|| loader::find_for(caller, name));
            Self::at(found.or_else(|| loader::find_anywhere_else(name))?.addr().get(), slots)
        };
        // A worker must not ask the loader: its leader may be in a library's constructor, and hold the loader's lock.
        let runtime = OF_CALLERS.get(object.start()).map(Self::from_word);
        let runtime = runtime.or_else(|| Self::at(bound_function(&object)?, slots)).or(current).or_else(by_loader)?;
        let word = NonZeroU64::new(ptr::from_ref(runtime).expose_provenance() as u64)?;
        [caller, object.start()].into_iter().for_each(|address| OF_CALLERS.insert(address, word));
        Some(runtime)
    }

    /// The one that holds an address. Its library stays open, so that its functions stay where they are.
    fn at(address: usize, slots: &[&Slot]) -> Option<&'static Self> {
        let object = loader::object_at(address)?;
        let word = LOADED.get(object.start()).or_else(|| {
            let library = Library::if_loaded(&object.path)?;
            let find = |name| library.find(name).filter(|&found| !loader::is_ours(found));
            let runtime = Box::leak(Box::new(Self {
                functions: AddressMap::new(),
                // SAFETY: this is its signature.
                team_size: find(c"omp_get_num_threads")
                    .map(|found| unsafe { std::mem::transmute::<Address, unsafe extern "C" fn() -> c_uint>(found) }),
                has_ompt: find(c"__kmpc_fork_call").is_some(),
            }));
            for (slot, found) in slots.iter().filter_map(|&slot| Some((slot, find(slot.name)?))) {
                runtime.functions.insert(ptr::from_ref(slot).addr(), found.expose_provenance().try_into().ok()?);
            }
            NonZeroU64::new(ptr::from_ref(runtime).expose_provenance() as u64)
                .inspect(|&it| LOADED.insert(object.start(), it))
        });
        word.map(Self::from_word)
    }

    #[inline]
    pub fn function(&self, slot: &Slot) -> Option<usize> {
        Some(self.functions.get(ptr::from_ref(slot).addr())?.get() as usize)
    }
}

/// A function of a runtime to which the loader has bound one of the object's imports.
fn bound_function(object: &loader::Object) -> Option<usize> {
    let (ours, mut found) = (loader::this_library()?, None);
    imports::for_each(&|_| false, &mut |import| {
        let is_its = import.object.to_bytes() == object.path.as_os_str().as_bytes();
        let is_openmp = || {
            [&b"GOMP_"[..], b"__kmpc_", b"omp_get_thread_num"].iter().any(|it| import.name.to_bytes().starts_with(it))
        };
        // SAFETY: the word is aligned data of an object that stays loaded during this visit.
        let read = |word| unsafe { ptr::with_exposed_provenance::<usize>(word).read_volatile() };
        let target = import.word.filter(|_| found.is_none() && is_its && is_openmp()).map(read);
        found = found.or(target.filter(|&target| target != 0 && !object.holds(target) && !ours.holds(target)));
    });
    found
}
