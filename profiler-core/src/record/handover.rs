//! Lets a thread work under a call path that another thread opened.

use std::ptr;

use super::meter::Gauge;
use super::recorder::{Recorder, Start};
use super::stack::{NO_TOKEN, Token};
use super::tree::Node;

impl Recorder {
    /// The innermost open timer that has a path.
    pub(crate) fn current_path(&self) -> &'static Node {
        self.spills.base().unwrap_or(self.top.get().node.get())
    }

    /// Goes to this tree's node for the same path as `foreign`, wherever the thread is now, and counts no call.
    pub(crate) fn enter_path(&self, foreign: &'static Node, gauge: &impl Gauge) -> Token {
        self.time_open_calls(gauge);
        if self.spills.any_is_open() {
            return NO_TOKEN;
        }
        let top = self.top.get();
        let (latest_foreign, latest_own) = &self.latest_handover;
        if !ptr::eq(latest_foreign.get(), foreign) || top.inner.get().is_none() {
            self.uncharged(gauge, || {
                top.inner_or_new();
                latest_foreign.set(foreign);
                latest_own.set(self.same_path(foreign));
            });
        }
        let (from, to) = (top.node.get(), latest_own.get());
        let (token, _) = self.token_and_calls(Start::Again);
        self.push(top.inner_or_new(), to, token);
        gauge.read(|reading| {
            self.switch(from, to, reading);
            reading.trace_enter(to);
        });
        token
    }

    /// As much of the path as the bounds allow.
    fn same_path(&self, foreign: &Node) -> &'static Node {
        let Some(parent) = foreign.parent else { return self.tree.root };
        let (caller, site) = (self.same_path(parent), foreign.timer.site);
        let call = self.tree.known_call(caller, site).or_else(|| self.tree.add_call(caller, site));
        call.map_or(caller, |call| call.callee)
    }
}
