//! Parts of sentences that several findings have.

use rtau_writer::names::UNRESOLVED;

use super::evidence::{BlindSpot, CallSite, Diffuse, Evidence, Laggards, Spot, TraceSplit};
use crate::trace::waits::Waits;
use crate::waiting::course::Rise;
use crate::waiting::sites::Site;
use crate::words::{self, RankSet, code, duration, percent};
use crate::{Activity, Names, ROOT, Scope, Summary, TimerId, TimerName};

pub(super) fn place(timer: &str) -> String {
    if timer == ROOT { "outside every timer".to_owned() } else { format!("in {}", code(timer)) }
}

/// `Ranks 0-7`.
pub(super) fn capitalised_ranks(ranks: impl IntoIterator<Item = u32>) -> String {
    words::capitalised(&RankSet::from_iter(ranks).to_string())
}

/// ``412 ms in `MPI_Recv()` (called from `halo`)``, for each call.
pub(super) fn times_in(names: &Names, calls: &[CallSite]) -> String {
    let part = |site: &CallSite| {
        let caller = site.caller.map(|id| names.timer(id)).map(|caller| {
            format!(" ({} {})", if caller.is_phase() { "in the phase" } else { "called from" }, code(&caller.name))
        });
        let caller = site.spot.map(|spot| called_from(names, spot)).or(caller);
        format!("{} in {}{}", duration(site.time), code(&names.timer(site.call).name), caller.unwrap_or_default())
    };
    words::list(calls.iter().map(part), 3)
}

/// ``` `pack` (halo.c:40), in `memcpy` ```.
pub(super) fn spot(names: &Names, spot: Spot) -> String {
    let place = names.timer(spot.frame).short_place().map(|place| format!(" ({place})")).unwrap_or_default();
    let function = &names.timer(spot.function).name;
    // A library's own thread has that library for its function.
    let adds_something =
        |it: &&TimerName| it.name.strip_prefix(UNRESOLVED).is_none_or(|object| !function.contains(object));
    let routine = spot.routine.map(|routine| names.timer(routine)).filter(adds_something);
    let wait = spot.wait.map(|wait| format!(", {}", names.timer(wait).name.trim_matches(['(', ')'])));
    let how = match routine {
        _ if wait.is_some() => wait.as_deref().unwrap_or_default(),
        Some(routine) if routine.class.activity == Activity::File => ", on input or output",
        _ if spot.is_blocked => ", not running",
        Some(_) => ",",
        None => "",
    };
    let routine =
        routine.map(|routine| format!(" in {}", code(routine.name.trim_start_matches(UNRESOLVED)))).unwrap_or_default();
    format!("{}{place}{how}{routine}", code(function))
}

/// ``` `solve` (grid.c:12)```, and for a region ```the OpenMP region in `solve` (grid.c:12)```.
pub(super) fn located(names: &Names, id: TimerId) -> String {
    let timer = names.timer(id);
    let place = timer.short_place().map(|place| format!(" ({place})"));
    match timer.construct().zip(place.as_ref()) {
        Some(((function, kind), place)) => {
            format!("the OpenMP {} in {}{place}", kind.split(',').next().unwrap_or(kind), code(function))
        }
        None if timer.class.is_root() => "the code outside every timer".to_owned(),
        None => code(&timer.name) + &place.unwrap_or_default(),
    }
}

/// The function with its busiest line, if stacks tell that.
pub(super) fn function(summary: &Summary, id: TimerId, scope: Scope) -> String {
    Spot::of_all(summary, id, scope).map_or_else(|| located(&summary.names, id), |it| spot(&summary.names, it))
}

/// ``` `MPI_Recv()` (called from `halo` at a.c:12)```.
pub(super) fn site(site: &Site) -> String {
    let place =
        site.place.as_ref().filter(|_| site.line.is_some()).map(|place| format!(" at {place}")).unwrap_or_default();
    let caller =
        if site.lacks_caller() { String::new() } else { format!(" (called from {}{place})", code(site.caller)) };
    code(site.call) + &caller
}

/// The sentence about waiting that is not there from the start.
pub(super) fn rise(evidence: &Evidence) -> Option<String> {
    let Rise { at_us, is_gradual, before, after } = evidence.patterns.rise?;
    let (at, before, after) = (duration(at_us), percent(before), percent(after));
    Some(match is_gradual {
        true if at_us == 0.0 => {
            format!("The waiting grows from the start on: from about {before} of the time to {after} at the end.")
        }
        true => format!(
            "The waiting grows from {at} after the start on: from about {before} of the time to {after} at the end."
        ),
        false => format!(
            "The waiting rises {at} after the start: it is about {before} of the time before that, and {after} after."
        ),
    })
}

/// The same for a headline, with its space.
pub(super) fn rise_in_brief(evidence: &Evidence) -> String {
    match evidence.patterns.rise {
        Some(Rise { is_gradual: true, .. }) => " That gets worse as the run goes on.".to_owned(),
        Some(Rise { at_us, before, after, .. }) if 3.0 * before >= after => {
            format!(" That gets worse {} into the run.", duration(at_us))
        }
        Some(Rise { at_us, .. }) => format!(" That starts {} into the run.", duration(at_us)),
        None => String::new(),
    }
}

/// ` of rank 3`, unless that is the only one.
pub(super) fn of_rank(summary: &Summary, rank: u32) -> String {
    if summary.ranks.len() > 1 { format!(" of rank {rank}") } else { String::new() }
}

/// ``` (called from `halo` at a.c:12)```, with its space.
pub(super) fn called_from(names: &Names, spot: Spot) -> String {
    let frame = names.timer(spot.frame);
    let line = frame.short_place().filter(|_| frame.location.as_ref().is_some_and(|(_, line)| *line != 0));
    let share = if spot.share > 0.8 { String::new() } else { format!("{} of it ", percent(spot.share)) };
    let line = line.map(|line| format!(" at {line}")).unwrap_or_default();
    format!(" ({share}called from {}{line})", code(&names.timer(spot.function).name))
}

pub(super) fn how_to_get_lines(names: &Names, spot: Spot) -> Option<String> {
    let frame = names.timer(spot.frame);
    let object = frame.short_place().filter(|_| matches!(frame.location, Some((_, 0))))?;
    Some(format!("For its lines, build {} with -g, or install its debugging package.", code(&object)))
}

pub(super) fn the_trace(waits: &Waits) -> &'static str {
    if waits.whole { "The trace" } else { "The traced part of the run" }
}

pub(super) fn who_is_late(late: &Laggards) -> String {
    let who = RankSet::from_iter(late.ranks.iter().copied());
    let (is, causes) = if who.len() == 1 { ("is", "causes") } else { ("are", "cause") };
    let why = late.timer.as_deref().map(|timer| format!(", mostly {}", place(timer))).unwrap_or_default();
    format!("{who} {is} late and {causes} {} of the waiting for ranks at work{why}", percent(late.share))
}

pub(super) fn trace_split(waits: &Waits, split: &TraceSplit) -> String {
    let (waiting, transfer) = (percent(split.waiting), percent(split.transfer));
    let other = split.other.map(|share| format!(" It does not explain the other {}.", percent(share)));
    let spread = match &split.spread {
        None => String::new(),
        Some(Diffuse::PassedOn) => {
            " No rank stands out as the late one: mostly the awaited rank was itself in MPI.".into()
        }
        Some(Diffuse::In(timer)) => {
            format!(" No rank stands out as the late one, but most of the delay arises {}.", place(timer))
        }
        Some(Diffuse::Anywhere) => " No rank stands out as the late one.".into(),
    };
    format!(
        "{} shows that {waiting} of the time in MPI is waiting for a late rank, and {transfer} is transfer.{}{spread}",
        the_trace(waits),
        other.unwrap_or_default()
    )
}

pub(super) fn unexplained(waits: &Waits, blind_spot: &BlindSpot) -> String {
    let why = match blind_spot {
        BlindSpot::Call(name) => format!(": it does not show whom {} waited for", code(name)),
        BlindSpot::Finalize => ": it leaves out `MPI_Finalize`".to_owned(),
        BlindSpot::Unknown => String::new(),
    };
    format!("{} does not explain the waiting{why}.", the_trace(waits))
}

/// A function that steps have samples in. `row` is its timer, or one of its lines.
pub fn work_at(names: &Names, function: &str, row: TimerId) -> String {
    let place = names.timer(row).short_place().map(|place| format!(" ({place})")).unwrap_or_default();
    if function == crate::ROOT { "the code outside every timer".to_owned() } else { code(function) + &place }
}
