//! The events that this process is allowed to record.

use std::io::{self, ErrorKind};

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use super::activity::{Activity, Class, Step, VECTORS};
use super::tracefs::{Tracefs, USUAL_PLACE};
use crate::event::{Event, Mode};
use crate::machine::read;
use crate::sys::Descriptor;

/// How a sample becomes a [`Step`]. Offsets are within the tracepoint's data.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Fixed(Step),
    Numbered(fn(u32) -> Activity, usize),
    Successor(usize),
    /// Of the number, and of the first argument.
    Syscall(usize, usize),
    /// With its period.
    Sample(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) event: Event,
    pub(super) meaning: Meaning,
}

/// The most that the kernel shows this process.
pub struct Sources {
    mode: Mode,
    /// Besides the switches, which the ring's own event gives. The most frequent come first, and a start
    /// comes before its end.
    pub(super) list: Vec<Source>,
    /// Why there are no tracepoints, and the remedy.
    pub obstacle: Option<String>,
}

impl Sources {
    /// Fails with the cause and the remedy if nothing at all may be recorded.
    pub fn find() -> Result<Self, String> {
        let mut sources = Self { mode: Mode::Both, list: Vec::new(), obstacle: None };
        if sources.try_switches().is_err() {
            sources.mode = Mode::User;
            sources.try_switches().map_err(|error| match error.kind() {
                ErrorKind::PermissionDenied => "perf_event_open is not permitted; it needs \
                    kernel.perf_event_paranoid at 2 or less, and a container must allow the call"
                    .to_owned(),
                _ => format!("perf_event_open failed: {error}"),
            })?;
        }
        match (sources.sees_into_kernel() && sources.may_read_tracepoints(), Tracefs::find()) {
            (true, Ok(tracefs)) => sources.add_tracepoints(&tracefs),
            (is_privileged, tracefs) => sources.obstacle = Some(needs(is_privileged, tracefs.err())),
        }
        let faults = [
            (abi::PERF_COUNT_SW_PAGE_FAULTS, Step::FaultBegins),
            (abi::PERF_COUNT_SW_PAGE_FAULTS_MIN, Step::FaultEnds(Activity::MinorFault)),
            (abi::PERF_COUNT_SW_PAGE_FAULTS_MAJ, Step::FaultEnds(Activity::MajorFault)),
        ];
        for &(code, step) in &faults {
            sources.list.push(Source { event: sources.software(code), meaning: Meaning::Fixed(step) });
        }
        Ok(sources)
    }

    /// Whether system calls and interrupts are recorded.
    pub fn has_tracepoints(&self) -> bool {
        self.obstacle.is_none()
    }

    /// Whether the page faults within system calls are recorded, and samples can be taken in the kernel.
    pub fn sees_into_kernel(&self) -> bool {
        self.mode == Mode::Both
    }

    /// Says what is not recorded, and how to get it.
    pub fn left_out(&self) -> Option<String> {
        let (faults, remedy) =
            (if self.sees_into_kernel() { "" } else { ", the page faults within them," }, self.obstacle.as_ref()?);
        Some(format!("system calls{faults} and interrupts are not recorded, and count as own work; {remedy}"))
    }

    fn software(&self, code: u32) -> Event {
        Event { mode: self.mode, ..Event::new(abi::PERF_TYPE_SOFTWARE, code.into()) }
    }

    pub(super) fn switches(&self) -> perf_event_attr {
        let mut attr = stamped(self.software(abi::PERF_COUNT_SW_DUMMY));
        attr.sample_type = (abi::PERF_SAMPLE_TIME | abi::PERF_SAMPLE_CPU).into();
        attr.set_context_switch(1);
        attr.set_sample_id_all(1);
        attr
    }

    fn try_switches(&self) -> io::Result<()> {
        Descriptor::open(self.switches(), 0, None, None).map(drop)
    }

    /// Their data need more than a view into the kernel. Records of namespaces need the same capability.
    fn may_read_tracepoints(&self) -> bool {
        let mut attr = self.switches();
        attr.set_namespaces(1);
        read("/proc/sys/kernel", "perf_event_paranoid").is_some_and(|level| level.starts_with('-'))
            || !Descriptor::open(attr, 0, None, None).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    }

    /// None is opened here, since closing it again would take long.
    fn add_tracepoints(&mut self, tracefs: &Tracefs) {
        let event = |id| Event { mode: Mode::Both, ..Event::new(abi::PERF_TYPE_TRACEPOINT, id) };
        let fixed = |name: &str, step| {
            Some(Source { event: event(tracefs.tracepoint(name)?.id), meaning: Meaning::Fixed(step) })
        };
        let numbered = |name, field, activity: fn(u32) -> Activity| {
            let point = tracefs.tracepoint(name)?;
            let (offset, size) = point.field(field)?;
            Some(Source { event: event(point.id), meaning: Meaning::Numbered(activity, low_half(offset, size)) })
        };
        let arguments = tracefs.tracepoint("raw_syscalls/sys_enter").and_then(|point| point.field("args"));
        let syscall = numbered("raw_syscalls/sys_enter", "id", Activity::Syscall).map(|source| {
            match (source.meaning, arguments) {
                (Meaning::Numbered(_, number), Some((first, size))) => {
                    Source { meaning: Meaning::Syscall(number, low_half(first, size / 6)), ..source }
                }
                _ => source,
            }
        });
        let mut add_pair = |enter: Option<Source>, leave: &str, class| {
            if let (Some(enter), Some(leave)) = (enter, fixed(leave, Step::Leave(class))) {
                self.list.extend_from_slice(&[enter, leave]);
            }
        };
        add_pair(syscall, "raw_syscalls/sys_exit", Class::Syscall);
        add_pair(numbered("irq/irq_handler_entry", "irq", Activity::Irq), "irq/irq_handler_exit", Class::Irq);
        add_pair(numbered("irq/softirq_entry", "vec", Activity::SoftIrq), "irq/softirq_exit", Class::SoftIrq);
        for (number, name) in VECTORS.iter().enumerate() {
            let enter = fixed(&format!("irq_vectors/{name}_entry"), Step::Enter(Activity::Vector(number as u32)));
            add_pair(enter, &format!("irq_vectors/{name}_exit"), Class::Irq);
        }
        if let Some(point) = tracefs.tracepoint("sched/sched_switch")
            && let Some((offset, 16)) = point.field("next_comm")
        {
            self.list.push(Source { event: event(point.id), meaning: Meaning::Successor(offset) });
        }
    }
}

impl Source {
    /// The address, each time that the thread has run for `nanoseconds` and is then in the kernel.
    pub(super) fn samples(nanoseconds: u64) -> Self {
        let clock = Event::new(abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_CPU_CLOCK.into());
        Self { event: Event { mode: Mode::Kernel, ..clock }, meaning: Meaning::Sample(nanoseconds) }
    }

    pub(super) fn attributes(&self) -> perf_event_attr {
        let mut attr = stamped(self.event);
        let (data, period) = match self.meaning {
            Meaning::Fixed(_) => (0, 1),
            Meaning::Sample(period) => (abi::PERF_SAMPLE_IP, period),
            _ => (abi::PERF_SAMPLE_RAW, 1),
        };
        attr.sample_type = (abi::PERF_SAMPLE_IDENTIFIER | abi::PERF_SAMPLE_TIME | data).into();
        attr.sample_period = period;
        attr
    }
}

fn low_half(offset: usize, size: usize) -> usize {
    if cfg!(target_endian = "big") { offset + size - size_of::<u32>() } else { offset }
}

fn stamped(event: Event) -> perf_event_attr {
    let mut attr = event.attributes();
    attr.set_use_clockid(1);
    attr.clockid = libc::CLOCK_MONOTONIC;
    attr
}

fn needs(is_privileged: bool, tracefs: Option<io::Error>) -> String {
    let tracefs = match tracefs.map(|error| error.kind()) {
        None => return "they need root or CAP_PERFMON".to_owned(),
        Some(ErrorKind::NotFound) => format!("tracefs (mount -t tracefs nodev {USUAL_PLACE})"),
        Some(_) => format!("permission to read {USUAL_PLACE}"),
    };
    format!("they need {}{tracefs}", if is_privileged { "" } else { "root or CAP_PERFMON, and " })
}
