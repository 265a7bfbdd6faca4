//! What links point at in place of nothing, so that an enter or an exit need not test them. Nothing here is written.

use super::site::{Site, Timer};
use super::stack::Frame;
use super::tree::{Call, Node};

static SITE: Site = Site::named("", "");
static NODE: Node = Node::blank(Timer::root(), &CALL);
static CALL: Call = Call::new(&SITE, &NODE, &NODE, &CALL);
static FRAME: Frame = Frame::new(&NODE, &FRAME);

/// A call through a site that nothing enters.
pub(super) fn no_call() -> &'static Call {
    &CALL
}

/// What is outside the root's frame.
pub(super) fn no_frame() -> &'static Frame {
    &FRAME
}
