//! A busy function whose time goes to page faults or system calls.

use rtau_writer::{groups, kernel};

use crate::TimerId;
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::{Evidence, KERNEL_SHARE};
use crate::kernel::{Activity, Parts};
use crate::words::{self, code, duration, percent};

/// The share of all threads' time on a CPU that a timer must have, and the share of it that the kernel must have.
const BUSY: f64 = 0.1;
const BOUND: f64 = 0.3;
/// In microseconds. Longer system calls would gain little from being joined.
const SHORT_CALL: f64 = 20.0;

pub(super) struct KernelBound<'a> {
    /// `None` for the code outside every timer.
    timer: Option<TimerId>,
    is_by_faults: bool,
    /// Of the timer's time on a CPU.
    share: f64,
    /// The kind of fault, or the system call, that takes the most.
    busiest: Option<(TimerId, &'a Activity)>,
    has_short_calls: bool,
}

pub(super) fn find<'a>(Evidence { kernel, summary, load, .. }: &'a Evidence) -> Option<KernelBound<'a>> {
    let (times, names) = (kernel.as_ref()?, &summary.names);
    let rows = || times.main.timers.iter().chain(&times.workers.timers).map(|(&id, parts)| (id, parts));
    let on_cpu = |parts: &Parts| parts.total() - parts.waiting_us - parts.preempted_us;
    let all: f64 = rows().filter(|row| !names.class(row.0).is_startup()).map(|row| on_cpu(row.1)).sum();
    let in_kernel = |parts: &Parts| parts.faults_us.max(parts.syscalls_us);
    let is_bound = |&(id, parts): &(TimerId, &Parts)| {
        names.class(id).is_useful()
            && on_cpu(parts) >= BUSY * all
            && in_kernel(parts) >= BOUND * (parts.total() - parts.preempted_us)
            && load.matters(in_kernel(parts) / times.main.ranks.max(1) as f64, KERNEL_SHARE)
    };
    let (id, parts) = rows().filter(is_bound).max_by(|a, b| in_kernel(a.1).total_cmp(&in_kernel(b.1)))?;
    let is_by_faults = parts.faults_us > parts.syscalls_us;
    let group = if is_by_faults { kernel::FAULT } else { kernel::SYSCALL };
    let below =
        times.below.iter().filter(|((owner, row), _)| *owner == id && groups::has(&names.timer(*row).group, group));
    let busiest = below.max_by(|a, b| a.1.exclusive_us.total_cmp(&b.1.exclusive_us));
    Some(KernelBound {
        timer: Some(id).filter(|&id| !names.class(id).is_root()),
        is_by_faults,
        share: in_kernel(parts) / on_cpu(parts),
        busiest: busiest.map(|((_, row), activity)| (*row, activity)),
        has_short_calls: busiest.is_some_and(|(_, activity)| activity.exclusive_us < SHORT_CALL * activity.calls),
    })
}

impl Claim for KernelBound<'_> {
    fn subject(&self) -> Subject {
        Subject::Function
    }

    fn timer(&self) -> Option<Blamed> {
        self.timer.map(Blamed::Timer)
    }

    fn words(&self, Evidence { summary, .. }: &Evidence) -> Words {
        let name = |id| code(&summary.names.timer(id).name);
        let (cause, advice) = match self.is_by_faults {
            true => ("page faults", Some("Reuse its buffers instead of allocating new ones, or use huge pages.")),
            false => (
                "system calls",
                self.has_short_calls.then_some("Make fewer and larger calls, for instance by buffering."),
            ),
        };
        let busiest = self.busiest.map(|(row, activity)| {
            let (time, calls) = (duration(activity.exclusive_us), words::count(activity.calls));
            format!("The most goes to {}: {time} for a count of {calls}, over all threads.", name(row))
        });
        let subject = self.timer.map_or_else(|| "The code outside every timer".to_owned(), name);
        let caution = "Recording adds up to about a microsecond to each, so short ones look longer than they are.";
        Words {
            headline: format!(
                "{subject} is bound by {cause}: they take {} of its time on the CPU.",
                percent(self.share)
            ),
            details: busiest.into_iter().chain(advice.into_iter().chain([caution]).map(str::to_owned)).collect(),
            gist: None,
        }
    }
}
