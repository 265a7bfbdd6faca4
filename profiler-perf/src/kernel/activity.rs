//! The things that the kernel spends a thread's time on, and their names.

use crate::text::same;

/// In the order of the kernel's numbers.
const SOFT_IRQS: [&str; 10] =
    ["hi", "timer", "net_tx", "net_rx", "block", "irq_poll", "tasklet", "sched", "hrtimer", "rcu"];
/// The interrupts of x86 that have tracepoints of their own. The kernel lets nobody sample the end of `irq_work`.
pub(super) const VECTORS: [&str; 4] = ["local_timer", "reschedule", "call_function", "call_function_single"];

/// The kernel's name for a task, padded with zeros.
pub type TaskName = [u8; 16];

/// A kind of [`Activity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Time off the CPU.
    Schedule,
    /// A page fault.
    Fault,
    /// A system call.
    Syscall,
    /// An interrupt.
    Irq,
    /// A soft interrupt.
    SoftIrq,
}

/// Something with a start and an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// Off the CPU until something has happened.
    Waiting,
    /// Off the CPU though ready to run.
    Preempted,
    /// A page fault that needed no I/O.
    MinorFault,
    /// One that did.
    MajorFault,
    /// A system call, by its number.
    Syscall(u32),
    /// A device's interrupt, by its number in `/proc/interrupts`.
    Irq(u32),
    /// A processor's own interrupt.
    Vector(u32),
    /// A soft interrupt, by the kernel's number.
    SoftIrq(u32),
}

impl Class {
    const ALL: [Self; 5] = [Self::Schedule, Self::Fault, Self::Syscall, Self::Irq, Self::SoftIrq];

    /// What the symbols of its activities start with.
    pub fn prefix(self) -> &'static str {
        ["schedule", "page_fault", "sys", "irq", "softirq"][self as usize]
    }

    /// The class whose activities' symbols start with this word, in any letter case.
    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().find(|class| same(class.prefix(), word)).copied()
    }
}

impl Activity {
    /// Its kind.
    #[inline]
    pub fn class(self) -> Class {
        match self {
            Self::Waiting | Self::Preempted => Class::Schedule,
            Self::MinorFault | Self::MajorFault => Class::Fault,
            Self::Syscall(_) => Class::Syscall,
            Self::Irq(_) | Self::Vector(_) => Class::Irq,
            Self::SoftIrq(_) => Class::SoftIrq,
        }
    }

    /// Such as `schedule_wait` or `sys_read`.
    pub fn symbol(self) -> String {
        let (name, number) = match self {
            Self::Waiting => (Some("wait"), 0),
            Self::Preempted => (Some("preempt"), 0),
            Self::MinorFault => (Some("minor"), 0),
            Self::MajorFault => (Some("major"), 0),
            Self::Syscall(number) => (syscalls::Sysno::new(number as usize).map(|call| call.name()), number),
            Self::Irq(number) => (None, number),
            Self::Vector(number) => (VECTORS.get(number as usize).copied(), number),
            Self::SoftIrq(number) => (SOFT_IRQS.get(number as usize).copied(), number),
        };
        let prefix = self.class().prefix();
        name.map_or_else(|| format!("{prefix}_{number}"), |name| format!("{prefix}_{name}"))
    }

    /// The inverse of [`symbol`](Self::symbol), in any letter case.
    pub fn named(symbol: &str) -> Option<Self> {
        const NUMBERS: u32 = 1024;
        let is_it = |one: &&Self| same(&one.symbol(), symbol);
        let plain = [Self::Waiting, Self::Preempted, Self::MinorFault, Self::MajorFault];
        let numbered =
            |n| [Self::Syscall(n), Self::Irq(n), Self::Vector(n), Self::SoftIrq(n)].iter().find(is_it).copied();
        plain.iter().find(is_it).copied().or_else(|| (0..NUMBERS).find_map(numbered))
    }
}

/// What a [`Record`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// An activity starts.
    Enter(Activity),
    /// The innermost activity of this class ends.
    Leave(Class),
    /// A page fault starts. Only its end says of which kind it is, and one that fails has no end.
    FaultBegins,
    /// It ends.
    FaultEnds(Activity),
    /// The thread is about to leave its CPU to this task.
    Successor(TaskName),
    /// A sample found the thread at this address in the kernel.
    Sample(u64),
    /// One of the profiler's signal handlers runs, up to the next `rt_sigreturn`.
    HandlerBegins,
    /// Takes the place of `rt_sigreturn` for a handler that no signal has called.
    HandlerEnds,
    /// The ring had no room for this many records.
    Lost(u64),
}

/// One step of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// What happened.
    pub step: Step,
    /// Nanoseconds on `CLOCK_MONOTONIC`. 0 for [`Step::Lost`].
    pub time: u64,
    /// Where a thread left or regained the CPU. 0 for other steps.
    pub cpu: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_name_their_activities_even_with_unknown_numbers() {
        let named = [
            (Activity::Syscall(libc::SYS_getppid as u32), "sys_getppid"),
            (Activity::Syscall(1000), "sys_1000"),
            (Activity::Vector(0), "irq_local_timer"),
            (Activity::Irq(27), "irq_27"),
            (Activity::SoftIrq(3), "softirq_net_rx"),
            (Activity::Preempted, "schedule_preempt"),
        ];
        for (activity, symbol) in named {
            assert_eq!((activity.symbol().as_str(), Activity::named(&symbol.to_uppercase())), (symbol, Some(activity)));
        }
    }
}
