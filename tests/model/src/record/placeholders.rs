//! Stands in for `record/placeholders.rs`: the same values, made anew in each of loom's executions.

use std::mem::MaybeUninit;

use super::stack::Frame;
use super::tree::{Call, Node};
use crate::record::site::{Site, Timer};

static SITE: Site = Site::named("", "");

loom::lazy_static! {
    static ref CALL: &'static Call = cyclic(|call| {
        let node = Box::leak(Box::new(Node::blank(Timer::root(), call)));
        Call::new(&SITE, node, node, call)
    });
}

fn cyclic<T>(make: impl FnOnce(&'static T) -> T) -> &'static T {
    let place = Box::into_raw(Box::new(MaybeUninit::<T>::uninit())).cast::<T>();
    // SAFETY: the place is never freed, and `make` only stores the reference, so nothing is read before the write.
    unsafe {
        place.write(make(&*place));
        &*place
    }
}

pub(super) fn no_call() -> &'static Call {
    *CALL
}

pub(super) fn no_frame() -> &'static Frame {
    cyclic(|frame| Frame::new(no_call().callee, frame))
}
