//! Which functions ran on the late ranks while the others waited.
//!
//! For each site, the steps in which ranks waited are set against the late steps of the same length. If the late ones have
//! that much more work, the waiting is explained, and their samples say which functions have the extra work. A delay also
//! travels on, to ranks that wait at other sites. That waiting is explained as far as the delays add up to it.

use foldhash::HashMap;
use rtau_writer::calls::Kind;
use rtau_writer::names::{SAMPLE_MARK, UNWIND_MARK};
use rtau_writer::sort;

use super::tally::{SiteTally, Steps};
use crate::grouping::{grouped, summed};
use crate::names::Role;
use crate::{Names, Scope, Summary, TimerId};

/// The late steps need this share of the early ones' waiting as extra work, and may be only so many times their length.
const ENOUGH: f64 = 0.5;
const LONGEST: f64 = 1.5;
/// How far beyond its standard error a function's extra work has to be.
const DEVIATIONS: f64 = 2.5;
/// The share of the blame from which a function is named, and that from which it is down to one rank.
const NOTABLE: f64 = 0.1;
const ONE_RANK: f64 = 0.7;

/// Times are microseconds of a mean rank's waiting.
#[derive(Default)]
pub(crate) struct Blame<'a> {
    /// The waiting that late work explains.
    pub explained: f64,
    /// The part of it in steps in which one rank works, and the others do next to nothing.
    pub for_one: f64,
    /// The rows of the calls and the callers at which that work ends, with their parts. The largest comes first.
    pub sites: Vec<((TimerId, TimerId), f64)>,
    /// Those that the samples leave no doubt about. The largest comes first.
    pub causes: Vec<Cause<'a>>,
}

pub(crate) struct Cause<'a> {
    pub function: &'a str,
    /// Its timer, or its line that has the most.
    pub row: TimerId,
    pub waiting: f64,
    /// The late rank, if that is nearly always the same.
    pub rank: Option<u32>,
}

/// Some early steps, with the late ones that they waited for.
struct Pair<'a> {
    early: &'a Steps,
    late: &'a Steps,
    /// The late ones' extra work, for one step.
    extra: f64,
}

impl Pair<'_> {
    fn is_for_one(&self, ranks: f64) -> bool {
        let is_shared = ranks < 3.0 || self.late.most.1 < ONE_RANK * self.late.count;
        is_shared
            && self.early.work <= 0.05 * self.early.waiting
            && self.late.count * (ranks - 1.0) <= LONGEST * self.early.count
    }
}

/// What one site adds to a function.
struct Part {
    row: TimerId,
    waiting: f64,
    variance: f64,
    rank: Option<u32>,
    /// Whether only some steps have it, and early ones about as often as late ones. Then the pairs are a coincidence.
    is_usual: bool,
}

pub(crate) fn of(summary: &Summary, all_waiting: f64) -> Blame<'_> {
    let (names, ranks) = (&summary.names, summary.rank_count(Scope::All) as f64);
    let sites = summary.ledgers().sites().into_iter();
    let sites: Vec<_> = sites.map(|(call, caller, site)| ((call, caller), site, by_lateness(site))).collect();
    let is_send = |call| names.class(call).role == Role::Send;
    let senders: Vec<&[Steps]> =
        sites.iter().filter(|((call, _), ..)| is_send(*call)).map(|(.., [_, late])| &late[..]).collect();
    let sites = sites.iter().map(|(rows @ (call, _), site, [early, late])| {
        let is_receive = Kind::of(&names.timer(*call).name) == Kind::Wait && !is_send(*call);
        (*rows, *site, best_pairs(early, late, if is_receive { &senders } else { &[] }))
    });
    let sites: Vec<_> = sites.filter(|(.., pairs)| !pairs.is_empty()).collect();
    let direct = |pairs: &[Pair]| {
        pairs.iter().map(|pair| pair.early.waiting.min(pair.early.count * pair.extra / ENOUGH)).sum::<f64>() / ranks
    };
    let beyond = |(_, site, pairs): &(_, &SiteTally, Vec<Pair>)| (delay(site, pairs, ranks) - direct(pairs)).max(0.0);
    let all_direct: f64 = sites.iter().map(|(.., pairs)| direct(pairs)).sum();
    let passed_on =
        ((all_waiting - all_direct) / sites.iter().map(beyond).sum::<f64>().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);

    let (mut blame, mut parts) = (Blame::default(), Vec::new());
    for all @ (rows, site, pairs) in &sites {
        let waiting = direct(pairs) * (all_waiting / all_direct).min(1.0) + passed_on * beyond(all);
        let for_one =
            pairs.iter().filter(|pair| pair.is_for_one(ranks)).map(|pair| pair.early.waiting).sum::<f64>() / ranks;
        let (usual, own): (Vec<Part>, Vec<_>) = share_out(waiting, pairs, site, names)
            .into_iter()
            .partition(|part| part.is_usual && for_one < waiting / 2.0);
        let waiting = (waiting - usual.iter().map(|part| part.waiting.max(0.0)).sum::<f64>()).max(0.0);
        blame.explained += waiting;
        blame.for_one += for_one;
        blame.sites.push((*rows, waiting));
        parts.extend(own);
    }
    blame.sites = summed(blame.sites.into_iter());
    sort::largest_first(&mut blame.sites, |&(_, waiting)| waiting);
    let causes = grouped(parts.into_iter().map(|part| (function_of(names, part.row), part))).into_iter();
    blame.causes = causes.filter_map(|((function, _), parts)| cause(function, &parts, blame.explained)).collect();
    // The late ranks can also have less of some function.
    let scale = (blame.explained / blame.causes.iter().map(|cause| cause.waiting).sum::<f64>()).min(1.0);
    blame.causes.iter_mut().for_each(|cause| cause.waiting *= scale);
    sort::largest_first(&mut blame.causes, |cause| cause.waiting);
    blame
}

/// The early steps and the late ones. A rank that is always early takes its waiting for transfer, until it is compared.
fn by_lateness(site: &SiteTally) -> [Vec<Steps>; 2] {
    let mut all: Vec<_> = site.steps.iter().filter(|(_, steps)| steps.count > 0.0).collect();
    sort::by_key(&mut all, |(key, _)| **key);
    let in_calls = |steps: &Steps| steps.in_calls / steps.count;
    let least = all.iter().map(|(_, steps)| in_calls(steps)).fold(f64::INFINITY, f64::min);
    let mut sides = [Vec::new(), Vec::new()];
    for (&(_, was_late), steps) in all {
        let beyond = steps.in_calls - 2.0 * least * steps.count;
        let is_late = was_late && beyond < (steps.work + steps.in_calls) / 8.0;
        let waiting = if is_late == was_late { steps.waiting } else { steps.in_calls - least * steps.count };
        sides[usize::from(is_late)].push(Steps { waiting, ..steps.clone() });
    }
    sides
}

/// With messages that go one way, the late rank's step ends at its send, which is another site. Any site could have steps of
/// the right length by chance, so those have to fit closely, and be about as many.
fn best_pairs<'a>(early: &'a [Steps], late: &'a [Steps], senders: &[&'a [Steps]]) -> Vec<Pair<'a>> {
    let waiting = |pairs: &[Pair]| pairs.iter().map(|pair| pair.early.waiting).sum::<f64>();
    let (own, half) = (pairs(early, late), early.iter().map(|steps| steps.waiting).sum::<f64>() / 2.0);
    let count = |side: &[Steps]| side.iter().map(|steps| steps.count).sum::<f64>();
    let of_sender = |late: &&'a [Steps]| {
        let mut pairs = pairs(early, late);
        pairs.retain(|pair| (pair.extra * pair.early.count / pair.early.waiting - 1.0).abs() <= 0.25);
        Some(pairs).filter(|pairs| waiting(pairs) > half)
    };
    let alike =
        senders.iter().filter(|late| waiting(&own) < half && (0.5..=2.0).contains(&(count(late) / count(early))));
    alike.filter_map(of_sender).max_by(|a, b| waiting(a).total_cmp(&waiting(b))).unwrap_or(own)
}

fn pairs<'a>(early: &'a [Steps], late: &'a [Steps]) -> Vec<Pair<'a>> {
    let count = |side: &[Steps], work: Option<f64>| {
        let is_alike = |steps: &&Steps| work.is_none_or(|work| (steps.work / steps.count / work - 1.0).abs() <= 0.1);
        side.iter().filter(is_alike).map(|steps| steps.count).sum::<f64>()
    };
    // Work that early steps have about as often, such as all ranks' output in every tenth, is not what makes a rank late.
    let usual = (count(early, None) / count(late, None)).max(1.0);
    let is_special = |steps: &&Steps| {
        let work = Some(steps.work / steps.count);
        2.0 * count(early, work) < usual * count(late, work)
    };
    let special: Vec<_> = late.iter().filter(is_special).collect();
    let pair = |early| {
        let &Steps { count, work, waiting, .. } = early;
        let (work, waiting) = (work / count, waiting / count);
        let pairs = special.iter().map(|&late| Pair { early, late, extra: late.work / late.count - work });
        let fitting = pairs.filter(|it| {
            it.extra > 0.0 && it.extra >= ENOUGH * waiting && it.extra + work <= LONGEST * (work + waiting)
        });
        fitting.min_by(|a, b| (a.extra - waiting).abs().total_cmp(&(b.extra - waiting).abs()))
    };
    early.iter().filter_map(pair).collect()
}

/// The most that the late steps can make a mean rank wait. Ranks that are late in the same step do so only once.
fn delay(site: &SiteTally, pairs: &[Pair], ranks: f64) -> f64 {
    let by_late = grouped(pairs.iter().map(|pair| (std::ptr::from_ref(pair.late), pair)));
    let delay = |(_, pairs): &(_, Vec<&Pair>)| {
        let early: f64 = pairs.iter().map(|pair| pair.early.count).sum();
        let extra = pairs.iter().map(|pair| pair.early.count * pair.extra).sum::<f64>() / early;
        (pairs[0].late.count.min(early), extra)
    };
    let (count, time) =
        by_late.iter().map(delay).fold((0.0, 0.0), |sum, (count, extra)| (sum.0 + count, sum.1 + count * extra));
    time * (site.steps.values().map(|steps| steps.count).sum::<f64>() / ranks / count).min(1.0) * (1.0 - 1.0 / ranks)
}

/// A function and its file, for the row of a timer or of a sampled line.
pub(super) fn function_of(names: &Names, row: TimerId) -> (&str, Option<&str>) {
    let timer = names.timer(row);
    let name = [SAMPLE_MARK, UNWIND_MARK].iter().find_map(|mark| timer.name.strip_prefix(mark)).unwrap_or(&timer.name);
    (name, timer.location.as_ref().and_then(|(file, _)| file.rsplit('/').next()))
}

/// The mean step of one side of a site's pairs.
struct Side {
    work: f64,
    samples: f64,
    /// Each row's share of the work.
    shares: HashMap<TimerId, f64>,
}

impl Side {
    /// Each pair weighs as much as the steps that its waiting comes to.
    fn of<'a>(pairs: &[Pair<'a>], steps_of: fn(&Pair<'a>) -> &'a Steps) -> Self {
        let weighted = || pairs.iter().map(|pair| (steps_of(pair), pair.early.waiting / pair.extra));
        let work_of = |(steps, weight): (&Steps, f64)| weight * steps.work / steps.count;
        let work = weighted().map(work_of).sum::<f64>() / weighted().map(|(_, weight)| weight).sum::<f64>();
        let sampled = || weighted().filter(|(steps, _)| !steps.shares.is_empty() && steps.samples > 0.0);
        let all = sampled().map(work_of).sum::<f64>().max(f64::MIN_POSITIVE);
        let (mut shares, mut squares) = (HashMap::<TimerId, f64>::default(), 0.0);
        for (_, same) in grouped(sampled().map(|it| (std::ptr::from_ref(it.0), it))) {
            let (steps, part) = (same[0].0, same.into_iter().map(work_of).sum::<f64>() / all);
            let total: f64 = steps.shares.values().sum();
            steps.shares.iter().for_each(|(&row, weight)| *shares.entry(row).or_default() += part * weight / total);
            squares += part * part / steps.samples;
        }
        Self { work, samples: if squares > 0.0 { 1.0 / squares } else { 0.0 }, shares }
    }

    /// The variance of a function's time in that step. Without samples, it could have all of it or none.
    fn variance(&self, share: f64) -> f64 {
        let likely = (share * self.samples + 0.5) / (self.samples + 1.0);
        self.work * self.work * likely * (1.0 - likely) / self.samples.max(1.0)
    }
}

/// The time of some rows in all late steps or in all early ones, and the number of those steps.
fn overall(site: &SiteTally, is_late: bool, rows: &[TimerId]) -> (f64, f64) {
    let side = || site.steps.iter().filter(|((_, late), _)| *late == is_late).map(|(_, steps)| steps);
    let of_rows: f64 = side().flat_map(|steps| rows.iter().filter_map(|row| steps.shares.get(row))).sum();
    let share = of_rows / side().flat_map(|steps| steps.shares.values()).sum::<f64>();
    (share * side().map(|steps| steps.work).sum::<f64>(), side().map(|steps| steps.count).sum())
}

fn share_out(waiting: f64, pairs: &[Pair], site: &SiteTally, names: &Names) -> Vec<Part> {
    let (late, early) = (Side::of(pairs, |pair| pair.late), Side::of(pairs, |pair| pair.early));
    let scale = waiting / (late.work - early.work);
    let of_ranks = pairs.iter().map(|pair| (pair.late.most.0, pair.early.waiting * pair.late.most.1 / pair.late.count));
    let all: f64 = pairs.iter().map(|pair| pair.early.waiting).sum();
    let rank = summed(of_ranks).into_iter().find(|&(_, part)| part >= ONE_RANK * all).map(|(rank, _)| rank);

    let kinds = grouped(pairs.iter().map(|pair| (std::ptr::from_ref(pair.late), pair.late.count)));
    let paired: f64 = kinds.iter().map(|(_, counts)| counts[0]).sum();
    let mut rows: Vec<TimerId> = late.shares.keys().chain(early.shares.keys()).copied().collect();
    rows.sort_unstable();
    rows.dedup();
    let part = |(_, rows): (_, Vec<TimerId>)| {
        let of = |side: &Side, row| side.shares.get(row).copied().unwrap_or(0.0);
        let [in_late, in_early] = [&late, &early].map(|side| rows.iter().map(|row| of(side, row)).sum::<f64>());
        let extra = |row| late.work * of(&late, row) - early.work * of(&early, row);
        let [(of_late, lates), (of_early, earlies)] = [true, false].map(|is_late| overall(site, is_late, &rows));
        let extra_time = late.work * in_late - early.work * in_early;
        let is_occasional = early.work * in_early < 0.5 * of_early / earlies || extra_time * paired >= 0.5 * of_late;
        Part {
            is_usual: is_occasional && of_early / earlies >= 0.6 * of_late / lates,
            row: *rows.iter().max_by(|a, b| extra(a).total_cmp(&extra(b))).unwrap_or(&rows[0]),
            waiting: scale * extra_time,
            variance: scale * scale * (late.variance(in_late) + early.variance(in_early)),
            rank,
        }
    };
    grouped(rows.into_iter().map(|row| (function_of(names, row), row))).into_iter().map(part).collect()
}

fn cause<'a>(function: &'a str, parts: &[Part], explained: f64) -> Option<Cause<'a>> {
    let (waiting, variance) = parts.iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.waiting, sum.1 + part.variance));
    let of_ranks = summed(parts.iter().filter_map(|part| Some((part.rank?, part.waiting))));
    let rank = of_ranks.into_iter().find(|&(_, part)| part >= ONE_RANK * waiting).map(|(rank, _)| rank);
    let row = parts.iter().max_by(|a, b| a.waiting.total_cmp(&b.waiting))?.row;
    let is_sure = waiting >= NOTABLE * explained && waiting > DEVIATIONS * f64::sqrt(variance);
    is_sure.then_some(Cause { function, row, waiting, rank })
}
