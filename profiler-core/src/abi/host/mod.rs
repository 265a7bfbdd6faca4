//! Which copy of the runtime records, and the calling side of its [table](Host).

mod call;
mod table;
mod transport;
mod types;

use std::ptr;

pub use self::call::Call;
pub use self::table::Host;
use self::table::{OWN_HOST, VERSION};
pub use self::types::Handle;
use self::types::Work;
use crate::runtime::enter;
use crate::runtime::mode::Mode;
use crate::sys::image;
use crate::sys::memory::Link;

static HOST: Link<Host> = Link::new(&OWN_HOST);

/// The runtime that records: this copy, unless it [defers](defer_to) to another.
#[inline(always)]
pub fn host() -> &'static Host {
    HOST.get()
}

/// Turns this copy of the runtime off for good, and sends its calls to another. False if that is of another version,
/// in which case they go nowhere.
///
/// # Safety
/// `table` must be some release's, and no [`Handle`] may have been made yet.
pub unsafe fn defer_to(table: *const Host) -> bool {
    enter::set_mode(Mode::Off);
    // SAFETY: every release's table is a static, and starts with a word that tells it from the others'.
    unsafe { (table.cast::<usize>().read() == VERSION).then(|| HOST.set(&*table)).is_some() }
}

/// Whether `table` is this copy's.
pub fn is_own(table: *const Host) -> bool {
    ptr::eq(table, &OWN_HOST)
}

/// The lookup goes this way round, because an executable exports no names for the library to find.
#[used]
#[unsafe(link_section = ".init_array")]
static OFFER_TO_PRELOADED_LIBRARY: extern "C" fn() = {
    extern "C" fn offer() {
        // SAFETY: every release defines it with this signature.
        let attach = unsafe { image::find::<extern "C" fn(*const Host)>(libc::RTLD_DEFAULT, c"rtau_attach_v1") };
        if let Some(attach) = attach {
            image::note_preloaded_library();
            attach(&OWN_HOST);
        }
    }
    offer
};

impl Host {
    /// Starts the runtime if need be, and runs work that no timer is charged for, on a stack of rtau's own.
    /// `None` if the thread cannot record.
    pub fn uncharged<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        Work::lend(work, |work| self.run_uncharged(work))
    }

    /// Runs `swapcontext`, or another function that leaves this stack and comes back to it.
    pub fn around_switch<R>(&self, switch: impl FnOnce() -> R) -> Option<R> {
        Work::lend(switch, |switch| self.run_switch(switch))
    }

    pub(super) fn around_daemon<R>(&self, daemon: impl FnOnce() -> R) -> Option<R> {
        Work::lend(daemon, |daemon| self.run_daemon(daemon))
    }

    /// Runs a system call that only a process with one thread may make, while the runtime has no thread of its own.
    pub fn without_saver<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        Work::lend(work, |work| self.run_without_saver(work))
    }
}
