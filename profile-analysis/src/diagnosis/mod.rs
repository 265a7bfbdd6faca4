//! From statistics to an answer: which rank is slow, and why.
//!
//! To add a finding, write a [`Rule`] in a module of its own, list it in [`RULES`], and give it a [`FindingKind`].

mod counters;
mod crowding;
mod culprit;
mod distortion;
mod headline;
mod imbalance;
mod interrupted;
mod kernel;
mod late;
mod load;
mod slow_ranks;
mod traced;
mod verdict;
mod waiting;

use load::Load;
use slow_ranks::SlowRanks;
pub use traced::TraceChoice;
pub use verdict::{Efficiency, Finding, FindingKind, Overhead, Verdict};

use crate::kernel::KernelTimes;
use crate::words::Member;
use crate::{CaveatKind, Error, Scope, Source, Summary};

/// Looks for one kind of finding.
type Rule = fn(&Evidence) -> Option<Finding>;

const RULES: &[Rule] =
    &[imbalance::find, waiting::find, waiting::find_file_io, counters::find, kernel::find_noise, kernel::find_bound];

/// What the rules go by.
struct Evidence<'a> {
    summary: &'a Summary,
    load: Load,
    /// `None` if the load is even.
    slow: Option<SlowRanks<'a>>,
    /// `None` unless the kernel's time was recorded. In `summary` it is part of the timers above it.
    kernel: Option<KernelTimes>,
}

/// Judges a run. `summary` must be that of the whole of `source`, some of whose ranks are read again.
pub fn diagnose(source: &mut Source, summary: &Summary) -> Result<Verdict, Error> {
    diagnose_with(source, summary, &TraceChoice::Beside)
}

/// Like [`diagnose`], with a choice of the trace.
pub fn diagnose_with(source: &mut Source, summary: &Summary, trace: &TraceChoice) -> Result<Verdict, Error> {
    let kernel = KernelTimes::read(source, |_| true)?;
    let was_folded = source.fold_kernel_rows(true);
    let verdict = match kernel {
        Some(_) if !was_folded => Summary::read(source).and_then(|folded| judge(source, &folded, kernel, trace)),
        _ => judge(source, summary, kernel, trace),
    };
    source.fold_kernel_rows(was_folded);
    verdict
}

fn judge(
    source: &mut Source,
    summary: &Summary,
    kernel: Option<KernelTimes>,
    trace: &TraceChoice,
) -> Result<Verdict, Error> {
    let mut verdict = Verdict {
        headline: String::new(),
        ranks: summary.rank_count(Scope::All),
        threads: summary.threads,
        wall_us: None,
        run_us: 0.0,
        outside_us: None,
        paused_us: 0.0,
        overhead: None,
        efficiency: None,
        peak_memory: summary.whereabouts.peak_memory(),
        waits: None,
        open_stacks: Vec::new(),
        findings: Vec::new(),
        caveats: summary.caveats.clone(),
    };
    if let Some(reason) = obstacle(summary) {
        verdict.headline = format!("There is no verdict, because {reason}.");
        return Ok(verdict);
    }

    let load = Load::of(summary);
    let evidence = Evidence { summary, slow: SlowRanks::find(source, summary, &load)?, load, kernel };
    verdict.wall_us = Some(evidence.load.wall);
    verdict.efficiency = evidence.load.efficiency();
    verdict.outside_us = evidence.load.notable_outside();
    verdict.findings = RULES.iter().filter_map(|rule| rule(&evidence)).collect();
    let crowding = crowding::caveat(summary);
    let lacks_cpus = crowding.is_some() || verdict.findings.iter().any(|finding| finding.kind == FindingKind::Noise);
    verdict.caveats.extend(evidence.load.caveat.clone().into_iter().chain(crowding));
    (verdict.run_us, verdict.paused_us) = (evidence.load.run, evidence.load.paused.max);
    verdict.caveats.extend(evidence.load.uneven_pauses());
    verdict.caveats.extend(evidence.load.calls_in_startup());
    verdict.caveats.extend(evidence.load.long_flushes(lacks_cpus));
    if let Some((overhead, advice)) = distortion::overhead(&evidence) {
        verdict.overhead = Some(overhead);
        verdict.caveats.extend(advice);
    }
    verdict.caveats.extend(kernel::caveats(&evidence));
    verdict.findings.sort_by(|a, b| b.saving_us.unwrap_or(0.0).total_cmp(&a.saving_us.unwrap_or(0.0)));
    let (waits, trace_caveats) = traced::waits(trace, source.path(), source.keeps_going(), summary)?;
    if let Some(waits) = &waits {
        late::amend(&mut verdict.findings, waits, &evidence.load);
    }
    verdict.waits = waits;
    verdict.caveats.extend(trace_caveats);
    verdict.headline = headline::of(&evidence, &verdict.findings);
    interrupted::amend(&mut verdict, summary);
    Ok(verdict)
}

/// Why any figure for the run as a whole would mislead.
fn obstacle(summary: &Summary) -> Option<&'static str> {
    if !summary.has_wall_time() {
        Some("wall-clock time was not measured")
    } else if summary.metadata.member() == Member::Process {
        Some("these profiles hold the kernel's time on a node, and not the ranks of a job")
    } else if summary.ranks.is_empty() {
        Some("no main thread was read")
    } else if summary.caveats.iter().any(|caveat| caveat.kind == CaveatKind::MixedRuns) {
        Some("the files are not all from one run")
    } else {
        None
    }
}
