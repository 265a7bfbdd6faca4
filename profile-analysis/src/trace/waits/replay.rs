//! Follows every thread through the trace, and introduces each MPI call to its partners.

use rtau_writer::trace::{Collective, Stage, WORLD};

use super::collectives::Collectives;
use super::tally::{Arrival, CallId, Part, Tally};
use crate::names::Role;
use crate::trace::matching::{Matcher, Side, Skew};
use crate::trace::{Event, Message, Step, Symbol, Trace};

/// The nanoseconds that TAU's clocks are taken to differ by, since its files do not say.
const TAU_CLOCK_SLACK: u64 = 100_000;

#[derive(Clone, Default)]
struct Lane {
    stack: Vec<Symbol>,
    /// Up to when the history has been told.
    time: u64,
    /// The outermost open MPI call, and the depth outside it.
    call: Option<(CallId, usize)>,
    is_blocked: bool,
    /// A probe that waits to learn which message it found.
    probe: Option<CallId>,
    collectives: u64,
}

#[derive(Clone, Copy)]
pub(super) struct MessageEnd {
    /// The start of its call.
    arrival: Arrival,
    /// The time of its record.
    time: u64,
    is_blocked: bool,
    /// Those that may have waited for the other end.
    calls: [Option<CallId>; 2],
}

pub(super) struct Replay<'a> {
    trace: &'a Trace,
    roles: Vec<Role>,
    lanes: Vec<Lane>,
    /// The number of ranks, if every collective call is taken to be one of all ranks.
    assumed_world: Option<u32>,
    pub tally: Tally,
    pub matcher: Matcher<MessageEnd>,
    /// Pairs the call that completes a non-blocking send with the receive, whichever comes first.
    completions: Matcher<MessageEnd>,
    pub collectives: Collectives,
    pub skew: Skew,
}

impl<'a> Replay<'a> {
    pub fn new(trace: &'a Trace, assumes_world: bool) -> Self {
        let slack = if assumes_world { TAU_CLOCK_SLACK } else { trace.clock_error.saturating_mul(2) };
        Self {
            trace,
            roles: trace.symbols.all().iter().map(|meaning| meaning.name.class.role).collect(),
            lanes: vec![Lane::default(); trace.threads.len()],
            assumed_world: assumes_world.then(|| trace.rank_count() as u32),
            tally: Tally::new(trace.threads.len()),
            matcher: Matcher::new(trace.pending_limit()),
            completions: Matcher::new(trace.pending_limit()),
            collectives: Collectives::new(trace.pending_limit(), slack),
            skew: Skew::default(),
        }
    }

    pub fn add(&mut self, Event { time, lane, step }: Event) {
        let state = &mut self.lanes[lane];
        // A thread has no history before its first timer.
        if !state.is_blocked && (state.time > 0 || !state.stack.is_empty()) {
            self.tally.histories[lane].add(state.stack.last().copied(), state.time, time);
        }
        state.time = time;
        let now = Arrival { time, lane };
        match step {
            Step::Enter(timer) => self.enter(timer, now),
            Step::Exit { .. } => {
                state.stack.pop();
                if let Some((call, _)) = state.call.take_if(|(_, depth)| *depth == state.stack.len()) {
                    state.is_blocked = false;
                    self.tally.close(call, time);
                }
            }
            Step::Send(message) => self.message(Side::Send, message, now),
            Step::Receive(message) => self.message(Side::Receive, message, now),
            Step::SendCompletion(message) => self.send_completion(message, now),
            Step::Collective(collective) => self.collective(collective, now),
            Step::Sample(..) => {}
        }
    }

    fn enter(&mut self, timer: Symbol, now: Arrival) {
        let (state, role) = (&mut self.lanes[now.lane], self.roles[timer.index()]);
        state.stack.push(timer);
        if role == Role::Work || state.call.is_some() {
            return;
        }
        let call = self.tally.open(timer, role, now);
        state.call = Some((call, state.stack.len() - 1));
        if role == Role::Probe
            && let Some(earlier) = state.probe.replace(self.tally.hold(call))
        {
            self.tally.miss(earlier);
        }
        if let (Role::Rendezvous | Role::Collective, Some(size)) = (role, self.assumed_world) {
            state.collectives += 1;
            let sequence = state.collectives;
            self.collective(Collective { communicator: WORLD, sequence, size, root: None, stage: Stage::Whole }, now);
        }
        if role.blocks() {
            self.block(now.lane);
        }
    }

    fn block(&mut self, lane: usize) {
        self.lanes[lane].is_blocked = true;
        self.tally.histories[lane].end_stretch();
    }

    fn collective(&mut self, collective: Collective, now: Arrival) {
        let call = self.lanes[now.lane].call.map(|(call, _)| call);
        if collective.stage == Stage::Whole && call.is_some() {
            self.block(now.lane);
        }
        let arrival = call.map_or(now, |call| self.tally.get(call).start);
        self.collectives.add(collective, arrival, call, &mut self.tally);
    }

    fn message(&mut self, side: Side, message: Message, now: Arrival) {
        let state = &mut self.lanes[now.lane];
        let call = state.call.map(|(call, _)| call);
        let arrival = call.map_or(now, |call| self.tally.get(call).start);
        let can_wait = |&call: &CallId| side == Side::Receive || self.tally.get(call).role == Role::Send;
        let probe = state.probe.take_if(|_| side == Side::Receive);
        let calls = [call.filter(can_wait).map(|call| self.tally.hold(call)), probe];
        let end = MessageEnd { arrival, time: now.time, is_blocked: state.is_blocked, calls };
        if !self.trace.has_rank(message.peer) {
            return self.give_up([(side, end)]);
        }
        match self.matcher.add(side, self.rank(&end), message, end) {
            Some((send, receive)) => {
                self.deliver(&send, &receive);
                // TAU's traces, which have no sequences, have no completions either.
                if send.calls[0].is_none() && message.sequence.is_some() {
                    let message = Message { peer: self.rank(&send), ..message };
                    self.pair_completion(Side::Receive, message, MessageEnd { calls: [None; 2], ..receive });
                }
            }
            None => {
                let old = self.matcher.shed();
                self.give_up(old);
            }
        }
    }

    fn rank(&self, end: &MessageEnd) -> u32 {
        self.trace.threads[end.arrival.lane].rank
    }

    fn send_completion(&mut self, message: Message, now: Arrival) {
        let state = &self.lanes[now.lane];
        let calls = [state.call.map(|(call, _)| self.tally.hold(call)), None];
        let end = MessageEnd { arrival: now, time: now.time, is_blocked: state.is_blocked, calls };
        if self.trace.has_rank(message.peer) {
            self.pair_completion(Side::Send, message, end);
        } else {
            self.give_up([(Side::Send, end)]);
        }
    }

    fn pair_completion(&mut self, side: Side, message: Message, end: MessageEnd) {
        match self.completions.add(side, self.rank(&end), message, end) {
            Some((completion, receive)) => self.meet_receiver(&completion, &receive),
            None => {
                let old = self.completions.shed();
                self.give_up(old);
            }
        }
    }

    fn meet_receiver(&mut self, send: &MessageEnd, receive: &MessageEnd) {
        let [Some(id), _] = send.calls else { return };
        let call = self.tally.get(id);
        if receive.time <= call.start.time {
            self.tally.release(id);
        } else if let Some(end) = call.end.filter(|&end| end <= receive.arrival.time) {
            // A receive that was posted earlier takes its message in whichever call comes next.
            match self.tally.histories[receive.arrival.lane].last_blocked(call.start.time, end) {
                Some(time) => self.tally.meet(id, Arrival { time, ..receive.arrival }, Part::LateReceiver),
                None => self.tally.release(id),
            }
        } else if receive.is_blocked {
            self.tally.meet(id, receive.arrival, Part::LateReceiver);
        } else {
            // The receiver polled, and may have been ready for long.
            self.tally.miss(id);
        }
    }

    fn deliver(&mut self, send: &MessageEnd, receive: &MessageEnd) {
        self.skew.add(send.time, receive.time);
        self.meet_receiver(send, receive);
        if let [_, Some(probe)] = receive.calls {
            // A message that was sent after the probe returned is not the one that it found.
            if self.tally.get(probe).end.is_some_and(|end| end < send.arrival.time) {
                self.tally.miss(probe);
            } else {
                self.tally.meet(probe, send.arrival, Part::LateSender);
            }
        }
        if let [Some(call), _] = receive.calls {
            self.tally.meet(call, send.arrival, Part::LateSender);
        }
    }

    fn give_up(&mut self, ends: impl IntoIterator<Item = (Side, MessageEnd)>) {
        ends.into_iter().flat_map(|(_, end)| end.calls).flatten().for_each(|call| self.tally.miss(call));
    }

    pub fn finish(&mut self) {
        let singles = self.matcher.drain().into_iter().chain(self.completions.drain());
        self.give_up(singles);
        self.collectives.give_up_through(u64::MAX, &mut self.tally);
        self.lanes.iter_mut().filter_map(|lane| lane.probe.take()).for_each(|probe| self.tally.miss(probe));
    }
}
