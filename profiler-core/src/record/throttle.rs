//! Counts every call of a hot, tiny function but times only a random sample of them.
//!
//! An untimed call, with all that it calls, leaves its time in the caller's meter. A sampled call then moves as much
//! again from that meter as the calls before it are estimated to have left there, and never more than the meter holds.
//! The tree therefore still adds up, and the caller's inclusive time stays exact.

use std::ptr;

use super::meter::{Counter, Gauge, Reading};
use super::recorder::{Recorder, Start};
use super::site::Site;
use super::stack::{Frame, SAMPLED, Token, UNTIMED};
use super::tree::{Call, Node};
use crate::sys::atomic::constructor;
use crate::sys::memory::OptionalLink;

/// One call in about 64 is timed.
const MAX_GAP: u64 = 126;

/// When to throttle, in ticks of the clock.
pub(crate) struct Policy {
    /// A path is timed in full for this many calls.
    pub(crate) calls: u64,
    /// Only a path whose calls take less than this on average is throttled.
    pub(crate) tiny: u64,
    /// What a sampled interval measures when it is empty.
    pub(crate) clock_cost: u64,
}

impl Policy {
    /// A sample this long was most likely preempted, and must not stand for a hundred other calls.
    fn is_outlier(&self, ticks: u64) -> bool {
        ticks / 10 > self.tiny
    }
}

/// The throttle's state for one caller and site.
pub(super) struct Sampling {
    /// Calls to leave untimed before the next sample.
    to_skip: Counter,
    /// What `to_skip` started from.
    gap: Counter,
    /// The call count at which to look again whether the path should be throttled.
    review_at: Counter,
    is_throttled: Counter,
}

impl Sampling {
    constructor! {
        pub(super) fn new() -> Self {
            Self { to_skip: Counter::new(), gap: Counter::new(), review_at: Counter::new(), is_throttled: Counter::new() }
        }
    }

    #[inline]
    pub(super) fn is_throttled(&self) -> bool {
        self.is_throttled.get() != 0
    }

    fn set_gap(&self, gap: u64) {
        self.gap.set(gap);
        self.to_skip.set(gap);
    }
}

/// The throttle's state for one thread.
pub(super) struct Throttle {
    pub(super) untimed_calls: Counter,
    /// The outermost open call that is a sample, how many untimed calls it stands for, and its latest edge.
    sample: OptionalLink<Call>,
    weight: Counter,
    latest_edge: Counter,
    random: Counter,
}

impl Throttle {
    constructor! {
        pub(super) fn new() -> Self {
            Self {
                untimed_calls: Counter::new(),
                sample: OptionalLink::none(),
                weight: Counter::new(),
                latest_edge: Counter::new(),
                random: Counter::new(),
            }
        }
    }

    /// A fixed gap could fall in step with a pattern in the program. A young path gets short gaps, which keeps the
    /// calls after its last sample a small share.
    fn draw_gap(&self, calls: u64) -> u64 {
        let state = self.random.add(0x9e37_79b9_7f4a_7c15);
        let random = (state ^ state >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32;
        (random * ((calls / 32).min(MAX_GAP) + 1)) >> 32
    }

    /// Repeats the interval that `node` has just ended for the calls that the sample stands for.
    fn extrapolate(&self, node: &Node, now: u64, policy: &Policy) {
        let Some(sample) = self.sample.get() else { return };
        let interval = now.saturating_sub(self.latest_edge.get());
        if policy.is_outlier(interval) {
            // Should the calls have become long, this times each of them for as long as they stay so.
            return sample.sampling.set_gap(0);
        }
        let estimate = self.weight.get() * interval.saturating_sub(policy.clock_cost);
        node.exclusive.add_time(sample.caller.exclusive.take_time(estimate));
    }
}

impl Recorder {
    /// Starts a timer if its call is the predicted one, and is either untimed or of a path that is timed in full.
    #[inline(always)]
    pub(crate) fn enter_unsampled<G: Gauge>(&self, site: &Site, gauge: impl FnOnce() -> Option<G>) -> Option<Token> {
        let top = self.top.get();
        let (caller, flags) = (top.node.get(), top.flags());
        let (frame, call) = (top.inner.get()?, caller.predicted_call(site)?);
        if let Some(token) = self.enter_untimed(frame, caller, call, flags) {
            return Some(token);
        }
        let is_in_full =
            flags == 0 && !call.sampling.is_throttled() && call.count.get() < call.sampling.review_at.get();
        Some(self.push_call(frame, caller, call, Start::Call, &is_in_full.then(gauge)??))
    }

    /// Starts a timer whose call is known. `policy` is asked for only when a call is timed.
    #[inline(always)]
    pub(crate) fn enter_throttled<'a>(
        &self,
        site: &Site,
        gauge: &impl Gauge,
        policy: impl FnOnce() -> &'a Policy,
    ) -> Option<Token> {
        let top = self.top.get();
        let (frame, caller, flags) = (top.inner.get()?, top.node.get(), top.flags());
        let call = caller.predicted_call(site).or_else(|| self.tree.known_call(caller, site))?;
        let untimed = self.enter_untimed(frame, caller, call, flags);
        Some(untimed.unwrap_or_else(|| self.enter_timed(frame, call, flags, gauge, policy)))
    }

    #[inline(always)]
    fn enter_untimed(
        &self,
        frame: &'static Frame,
        caller: &Node,
        call: &'static Call,
        callers_flags: Token,
    ) -> Option<Token> {
        let flags = match (callers_flags, call.sampling.to_skip.get()) {
            (0, to_skip @ 1..) => {
                call.sampling.to_skip.set(to_skip - 1);
                UNTIMED
            }
            (UNTIMED, _) => UNTIMED,
            // A function that calls itself keeps its meter running, so no clock is needed and nothing is lost.
            _ if ptr::eq(call.callee, caller) => callers_flags,
            _ => return None,
        };
        self.throttle.untimed_calls.add(1);
        Some(self.count_and_push(frame, caller, call, Start::Call, flags))
    }

    #[inline(never)]
    fn enter_timed<'a>(
        &self,
        frame: &'static Frame,
        call: &'static Call,
        callers_flags: Token,
        gauge: &impl Gauge,
        policy: impl FnOnce() -> &'a Policy,
    ) -> Token {
        let Call { caller, callee, sampling, .. } = call;
        if callers_flags == SAMPLED {
            self.switch_in_sample(caller, callee, gauge, policy());
            return self.count_and_push(frame, caller, call, Start::Call, SAMPLED);
        }
        if !sampling.is_throttled() && call.count.get() >= sampling.review_at.get() {
            self.uncharged(gauge, || self.review(call, policy()));
        }
        if !sampling.is_throttled() {
            return self.push_call(frame, caller, call, Start::Call, gauge);
        }
        self.throttle.sample.set(Some(call));
        self.throttle.weight.set(sampling.gap.get());
        sampling.set_gap(self.throttle.draw_gap(call.count.get()));
        let token = self.count_and_push(frame, caller, call, Start::Call, SAMPLED);
        gauge.read(|reading| {
            self.switch(caller, callee, reading);
            self.throttle.latest_edge.set(reading.after);
        });
        token
    }

    /// Ends a call if it is the innermost one, and was either untimed or timed in full.
    #[inline(always)]
    pub(crate) fn exit_unsampled<G: Gauge>(&self, token: Token, gauge: impl FnOnce() -> Option<G>) -> bool {
        self.exit_untimed(token)
            || !self.is_in_itself() && gauge().is_some_and(|gauge| self.exit_innermost(token, &gauge))
    }

    /// Whether the innermost call is one of a function to itself, whose edges need no clock.
    #[inline(always)]
    fn is_in_itself(&self) -> bool {
        let top = self.top.get();
        top.outer().is_some_and(|outer| ptr::eq(top.node.get(), outer.node.get()))
    }

    #[inline(always)]
    fn exit_untimed(&self, token: Token) -> bool {
        self.top.get().outer_if_it_holds(token | UNTIMED).map(|outer| self.top.set(outer)).is_some()
    }

    /// Stops a timer if it is the innermost one and has a node in the tree.
    #[inline(always)]
    pub(crate) fn exit_throttled<'a>(
        &self,
        token: Token,
        gauge: &impl Gauge,
        policy: impl FnOnce() -> &'a Policy,
    ) -> bool {
        let top = self.top.get();
        let Some(outer) = top.outer().filter(|_| top.flagged_token.get() & !SAMPLED == token) else {
            return self.exit_untimed(token);
        };
        let (callee, caller) = (top.node.get(), outer.node.get());
        match top.flags() {
            _ if ptr::eq(callee, caller) => {}
            SAMPLED => self.switch_in_sample(callee, caller, gauge, policy()),
            _ => gauge.read(|reading| self.switch(callee, caller, reading)),
        }
        self.top.set(outer);
        true
    }

    #[inline(always)]
    fn switch_in_sample(&self, from: &Node, to: &Node, gauge: &impl Gauge, policy: &Policy) {
        let now = gauge.read(|reading| reading.before);
        from.exclusive.close(Reading::of_clock(now));
        self.throttle.extrapolate(from, now, policy);
        to.exclusive.open(Reading::of_clock(now));
        // The work above must not be extrapolated with the next interval.
        self.throttle.latest_edge.set(gauge.read(|reading| reading.after));
    }

    /// Throttles a path if it is hot, tiny and free of MPI calls. Otherwise looks again after twice the calls.
    fn review(&self, call: &Call, policy: &Policy) {
        let (Call { callee, sampling, .. }, calls) = (call, call.count.get());
        sampling.review_at.set(if calls < policy.calls { policy.calls } else { calls.saturating_mul(2) });
        let is_recursive = callee.folds_into.is_some() || !callee.parent.is_some_and(|p| ptr::eq(p, call.caller));
        if calls < policy.calls || is_recursive {
            return;
        }
        let (mut ticks, mut all_calls) = (0, 0u64);
        for node in self.tree.nodes.iter().filter(|node| node.is_at_or_below(callee)) {
            if node.timer.site.is_mpi() || node.spilled_calls.get() > 0 {
                return;
            }
            ticks += node.exclusive.closed_time();
        }
        // Other sites and recursion reach the same node, and their time is in `ticks` too.
        for other in self.tree.calls.iter().filter(|other| ptr::eq(other.callee, *callee)) {
            all_calls += if other.caller.is_at_or_below(callee) { 0 } else { other.count.get() };
        }
        sampling.is_throttled.set((ticks < policy.tiny.saturating_mul(all_calls)).into());
    }

    /// Turns the open untimed or sampled calls into ordinary ones from now on, which is all the general way knows.
    #[inline]
    pub(super) fn time_open_calls(&self, gauge: &impl Gauge) {
        let top = self.top.get();
        let (mut frame, flags) = (top, top.flags());
        while let Some(outer) = frame.outer().filter(|_| frame.flags() & (UNTIMED | SAMPLED) != 0) {
            frame.flagged_token.set(frame.token());
            frame = outer;
        }
        if flags == UNTIMED {
            gauge.read(|reading| self.switch(frame.node.get(), top.node.get(), reading));
        }
    }
}
