//! The regions that a thread has open, for the interfaces whose stop does not name its timer.

use std::cell::RefCell;
use std::sync::Once;

use rtau::__private::Site;
use rtau::__private::preload::{self, Handle};

use super::labels::{Label, record};
use crate::runtime::settled_host;

/// Regions nest within their owner: an interface, or one of NVTX's domains.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Tau,
    Kokkos,
    PerfStubs,
    Nvtx(u64),
    /// Not a region, but a parameter of the one before, with which it ends.
    Parameter,
}

#[derive(Clone, Copy)]
struct Open {
    owner: Owner,
    id: u64,
    /// `None` if it was not started, or has been stopped with a region round it.
    timer: Option<Handle<Site>>,
}

thread_local! {
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

/// `None` in a thread that is ending, and in a signal handler that has interrupted this.
#[inline(always)]
fn with_open<R>(work: impl FnOnce(&mut Vec<Open>) -> R) -> Option<R> {
    OPEN.try_with(|open| open.try_borrow_mut().ok().map(|mut open| work(&mut open))).ok()?
}

/// `id` is what [`stop`] will ask for. Without a label, only that stop is taken care of.
#[inline(always)]
pub fn start(owner: Owner, id: u64, label: Option<&Label>) {
    let timer = label.and_then(Label::timer);
    if let Some(timer) = with_open(|open| open.push(Open { owner, id, timer })).and(timer) {
        settled_host().start(timer, 0_usize);
    }
}

/// Breaks the innermost region down by a value, from now until it ends.
pub fn add_parameter(name: &str, value: i64) {
    if with_open(|open| open.last().is_some_and(|last| last.timer.is_some())) == Some(true) {
        let timer = record(|host| host.start_parameter(name, value)).flatten();
        with_open(|open| open.extend(timer.map(|timer| Open { owner: Owner::Parameter, id: 0, timer: Some(timer) })));
    }
}

/// Stops the owner's innermost region, or the innermost with this id. False if there is none.
#[inline(always)]
pub fn stop(owner: Owner, id: Option<u64>) -> bool {
    let is_wanted = |open: &Open| open.owner == owner && id.is_none_or(|id| open.id == id);
    let stop = |open: &mut Vec<Open>| match open.pop_if(|last| is_wanted(last)) {
        Some(last) => Some(last.timer),
        None => open.iter().rposition(is_wanted).map(|position| take_outer(open, position)),
    };
    // What a thread's last destructors start is not recorded, and no mistake of the program's.
    let Some(timer) = with_open(stop).unwrap_or(Some(None)) else { return false };
    timer.inspect(|&timer| _ = settled_host().stop(timer));
    true
}

#[cold]
fn take_outer(open: &mut Vec<Open>, position: usize) -> Option<Handle<Site>> {
    while let Some(parameter) = open.pop_if(|last| last.owner == Owner::Parameter) {
        parameter.timer.inspect(|&timer| _ = settled_host().stop(timer));
    }
    let Open { owner, timer, .. } = open.remove(position);
    // Those of other owners may cross it. They go on, under what is round it.
    if open[position..].iter().all(|inner| inner.owner != owner) {
        let (host, inner) = (settled_host(), || open[position..].iter().filter_map(|inner| inner.timer));
        inner().rev().chain(timer).for_each(|timer| _ = host.stop(timer));
        inner().for_each(|timer| host.resume(timer));
        return None;
    }
    // The runtime stops those that were started after it, and says so.
    open[position..].iter_mut().filter(|_| timer.is_some()).for_each(|inner| inner.timer = None);
    timer
}

/// The number of the owner's open regions.
pub fn depth(owner: Owner) -> usize {
    with_open(|open| open.iter().filter(|open| open.owner == owner).count()).unwrap_or(0)
}

#[cold]
pub fn complain_of_stop(call: &str, name: &str) {
    static NOT_RUNNING: Once = Once::new();
    NOT_RUNNING.call_once(|| {
        let sentence = format!("{call}({name:?}) did nothing: no such timer was running on its thread");
        record(|host| {
            preload::say(&sentence);
            host.note("Timer not running", &*sentence);
        });
    });
}
