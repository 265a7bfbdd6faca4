//! The figures and the links of the page's verdict.

use rtau_analysis::binning::Binned;
use rtau_analysis::{Factor, Finding, FindingKind, Gauge, Names, Verdict, words};
use serde_json::{Value, json};

/// Those that are no efficiencies.
pub fn figures(verdict: &Verdict) -> Value {
    let figures = verdict.figures().filter(|figure| !matches!(figure.gauge, Some(Gauge::Efficiency(_))));
    figures.map(|it| json!({"label": it.label, "value": it.value, "meaning": it.remark})).collect()
}

/// The hierarchy as an outline. Each is the product of those just below it.
pub fn efficiencies(verdict: &Verdict) -> Value {
    let Some(all) = verdict.efficiency else { return json!([]) };
    let line = |depth: u8, label: &str, meaning: &str, fraction: f64| json!({"depth": depth, "label": label, "meaning": meaning, "fraction": fraction, "value": words::percent(fraction)});
    let mut factors = all.factors(verdict.threads > verdict.ranks);
    let whole = factors.pop().map(|it| line(0, it.label, "the product of the factors below", it.value));
    let (threads, mpi): (Vec<&Factor>, Vec<&Factor>) =
        factors.iter().partition(|factor| factor.key.starts_with("threads."));
    let has_both = !mpi.is_empty() && !threads.is_empty();
    let mut lines = Vec::from_iter(whole);
    for (label, factors) in [("MPI", mpi), ("Threads", threads)] {
        lines.extend(has_both.then(|| line(1, label, "", factors.iter().map(|factor| factor.value).product())));
        lines.extend(factors.iter().map(|it| line(1 + u8::from(has_both), it.label, it.remark, it.value)));
    }
    lines.into()
}

/// The sections that show a kind of finding. The page links to those that it has.
pub fn evidence(kind: FindingKind) -> &'static [&'static str] {
    use FindingKind::*;
    match kind {
        OpenStacks => &["stacks"],
        Imbalance | Dispatcher => &["ranks", "sites"],
        Late => &["waits", "sites"],
        MovingImbalance | Turns | Waiting | Polling | FileIo => &["sites", "course"],
        Latency | Bandwidth => &["sites", "matrix"],
        UnevenThreads | Serial | Lock | SmallRegions => &["threads"],
        MemoryGrowth => &["course"],
        Awaiting => &["async"],
        Counters => &["counters"],
        Crowding | Noise | KernelBound => &["kernel", "metadata"],
    }
}

/// Where only its name is known, this is the one of that name that matters most.
pub fn blamed_timer(finding: &Finding, names: &Names, binned: &Binned) -> Option<usize> {
    let name = finding.timer.as_ref()?;
    let mut timers = binned.views.iter().flat_map(|view| &view.rows).map(|&(id, _)| id);
    Some(timers.find(|&id| finding.timer_id.map_or(names.timer(id).name == *name, |blamed| blamed == id))?.index())
}
