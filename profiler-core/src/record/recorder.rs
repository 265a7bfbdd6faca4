//! Enter and exit: the stack of open timers, and the meter that runs.
//!
//! Exactly one node's exclusive meter is open at a time. An edge closes it and opens the next one with the same
//! reading. Inclusive values are sums that the snapshot makes, so the tree adds up whenever it is taken.

use std::ptr;

use rtau_writer::groups;

use super::completions::Completions;
use super::events::Events;
use super::meter::{Counter, Gauge, OWN_WORK, Reading};
use super::site::Site;
use super::spill::Spills;
use super::stack::{Frame, SPILLED};
pub(crate) use super::stack::{NO_TOKEN, Token};
use super::throttle::Throttle;
use super::tree::{Bounds, Call, Node, Tree};
use crate::sys::layout::align_branch;
use crate::sys::memory::Link;
use crate::sys::sanitizers::Overlooked;

/// How a timer is started.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    /// A new call.
    Call,
    /// More time for a call that was counted before, such as a future's second poll.
    Again,
    /// The same, for a guard that already holds this token.
    AgainAs(Token),
}

/// What an exit found on the stack.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Stopped {
    Innermost,
    /// Timers that were started later were still open, and were stopped too.
    WithOthers,
    /// The timer had been stopped already.
    Nothing,
}

#[repr(C)] // What every edge needs comes first.
pub(crate) struct Recorder {
    pub(super) top: Link<Frame>,
    pub(super) latest_token: Counter,
    pub(crate) events: Events,
    pub(crate) completions: Completions,
    pub(super) tree: Tree,
    pub(super) spills: Spills,
    pub(super) throttle: Throttle,
    /// The latest path that was handed to this thread, and its own node for that path.
    pub(super) latest_handover: (Link<Node>, Link<Node>),
    /// How many threads have used this recorder: the root's calls.
    pub(super) lives: Counter,
}

impl Recorder {
    pub(crate) fn new(bounds: Bounds, count_width: usize) -> Self {
        let tree = Tree::new(bounds, count_width);
        Self {
            top: Link::new(Frame::outermost(tree.root)),
            latest_handover: (Link::new(tree.root), Link::new(tree.root)),
            throttle: Throttle::new(),
            latest_token: Counter::new(),
            events: Events::new(),
            completions: Completions::new(),
            tree,
            spills: Spills::new(),
            lives: Counter::new(),
        }
    }

    /// Starts the root timer, unless another thread has done that for this one.
    pub(crate) fn begin(&self, gauge: &impl Gauge) {
        let root = &self.tree.root.exclusive;
        if !root.is_open() {
            self.lives.add(1);
            gauge.read(|reading| {
                root.open(reading);
                reading.trace_enter(self.tree.root);
            });
        }
    }

    /// Stops every timer and the root.
    pub(crate) fn end(&self, gauge: &impl Gauge) {
        self.time_open_calls(gauge);
        gauge.read(|reading| {
            self.pop_above(NO_TOKEN, reading);
            self.tree.root.exclusive.close(reading);
            reading.trace_exit(self.tree.root);
        });
    }

    /// Starts a timer if its call is the predicted one.
    #[inline(always)]
    pub(crate) fn enter_predicted(&self, site: &Site, gauge: &impl Gauge) -> Option<Token> {
        let top = self.top.get();
        let caller = top.node.get();
        let call = caller.predicted_call(site)?;
        let frame = top.inner.get();
        align_branch();
        Some(self.push_call(frame?, caller, call, Start::Call, gauge))
    }

    /// Starts a timer if that needs no memory.
    #[inline]
    pub(crate) fn enter_known(&self, site: &Site, start: Start, gauge: &impl Gauge) -> Option<Token> {
        let top = self.top.get();
        let (frame, caller) = (top.inner.get()?, top.node.get());
        let call = caller.predicted_call(site).or_else(|| self.tree.known_call(caller, site))?;
        Some(self.push_call(frame, caller, call, start, gauge))
    }

    /// Starts any timer.
    pub(crate) fn enter(&self, site: &'static Site, start: Start, gauge: &impl Gauge) -> Token {
        self.time_open_calls(gauge);
        if let Some(token) = self.enter_known(site, start, gauge) {
            return token;
        }
        let top = self.top.get();
        let caller = top.node.get();
        let (frame, call) = self.uncharged(gauge, || {
            let known = self.tree.known_call(caller, site);
            let call = known.or_else(|| (!self.spills.any_is_open()).then(|| self.tree.add_call(caller, site))?);
            (top.inner_or_new(), call.ok_or_else(|| self.spills.of(site.timer(), self.tree.count_width)))
        });
        match call {
            Ok(call) => self.push_call(frame, caller, call, start, gauge),
            Err(spill) => {
                let (token, calls) = self.token_and_calls(start);
                self.push(frame, &spill.node, token | SPILLED);
                gauge.read(|reading| self.spills.enter(caller, spill, calls, reading));
                token
            }
        }
    }

    /// Stops a timer if it is the innermost one and has a node in the tree.
    #[inline(always)]
    pub(crate) fn exit_innermost(&self, token: Token, gauge: &impl Gauge) -> bool {
        let top = self.top.get();
        let Some(outer) = top.outer_if_it_holds(token) else { return false };
        let (callee, caller) = (top.node.get(), outer.node.get());
        gauge.read(
            #[inline(always)]
            |reading| {
                self.switch(callee, caller, reading);
                reading.trace_exit(callee);
            },
        );
        self.top.set(outer);
        true
    }

    /// The innermost timer's token, if the site is the first that started that timer.
    #[inline(always)]
    pub(crate) fn token_if_innermost(&self, site: &Site) -> Option<Token> {
        let top = self.top.get();
        ptr::eq(top.node.get().timer.site, site).then(|| top.token())
    }

    /// Stops any timer, and with it those that were started after it.
    pub(crate) fn exit(&self, token: Token, gauge: &impl Gauge) -> Stopped {
        self.time_open_calls(gauge);
        if self.exit_innermost(token, gauge) {
            return Stopped::Innermost;
        }
        let Some(frame) = self.frames().find(|frame| frame.token() == token) else { return Stopped::Nothing };
        let stopped = if self.is_innermost(token) { Stopped::Innermost } else { Stopped::WithOthers };
        gauge.read(|reading| self.pop_above(frame.outer().map_or(NO_TOKEN, Frame::token), reading));
        stopped
    }

    #[inline]
    pub(crate) fn is_innermost(&self, token: Token) -> bool {
        self.top.get().token() == token
    }

    /// The open timers, innermost first, without the root.
    pub(crate) fn open_timers(&self) -> impl Iterator<Item = (&'static Node, Token)> + use<> {
        self.frames().map(|frame| (frame.node.get(), frame.token()))
    }

    #[inline(always)]
    pub(crate) fn innermost(&self) -> &'static Node {
        self.top.get().node.get()
    }

    /// The number of the innermost open timer's node.
    pub(crate) fn innermost_node(&self) -> u32 {
        self.spills.base().unwrap_or(self.top.get().node.get()).number
    }

    /// Whether that node is a call whose inside is of no interest: one with a stack of its own, or a wait in OpenMP.
    pub(crate) fn is_in_opaque_call(&self) -> bool {
        let node = self.top.get().node.get();
        let site = node.timer.site;
        if site.is_openmp() { !groups::is_outlined(site.group) } else { node.stack != 0 }
    }

    /// The number of the node whose path row gets the present moment. It is async-signal-safe.
    pub(crate) fn charged_node(&self) -> u32 {
        let top = self.top.get();
        let is_aside = self.tree.root.exclusive.is_open() && top.flags() == 0;
        if is_aside { 0 } else { self.innermost_node() }
    }

    /// Charges the profiler's own work to the root instead of the open timer.
    ///
    /// `MPI_Init` and `MPI_Finalize` keep it: the root's time can count as a rank's work, and theirs never does.
    pub(crate) fn uncharged<R>(&self, gauge: &impl Gauge, work: impl FnOnce() -> R) -> R {
        let current = self.step_aside(gauge);
        let overlooked = Overlooked::begin();
        let result = work();
        drop(overlooked);
        current.inspect(|current| self.step_back(current, gauge));
        result
    }

    /// The first half of [`uncharged`](Self::uncharged).
    #[inline(never)]
    pub(crate) fn step_aside(&self, gauge: &impl Gauge) -> Option<&'static Node> {
        self.time_open_calls(gauge);
        let current = Some(self.top.get().node.get()).filter(|_| !self.spills.any_is_open())?;
        gauge.read(|reading| {
            if !current.timer.site.is_mpi_startup() {
                self.switch(current, self.tree.root, reading);
            }
            reading.note_open(OWN_WORK);
        });
        Some(current)
    }

    #[inline(never)]
    pub(crate) fn step_back(&self, current: &Node, gauge: &impl Gauge) {
        gauge.read(|reading| match current.timer.site.is_mpi_startup() {
            true => reading.note_open(current.number.into()),
            false => self.switch(self.tree.root, current, reading),
        });
    }

    pub(super) fn frames(&self) -> impl Iterator<Item = &'static Frame> + use<> {
        std::iter::successors(Some(self.top.get()), |frame| frame.outer()).filter(|frame| frame.outer().is_some())
    }

    #[inline(always)]
    pub(super) fn token_and_calls(&self, start: Start) -> (Token, u64) {
        match start {
            Start::Call => (self.latest_token.add(1), 1),
            Start::Again => (self.latest_token.add(1), 0),
            Start::AgainAs(token) => (token, 0),
        }
    }

    #[inline(always)]
    pub(super) fn push_call(
        &self,
        frame: &'static Frame,
        caller: &Node,
        call: &'static Call,
        start: Start,
        gauge: &impl Gauge,
    ) -> Token {
        let callee = call.callee;
        let token = self.count_and_push(frame, caller, call, start, 0);
        gauge.read(
            #[inline(always)]
            |reading| {
                self.switch(caller, callee, reading);
                reading.trace_enter(callee);
            },
        );
        token
    }

    #[inline(always)]
    pub(super) fn count_and_push(
        &self,
        frame: &'static Frame,
        caller: &Node,
        call: &'static Call,
        start: Start,
        flags: Token,
    ) -> Token {
        let (callee, (token, calls)) = (call.callee, self.token_and_calls(start));
        caller.latest_call.set(call);
        call.count.add(calls);
        self.push(frame, callee, token | flags);
        token
    }

    #[inline(always)]
    pub(super) fn push(&self, frame: &'static Frame, node: &'static Node, token: Token) {
        // The frame is claimed first, so that a profiled signal handler that runs just now takes the next one.
        self.top.set(frame);
        frame.node.set(node);
        frame.flagged_token.set(token);
    }

    fn pop_above(&self, token: Token, mut reading: Reading<'_>) {
        while let top = self.top.get()
            && let Some(outer) = top.outer().filter(|_| top.token() != token)
        {
            if top.flags() != SPILLED {
                self.switch(top.node.get(), outer.node.get(), reading);
            } else {
                self.spills.exit(top.node.get(), outer.node.get(), reading);
            }
            reading.trace_exit(top.node.get());
            self.top.set(outer);
            reading.before = reading.after;
        }
    }

    // Unoptimised copies of it would fill a thread's smallest stack.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn switch(&self, from: &Node, to: &Node, reading: Reading<'_>) {
        reading.note_open(to.number.into());
        from.exclusive.close(reading);
        to.exclusive.open(reading);
        if reading.after != reading.before {
            self.tree.root.exclusive.add_time(reading.after.wrapping_sub(reading.before));
        }
    }
}
