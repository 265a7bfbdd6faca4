//! Timers for callers that keep no guard: a stop names its timer, which is looked for among the open ones.

use std::mem::ManuallyDrop;

use super::{jumps, skipped};
use crate::record::own_work;
use crate::record::recorder::NO_TOKEN;
use crate::record::site::Site;
use crate::runtime::enter::{self, Guard};
use crate::runtime::thread;

#[inline(always)]
pub(super) fn start(site: &'static Site, position: usize) {
    if site.decisions.is_known_as_excluded() {
        return;
    }
    let thread = thread::current().inspect(|thread| thread.recorder.expect_position(position));
    match thread.filter(|thread| enter::enter_inline(thread, site).is_some()) {
        Some(thread) => thread.recorder.note_position(position),
        None => start_any(site, position),
    }
}

#[inline(never)]
extern "C" fn start_any(site: &'static Site, position: usize) {
    // A handler must not find the timer without its position.
    own_work::holding_signals(|| {
        thread::current().filter(|_| site.is_on_stack).inspect(|thread| jumps::check_caller(thread, position));
        if ManuallyDrop::new(enter::enter(site)).token != NO_TOKEN {
            thread::current().inspect(|thread| thread.recorder.note_position(position));
        } else if !site.decisions.is_known_as_excluded() {
            skipped::remember(site, position);
        }
    });
}

/// False if the timer is not running.
#[inline(always)]
pub(super) fn stop(site: &'static Site) -> bool {
    if site.decisions.is_known_as_excluded() {
        return true;
    }
    let thread = thread::current().filter(|_| !skipped::any());
    let Some((thread, token)) = thread.and_then(|it| Some((it, it.recorder.token_if_innermost(site)?))) else {
        return stop_any(site);
    };
    if enter::exit_inline(thread, token).is_none() {
        drop(Guard::new(token));
    }
    true
}

#[cold]
#[inline(never)]
extern "C" fn stop_any(site: &'static Site) -> bool {
    thread::is_back_from_vfork();
    if skipped::any() && skipped::forget(site) {
        return true;
    }
    let token = thread::current().map_or(NO_TOKEN, |thread| skipped::innermost_start(thread, site));
    drop(Guard::new(token));
    token != NO_TOKEN
}
