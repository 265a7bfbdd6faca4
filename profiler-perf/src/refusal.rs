//! Why an event is not counted, and what to do about it.

use std::{fmt, io};

use perf_event_open_sys::bindings as abi;

use crate::event::{Event, Mode};
use crate::machine::Machine;
use crate::{sys, text};

/// The reason that an event is not counted. It prints as one line, with the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No event has the name.
    Unknown {
        /// The nearest names.
        nearest: Vec<String>,
        /// Whether libpfm4 was there to be asked.
        has_libpfm: bool,
    },
    /// The name is of a known kind, but wrong as the text says.
    Malformed(String),
    /// The kernel offers no hardware counters.
    NoPmu,
    /// The CPU has no such event.
    NotOnThisCpu,
    /// A PAPI preset that rtau has no formula for on this CPU.
    NoFormula,
    /// The PMU counts for a socket or a device.
    NotPerThread,
    /// `perf_event_paranoid` forbids it.
    Paranoid {
        /// The setting.
        level: i32,
        /// The highest setting that would allow the event.
        needed: i32,
    },
    /// A seccomp filter or a security module forbids the system call, or the kernel lacks it.
    Filtered,
    /// The process is short of descriptors, of which it may have this many.
    Descriptors(u64),
    /// All the CPU's debug registers are taken.
    NoBreakpointSlot,
    /// Any other error number.
    Os(i32),
}

impl Refusal {
    pub(crate) fn of(error: &io::Error, event: &Event, machine: &Machine) -> Self {
        let needed = if event.mode == Mode::User { 2 } else { 1 };
        match error.raw_os_error().unwrap_or(libc::EIO) {
            libc::EACCES => match machine.paranoia() {
                Some(level) if level > needed => Self::Paranoid { level, needed },
                _ => Self::Filtered,
            },
            libc::EPERM | libc::ENOSYS => Self::Filtered,
            libc::EMFILE | libc::ENFILE => Self::Descriptors(sys::descriptor_limit()),
            libc::ENOSPC if event.kind == abi::PERF_TYPE_BREAKPOINT => Self::NoBreakpointSlot,
            libc::EINVAL if event.kind == abi::PERF_TYPE_BREAKPOINT => Self::Malformed(
                "the CPU has no such breakpoint; align the address to the length, and on x86 use rw in place of r"
                    .into(),
            ),
            libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL if event.core.is_some() => {
                if machine.has_pmu() { Self::NotOnThisCpu } else { Self::NoPmu }
            }
            code => Self::Os(code),
        }
    }

    /// The cause in a few words, for a table.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Unknown { .. } | Self::Malformed(_) => "not an event",
            Self::NoPmu => "no PMU",
            Self::NotOnThisCpu | Self::NoFormula => "not on this CPU",
            Self::NotPerThread => "not per thread",
            Self::Paranoid { .. } | Self::Filtered => "not permitted",
            Self::Descriptors(_) => "too few descriptors",
            Self::NoBreakpointSlot => "no free slot",
            Self::Os(_) => "refused by the kernel",
        }
    }

    /// Whether the name itself is wrong, whatever the machine.
    pub fn is_bad_name(&self) -> bool {
        matches!(self, Self::Unknown { .. } | Self::Malformed(_))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown { nearest, has_libpfm } => {
                write!(f, "no event has this name; ")?;
                if !nearest.is_empty() {
                    write!(f, "did you mean {}? ", text::join(nearest, " or "))?;
                }
                write!(f, "`rtau events` lists them")?;
                if *has_libpfm { Ok(()) } else { write!(f, ", and a CPU's native names need libpfm4 installed") }
            }
            Self::Malformed(why) => f.write_str(why),
            Self::NoPmu => f.write_str(
                "the kernel offers no hardware counters here, as in most virtual machines; \
                 run on bare metal or turn on the hypervisor's virtual PMU",
            ),
            Self::NotOnThisCpu => f.write_str("this CPU has no such event; `rtau events` lists those that it has"),
            Self::NoFormula => {
                f.write_str("no formula for this preset is known on this CPU; `rtau events` lists other events")
            }
            Self::NotPerThread => {
                f.write_str("this PMU counts for a whole socket or device, not for a thread; use `perf stat -a`")
            }
            Self::Paranoid { level, needed } => {
                if *needed < 2 {
                    write!(f, "this has to be counted in the kernel, and ")?;
                }
                write!(
                    f,
                    "kernel.perf_event_paranoid is {level}; \
                     have root run `sysctl kernel.perf_event_paranoid={needed}`, or grant CAP_PERFMON"
                )
            }
            Self::Filtered => f.write_str(
                "perf_event_open is blocked, most likely by a container's filter or a security module; \
                 allow the call (Docker: --cap-add PERFMON)",
            ),
            Self::Descriptors(limit) => write!(
                f,
                "too few file descriptors: each event takes one on each thread, and three quarters of the {limit} allowed \
                 are left to the program; raise `ulimit -n`"
            ),
            Self::NoBreakpointSlot => f.write_str("the CPU's debug registers are all taken; ask for fewer breakpoints"),
            Self::Os(code) => write!(
                f,
                "the kernel refused it: {}; `rtau events` lists what opens here",
                io::Error::from_raw_os_error(*code)
            ),
        }
    }
}

impl std::error::Error for Refusal {}
