//! The table through which other copies of the runtime record into this one.
//!
//! The copies may come from different releases and compilers, so only C types cross it. Never change or remove an
//! entry: add new ones at the end.

mod call;
mod link;
mod own;

use std::ffi::{CStr, c_void};
use std::num::NonZeroU64;
use std::ptr;

use rtau_writer::names;

pub use self::call::Call;
use crate::abi::mpi::Ending;
use crate::output::place::World;
use crate::record::trace::Traffic;
use crate::services::messages::Awaited;
use crate::services::trace::clocks::ClockLink;
use crate::sys::memory::leak_str;

/// A timer's or an event's site in the host.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle(NonZeroU64);

impl Handle {
    fn of<T>(site: &'static T) -> Option<Self> {
        Self::from_bits(ptr::from_ref(site).expose_provenance() as u64)
    }

    /// # Safety
    /// [`Self::of`] must have made it from a `T`, in this copy of the runtime.
    #[inline(always)]
    unsafe fn site<T>(self) -> &'static T {
        // SAFETY: by the caller's promise, this is a `&'static T`.
        unsafe { &*ptr::with_exposed_provenance(self.0.get() as usize) }
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    pub(super) fn to_bits(self) -> u64 {
        self.0.get()
    }
}

/// A `&str`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Text<'a>(*const u8, usize, std::marker::PhantomData<&'a str>);

impl<'a> Text<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.as_ptr(), text.len(), std::marker::PhantomData)
    }

    fn get(self) -> &'a str {
        // SAFETY: `new` took these from a `&'a str`.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(self.0, self.1)) }
    }

    fn keep(self) -> &'static str {
        leak_str(names::cut(self.get()))
    }
}

/// The host's thread, while it is in an MPI call. Only its first word is known to the other copies.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct RawCall(ptr::NonNull<Awaited>);

/// The functions of the runtime that records.
#[repr(C)]
pub struct Host {
    size: usize,
    uncharged: unsafe extern "C" fn(work: unsafe extern "C" fn(*mut c_void), data: *mut c_void),
    timer: extern "C" fn(name: Text, group: Text, file: Text, line: u32) -> Option<Handle>,
    named_timer: extern "C" fn(name: Text) -> Option<Handle>,
    start: unsafe extern "C" fn(timer: Handle),
    stop: unsafe extern "C" fn(timer: Handle) -> bool,
    sample: extern "C" fn(name: Text, value: f64),
    metadata: extern "C" fn(key: Text, value: Text),
    note: extern "C" fn(topic: Text, sentence: Text),
    event: extern "C" fn(name: Text) -> Option<Handle>,
    is_inside_mpi: extern "C" fn() -> bool,
    mpi_enter: unsafe extern "C" fn(timer: Handle) -> Option<RawCall>,
    mpi_exit: unsafe extern "C" fn(call: RawCall),
    mpi_sent: unsafe extern "C" fn(call: RawCall, peer: u32, bytes: u64),
    mpi_received: unsafe extern "C" fn(call: RawCall, bytes: u64),
    mpi_received_in_wait: unsafe extern "C" fn(call: RawCall, bytes: u64),
    mpi_event: unsafe extern "C" fn(call: RawCall, event: Handle, bytes: u64),
    mpi_tracks_messages: extern "C" fn() -> bool,
    mpi_started: extern "C" fn(rank: u32, size: u32, spawned: bool),
    mpi_control: extern "C" fn(level: i32),
    mpi_save: extern "C" fn(is_abort: bool),
    mpi_in_init: extern "C" fn(is_inside: bool),
    wants_new_thread: extern "C" fn() -> bool,
    look_at_libraries: extern "C" fn(),
    mpi_traces: extern "C" fn() -> bool,
    mpi_trace: unsafe extern "C" fn(call: RawCall, traffic: &Traffic),
    mpi_align_clocks: extern "C" fn(link: &ClockLink, is_end: bool),
    mpi_merge: extern "C" fn(link: &link::RawLink),
    after_sigaction: extern "C" fn(signal: i32, old: &mut libc::sigaction, has_changed: bool),
    before_sudden_exit: extern "C" fn(status: i32),
}

/// This copy's table.
pub static OWN_HOST: Host = Host {
    size: size_of::<Host>(),
    uncharged: own::uncharged,
    timer: own::timer,
    named_timer: own::named_timer,
    start: own::start,
    stop: own::stop,
    sample: own::sample,
    metadata: own::set_metadata,
    note: own::note,
    event: own::event,
    is_inside_mpi: own::is_inside_mpi,
    mpi_enter: own::mpi_enter,
    mpi_exit: own::mpi_exit,
    mpi_sent: own::mpi_sent,
    mpi_received: own::mpi_received,
    mpi_received_in_wait: own::mpi_received_in_wait,
    mpi_event: own::mpi_event,
    mpi_tracks_messages: own::mpi_tracks_messages,
    mpi_started: own::mpi_started,
    mpi_control: own::mpi_control,
    mpi_save: own::mpi_save,
    mpi_in_init: own::mpi_in_init,
    wants_new_thread: own::wants_new_thread,
    look_at_libraries: own::look_at_libraries,
    mpi_traces: own::mpi_traces,
    mpi_trace: own::mpi_trace,
    mpi_align_clocks: own::mpi_align_clocks,
    mpi_merge: own::mpi_merge,
    after_sigaction: own::after_sigaction,
    before_sudden_exit: own::before_sudden_exit,
};

/// The lookup goes this way round, because an executable exports no names for the library to find.
#[used]
#[unsafe(link_section = ".init_array")]
static OFFER_TO_HOST: extern "C" fn() = {
    extern "C" fn offer() {
        // SAFETY: the names end in a NUL, and whoever defines them does so with these signatures.
        unsafe {
            if let Some(attach) = find::<extern "C" fn(*const Host)>(c"rtau_attach_v1") {
                crate::sys::image::note_preloaded_library();
                attach(&OWN_HOST);
            }
        }
    }
    /// `F` must be the function's type.
    unsafe fn find<F>(name: &CStr) -> Option<F> {
        // SAFETY: the name ends in a NUL, and the caller vouches for the type. `dlerror` clears a failure.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            libc::dlerror();
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
    offer
};

/// The calling side.
impl Host {
    /// The table, unless it comes from an earlier release that lacks some entries.
    ///
    /// # Safety
    /// It must be some release's `OWN_HOST`.
    pub unsafe fn if_complete(table: *const Self) -> Option<&'static Self> {
        // SAFETY: every release's table is a static that starts with its size.
        unsafe { (table.cast::<usize>().read() >= size_of::<Self>()).then(|| &*table) }
    }

    /// Starts the runtime if need be, and runs work that no timer is charged for. `None` if the thread cannot record.
    pub fn uncharged<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        unsafe extern "C" fn call(data: *mut c_void) {
            // SAFETY: `data` is the `run` below.
            unsafe { (*data.cast::<&mut dyn FnMut()>())() }
        }
        let (mut work, mut result) = (Some(std::panic::AssertUnwindSafe(work)), None);
        let mut run: &mut dyn FnMut() = &mut || result = work.take().and_then(|it| std::panic::catch_unwind(it).ok());
        // SAFETY: the host calls `call` with this pointer before it returns.
        unsafe { (self.uncharged)(call, (&raw mut run).cast()) };
        result
    }

    /// Makes a timer's site. Call it once for each, within [`Self::aside`].
    pub fn timer(&self, name: &str, group: &str, file_and_line: Option<(&str, u32)>) -> Option<Handle> {
        let (file, line) = file_and_line.unwrap_or_default();
        (self.timer)(Text::new(name), Text::new(group), Text::new(file), line)
    }

    /// Looks up the site of a name that the program made at run time.
    pub fn named_timer(&self, name: &str) -> Option<Handle> {
        (self.named_timer)(Text::new(name))
    }

    /// # Safety
    /// The handle must be a timer of this host.
    #[inline(always)]
    pub unsafe fn start(&self, timer: Handle) {
        // SAFETY: the caller's promise.
        unsafe { (self.start)(timer) }
    }

    /// Stops the innermost start of a timer, and the timers inside it. False if it is not running.
    ///
    /// # Safety
    /// The handle must be a timer of this host.
    #[inline(always)]
    pub unsafe fn stop(&self, timer: Handle) -> bool {
        // SAFETY: the caller's promise.
        unsafe { (self.stop)(timer) }
    }

    /// Adds a sample to an event.
    pub fn sample(&self, name: &str, value: f64) {
        (self.sample)(Text::new(name), value);
    }

    /// Records a key and a value of the program's.
    pub fn metadata(&self, key: &str, value: &str) {
        (self.metadata)(Text::new(key), Text::new(value));
    }

    /// Says in every profile what could not be measured.
    pub fn note(&self, topic: &str, sentence: &str) {
        (self.note)(Text::new(topic), Text::new(sentence));
    }

    /// Whether this thread is in a recorded MPI call.
    pub fn is_inside_mpi(&self) -> bool {
        (self.is_inside_mpi)()
    }

    /// Whether a thread that the calling one starts now should be recorded even if it never starts a timer.
    pub fn wants_new_thread(&self) -> bool {
        (self.wants_new_thread)()
    }

    /// To be called before and after a library may be unloaded.
    pub fn look_at_libraries(&self) {
        (self.look_at_libraries)();
    }

    /// To be called when the program has asked for a signal's action, or changed it. Corrects the answer, `old`.
    pub fn after_sigaction(&self, signal: i32, old: &mut libc::sigaction, has_changed: bool) {
        (self.after_sigaction)(signal, old, has_changed);
    }

    /// Saves before an end that runs no exit handlers. Signal handlers and children of `vfork` may call it.
    pub fn before_sudden_exit(&self, status: i32) {
        (self.before_sudden_exit)(status);
    }

    pub(super) fn tracks_messages(&self) -> bool {
        (self.mpi_tracks_messages)()
    }

    pub(super) fn traces(&self) -> bool {
        (self.mpi_traces)()
    }

    pub(super) fn align_clocks(&self, link: &ClockLink, is_end: bool) {
        (self.mpi_align_clocks)(link, is_end);
    }

    pub(super) fn control(&self, level: i32) {
        (self.mpi_control)(level);
    }

    pub(super) fn started(&self, world: World) {
        (self.mpi_started)(world.rank, world.size, world.spawned);
    }

    pub(super) fn in_init(&self, is_inside: bool) {
        (self.mpi_in_init)(is_inside);
    }

    pub(super) fn merge(&self, link: &dyn crate::runtime::merging::MergeLink) {
        link::RawLink::lend(link, |link| (self.mpi_merge)(link));
    }

    pub(super) fn save(&self, ending: Ending) {
        (self.mpi_save)(matches!(ending, Ending::Abort));
    }
}
