//! Calls that end without their exit, and calls that go on after a gap.
//!
//! A frame knows where on the program's stack its call is. Stacks grow downwards, so when control arrives at a place
//! by `longjmp` or an exception, the calls below that place are over:
//!
//! ```text
//! 0x9000  main
//! 0x8000  solve     ◄── control arrives at 0x8000
//! 0x8000  (inlined into solve)
//! 0x7000  check         over
//! ```

use super::meter::Gauge;
use super::recorder::{NO_TOKEN, Recorder, Start, Token};
use super::site::Site;
use super::stack::Frame;

/// An open timer, as much of it as is needed to start it again.
#[derive(Clone, Copy)]
pub(crate) struct OpenCall {
    site: &'static Site,
    pub(crate) token: Token,
    /// `None` for a timer that is not tied to the program's stack.
    pub(crate) position: Option<usize>,
}

impl OpenCall {
    #[inline]
    fn of(frame: &Frame) -> Self {
        let site = frame.node.get().timer.site;
        Self { site, token: frame.token(), position: site.is_on_stack.then(|| frame.position.get() as usize) }
    }
}

impl Recorder {
    /// To be called before the start too, since a handler may jump out of it, and the frame has an earlier call's place.
    #[inline(always)]
    pub(crate) fn expect_position(&self, position: usize) {
        self.top.get().inner.get().inspect(|frame| frame.position.set(position as u64));
    }

    /// To be called right after the start of a timer that is tied to the program's stack.
    #[inline(always)]
    pub(crate) fn note_position(&self, position: usize) {
        self.top.get().position.set(position as u64);
    }

    /// No timer that is open now has a higher token, and every later start has.
    pub(crate) fn latest_token(&self) -> Token {
        self.latest_token.get()
    }

    /// Innermost first.
    #[inline]
    pub(crate) fn open_calls(&self) -> impl Iterator<Item = OpenCall> + use<> {
        self.frames().map(OpenCall::of)
    }

    /// Stops a timer and those above it, of which a signal handler may have cut the last enter or exit short.
    pub(crate) fn abandon(&self, token: Token, gauge: &impl Gauge) {
        self.time_open_calls(gauge);
        if !self.spills.any_is_open() {
            let last = self.frames().find(|frame| frame.token() == token).and_then(Frame::outer);
            let below_last = last.and_then(Frame::outer).map_or(NO_TOKEN, Frame::token);
            gauge.read(|mut reading| {
                reading.after = reading.before;
                let frames = self.frames().take_while(|frame| frame.token() != below_last);
                frames.for_each(|frame| frame.node.get().exclusive.force_closed(reading));
                self.tree.root.exclusive.force_closed(reading);
                self.top.get().node.get().exclusive.open(reading);
            });
        }
        self.exit(token, gauge);
    }

    /// Gives more time to a call that was counted before, perhaps on another thread.
    pub(crate) fn reopen(&self, call: OpenCall, keeps_token: bool, gauge: &impl Gauge) {
        if keeps_token {
            self.latest_token.set(self.latest_token().max(call.token));
        }
        self.enter(call.site, if keeps_token { Start::AgainAs(call.token) } else { Start::Again }, gauge);
        self.note_position(call.position.unwrap_or(0));
    }
}
