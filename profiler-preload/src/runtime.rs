//! Chooses the runtime that records: the program's own if it has one, and else this library's.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Only for use with a handle, whose making has settled the choice, or to ask what does not start a runtime.
pub use rtau::__private::preload::host as settled_host;
use rtau::__private::preload::{self, Host, say_for_job};
pub use rtau_interpose::errno::keeping_errno;

static IS_SETTLED: AtomicBool = AtomicBool::new(false);
static PROGRAM_HAS_ITS_OWN: AtomicBool = AtomicBool::new(false);

/// The runtime that records, from now on.
pub fn host() -> &'static Host {
    if !IS_SETTLED.load(Relaxed) {
        IS_SETTLED.store(true, Relaxed);
    }
    settled_host()
}

/// Asking settles the choice.
pub fn program_has_its_own() -> bool {
    host();
    PROGRAM_HAS_ITS_OWN.load(Relaxed)
}

/// Whether the program has a runtime that this library cannot talk to.
pub fn is_shut_out() -> bool {
    program_has_its_own() && preload::is_own(host())
}

/// Every copy of the runtime calls this as it is loaded, this library's too.
#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_attach_v1(table: *const Host) {
    if preload::is_own(table) || IS_SETTLED.swap(true, Relaxed) {
        return;
    }
    PROGRAM_HAS_ITS_OWN.store(true, Relaxed);
    // SAFETY: the caller passes its own table, and making a handle would have settled the choice.
    if !unsafe { preload::defer_to(table) } {
        say_for_job(
            "this program was built with another version of rtau, so it writes its own profile and `rtau run` adds \
             nothing; rebuild it to get all in one profile",
        );
    }
}
