//! The shape of a thread's call tree: which node a call belongs to.
//!
//! # Recursion
//! A node whose timer is not yet on its path is a *head*. A recursive call goes to the nearest head, if that has its
//! timer, and else to the one node below that head that has it. `a => b => a => b => a` thus uses three nodes however
//! deep it goes. Since no fold passes a head, the timers on the current node's path are exactly the open ones, and a
//! timer's inclusive total is the sum over its heads.

use std::ptr;

use super::meter::{Counter, Meter};
use super::placeholders::no_call;
use super::site::{Site, Timer};
use super::table::{Entry, Table, address, mix};
use super::throttle::Sampling;
use crate::sys::atomic::constructor;
use crate::sys::memory::{Link, leak};

/// What a thread's tree may grow to. Calls past a bound keep their flat rows and lose their paths.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) paths: usize,
    /// Frames in a path, with the root.
    pub(crate) depth: u32,
    /// pprof crashes on a row of 64 KB.
    pub(crate) path_bytes: u32,
    pub(crate) total_bytes: u64,
}

impl Bounds {
    pub(crate) const DEFAULT: Self = Self { paths: 100_000, depth: 256, path_bytes: 56_000, total_bytes: 64 << 20 };
}

#[repr(C)] // The two fields that every edge touches come first, and so share a cache line.
pub(crate) struct Node {
    /// The call that this node made last.
    pub(super) latest_call: Link<Call>,
    /// Open while this node is the innermost one.
    pub(super) exclusive: Meter,
    /// Open during the calls from this node that got no node of their own.
    pub(super) spilled: Meter,
    pub(super) spilled_calls: Counter,
    pub(crate) timer: &'static Timer,
    pub(super) parent: Option<&'static Node>,
    /// The nearest head above, unless this node is a head itself.
    pub(super) folds_into: Option<&'static Node>,
    /// Counts from the root's 0 in order of creation.
    pub(crate) number: u32,
    /// That of its sites. Nodes that differ only in it share their rows.
    pub(super) stack: u32,
    pub(super) depth: u32,
    path_bytes: u32,
}

impl Node {
    constructor! {
        pub(super) fn blank(timer: &'static Timer, latest_call: &'static Call) -> Self {
            Self {
                latest_call: Link::new(latest_call),
                exclusive: Meter::of_time(),
                spilled: Meter::of_time(),
                spilled_calls: Counter::new(),
                timer,
                parent: None,
                folds_into: None,
                number: 0,
                stack: 0,
                depth: 1,
                path_bytes: 0,
            }
        }
    }

    pub(super) fn detached(timer: &'static Timer, count_width: usize) -> Self {
        let (exclusive, spilled) = (Meter::new(count_width), Meter::new(count_width));
        Self { exclusive, spilled, path_bytes: timer.frame_bytes(), ..Self::blank(timer, no_call()) }
    }

    fn path(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self), |node| node.parent)
    }

    pub(super) fn has_on_path(&self, timer: &Timer) -> bool {
        self.path().any(|node| ptr::eq(node.timer, timer))
    }

    pub(super) fn is_at_or_below(&self, other: &Node) -> bool {
        self.path().any(|node| ptr::eq(node, other))
    }

    /// Together with the timer, this identifies a node.
    fn anchor(&self) -> usize {
        self.folds_into.or(self.parent).map_or(0, address)
    }

    /// The call that followed the latest one last time.
    #[inline(always)]
    pub(super) fn predicted_call(&self, site: &Site) -> Option<&'static Call> {
        Some(self.latest_call.get().successor.get()).filter(|call| ptr::eq(call.site, site))
    }
}

impl Entry for Node {
    fn hash(&self) -> u64 {
        mix(self.anchor(), address(self.timer) + self.stack as usize)
    }
}

/// The calls that one node makes through one site.
#[repr(C)] // What every enter needs comes first.
pub(crate) struct Call {
    site: &'static Site,
    successor: Link<Call>,
    pub(super) count: Counter,
    pub(super) caller: &'static Node,
    pub(super) callee: &'static Node,
    pub(super) sampling: Sampling,
}

impl Call {
    constructor! {
        pub(super) fn new(
            site: &'static Site,
            caller: &'static Node,
            callee: &'static Node,
            successor: &'static Self,
        ) -> Self {
            Self { site, successor: Link::new(successor), count: Counter::new(), caller, callee, sampling: Sampling::new() }
        }
    }
}

impl Entry for Call {
    fn hash(&self) -> u64 {
        mix(address(self.caller), address(self.site))
    }
}

pub(crate) struct Tree {
    pub(super) root: &'static Node,
    /// All but the root.
    pub(super) nodes: Table<Node>,
    pub(super) calls: Table<Call>,
    pub(super) bounds: Bounds,
    pub(super) count_width: usize,
    total_bytes: Counter,
}

impl Tree {
    pub(super) fn new(bounds: Bounds, count_width: usize) -> Self {
        let root = leak(Node::detached(Timer::root(), count_width));
        Self { root, nodes: Table::new(), calls: Table::new(), bounds, count_width, total_bytes: Counter::new() }
    }

    /// Looks a call up, and predicts it for the next time that it follows the caller's latest one.
    #[inline]
    pub(super) fn known_call(&self, caller: &Node, site: &Site) -> Option<&'static Call> {
        let is_wanted = |call: &Call| ptr::eq(call.caller, caller) && ptr::eq(call.site, site);
        let call = self.calls.find(mix(address(caller), address(site)), is_wanted)?;
        let latest = Some(caller.latest_call.get()).filter(|latest| ptr::eq(latest.caller, caller));
        latest.unwrap_or(call).successor.set(call);
        Some(call)
    }

    /// Adds a call that is not yet known, unless that would pass a bound.
    pub(super) fn add_call(&self, caller: &'static Node, site: &'static Site) -> Option<&'static Call> {
        const CALLS_PER_PATH: usize = 4;
        if self.calls.len() >= CALLS_PER_PATH * self.bounds.paths {
            return None;
        }
        let callee = self.callee(caller, site.timer(), site.stack)?;
        Some(self.calls.insert(Call::new(site, caller, callee, no_call())))
    }

    fn callee(&self, caller: &'static Node, timer: &'static Timer, stack: u32) -> Option<&'static Node> {
        let folds_into = caller.has_on_path(timer).then(|| caller.folds_into.unwrap_or(caller));
        if let Some(head) = folds_into.filter(|head| ptr::eq(head.timer, timer)) {
            return Some(head);
        }
        let anchor = address(folds_into.unwrap_or(caller));
        let is_wanted = |node: &Node| node.anchor() == anchor && ptr::eq(node.timer, timer) && node.stack == stack;
        let known = self.nodes.find(mix(anchor, address(timer) + stack as usize), is_wanted);
        known.or_else(|| self.add_node(caller, folds_into, timer, stack))
    }

    fn add_node(
        &self,
        parent: &'static Node,
        folds_into: Option<&'static Node>,
        timer: &'static Timer,
        stack: u32,
    ) -> Option<&'static Node> {
        let path_bytes = parent.path_bytes + timer.frame_bytes();
        let fits = self.nodes.len() < self.bounds.paths
            && parent.depth < self.bounds.depth
            && path_bytes <= self.bounds.path_bytes
            && self.total_bytes.get() + u64::from(path_bytes) <= self.bounds.total_bytes;
        fits.then(|| {
            self.total_bytes.add(path_bytes.into());
            self.nodes.insert(Node {
                parent: Some(parent),
                folds_into,
                number: self.nodes.len() as u32 + 1,
                stack,
                depth: parent.depth + 1,
                path_bytes,
                ..Node::detached(timer, self.count_width)
            })
        })
    }
}
