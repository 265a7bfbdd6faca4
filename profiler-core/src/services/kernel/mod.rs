//! The kernel's time under each timer: `RTAU_KERNEL`, and the `KTAU_` metrics.
//!
//! Each thread has a ring of records. It looks at the ring at every edge, so all that the ring holds happened under
//! one node, and anyone who drains it books to that node. Bookings stay in a ledger beside the tree. A snapshot moves
//! them out of their nodes' exclusive time into rows below.
//!
//! # Limits
//!
//! - The profiler's own system calls, faults, waits and preemptions get no rows. Its time, such as that of a save, is
//!   own work of `MPI_Init` or `MPI_Finalize` if it falls there, and else the root's, where it is unsplit or own work.
//!   The check that `--io` makes before each call is the caller's own work.
//! - The profiler's helper threads can preempt a thread that is bound to one CPU, which is in `schedule_preempt()`.
//! - A ring has 512 KiB, or 4 MiB with system calls. Where `ulimit -l` is low, it has up to 512 KiB from the user's
//!   own allowance (`kernel.perf_event_mlock_kb` for each CPU). It is smaller once that is used up, and for later
//!   threads. If a ring overflows, rtau says so, and `rtau Kernel Records Lost` has the count. No time is booked
//!   across a loss.
//! - A thread takes 4 descriptors, or up to 20 with system calls and samples. A thread that gets no ring, or whose
//!   descriptors the program closes, has no kernel rows, and rtau says so.
//! - Closing a tracepoint takes the kernel a long time. A small process, `rtau-keeper`, does that after the program
//!   has ended, so the exit does not wait. A privileged run that follows at once waits for it instead, and can start
//!   up to 0.8 s late. That wait comes before the root timer starts.
//! - If a save finds a thread in a page fault for over 0.1 s, what the fault waits for is booked directly under the
//!   timer.
//! - If a worker starts the first timer while the main thread sleeps, that sleep counts as the main thread's own work.
//! - A child of a bare `clone` system call runs no fork handlers and lacks the ring, so a timer crashes it.
//! - In a time namespace, a save misjudges how long the kernel activity that it finds open has lasted.
//! - Linux before 4.17 does not mark preemption, so all time off the CPU is `schedule_wait()` there.
//! - Paused time, and calls past the bounds of the tree, get no kernel rows. `TAU_THROTTLE` has no effect.
//! - A timer's `Subrs` does not count kernel rows.

mod ledger;
pub(crate) mod metrics;
pub(crate) mod node;
mod node_profiles;
mod rows;
mod tasks;
mod timeline;
mod watch;

use std::sync::OnceLock;

use rtau_perf::kernel::{Sources, Symbols};

pub(crate) use self::rows::{Bookings, KernelSamples};
pub(crate) use self::watch::{Watch, start_drainers};
use crate::settings::{Extent, Settings, warnings};

struct Kernel {
    sources: Sources,
    /// `Off` if only metrics were asked for.
    extent: Extent,
    can_sample: bool,
}

static KERNEL: OnceLock<Kernel> = OnceLock::new();
/// In nanoseconds of a thread's CPU time.
static SAMPLE_PERIOD: OnceLock<u64> = OnceLock::new();

/// Finds out what may be recorded, and says what may not.
pub(crate) fn start(settings: &Settings, rank: u32) {
    let extent = settings.kernel;
    let (has_rows, has_metrics) = (extent != Extent::Off, metrics::choose(settings.metrics.as_deref()));
    if !has_rows && !has_metrics {
        return;
    }
    let warn = |sentence| warnings::warn_for_job(rank, "Kernel", sentence);
    let sources = match Sources::find() {
        Ok(sources) => sources,
        Err(cause) => return warn(format!("the kernel's time is not recorded: {cause}")),
    };
    let wants_samples = has_rows && settings.sampling;
    let can_sample = wants_samples && sources.sees_into_kernel() && Symbols::are_readable();
    let unnamed = "samples do not name the kernel's functions, which needs root, to read addresses in /proc/kallsyms";
    let unnamed = (wants_samples && !can_sample).then(|| unnamed.to_owned());
    let left_out: Vec<_> = sources.left_out().filter(|_| has_rows).into_iter().chain(unnamed).collect();
    if !left_out.is_empty() {
        warn(left_out.join("; "));
    }
    crate::sys::own_stream::forget_head_while_forking();
    let _ = KERNEL.set(Kernel { sources, extent, can_sample });
}

pub(crate) fn is_on() -> bool {
    KERNEL.get().is_some()
}

/// Leaves the system calls and faults of `handler` out of the rows. It is async-signal-safe.
pub(crate) fn as_own_handler(handler: impl FnOnce()) {
    if !KERNEL.get().is_some_and(|kernel| kernel.sources.has_tracepoints()) {
        return handler();
    }
    rtau_perf::kernel::this_thread_in_handler();
    handler();
    rtau_perf::kernel::end_handler();
}

/// Whether samples can be taken in the kernel, and named.
pub(crate) fn can_sample() -> bool {
    KERNEL.get().is_some_and(|kernel| kernel.can_sample)
}

/// To be called before any thread is attached.
pub(crate) fn take_samples(period_in_nanoseconds: u64) {
    let _ = SAMPLE_PERIOD.set(period_in_nanoseconds);
}
