//! The starts that fell into a pause, whose stops must not end an earlier start of the same timer.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::record::recorder::{NO_TOKEN, Token};
use crate::record::site::Site;
use crate::record::table::address;
use crate::runtime::enter;
use crate::runtime::thread::Thread;

/// The timer's address and that earlier start, and where on the program's stack this one was.
type Skipped = ((usize, Token), Option<usize>);

thread_local! {
    /// No destructor, because a thread's last code may still be instrumented.
    static SKIPPED: ManuallyDrop<RefCell<Vec<Skipped>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

static ANY: AtomicBool = AtomicBool::new(false);

/// Whether any thread has ever had one.
#[inline(always)]
pub(super) fn any() -> bool {
    ANY.load(Relaxed)
}

#[inline(always)]
pub(super) fn innermost_start(thread: &Thread, site: &'static Site) -> Token {
    let timer = site.timer();
    thread.recorder.open_timers().find(|(node, _)| ptr::eq(node.timer, timer)).map_or(NO_TOKEN, |(_, token)| token)
}

#[cold]
pub(super) fn remember(site: &'static Site, position: usize) {
    enter::record(|thread| {
        ANY.store(true, Relaxed);
        let start = ((address(site.timer()), innermost_start(thread, site)), site.is_on_stack.then_some(position));
        SKIPPED.with(|skipped| skipped.borrow_mut().push(start));
    });
}

/// False if this stop belongs to a start that was not skipped.
#[cold]
pub(super) fn forget(site: &'static Site) -> bool {
    let forget = |thread| {
        let wanted = (address(site.timer()), innermost_start(thread, site));
        SKIPPED.with(|skipped| {
            let mut skipped = skipped.borrow_mut();
            skipped.iter().rposition(|start| start.0 == wanted).map(|position| skipped.truncate(position))
        })
    };
    enter::record(forget).flatten().is_some()
}

/// To be called within the profiler's work.
pub(super) fn forget_where(is_over: impl Fn(usize) -> bool) {
    SKIPPED.with(|skipped| skipped.borrow_mut().retain(|(_, position)| !position.is_some_and(&is_over)));
}
