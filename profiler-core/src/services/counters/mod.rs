//! The metrics beside time that `TAU_METRICS` asks for.
//!
//! # What is charged to a function
//!
//! Counters are read once at each enter and each exit: in user space (`rdpmc`, or `mrs` with
//! `kernel.perf_user_access=1` on Arm) where the event's mapped page allows it, for any user, and else with one
//! `read()` for each group. Software events and hybrid CPUs always take `read()`. Thread CPU time takes a system call
//! of its own.
//!
//! The time that a read takes goes to the root, `.TAU application`. So do the time and events of a path's first visit
//! and of writing profiles, except within `MPI_Init` and `MPI_Finalize`, which keep them. What remains in a function's
//! counts:
//!
//! - The profiler's code between two reads, once for each of its own calls and once for each call that it makes. That
//!   is about 550 instructions (a release build on the emulated Arm PMU, counting instructions alone), and more with
//!   more events. A timer round nothing shows the amount for any metric.
//! - For metrics that include the kernel, such as `task-clock` and `THREAD_CPU_TIME`, one `read()` as often. A short
//!   function can therefore have more CPU time than wall time.
//! - The lookup of a name that is made at run time, and the first touch of the profiler's code and stack pages.
//! - What the profiler's data pushes out of the caches.
//!
//! # More events than slots
//!
//! Events are split into groups that are tried and seen to run, and the kernel rotates those every few milliseconds.
//! Each call path's count is scaled by its own time enabled over time running. Paths that are too short to get a turn
//! are made up for in their function's row and their callers' inclusive counts, so scaled rows need not add up
//! exactly.
//!
//! Sampling by a hardware event (`TAU_EBS_SOURCE`) holds one slot all the time, so each group leaves one free.

mod probe;
mod scaling;
pub(crate) mod tallies;

use std::sync::OnceLock;

use rtau_perf::{Machine, Plan, Subject};
use rtau_writer::{Metric, Unit};

pub(crate) use self::probe::Probe;
use self::tallies::{FindKernelMetric, Tally};
use crate::settings::warnings;
use crate::sys::sync::hash_of;

/// What this process counts.
struct Counting {
    plan: Plan,
    tallies: Vec<Tally>,
    /// The plan's metrics and then the tallies, as the files name them.
    metrics: Vec<Metric>,
    /// Those that this process cannot count, though other ranks may.
    refused: Vec<String>,
}

/// Unset if only time was asked for.
static COUNTING: OnceLock<Counting> = OnceLock::new();

fn time() -> Metric {
    Metric { name: "TIME".to_owned(), unit: Unit::Nanoseconds }
}

/// Finds out which of the metrics in `list` can be counted, and says why the others cannot.
/// `sampled` is the event that samples are taken by, which keeps a slot.
pub(crate) fn start(list: Option<&str>, sampled: Option<&str>, rank: u32, find_in_kernel: FindKernelMetric) {
    let mut names = match list {
        Some(list) => rtau_perf::split_tau_metrics(list),
        None => Tally::defaults().map(str::to_owned).collect(),
    };
    if names.is_empty() {
        return;
    }
    let (tallies, mut complaints) = take_tallies(&mut names, find_in_kernel);
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let plan = Plan::beside_sampling(&Machine::detect(), &names, Subject::Thread, sampled);
    complaints.extend(plan.complaints());
    if rank == 0 {
        complaints.iter().for_each(warnings::say);
    }
    note("Metrics left out", complaints);
    note("Metrics approximated", plan.approximations());
    let without_kernel = plan.metrics().iter().filter(|metric| metric.kernel_refused);
    let sentence = |names| format!("{names}: only user space was counted, for lack of permission to count the kernel");
    note("Metrics without the kernel", listed(without_kernel.map(|metric| &metric.name)).map(sentence));

    let mut metrics: Vec<Metric> = plan.metrics().iter().map(|metric| stored(&metric.name)).collect();
    let renamed = plan.metrics().iter().zip(&metrics).filter(|(asked, stored)| asked.name != stored.name);
    note("Metrics renamed", renamed.map(|(asked, stored)| format!("{} is called {}", asked.name, stored.name)));

    let refused = plan.refused().iter().filter(|(_, refusal)| !refusal.is_bad_name());
    let refused: Vec<String> = refused.map(|(name, _)| stored(name).name).collect();
    let (tallies, of_tallies): (Vec<Tally>, Vec<Metric>) = tallies.into_iter().unzip();
    metrics.extend(
        of_tallies.into_iter().map(|metric| if metric.unit == Unit::Count { stored(&metric.name) } else { metric }),
    );
    if !metrics.is_empty() || !refused.is_empty() {
        let _ = COUNTING.set(Counting { plan, tallies, metrics, refused });
    }
}

/// Takes out the names that need no counter from the kernel, and says which of them cannot be counted.
fn take_tallies(names: &mut Vec<String>, find_in_kernel: FindKernelMetric) -> (Vec<(Tally, Metric)>, Vec<String>) {
    let (mut tallies, mut complaints) = (Vec::new(), Vec::new());
    names.retain(|name| {
        let Some(tally) = Tally::named(name, find_in_kernel) else { return true };
        match tally {
            Err(remedy) => complaints.push(format!("{name} is not counted: {remedy}")),
            Ok(tally) if tallies.contains(&tally) => {}
            Ok(tally) => tallies.push(tally),
        }
        false
    });
    (tallies, complaints)
}

pub(crate) fn tallies_in_use() -> &'static [Tally] {
    COUNTING.get().map_or(&[], |counting| &counting.tallies)
}

fn note(topic: &'static str, sentences: impl IntoIterator<Item = String>) {
    let sentences: Vec<String> = sentences.into_iter().collect();
    if !sentences.is_empty() {
        warnings::note(topic, sentences.join(". "));
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    names.cloned().reduce(|list, name| format!("{list}, {name}"))
}

/// A metric under a name that TAU's readers can take: one short word, with `time` in it only if it is microseconds.
fn stored(name: &str) -> Metric {
    const PPROF_LIMIT: usize = 37;
    const SUFFIX: usize = "~0000".len();
    if name == rtau_perf::THREAD_CPU_TIME {
        return Metric { name: name.to_owned(), unit: Unit::Nanoseconds };
    }
    let mut safe = name.replace(|c: char| !c.is_ascii_graphic(), "_");
    while let Some(at) = safe.to_ascii_lowercase().find("time") {
        safe.remove(at + 1);
    }
    if safe != name || safe.len() > PPROF_LIMIT {
        safe.truncate(PPROF_LIMIT - SUFFIX);
        safe += &format!("~{:04x}", hash_of(name) as u16);
    }
    Metric { name: safe, unit: Unit::Count }
}

/// Time and the planned metrics, unless only time was asked for.
pub(crate) fn metrics() -> Option<Vec<Metric>> {
    COUNTING.get().map(|_| [&[time()], planned()].concat())
}

fn planned() -> &'static [Metric] {
    COUNTING.get().map_or(&[], |counting| &counting.metrics)
}

/// Whether threads have more than the clock to read.
pub(crate) fn are_on() -> bool {
    !planned().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_names_are_stored_as_they_are() {
        for name in ["cycles:u", "PAPI_L1_DCM", "mem:0x10000000/8:w", "cpu/event=0x3c,umask=0x1/"] {
            assert_eq!(stored(name), Metric { name: name.to_owned(), unit: Unit::Count });
        }
    }

    #[test]
    fn other_names_become_short_distinct_words_that_do_not_claim_to_be_time() {
        let long = "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS";
        let names =
            [&format!("{long}:A"), &format!("{long}:B"), "TIME", "tiimeTime", "my größe\n"].map(|n| stored(n).name);
        for name in &names {
            assert!(name.len() <= 37 && !name.to_lowercase().contains("time"), "{name}");
            assert!(name.chars().all(|c| c.is_ascii_graphic()), "{name}");
        }
        assert_ne!(names[0], names[1]);
    }
}
