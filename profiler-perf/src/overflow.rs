//! A signal to a thread whenever it has caused a number of events.

use std::os::fd::RawFd;

use perf_event_open_sys::bindings as abi;

use crate::event::Subject;
use crate::event::{Event, Mode};
use crate::machine::Machine;
use crate::names;
use crate::refusal::Refusal;
use crate::sys::{Descriptor, this_thread};

/// What kind of thing a [`Trigger`] counts, which decides the periods that make sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerKind {
    /// Nanoseconds in user space.
    Clock,
    /// Events of the PMU, which the signal's handler causes too.
    Hardware,
    /// Faults and breakpoints.
    Software,
}

/// An event to sample by. Only user space is counted: a signal raised in a system call would cut that call short.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// As a metric of this event would be called.
    pub name: String,
    /// What it counts.
    pub kind: TriggerKind,
    machine: Machine,
    /// One for each core type, or for each kind of page fault.
    events: Vec<Event>,
}

impl Trigger {
    /// Takes the names that [`Plan`](crate::Plan) takes, if they stand for one event.
    pub fn new(machine: &Machine, name: &str) -> Result<Self, Refusal> {
        let unfit = |why: &str| Refusal::Malformed(why.to_owned());
        let resolved = <[_; 1]>::try_from(names::resolve_all(machine, &[name], Subject::Thread));
        let [(_, recipe)] = resolved.map_err(|_| unfit("this is not one event"))?;
        let recipe = recipe?;
        let user_event = |sum: &names::Sum| match sum[..] {
            [(1, event)] if event.is_kernel_only() || matches!(event.mode, Mode::Kernel | Mode::Both) => {
                Err(unfit("only events in user space can be sampled"))
            }
            // The thread would return from the handler to the same instruction, for ever.
            [(1, event)] if cfg!(target_arch = "aarch64") && event.kind == abi::PERF_TYPE_BREAKPOINT => {
                Err(unfit("breakpoints cannot be sampled on Arm"))
            }
            [(1, event)] => Ok(Event { mode: Mode::User, ..event }),
            _ => Err(unfit("this is computed from several events; name one of them")),
        };
        let events: Vec<Event> = recipe.sums.iter().map(user_event).collect::<Result<_, _>>()?;
        let kind = match events.first() {
            None => return Err(unfit("this is not an event")),
            Some(event) if event.is_clock() => TriggerKind::Clock,
            Some(event) if [abi::PERF_TYPE_SOFTWARE, abi::PERF_TYPE_BREAKPOINT].contains(&event.kind) => {
                TriggerKind::Software
            }
            Some(_) => TriggerKind::Hardware,
        };
        Ok(Self {
            name: recipe.name,
            kind,
            machine: machine.clone(),
            events: events.into_iter().flat_map(ends).collect(),
        })
    }

    /// Prepares to send `signal` to the calling thread after `period` events.
    pub fn open(&self, period: u64, signal: i32) -> Result<Overflow, Refusal> {
        self.open_for(this_thread(), period, signal)
    }

    /// Sends `signal` to another thread of this process after every `period` events, until the result is dropped.
    pub fn start_for(&self, thread: u32, period: u64, signal: i32) -> Result<Overflow, Refusal> {
        let overflow = Overflow { runs_freely: true, ..self.open_for(thread, period, signal)? };
        overflow.start();
        Ok(overflow)
    }

    fn open_for(&self, thread: u32, period: u64, signal: i32) -> Result<Overflow, Refusal> {
        let open = |event: &Event| {
            let mut attr = event.attributes();
            attr.sample_period = period;
            attr.set_disabled(1);
            // An event that shared its slot would miss a part of what its samples claim to stand for.
            attr.set_pinned(event.core.is_some().into());
            let descriptor = Descriptor::open(attr, thread, None, None)?;
            descriptor.signal_thread(thread, signal).map(|()| descriptor)
        };
        let open = |event| open(event).map_err(|error| Refusal::of(&error, event, &self.machine));
        let events = self.events.iter().map(open).collect::<Result<_, _>>()?;
        Ok(Overflow { events, runs_freely: self.events[0].kind == abi::PERF_TYPE_BREAKPOINT })
    }
}

/// `page-faults` counts as a fault starts. A signal then can make the kernel give the fault up, so that it comes again
/// and, with a period of 1, never ends. The two kinds count as it ends.
fn ends(event: Event) -> Vec<Event> {
    if !event.is_software(&[abi::PERF_COUNT_SW_PAGE_FAULTS]) {
        return vec![event];
    }
    let kinds = [abi::PERF_COUNT_SW_PAGE_FAULTS_MIN, abi::PERF_COUNT_SW_PAGE_FAULTS_MAJ];
    kinds.map(|code| Event { config: [code.into(), 0, 0], ..event }).into()
}

/// A thread's open [`Trigger`]. It stops counting at each signal, so the handler is not counted and no signals queue.
#[derive(Debug)]
pub struct Overflow {
    events: Vec<Descriptor>,
    /// Set for a breakpoint, which some kernels never restart once an overflow has stopped it, and for another thread.
    runs_freely: bool,
}

impl Overflow {
    /// Counts until the first signal.
    pub fn start(&self) {
        for event in &self.events {
            if self.runs_freely { _ = event.enable() } else { event.enable_for_one_overflow() }
        }
    }

    /// Until the next [`start`](Self::start), which goes on with the rest of the period.
    pub fn stop(&self) {
        self.events.iter().for_each(|event| _ = event.disable());
    }

    /// Counts on after a signal that named this descriptor. It is async-signal-safe.
    pub fn resume(&self, signalled: RawFd) {
        let stopped = self.events.iter().filter(|event| event.raw() == signalled && !self.runs_freely);
        stopped.for_each(Descriptor::enable_for_one_overflow);
    }
}
