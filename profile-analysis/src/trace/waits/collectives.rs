//! Gathers the ranks' parts in each collective operation.

use std::collections::BTreeMap;

use rtau_writer::trace::{Collective, Stage};

use super::tally::{Arrival, CallId, Part, Tally};
use crate::names::Role;
use crate::trace::matching::median;

#[derive(Default)]
struct Operation {
    arrivals: Vec<Arrival>,
    /// The calls that wait for it to complete. `None` where a filter left a call without a timer.
    waiters: Vec<Option<CallId>>,
    /// Orders operations by age.
    number: u64,
}

#[derive(Default)]
pub(super) struct Collectives {
    /// By communicator and sequence.
    open: BTreeMap<(u64, u64), Operation>,
    count: u64,
    parts: usize,
    limit: usize,
    /// The nanoseconds by which two ranks' clocks may differ.
    slack: u64,
    /// Whether calls were put together that cannot be one operation.
    pub has_misfit: bool,
    pub has_incomplete: bool,
}

impl Collectives {
    pub fn new(limit: usize, slack: u64) -> Self {
        Self { limit, slack, ..Self::default() }
    }

    pub fn add(&mut self, collective: Collective, arrival: Arrival, call: Option<CallId>, tally: &mut Tally) {
        let Collective { communicator, sequence, size, stage, .. } = collective;
        let call = call.map(|call| tally.hold(call));
        if communicator == 0 {
            return call.into_iter().for_each(|call| tally.miss(call));
        }
        self.count += 1;
        let key = (communicator, sequence);
        let operation = self.open.entry(key).or_insert_with(|| Operation { number: self.count, ..Default::default() });
        self.parts -= operation.parts();
        if stage != Stage::Completion {
            operation.arrivals.push(arrival);
        }
        if stage == Stage::Start {
            call.into_iter().for_each(|call| tally.release(call));
        } else {
            operation.waiters.push(call);
        }
        if operation.arrivals.len().min(operation.waiters.len()) >= size.max(1) as usize {
            let operation = self.open.remove(&key).unwrap_or_default();
            return self.complete(operation, tally);
        }
        self.parts += operation.parts();
        if self.parts > self.limit {
            self.give_up_through(median(self.open.values().map(|operation| operation.number)), tally);
        }
    }

    fn complete(&mut self, Operation { mut arrivals, waiters, .. }: Operation, tally: &mut Tally) {
        arrivals.sort_unstable();
        let (last, mut timer) = (arrivals[arrivals.len() - 1], None);
        for id in waiters.into_iter().flatten() {
            let call = tally.get(id);
            let left = call.end.map_or(u64::MAX, |end| end.saturating_add(self.slack));
            let is_rendezvous = call.role == Role::Rendezvous;
            self.has_misfit |= *timer.get_or_insert(call.timer) != call.timer || (is_rendezvous && left < last.time);
            // A rank that left before another came did not wait for that one.
            let before_leaving = arrivals[..arrivals.partition_point(|arrival| arrival.time <= left)].last();
            let awaited = if is_rendezvous { last } else { before_leaving.copied().unwrap_or(call.start) };
            tally.meet(id, awaited, Part::Collective);
        }
    }

    pub fn give_up_through(&mut self, number: u64, tally: &mut Tally) {
        for (_, operation) in self.open.extract_if(.., |_, operation| operation.number <= number) {
            (self.parts, self.has_incomplete) = (self.parts - operation.parts(), true);
            operation.waiters.into_iter().flatten().for_each(|call| tally.miss(call));
        }
    }
}

impl Operation {
    fn parts(&self) -> usize {
        self.arrivals.len().max(self.waiters.len())
    }
}
