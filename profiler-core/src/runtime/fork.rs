//! A child of `fork` has a copy of its parent's numbers, and none of its threads.
//!
//! It gets a runtime of its own if it has a directory of its own, or if it takes over as a daemon. Any other records
//! nothing. That start runs in a fork handler, where the program's locks may be held for good, so it starts no thread.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use super::ending::{self, Ending};
use super::state::{RUNTIME, Runtime};
use super::{exit, save_requests, saver, signals, start, thread};
use crate::record::own_work::Signals;
use crate::services::kernel;
use crate::sys::memory::leak;
use crate::sys::stack::on_own_stack;
use crate::sys::{heap, sync};

static IS_DAEMON: AtomicBool = AtomicBool::new(false);

/// To be called in the child. False if it has to stop recording.
pub(super) fn follow_child() -> bool {
    save_requests::IS_AVAILABLE.store(false, SeqCst);
    let is_wanted =
        |parent: &&Runtime| IS_DAEMON.load(SeqCst) || heap::is_global() && parent.first_place.is_per_process();
    let Some(parent) = Runtime::get().filter(is_wanted).filter(|_| !sync::any_lock_is_held() && !ending::is_settled())
    else {
        return false;
    };
    let restart = |current: &mut Option<&'static thread::Thread>| {
        let open: SmallVec<[_; 32]> = current.take().iter().flat_map(|thread| thread.recorder.open_calls()).collect();
        let runtime = leak(start::runtime_of_child(parent));
        RUNTIME.set(Some(runtime));
        signals::adopt();
        let thread = current.insert(start::attach(runtime)?);
        open.into_iter().rev().for_each(|call| thread.recorder.reopen(call, true, &thread.gauge));
        Some(())
    };
    thread::without_recording(Signals::Deferred, |current| on_own_stack(|| restart(current))?).flatten().is_some()
}

/// Runs the C library's `daemon`, in which the parent ends without its exit handlers.
pub(crate) fn around_daemon(daemon: impl FnOnce()) {
    exit::before_handing_over(Ending::Daemon);
    let parent = std::process::id();
    IS_DAEMON.store(true, SeqCst);
    daemon();
    IS_DAEMON.store(false, SeqCst);
    if std::process::id() != parent && Runtime::of_this_process().is_some_and(start::wants_saver) {
        thread::without_recording(Signals::Delivered, |_| (saver::start(), kernel::start_drainers()));
    }
}
