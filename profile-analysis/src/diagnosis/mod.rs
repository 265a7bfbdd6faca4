//! From statistics to an answer: which rank is slow, and why.
//!
//! ```text
//! profiles, trace ─▶ evidence ─▶ rules ─▶ claims ─▶ ranking ─▶ wording ─▶ verdict ─▶ figures
//! ```
//!
//! A claim holds numbers and ids. It becomes sentences once, after the ranking, and no sentence is changed afterwards.

mod caveats;
mod claim;
mod evidence;
mod figures;
mod overhead;
mod phrases;
mod ranking;
mod rules;
mod verdict;
mod wording;

use evidence::Evidence;
pub(crate) use evidence::Load;
use evidence::crowding::{Cause, Crowding};
pub use evidence::{Efficiency, Factor, ThreadEfficiency, TraceChoice};
pub use figures::{Figure, Gauge};
pub use overhead::Overhead;
pub use rules::FindingKind;
pub use verdict::{Finding, Verdict};

use crate::words::{self, Member};
use crate::{Caveat, CaveatKind, Error, Rows, Source, Summary};

/// Judges a run. `summary` must be that of the whole of `source`, some of whose ranks are read again.
pub fn diagnose(source: &mut Source, summary: &Summary) -> Result<Verdict, Error> {
    diagnose_with(source, summary, &TraceChoice::Beside)
}

/// Like [`diagnose`], with a choice of the trace.
pub fn diagnose_with(source: &mut Source, summary: &Summary, trace: &TraceChoice) -> Result<Verdict, Error> {
    if summary.rows != Rows::Folded {
        let folded = Summary::read_where(source, Rows::Folded, &|_| true)?;
        return diagnose_with(source, &folded, trace);
    }
    if let Some(reason) = obstacle(summary) {
        return Ok(Verdict::bare(summary, format!("There is no verdict, because {reason}.")));
    }
    let evidence = Evidence::gather(source, summary, trace)?;
    let (headline, findings) = wording::word(&ranking::rank(rules::apply(&evidence), &evidence), &evidence);
    let (overhead, advice) = overhead::assess(&evidence).unzip();
    Ok(Verdict {
        wall_us: Some(evidence.load.wall),
        run_us: evidence.load.run,
        outside_us: evidence.load.notable_outside(),
        paused_us: evidence.load.paused.max,
        overhead,
        efficiency: evidence.load.efficiency().filter(|_| evidence.distortion().is_none()),
        findings,
        caveats: caveats::of(&evidence, advice.flatten()),
        waits: evidence.waits,
        open_stacks: evidence.ending.map(|ending| ending.groups).unwrap_or_default(),
        ..Verdict::bare(summary, headline)
    })
}

/// What a comparison has to say of a run that lacked CPUs, since it shows no findings.
pub(crate) fn lack_of_cpus(summary: &Summary, load: &Load) -> Option<Caveat> {
    let Crowding { loss, cause, .. } = Crowding::find(summary, load, 0.0)?;
    let cause = match cause {
        Cause::Binding(_) => "its binding",
        Cause::Oversubscribed => "too many threads for its CPUs",
        Cause::OtherTasks => "other tasks on its node",
    };
    let share = words::percent(loss / load.run);
    let text = format!("It lacked a CPU for {share} of the run, because of {cause}, so its times are inflated.");
    Some(Caveat { kind: CaveatKind::Note, text })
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
