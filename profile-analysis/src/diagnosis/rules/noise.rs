//! What the kernel's records show: ranks that lose their CPU, and functions that keep the kernel busy.

use std::collections::BTreeMap;

use rtau_writer::{groups, kernel};

use super::{Evidence, Finding, FindingKind};
use crate::kernel::{Activity, Loss, Parts};
use crate::words::{self, RankSet, code, duration, percent};
use crate::{Caveat, CaveatKind, TimerId, TimerKind};

/// The share of the run that a rank must have lost.
const NOISY: f64 = 0.05;
/// The share of all threads' time on a CPU that a timer must have, and the share of it that the kernel must have.
const BUSY: f64 = 0.1;
const BOUND: f64 = 0.3;
/// In microseconds. Longer system calls would gain little from being joined.
const SHORT_CALL: f64 = 20.0;
/// In microseconds for each event. It decides only whether there is a note, and goes into no figure.
const USUAL_RECORDING_COST: f64 = 1.0;

fn losses<'a>(Evidence { kernel, summary, .. }: &'a Evidence) -> Vec<Loss<'a>> {
    let times = |rank| summary.ranks.binary_search_by_key(&rank, |one| one.rank).ok().map(|at| &summary.ranks[at]);
    let all = kernel.iter().flat_map(|kernel| &kernel.preemptions);
    all.filter_map(|one| Some(one.within_run(times(one.rank)?))).collect()
}

fn who(ranks: &[&Loss]) -> String {
    words::capitalised(&ranks.iter().map(|one| one.rank).collect::<RankSet>().to_string())
}

pub(super) fn find_noise(evidence @ Evidence { load, .. }: &Evidence) -> Option<Finding> {
    let all = losses(evidence);
    // A rank that loses its CPU only within MPI calls may just be giving way while it waits.
    let is_noisy = |one: &&Loss| load.matters(one.lost, NOISY) && load.matters(one.lost_outside_mpi, 0.0);
    let noisy: Vec<_> = all.iter().filter(is_noisy).collect();
    let worst = noisy.iter().max_by(|a, b| a.lost.total_cmp(&b.lost))?;
    let hit: Vec<_> = noisy.iter().copied().filter(|one| one.lost >= worst.lost / 2.0).collect();
    let (subject, verb) = match hit.len() {
        _ if all.len() == 1 => ("The program".to_owned(), "loses"),
        1 => (who(&hit), "loses"),
        _ => (who(&hit), "lose up to"),
    };
    let rivals = rivals(&hit);
    let cause = rivals
        .first()
        .filter(|(_, share)| *share > 0.5)
        .map(|(name, _)| format!(", most of which began with {} taking the CPU", code(name)));
    let (lost, share) = (duration(worst.lost), percent(worst.lost / load.run.max(worst.lost)));
    let headline = format!("{subject} {verb} {lost} ({share} of the run) to preemption{}.", cause.unwrap_or_default());

    let mut details = Vec::new();
    if all.len() > 1 {
        let mut by_loss: Vec<_> = all.iter().collect();
        by_loss.sort_by(|a, b| b.lost.total_cmp(&a.lost));
        let losses = by_loss.iter().map(|one| format!("rank {} for {}", one.rank, duration(one.lost)));
        details.push(format!("Ready to run, but off the CPU: {}.", words::list(losses, 4)));
    }
    if worst.lost_outside_mpi < 0.9 * worst.lost {
        details.push(format!(
            "Of rank {}'s loss, {} fell in MPI calls, where it may only have given way while it waited.",
            worst.rank,
            duration(worst.lost - worst.lost_outside_mpi)
        ));
    }
    details.extend(shared_cpus(&noisy));
    details.push(if rivals.is_empty() {
        "Which task took the CPU is recorded only with root or CAP_PERFMON, and tracefs. It can be one of the \
         profiler's own threads."
            .to_owned()
    } else {
        let shares = rivals.iter().map(|(name, share)| format!("{} ({})", code(name), percent(*share)));
        format!("The CPU went first to {}. Other tasks may have had it after them.", words::list(shares, 3))
    });
    Some(Finding {
        kind: FindingKind::Noise,
        saving_us: Some(hit.iter().map(|one| one.lost_outside_mpi).fold(0.0, f64::max).min(load.run)),
        headline,
        details,
        ranks: hit.iter().map(|one| one.rank).collect(),
        timer: None,
    })
}

/// Each task with its share of what these ranks lost, the largest first.
fn rivals<'a>(ranks: &[&Loss<'a>]) -> Vec<(&'a str, f64)> {
    let (all, mut shares) = (ranks.iter().map(|one| one.lost).sum::<f64>(), BTreeMap::new());
    for one in ranks {
        for (name, share) in &one.rivals {
            *shares.entry(*name).or_insert(0.0) += share * one.lost / all;
        }
    }
    let mut shares: Vec<_> = shares.into_iter().collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

fn shared_cpus(noisy: &[&Loss]) -> Option<String> {
    let mut by_cpu = BTreeMap::<_, Vec<_>>::new();
    for &one in noisy {
        if let (Some(host), Some(cpu)) = (one.host, one.cpu) {
            by_cpu.entry((host, cpu)).or_default().push(one);
        }
    }
    let mut shared = by_cpu.into_iter().filter(|(_, ranks)| ranks.len() > 1);
    let ((host, cpu), ranks) = shared.next()?;
    let more = match shared.count() {
        0 => String::new(),
        cpus => format!(", and it is alike on {}", words::counted(cpus, "more CPU")),
    };
    Some(format!("{} share CPU {cpu} on {}{more}. Bind each rank to a core of its own.", who(&ranks), code(host)))
}

pub(super) fn find_bound(Evidence { kernel, summary, load, .. }: &Evidence) -> Option<Finding> {
    let (times, names) = (kernel.as_ref()?, &summary.names);
    let rows = || times.main.timers.iter().chain(&times.workers.timers).map(|(&id, parts)| (id, parts));
    let on_cpu = |parts: &Parts| parts.total() - parts.waiting_us - parts.preempted_us;
    let all: f64 = rows().filter(|row| names.timer(row.0).kind != TimerKind::MpiStartup).map(|row| on_cpu(row.1)).sum();
    let in_kernel = |parts: &Parts| parts.faults_us.max(parts.syscalls_us);
    let is_bound = |&(id, parts): &(TimerId, &Parts)| {
        matches!(names.timer(id).kind, TimerKind::Code | TimerKind::Root)
            && on_cpu(parts) >= BUSY * all
            && in_kernel(parts) >= BOUND * (parts.total() - parts.preempted_us)
            && load.matters(in_kernel(parts) / times.main.ranks.max(1) as f64, NOISY)
    };
    let (id, parts) = rows().filter(is_bound).max_by(|a, b| in_kernel(a.1).total_cmp(&in_kernel(b.1)))?;
    let is_by_faults = parts.faults_us > parts.syscalls_us;
    let (cause, group) = if is_by_faults { ("page faults", kernel::FAULT) } else { ("system calls", kernel::SYSCALL) };

    let below =
        times.below.iter().filter(|((owner, row), _)| *owner == id && groups::has(&names.timer(*row).group, group));
    let busiest = below.max_by(|a, b| a.1.exclusive_us.total_cmp(&b.1.exclusive_us));
    let is_short = |activity: &Activity| activity.exclusive_us < SHORT_CALL * activity.calls;
    let advice = if is_by_faults {
        Some("Reuse its buffers instead of allocating new ones, or use huge pages.")
    } else {
        busiest.filter(|(_, calls)| is_short(calls)).map(|_| "Make fewer and larger calls, for instance by buffering.")
    };
    let busiest = busiest.map(|((_, row), activity)| {
        let (name, calls) = (code(&names.timer(*row).name), words::count(activity.calls));
        format!(
            "The most goes to {name}: {} for a count of {calls}, over all threads.",
            duration(activity.exclusive_us)
        )
    });
    let timer = Some(names.timer(id)).filter(|timer| timer.kind != TimerKind::Root).map(|timer| timer.name.clone());
    let subject = timer.as_deref().map_or_else(|| "The code outside every timer".to_owned(), code);
    let share = percent(in_kernel(parts) / on_cpu(parts));
    let caution = "Recording adds up to about a microsecond to each, so short ones look longer than they are.";
    Some(Finding {
        kind: FindingKind::KernelBound,
        saving_us: None,
        headline: format!("{subject} is bound by {cause}: they take {share} of its time on the CPU."),
        details: busiest.into_iter().chain(advice.into_iter().chain([caution]).map(str::to_owned)).collect(),
        ranks: Vec::new(),
        timer,
    })
}

pub(super) fn caveats(evidence @ Evidence { kernel, load, .. }: &Evidence) -> Vec<Caveat> {
    let Some(times) = kernel else { return Vec::new() };
    let mut notes = Vec::new();
    if times.threads_without > 0 {
        let threads = words::counted(times.threads_without, "thread");
        notes.push(format!("The kernel's time was not recorded on {threads}, which the figures about it leave out."));
    }
    if load.matters(times.most_events * USUAL_RECORDING_COST, NOISY) {
        notes.push(format!(
            "One thread had {} kernel events. Recording one takes on the order of a microsecond, which the profiler's \
             overhead leaves out. It inflates own work as well as the kernel's rows, and can hide that a function is \
             bound by the kernel. Compare with a run without `RTAU_KERNEL`.",
            words::count(times.most_events)
        ));
    }
    let worst = losses(evidence).into_iter().max_by(|a, b| a.lost_to_profiler.total_cmp(&b.lost_to_profiler));
    if let Some(Loss { rank, lost_to_profiler, .. }) = worst.filter(|one| load.matters(one.lost_to_profiler, NOISY)) {
        notes.push(format!(
            "On rank {rank}, {} of preemption began with one of the profiler's own threads, and is not counted as noise.",
            duration(lost_to_profiler)
        ));
    }
    notes.into_iter().map(|text| Caveat { kind: CaveatKind::Note, text }).collect()
}
