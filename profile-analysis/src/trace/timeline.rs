//! What a viewer draws of a trace: some ranks within a window of time, with their messages paired.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::matching::{Matcher, Side, Skew};
use super::{Event, Message, Step, Symbol, Trace, microseconds};
use crate::words::{RankSet, duration};
use crate::{Caveat, CaveatKind, Error};

/// The part of a trace to draw.
pub struct Selection {
    /// Empty for all ranks.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// Nanoseconds since the first record of any rank.
    pub window: RangeInclusive<u64>,
}

impl Selection {
    fn has(&self, rank: u32) -> bool {
        self.ranks.is_empty() || self.ranks.iter().any(|ranks| ranks.contains(&rank))
    }
}

/// One thing to draw. A thread's begins and ends come in order and nest, and a send comes before its receive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    /// Nanoseconds since the first record of any rank.
    pub time: u64,
    /// A position in [`Trace::threads`].
    pub lane: usize,
    /// What to draw there.
    pub shape: Shape,
}

/// The kinds of [`Mark`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum Shape {
    /// A timer starts. If it is clipped, it started before the window.
    Begin { timer: Symbol, is_clipped: bool },
    /// The innermost timer stops. If it is clipped, it went on after the window or the trace.
    End { is_clipped: bool },
    /// An event has this value from now on.
    Level { event: Symbol, value: f64 },
    /// An arrow with a number of its own may start here.
    Send { message: Message, arrow: u64 },
    /// The arrow of the send ends here, if that send is drawn.
    Receive { message: Message, arrow: Option<u64> },
}

/// What [`draw`] drew.
#[derive(Debug, Default)]
pub struct Drawn {
    /// Threads with at least one mark.
    pub threads: usize,
    /// Calls of timers.
    pub calls: usize,
    /// Messages with both ends.
    pub arrows: usize,
    /// What a reader of the picture should know.
    pub caveats: Vec<Caveat>,
}

/// Hands each mark to `out`. It is an error if there is none.
pub fn draw<E: From<Error>>(
    trace: &Trace,
    selection: &Selection,
    out: impl FnMut(Mark) -> Result<(), E>,
) -> Result<Drawn, E> {
    let ranks: RankSet = trace.threads.iter().map(|id| id.rank).collect();
    if !selection.ranks.is_empty() && !trace.threads.iter().any(|id| selection.has(id.rank)) {
        return Err(Error::new(&trace.path, format_args!("none of the chosen ranks is here, only {ranks}")).into());
    }
    let mut painter = Painter {
        trace,
        selection,
        out,
        lanes: vec![Lane::default(); trace.threads.len()],
        matcher: Matcher::new(trace.pending_limit()),
        skew: Skew::default(),
        sends: 0,
        drawn: Drawn::default(),
    };
    let (from, to) = (*selection.window.start(), *selection.window.end());
    let reading = trace.read(|rank| selection.has(rank), to, |event| painter.add(event))?;
    painter.finish()?;
    let mut drawn = painter.drawn;
    if drawn.threads == 0 {
        let cause = match reading.end {
            end @ 1.. if end < from => {
                format!("the window starts after the trace's end, {}", duration(microseconds(end)))
            }
            _ => "no timer, event or message is in the chosen part of the trace".to_owned(),
        };
        let causes: Vec<_> = [cause].into_iter().chain(reading.caveats.into_iter().map(|caveat| caveat.text)).collect();
        return Err(Error::new(&trace.path, causes.join("\n")).into());
    }
    // A message that is in flight when the window ends is not lost.
    let unmatched = painter.matcher.caveat().filter(|_| reading.end <= to);
    drawn.caveats = reading.caveats.into_iter().chain(unmatched).chain(painter.skew.caveat()).collect();
    let absent = ranks.absent_from_any(&selection.ranks);
    if !absent.is_empty() {
        let text = format!("The choice of ranks includes {absent}, but the trace has only {ranks}.");
        drawn.caveats.push(Caveat { kind: CaveatKind::Absent, text });
    }
    Ok(drawn)
}

#[derive(Clone, Default)]
struct Lane {
    stack: Vec<Symbol>,
    /// Each event's latest value before the window.
    levels: BTreeMap<Symbol, f64>,
    /// Whether what was open at the window's start has been drawn.
    is_in_window: bool,
    has_marks: bool,
}

struct MessageEnd {
    time: u64,
    lane: usize,
    message: Message,
    arrow: Option<u64>,
}

struct Painter<'a, F> {
    trace: &'a Trace,
    selection: &'a Selection,
    out: F,
    lanes: Vec<Lane>,
    matcher: Matcher<MessageEnd>,
    skew: Skew,
    sends: u64,
    drawn: Drawn,
}

impl<E, F: FnMut(Mark) -> Result<(), E>> Painter<'_, F> {
    fn add(&mut self, Event { time, lane, step }: Event) -> Result<(), E> {
        if time > *self.selection.window.end() {
            return Ok(());
        }
        if time >= *self.selection.window.start() {
            self.enter_window(lane)?;
        }
        let state = &mut self.lanes[lane];
        match step {
            Step::Enter(timer) => {
                state.stack.push(timer);
                self.mark(time, lane, Shape::Begin { timer, is_clipped: false })
            }
            Step::Exit { is_clipped } => {
                state.stack.pop();
                self.mark(time, lane, Shape::End { is_clipped })
            }
            Step::Sample(event, value) => {
                if !state.is_in_window {
                    state.levels.insert(event, value);
                }
                self.mark(time, lane, Shape::Level { event, value })
            }
            Step::Send(message) => {
                self.sends += 1;
                let arrow = state.is_in_window.then_some(self.sends);
                self.mark(time, lane, Shape::Send { message, arrow: self.sends })?;
                self.pair(Side::Send, MessageEnd { time, lane, message, arrow })
            }
            Step::Receive(message) => self.pair(Side::Receive, MessageEnd { time, lane, message, arrow: None }),
            Step::SendCompletion(_) | Step::Collective(_) => Ok(()),
        }
    }

    /// A receive is drawn only once it is known whether an arrow ends there.
    fn pair(&mut self, side: Side, end: MessageEnd) -> Result<(), E> {
        let (rank, peer) = (self.trace.threads[end.lane].rank, end.message.peer);
        if !self.selection.has(peer) || !self.trace.has_rank(peer) {
            return self.draw_singles([(side, end)]);
        }
        let Some((send, receive)) = self.matcher.add(side, rank, end.message, end) else {
            let given_up = self.matcher.shed();
            return self.draw_singles(given_up);
        };
        self.skew.add(send.time, receive.time);
        // Viewers point an arrow forward in time, whichever end is the send.
        let shape = Shape::Receive { message: receive.message, arrow: send.arrow };
        self.mark(receive.time.max(send.time), receive.lane, shape)
    }

    fn draw_singles(&mut self, ends: impl IntoIterator<Item = (Side, MessageEnd)>) -> Result<(), E> {
        let mut receives = ends.into_iter().filter(|(side, _)| *side == Side::Receive).map(|(_, end)| end);
        receives.try_for_each(|end| self.mark(end.time, end.lane, Shape::Receive { message: end.message, arrow: None }))
    }

    fn enter_window(&mut self, lane: usize) -> Result<(), E> {
        let state = &mut self.lanes[lane];
        if std::mem::replace(&mut state.is_in_window, true) {
            return Ok(());
        }
        let begins = state.stack.clone().into_iter().map(|timer| Shape::Begin { timer, is_clipped: true });
        let levels = std::mem::take(&mut state.levels).into_iter().map(|(event, value)| Shape::Level { event, value });
        begins.chain(levels).try_for_each(|shape| self.mark(*self.selection.window.start(), lane, shape))
    }

    fn finish(&mut self) -> Result<(), E> {
        let singles = self.matcher.drain();
        self.draw_singles(singles)?;
        for lane in 0..self.lanes.len() {
            for _ in 0..self.lanes[lane].stack.len() {
                self.enter_window(lane)?;
                self.mark(*self.selection.window.end(), lane, Shape::End { is_clipped: true })?;
            }
        }
        Ok(())
    }

    fn mark(&mut self, time: u64, lane: usize, shape: Shape) -> Result<(), E> {
        if !self.selection.window.contains(&time) {
            return Ok(());
        }
        self.drawn.threads += usize::from(!std::mem::replace(&mut self.lanes[lane].has_marks, true));
        self.drawn.calls += usize::from(matches!(shape, Shape::Begin { .. }));
        self.drawn.arrows += usize::from(matches!(shape, Shape::Receive { arrow: Some(_), .. }));
        (self.out)(Mark { time, lane, shape })
    }
}
