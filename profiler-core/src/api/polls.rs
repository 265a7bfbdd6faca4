//! Times a future by its polls.

use crate::record::recorder::{NO_TOKEN, Start, Token};
use crate::record::site::Site;
use crate::runtime::enter::{self, Guard};
use crate::runtime::{control, thread};

/// One call of an `async fn`.
pub struct Polls {
    site: &'static Site,
    was_polled: bool,
    /// The clock at the first poll, if that was timed.
    started: Option<u64>,
    /// The timers that the future held open across its `await`, innermost first.
    suspended: Vec<(&'static Site, Token)>,
}

impl Polls {
    /// Nothing is recorded before the first poll.
    pub const fn new(site: &'static Site) -> Self {
        Self { site, was_polled: false, started: None, suspended: Vec::new() }
    }

    /// Times one poll on the current thread. Only the first counts as a call.
    #[inline]
    pub fn poll<R>(&mut self, poll: impl FnOnce() -> R) -> R {
        let guard = self.resume();
        let result = poll();
        self.suspend(guard);
        result
    }

    /// To be called when a poll has given the result.
    #[inline]
    pub fn complete(&mut self) {
        let Some((started, thread)) = self.started.take().zip(thread::current()) else { return };
        let (timer, ticks) = (self.site.timer(), thread.gauge.ticks().saturating_sub(started));
        if !thread.recorder.completions.add(timer, ticks) && !control::lacks_memory() {
            enter::record(|thread| thread.recorder.completions.add_first(timer, ticks));
        }
    }

    fn resume(&mut self) -> Guard {
        if !std::mem::replace(&mut self.was_polled, true) {
            let guard = enter::enter(self.site);
            self.started = thread::current().filter(|_| guard.token != NO_TOKEN).map(|thread| thread.gauge.ticks());
            return guard;
        }
        let guard = Guard::new(enter::enter_as(self.site, Start::Again));
        while let Some((site, token)) = self.suspended.pop() {
            enter::enter_as(site, Start::AgainAs(token));
        }
        guard
    }

    fn suspend(&mut self, mut guard: Guard) {
        if guard.token == NO_TOKEN || thread::current().is_none_or(|thread| thread.recorder.is_innermost(guard.token)) {
            return;
        }
        let token = std::mem::replace(&mut guard.token, NO_TOKEN);
        enter::record(|thread| {
            control::outside_pause_row(thread, || {
                let open = || thread.recorder.open_timers();
                let held = open().position(|(_, open)| open == token).unwrap_or(0);
                self.suspended.extend(open().take(held).map(|(node, token)| (node.timer.site, token)));
                thread.recorder.exit(token, &thread.gauge);
            });
        });
    }
}
