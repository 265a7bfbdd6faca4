//! Tries all that a reader can see of data that its owner is changing.
//!
//! The reader stores nothing, so the order in which the two threads take their steps adds no outcome: each outcome is
//! a choice, for every load, of one of the owner's stores. The owner therefore runs to its end first, and loom tries
//! every choice that the orderings allow, however stale. That covers a preempted owner and Arm's reordering alike.
//! Loom also fails a load from an atomic whose construction the reader has not acquired, which is a half-built entry.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use loom::thread;

pub(crate) trait Race: Copy + Send + Sync + 'static {
    type Shared: Send + Sync;
    type View: Debug + Ord + Send + Sync;

    /// What happens before the reader starts.
    fn prepare(self) -> Self::Shared;
    fn change(self, shared: &Self::Shared);
    fn read(self, shared: &Self::Shared) -> Self::View;
}

/// Calls `check` with each view of the reader, between the owner's own views before and after its changes.
pub(crate) fn for_each_view<R: Race>(race: R, check: fn([&R::View; 3])) {
    let alone = outcomes(move || {
        let shared = race.prepare();
        let first = race.read(&shared);
        race.change(&shared);
        (first, race.read(&shared))
    });
    let (first, last): &_ = Box::leak(Box::new(alone.into_iter().next().expect("one thread has one outcome")));
    let all = outcomes(move || {
        let shared = Arc::new(race.prepare());
        let for_reader = Arc::clone(&shared);
        let reader = spawn(move || race.read(&for_reader));
        race.change(&shared);
        let seen = reader.join().unwrap();
        check([first, &seen, last]);
        seen
    });
    assert!(all.contains(first), "loom missed the oldest view: it keeps only 7 values of an atomic, so change less");
    assert!(all.contains(last) && all.len() > 2, "the reader did not race with the owner: {all:?}");
}

fn outcomes<T: Ord + Send + 'static>(run: impl Fn() -> T + Copy + Send + Sync + 'static) -> BTreeSet<T> {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(0);
    model.max_branches = 10_000;
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let found = Arc::clone(&outcomes);
    model.check(move || {
        crate::sys::atomic::forget_addresses();
        let outcome = spawn(run).join().unwrap();
        found.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut outcomes.lock().unwrap())
}

/// Loom's own stacks are too small to print a panic from.
fn spawn<T: Send + 'static>(run: impl FnOnce() -> T + Send + 'static) -> thread::JoinHandle<T> {
    thread::Builder::new().stack_size(1 << 16).spawn(run).unwrap()
}
