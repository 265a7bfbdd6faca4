//! Timers for callers that keep no guard: a stop names its timer, which is looked for among the open ones.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::record::recorder::{NO_TOKEN, Token};
use crate::record::site::Site;
use crate::record::table::address;
use crate::runtime::enter::{self, Guard};
use crate::runtime::thread::{self, Thread};

thread_local! {
    /// The starts that fell into a pause, whose stops must not end an earlier start of the same timer. Each is the
    /// timer's address and that earlier start. No destructor, because a thread's last code may still be instrumented.
    static SKIPPED: ManuallyDrop<RefCell<Vec<(usize, Token)>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

static ANY_WAS_SKIPPED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(super) fn start(site: &'static Site) {
    if site.decisions.is_known_as_excluded() {
        return;
    }
    if thread::current().and_then(|thread| enter::enter_inline(thread, site)).is_none()
        && ManuallyDrop::new(enter::enter(site)).token == NO_TOKEN
    {
        remember_skipped(site);
    }
}

/// False if the timer is not running.
#[inline(always)]
pub(super) fn stop(site: &'static Site) -> bool {
    if site.decisions.is_known_as_excluded() {
        return true;
    }
    let thread = thread::current().filter(|_| !ANY_WAS_SKIPPED.load(Relaxed));
    let Some((thread, token)) = thread.and_then(|it| Some((it, it.recorder.token_if_innermost(site)?))) else {
        return stop_any(site);
    };
    if !enter::exit_inline(thread, token) {
        drop(Guard::new(token));
    }
    true
}

#[cold]
#[inline(never)]
extern "C" fn stop_any(site: &'static Site) -> bool {
    if ANY_WAS_SKIPPED.load(Relaxed) && forget_skipped(site) {
        return true;
    }
    let token = thread::current().map_or(NO_TOKEN, |thread| innermost_start(thread, site));
    drop(Guard::new(token));
    token != NO_TOKEN
}

#[inline(always)]
fn innermost_start(thread: &Thread, site: &'static Site) -> Token {
    let timer = site.timer();
    thread.recorder.open_timers().find(|(node, _)| ptr::eq(node.timer, timer)).map_or(NO_TOKEN, |(_, token)| token)
}

#[cold]
#[inline(never)]
extern "C" fn remember_skipped(site: &'static Site) {
    // It may have been found to be excluded just now.
    if site.decisions.is_known_as_excluded() {
        return;
    }
    enter::record(|thread| {
        ANY_WAS_SKIPPED.store(true, Relaxed);
        SKIPPED.with(|skipped| skipped.borrow_mut().push((address(site.timer()), innermost_start(thread, site))));
    });
}

#[cold]
fn forget_skipped(site: &'static Site) -> bool {
    let forget = |thread| {
        let wanted = (address(site.timer()), innermost_start(thread, site));
        SKIPPED.with(|skipped| {
            let mut skipped = skipped.borrow_mut();
            skipped.iter().rposition(|start| *start == wanted).map(|position| skipped.truncate(position))
        })
    };
    enter::record(forget).flatten().is_some()
}
