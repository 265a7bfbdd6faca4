//! Holds each MPI call until its partners are known, and then books its time.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::history::History;
use crate::names::Role;
use crate::trace::Symbol;

pub(super) type CallId = u64;

/// What time in MPI can go to. The number is a position in [`Parts`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    LateSender,
    LateReceiver,
    Collective,
    Transfer,
    Other,
}

/// Nanoseconds. The sum over a large job's ranks may not fit an integer.
pub(super) type Parts = [f64; 5];

/// When a thread came to its end of a message, or to a collective.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Arrival {
    pub time: u64,
    pub lane: usize,
}

pub(super) struct Call {
    pub timer: Symbol,
    pub role: Role,
    pub start: Arrival,
    pub end: Option<u64>,
    /// How many partners are still to be found.
    holds: usize,
    /// The partner that came last.
    latest: Option<(Arrival, Part)>,
    /// When the last of the messages that it receives was sent.
    last_sender: Option<Arrival>,
    has_unknown_partner: bool,
}

#[derive(Default)]
pub(super) struct Tally {
    calls: HashMap<CallId, Call>,
    count: CallId,
    pub histories: Vec<History>,
    /// For each lane, when its latest wait ended. It was in step with another thread then.
    released: Vec<u64>,
    pub by_call: BTreeMap<Symbol, Parts>,
    /// The nanoseconds for which others waited while a lane worked.
    pub caused: Vec<f64>,
    /// The same by the timer that made the lane late, as far as one did.
    pub caused_in: HashMap<(usize, Option<Symbol>), f64>,
}

impl Tally {
    pub fn new(lanes: usize) -> Self {
        let histories = (0..lanes).map(|_| History::default()).collect();
        Self { histories, released: vec![0; lanes], caused: vec![0.0; lanes], ..Self::default() }
    }

    pub fn open(&mut self, timer: Symbol, role: Role, start: Arrival) -> CallId {
        self.count += 1;
        let call = Call {
            timer,
            role,
            start,
            end: None,
            holds: 0,
            latest: None,
            last_sender: None,
            has_unknown_partner: false,
        };
        self.calls.insert(self.count, call);
        self.count
    }

    /// Of a call that is open or held.
    pub fn get(&self, id: CallId) -> &Call {
        &self.calls[&id]
    }

    /// Keeps the call until [`meet`](Self::meet), [`miss`](Self::miss) or [`release`](Self::release).
    pub fn hold(&mut self, id: CallId) -> CallId {
        self.update(id, |call| call.holds += 1);
        id
    }

    pub fn meet(&mut self, id: CallId, partner: Arrival, part: Part) {
        self.update(id, |call| {
            call.holds -= 1;
            if part == Part::LateSender {
                call.last_sender = call.last_sender.filter(|last| last.time >= partner.time).or(Some(partner));
            }
            call.latest = call.latest.filter(|(latest, _)| latest.time >= partner.time).or(Some((partner, part)));
        });
    }

    /// The partner did not keep the call waiting.
    pub fn release(&mut self, id: CallId) {
        self.meet(id, self.get(id).start, Part::Transfer);
    }

    /// The partner is not in the trace.
    pub fn miss(&mut self, id: CallId) {
        self.update(id, |call| (call.holds, call.has_unknown_partner) = (call.holds - 1, true));
    }

    pub fn close(&mut self, id: CallId, time: u64) {
        self.update(id, |call| call.end = Some(time));
    }

    fn update(&mut self, id: CallId, change: impl FnOnce(&mut Call)) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        change(call);
        if let (Some(end), 0) = (call.end, call.holds)
            && let Some(call) = self.calls.remove(&id)
        {
            self.book(&call, end);
        }
    }

    fn book(&mut self, call: &Call, end: u64) {
        let Arrival { time: start, lane } = call.start;
        if call.role.is_startup() {
            self.released[lane] = end;
            return;
        }
        // A call cannot end before its messages are sent, whoever else is late or unknown.
        let sent = call.last_sender.map_or(start, |sender| sender.time.clamp(start, end));
        if let Some(sender) = call.last_sender.filter(|_| sent > start) {
            self.blame(call.start, Arrival { time: sent, ..sender });
            self.released[lane] = self.released[lane].max(sent);
        }
        let parts = self.by_call.entry(call.timer).or_default();
        parts[Part::LateSender as usize] += (sent - start) as f64;
        let Some((partner, part)) = call.latest.filter(|_| !call.has_unknown_partner) else {
            let part = if call.role == Role::Post { Part::Transfer } else { Part::Other };
            parts[part as usize] += (end - sent) as f64;
            return;
        };
        let arrival = partner.time.clamp(sent, end);
        parts[part as usize] += (arrival - sent) as f64;
        parts[Part::Transfer as usize] += (end - arrival) as f64;
        if arrival > sent {
            self.blame(Arrival { time: sent, lane }, Arrival { time: arrival, ..partner });
        }
        if arrival > start || part == Part::Collective {
            self.released[lane] = self.released[lane].max(arrival);
        }
    }

    /// The late thread is to blame only for the part of the wait in which it was not blocked itself.
    fn blame(&mut self, waiter: Arrival, late: Arrival) {
        let history = &self.histories[late.lane];
        let work = history.work(waiter.time, late.time);
        if work > 0.0 {
            self.caused[late.lane] += work;
            // Calls are not always booked in their order.
            let in_step = self.released[waiter.lane].min(waiter.time);
            for (timer, share) in history.excess(&self.histories[waiter.lane], in_step, waiter.time, late.time) {
                *self.caused_in.entry((late.lane, timer)).or_default() += share * work;
            }
        }
    }
}
