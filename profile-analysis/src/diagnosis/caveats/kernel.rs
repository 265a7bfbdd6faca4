//! What recording the kernel's time missed, and what it disturbed.

use crate::diagnosis::evidence::{Evidence, KERNEL_SHARE};
use crate::kernel::Loss;
use crate::words::{self, duration};

/// In microseconds for each event. It decides only whether there is a note, and goes into no figure.
const USUAL_RECORDING_COST: f64 = 1.0;

pub(super) fn notes(evidence @ Evidence { kernel, load, .. }: &Evidence) -> Vec<String> {
    let Some(times) = kernel else { return Vec::new() };
    let mut notes = Vec::new();
    if times.threads_without > 0 {
        let threads = words::counted(times.threads_without, "thread");
        notes.push(format!("The kernel's time was not recorded on {threads}, which the figures about it leave out."));
    }
    if load.matters(times.most_events * USUAL_RECORDING_COST, KERNEL_SHARE) {
        notes.push(format!(
            "One thread had {} kernel events. Recording one takes on the order of a microsecond, which the profiler's \
             overhead leaves out. It inflates own work as well as the kernel's rows, and can hide that a function is \
             bound by the kernel. Compare with a run without `RTAU_KERNEL`.",
            words::count(times.most_events)
        ));
    }
    let worst = evidence.losses().into_iter().max_by(|a, b| a.lost_to_profiler.total_cmp(&b.lost_to_profiler));
    if let Some(Loss { rank, lost_to_profiler, .. }) =
        worst.filter(|one| load.matters(one.lost_to_profiler, KERNEL_SHARE))
    {
        notes.push(format!(
            "On rank {rank}, {} of preemption began with one of the profiler's own threads, and is not counted as noise.",
            duration(lost_to_profiler)
        ));
    }
    notes
}
