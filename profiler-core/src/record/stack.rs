//! The stack of a thread's open timers.

use super::meter::Counter;
use super::placeholders::no_frame;
use super::tree::Node;
use crate::sys::atomic::constructor;
use crate::sys::layout::align_branch;
use crate::sys::memory::{Link, OptionalLink, leak};

/// Identifies one start of a timer on its thread.
pub(crate) type Token = u64;

/// The token of a timer that was not started.
pub(crate) const NO_TOKEN: Token = 0;

// Flags are set in a frame's token but not in the guard's, so the exit of a flagged frame cannot take the short way.
/// The call passed a bound of the tree.
pub(super) const SPILLED: Token = 1 << 63;
/// The throttle skipped the clock, so a caller's meter is still the open one.
pub(super) const UNTIMED: Token = 1 << 62;
/// The call's time stands for untimed calls too.
pub(super) const SAMPLED: Token = 1 << 61;
const FLAGS: Token = SPILLED | UNTIMED | SAMPLED;
/// All that the root's frame holds, so that no token fits it.
const OUTERMOST: Token = 1 << 60;

/// One level of the stack. It is kept when its timer stops, for the next timer at that level.
pub(super) struct Frame {
    pub(super) node: Link<Node>,
    pub(super) flagged_token: Counter,
    pub(super) inner: OptionalLink<Frame>,
    outer: &'static Frame,
    /// The program's stack pointer at the start, if the timer [has one](super::site::Site::is_on_stack).
    pub(super) position: Counter,
}

impl Frame {
    constructor! {
        pub(super) fn new(node: &'static Node, outer: &'static Self) -> Self {
            let (flagged_token, position) = (Counter::new(), Counter::new());
            Self { node: Link::new(node), flagged_token, inner: OptionalLink::none(), outer, position }
        }
    }

    pub(super) fn outermost(root: &'static Node) -> &'static Self {
        leak(Self { flagged_token: OUTERMOST.into(), ..Self::new(root, no_frame()) })
    }

    #[inline(always)]
    pub(super) fn outer(&self) -> Option<&'static Self> {
        (self.flagged_token.get() != OUTERMOST).then_some(self.outer)
    }

    /// The frame to go back to, if this one holds exactly that token and those flags.
    #[inline(always)]
    pub(super) fn outer_if_it_holds(&self, flagged_token: Token) -> Option<&'static Self> {
        let held = self.flagged_token.get();
        align_branch();
        (held == flagged_token).then_some(self.outer)
    }

    pub(super) fn inner_or_new(&'static self) -> &'static Self {
        let inner = self.inner.get().unwrap_or_else(|| leak(Self::new(self.node.get(), self)));
        self.inner.set(Some(inner));
        inner
    }

    #[inline(always)]
    pub(super) fn token(&self) -> Token {
        self.flagged_token.get() & !(FLAGS | OUTERMOST)
    }

    #[inline(always)]
    pub(super) fn flags(&self) -> Token {
        self.flagged_token.get() & FLAGS
    }
}
