//! One event as the kernel knows it.

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

/// Whose work an event counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    /// The name did not say, so the plan chooses.
    #[default]
    Open,
    User,
    Kernel,
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Event {
    /// `perf_event_attr.type`.
    pub(crate) kind: u32,
    /// `config`, `config1` and `config2`. The last two are a breakpoint's address and length.
    pub(crate) config: [u64; 3],
    pub(crate) breakpoint_access: u32,
    pub(crate) mode: Mode,
    /// The index in `Machine::cores` of the PMU whose slot the event takes.
    pub(crate) core: Option<usize>,
}

impl Event {
    pub(crate) fn new(kind: u32, config: u64) -> Self {
        Self { kind, config: [config, 0, 0], ..Self::default() }
    }

    pub(crate) fn on_core(self, core: usize) -> Self {
        Self { core: Some(core), ..self }
    }

    /// These happen in the kernel alone: limited to user space, they open and always read 0.
    pub(crate) fn is_kernel_only(&self) -> bool {
        let scheduling = [
            abi::PERF_COUNT_SW_CONTEXT_SWITCHES,
            abi::PERF_COUNT_SW_CPU_MIGRATIONS,
            abi::PERF_COUNT_SW_CGROUP_SWITCHES,
        ];
        self.kind == abi::PERF_TYPE_TRACEPOINT || self.is_software(&scheduling)
    }

    /// These count nanoseconds, the kernel's too whatever the mode.
    pub(crate) fn is_clock(&self) -> bool {
        self.is_software(&[abi::PERF_COUNT_SW_CPU_CLOCK, abi::PERF_COUNT_SW_TASK_CLOCK])
    }

    pub(crate) fn is_software(&self, codes: &[u32]) -> bool {
        self.kind == abi::PERF_TYPE_SOFTWARE && codes.iter().any(|&code| u64::from(code) == self.config[0])
    }

    pub(crate) fn attributes(&self) -> perf_event_attr {
        let mut attr = perf_event_attr {
            size: size_of::<perf_event_attr>() as u32,
            type_: self.kind,
            config: self.config[0],
            bp_type: self.breakpoint_access,
            ..perf_event_attr::default()
        };
        attr.config1 = self.config[1];
        attr.config2 = self.config[2];
        attr.set_exclude_kernel(u64::from(self.mode == Mode::User));
        attr.set_exclude_user(u64::from(self.mode == Mode::Kernel));
        attr.set_exclude_hv(u64::from(matches!(self.mode, Mode::User | Mode::Kernel)));
        // As perf does. Apple's cores insist on it, and PMUs such as `msr` refuse it.
        attr.set_exclude_guest(u64::from(self.core.is_some()));
        attr
    }
}

#[inline(never)]
pub(crate) fn together(first: &[Event], second: &[Event]) -> Vec<Event> {
    let mut events = first.to_vec();
    events.extend_from_slice(second);
    events
}

/// What is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The thread that opens the counters. Hardware events leave out the kernel unless their names ask for it.
    Thread,
    /// The commands that the thread then starts, from `exec` on, with their threads and children. As in `perf stat`,
    /// the kernel is included where that is permitted.
    Commands,
}
