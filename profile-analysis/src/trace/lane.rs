//! Turns one thread's records into events that nest and are in order, whatever the file holds.

use rtau_writer::trace::{Decoder, End, Kind, Record, What};

use super::{Event, Step, Symbol};

/// The most timers that may be open on a thread.
const MAX_DEPTH: usize = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct Lane {
    decoder: Decoder,
    stack: Vec<Symbol>,
    /// That of the latest event.
    pub time: u64,
    /// `None` as long as the records have not said that they end.
    pub end: Option<End>,
    /// What follows rtau's last entry only closes the open timers for TAU's tools.
    is_over: bool,
}

/// What is wrong with a record.
pub(super) enum Flaw {
    /// The record was made to fit.
    Mended(&'static str),
    /// Nothing after it can be trusted.
    Fatal(&'static str),
}

impl Lane {
    /// Adds the events of a record to `events`. Times count from `origin`.
    pub fn push(
        &mut self,
        lane: usize,
        (record, symbol, kind): (Record, Symbol, Kind),
        origin: u64,
        events: &mut impl Extend<Event>,
    ) -> Result<(), Flaw> {
        if self.is_over {
            return Ok(());
        }
        match kind {
            Kind::Close => self.end = Some(End::Complete),
            Kind::Timer if record.parameter.unsigned_abs() != 1 => {
                return Err(Flaw::Fatal("a timer's record is neither an enter nor an exit"));
            }
            _ => {}
        }
        let Some(entry) = self.decoder.push(record, kind) else { return Ok(()) };
        let mut outcome = Ok(());
        match entry.time.checked_sub(origin).filter(|&time| time >= self.time) {
            Some(time) => self.time = time,
            None => outcome = Err(Flaw::Mended("the time goes back, so the thread's latest time was taken")),
        }
        let mut emit = |step| events.extend([Event { time: self.time, lane, step }]);
        match entry.what {
            What::Enter(_) if self.stack.len() == MAX_DEPTH => {
                return Err(Flaw::Fatal("more than 1,048,576 timers are open"));
            }
            What::Enter(_) => {
                self.stack.push(symbol);
                emit(Step::Enter(symbol));
            }
            What::Exit(_) => {
                // Searching only the top keeps a file of stray exits from taking quadratic time.
                let Some(inner) = self.stack.iter().rev().take(64).position(|&open| open == symbol) else {
                    return Err(Flaw::Mended("a timer stops that is not open, which was skipped"));
                };
                (0..=inner).for_each(|at| emit(Step::Exit { is_clipped: at < inner }));
                self.stack.truncate(self.stack.len() - inner - 1);
                if inner > 0 {
                    outcome = Err(Flaw::Mended("a timer stops before those within it, which were stopped too"));
                }
            }
            What::Event(_, value) => emit(Step::Sample(symbol, value)),
            What::Send(message) => emit(Step::Send(message)),
            What::Receive(message) => emit(Step::Receive(message)),
            What::SendCompletion(message) => emit(Step::SendCompletion(message)),
            What::Collective(collective) => emit(Step::Collective(collective)),
            What::End(end) => {
                (self.end, self.is_over) = (Some(end), true);
                self.close(lane, events);
            }
        }
        outcome
    }

    /// Stops the open timers at the time of the latest event.
    pub fn close(&mut self, lane: usize, events: &mut impl Extend<Event>) {
        let is_clipped = self.end != Some(End::Complete);
        events.extend(self.stack.drain(..).map(|_| Event { time: self.time, lane, step: Step::Exit { is_clipped } }));
    }
}
