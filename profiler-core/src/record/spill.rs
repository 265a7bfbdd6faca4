//! Calls past the tree's bounds. They are totalled by timer, which keeps the flat rows exact.

use std::ptr;

use super::meter::{Counter, Meter, NO_NODE, Reading};
use super::site::Timer;
use super::table::{Entry, Table, address, mix};
use super::tree::Node;
use crate::sys::atomic::constructor;
use crate::sys::memory::OptionalLink;

pub(super) struct Spill {
    /// Holds the exclusive total. It is in no tree and predicts no call, so its callees spill too.
    pub(super) node: Node,
    /// Leaves out what a head in the tree already covers.
    pub(super) inclusive: Meter,
    pub(super) calls: Counter,
    open_calls: Counter,
}

impl Entry for Spill {
    fn hash(&self) -> u64 {
        mix(address(self.node.timer), 0)
    }
}

pub(super) struct Spills {
    pub(super) by_timer: Table<Spill>,
    /// While spilled calls are open, the node in the tree that made the outermost one.
    base: OptionalLink<Node>,
}

impl Spills {
    constructor! {
        pub(super) fn new() -> Self {
            Self { by_timer: Table::new(), base: OptionalLink::none() }
        }
    }

    pub(super) fn base(&self) -> Option<&'static Node> {
        self.base.get()
    }

    pub(super) fn any_is_open(&self) -> bool {
        self.base.get().is_some()
    }

    fn find(&self, timer: &Timer) -> Option<&'static Spill> {
        self.by_timer.find(mix(address(timer), 0), |spill| ptr::eq(spill.node.timer, timer))
    }

    pub(super) fn of(&self, timer: &'static Timer, count_width: usize) -> &'static Spill {
        self.find(timer).unwrap_or_else(|| {
            self.by_timer.insert(Spill {
                node: Node::detached(timer, count_width),
                inclusive: Meter::new(count_width),
                calls: Counter::new(),
                open_calls: Counter::new(),
            })
        })
    }

    pub(super) fn enter(&self, caller: &'static Node, callee: &Spill, calls: u64, reading: Reading<'_>) {
        let reading = without_gap(reading);
        reading.note_open(NO_NODE);
        callee.calls.add(calls);
        caller.spilled_calls.add(if callee.node.timer.is_parameter() { 0 } else { calls });
        caller.exclusive.close(reading);
        let base = self.base.get().unwrap_or_else(|| {
            self.base.set(Some(caller));
            caller.spilled.open(reading);
            caller
        });
        if callee.open_calls.add(1) == 1 && !base.has_on_path(callee.node.timer) {
            callee.inclusive.open(reading);
        }
        callee.node.exclusive.open(reading);
        reading.trace_enter(&callee.node);
    }

    pub(super) fn exit(&self, callee: &Node, caller: &Node, reading: Reading<'_>) {
        let reading = without_gap(reading);
        callee.exclusive.close(reading);
        if let Some(spill) = self.find(callee.timer)
            && spill.open_calls.add(1u64.wrapping_neg()) == 0
            && spill.inclusive.is_open()
        {
            spill.inclusive.close(reading);
        }
        if self.base.get().is_some_and(|base| ptr::eq(base, caller)) {
            caller.spilled.close(reading);
            self.base.set(None);
            reading.note_open(caller.number.into());
        }
        caller.exclusive.open(reading);
    }
}

/// Several meters overlap here, so the time of the reading cannot be moved to the root.
fn without_gap(reading: Reading<'_>) -> Reading<'_> {
    Reading { before: reading.after, ..reading }
}
