//! Puts the ranked claims into words, and writes the sentence that a report starts with.

use super::claim::{Blamed, Subject, Words};
use super::evidence::{Evidence, Spot};
use super::phrases::{self, place};
use super::rules::Found;
use super::verdict::Finding;
use crate::hotspots::Hotspots;
use crate::words::{code, duration, percent};
use crate::{CaveatKind, Class, Scope, keys};

pub(super) fn word(claims: &[Found], evidence: &Evidence) -> (String, Vec<Finding>) {
    let (mut gists, mut findings) = (Vec::new(), Vec::new());
    for Found { kind, claim } in claims {
        let Words { headline, details, gist } = claim.words(evidence);
        gists.push((claim.subject(), gist.unwrap_or_else(|| headline.clone())));
        let (timer, timer_id) = match claim.timer() {
            Some(Blamed::Timer(id)) => (Some(evidence.summary.names.timer(id).name.clone()), Some(id)),
            Some(Blamed::Named(name)) => (Some(name), None),
            None => (None, None),
        };
        let (saving_us, ranks) = (claim.saving_us(), claim.ranks());
        findings.push(Finding { kind: *kind, saving_us, headline, details, ranks, timer, timer_id });
    }
    (headline(gists, &findings, evidence), findings)
}

fn headline(gists: Vec<(Subject, String)>, findings: &[Finding], evidence: &Evidence) -> String {
    let (memory, gists): (Vec<_>, Vec<_>) = gists.into_iter().partition(|gist| gist.0 == Subject::Memory);
    let mut gists = gists.into_iter().peekable();
    let mut sentences = Vec::from_iter(gists.next_if(|gist| gist.0 == Subject::Ending).map(|gist| gist.1));
    if evidence.ending.as_ref().is_some_and(|ending| !ending.leaves_an_answer()) {
        return sentences.concat();
    }
    match gists.next() {
        None => sentences.push(without_findings(evidence)),
        Some((Subject::Function, gist)) if evidence.load.work.len() > 1 => {
            sentences.extend([without_findings(evidence), gist]);
        }
        Some((_, gist)) => sentences.push(gist),
    }
    // Which rank is slow is the question, so it is answered even where something else costs more.
    sentences.extend(gists.filter(|gist| gist.0 == Subject::SlowRanks).chain(memory).map(|gist| gist.1));
    sentences.extend(common_hot_spot(findings, evidence));
    if evidence.summary.caveats.iter().any(|caveat| matches!(caveat.kind, CaveatKind::Absent | CaveatKind::Damaged)) {
        sentences.push("Part of the run is missing, and could change that.".to_owned());
    }
    sentences.join(" ")
}

fn without_findings(evidence: &Evidence) -> String {
    let load = &evidence.load;
    let threads = load.efficiency().and_then(|efficiency| efficiency.threads);
    if let Some((threads, function)) = threads.zip(busiest_function(evidence)).filter(|_| load.work.len() == 1) {
        let (count, share) = (threads.count, percent(threads.product()));
        format!("The {count} threads work for {share} of their time, most of all in {function}.")
    } else if load.work.len() == 1 {
        busiest_timers(evidence) + &hottest_function(evidence).unwrap_or_default()
    } else if load.is_too_short() {
        format!("At {}, the run is too short to tell a slow rank from noise.", duration(load.run))
    } else if load.has_mpi {
        "The run is balanced: no rank holds up the others.".to_owned()
    } else {
        "The ranks take equally long. No MPI call was measured, so waiting cannot be told from work.".to_owned()
    }
}

fn busiest_function(Evidence { summary, .. }: &Evidence) -> Option<String> {
    let functions = summary.timers(Scope::All, 0).filter(|&(id, _)| summary.names.class(id).is_function());
    // A main thread's timers hold its waits too, unless samples tell those apart.
    let functions =
        functions.filter(|&(id, _)| summary.sample_us > 0.0 || summary.timer(id, Scope::Workers, 0).is_some());
    let (timer, row) = functions.max_by(|a, b| a.1.exclusive.sum.total_cmp(&b.1.exclusive.sum))?;
    summary.is_reliable(timer, row.exclusive.sum).then(|| phrases::function(summary, timer, Scope::All))
}

/// What all ranks of a sampled job spend much of their time in, unless a finding is about that.
fn common_hot_spot(findings: &[Finding], Evidence { summary, load, .. }: &Evidence) -> Option<String> {
    const LEAST_SHARE: f64 = 0.25;
    let functions = summary.timers(Scope::Main, 0).filter(|&(id, _)| summary.names.class(id).is_function());
    let (timer, row) = functions.max_by(|a, b| a.1.exclusive.mean.total_cmp(&b.1.exclusive.mean))?;
    let is_told = findings.iter().any(|finding| finding.timer_id == Some(timer));
    let is_sampled_job = summary.sample_us > 0.0 && load.work.len() > 1;
    let (share, function) = (percent(row.exclusive.mean / load.run), phrases::function(summary, timer, Scope::Main));
    (is_sampled_job
        && !is_told
        && load.matters(row.exclusive.mean, LEAST_SHARE)
        && summary.is_reliable(timer, row.exclusive.sum))
    .then(|| format!("The mean rank spends {share} of the run in {function}."))
}

fn hottest_function(Evidence { summary, .. }: &Evidence) -> Option<String> {
    // TAU samples idle workers too.
    let is_of_main = summary.has_workers() && summary.metadata.get(keys::FORMAT_VERSION).is_none();
    let (scope, whose) = if is_of_main { (Scope::Main, "the main thread's") } else { (Scope::All, "the") };
    let hotspots =
        (summary.sample_us == 0.0).then(|| Hotspots::of(summary, scope, 0))?.filter(|all| all.weight.estimate > 0.0)?;
    let hottest = hotspots.functions.first()?;
    let share = percent(hottest.weight.estimate / hotspots.weight.estimate);
    Some(format!(" Of {whose} samples, {share} fell in {}.", code(&hottest.name)))
}

fn busiest_timers(Evidence { summary, load, .. }: &Evidence) -> String {
    let busiest = |scope, is_wanted: fn(Class) -> bool| {
        let timers = summary.timers(scope, 0).map(|(id, row)| (id, row.exclusive.max, row));
        let timers = timers.filter(|(timer, time, _)| is_wanted(summary.names.class(*timer)) && *time > 0.0);
        timers.max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let Some((timer, time, row)) = busiest(Scope::Main, Class::is_in_run) else {
        return "No time was measured.".to_owned();
    };
    if !summary.is_reliable(timer, time) {
        return match summary.is_reliable(timer, 0.1 * load.run) {
            true => "No function stands out: each has under 10% of the samples.".to_owned(),
            false => "The run has too few samples to name its busiest function. A longer one would tell.".to_owned(),
        };
    }
    let spot = |timer, scope| {
        let class = summary.names.class(timer);
        let spot = Spot::of_all(summary, timer, scope).filter(|_| class.is_function() || class.is_uncounted())?;
        Some(phrases::spot(&summary.names, spot))
    };
    let place =
        spot(timer, Scope::Main).map_or_else(|| place(&summary.names.timer(timer).name), |spot| format!("in {spot}"));
    let estimated = if row.is_estimated { "an estimated " } else { "" };
    let share = format!("{estimated}{}", percent(time / load.run.max(time)));
    let of_workers = busiest(Scope::Workers, |class| class.is_function() || class.is_mpi());
    match of_workers.filter(|&(worker, time, _)| summary.is_reliable(worker, time)) {
        Some((worker, _, row)) => format!(
            "The main thread spends {share} of the run {place}; the worker threads {}spend the most in {}{}.",
            if row.is_estimated { "are estimated to " } else { "" },
            if row.calls.sum == 0.0 && !summary.names.class(worker).is_uncounted() {
                "work handed over by "
            } else {
                ""
            },
            spot(worker, Scope::Workers).unwrap_or_else(|| code(&summary.names.timer(worker).name))
        ),
        None => format!("The program spends {share} of the run {place}."),
    }
}
