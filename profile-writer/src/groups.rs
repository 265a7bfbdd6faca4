//! Timer groups that mean something to the runtime or to readers. A timer's groups are separated by `|`.

/// Every MPI call.
pub const MPI: &str = "MPI";
/// The C library's file calls.
pub const IO: &str = "TAU_IO";
/// A row that is a call path, or a timer within a phase.
pub(crate) const CALL_PATH: &str = "TAU_CALLPATH";
/// The part of a timer that had certain parameter values.
pub const PARAMETER: &str = "TAU_PARAM";
/// A timer by which the timers below it are broken down.
pub const PHASE: &str = "TAU_PHASE";
/// A timer whose times rest on a sample of its calls, or of calls that it makes. Its counts are exact.
pub const ESTIMATED: &str = "RTAU_ESTIMATED";
/// The row that holds the time in which all measurement was paused.
pub const PAUSED: &str = "RTAU_PAUSED";
/// A line of code in which samples fell. Its row repeats a part of the timers' rows, as an estimate.
pub const SAMPLE: &str = "TAU_SAMPLE";
/// All the samples that fell while one timer was the innermost.
pub const SAMPLE_CONTEXT: &str = "TAU_SAMPLE_CONTEXT";
/// A line of code with the samples and the calls that it led to.
pub const UNWIND: &str = "TAU_UNWIND";
/// The calls of a timer from one line. Its row repeats a part of that timer's, exactly.
pub const CALL_SITE: &str = "TAU_CALLSITE";
/// A sampled frame that is not the program's own code.
pub const LIBRARY: &str = "RTAU_LIBRARY";
/// Every timer that stands for OpenMP. Each is in one of the following groups too.
pub const OPENMP: &str = "TAU_OPENMP";
/// A parallel region. Its exclusive time is work.
pub const REGION: &str = "RTAU_REGION";
/// A task, which is work too.
pub const TASK: &str = "RTAU_TASK";
/// A timer round the calls of one functor, as a Kokkos kernel is. The functor's own time is the timer's.
pub const FUNCTOR: &str = "RTAU_FUNCTOR";
/// Waiting for the team's other threads, or for tasks.
pub const BARRIER: &str = "RTAU_BARRIER";
/// Waiting for a lock or a critical section.
pub const LOCK: &str = "RTAU_LOCK";
/// Starting a team.
pub const RUNTIME: &str = "RTAU_RUNTIME";
/// A worker's time between two regions.
pub const IDLE: &str = "RTAU_IDLE";

/// Whether `group` is one of `groups`.
pub fn has(groups: &str, group: &str) -> bool {
    groups.split('|').any(|member| member.trim() == group)
}

/// Whether a timer in these groups holds code that OpenMP's runtime calls.
pub fn is_outlined(groups: &str) -> bool {
    has(groups, REGION) || has(groups, TASK)
}

/// Makes `group` one of `groups`.
pub fn add(groups: &mut String, group: &str) {
    if !has(groups, group) {
        groups.push('|');
        groups.push_str(group);
    }
}

/// Takes `group` out of `groups`.
pub fn remove(groups: &mut String, group: &str) {
    if has(groups, group) {
        *groups = groups.split('|').filter(|member| member.trim() != group).collect::<Vec<_>>().join("|");
    }
}
