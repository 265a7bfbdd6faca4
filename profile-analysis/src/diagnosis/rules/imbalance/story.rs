//! The sentences about an imbalance.

use super::{Calls, Check, Hosts, Imbalance};
use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::Spot;
use crate::diagnosis::evidence::culprit::{self, Culprit, Suspect};
use crate::diagnosis::evidence::slow_ranks::Means;
use crate::diagnosis::phrases::{self, place};
use crate::trace::waits::Waits;
use crate::words::{self, RankSet, capitalised, code, duration};
use crate::{Names, Scope, TimerId};

impl Claim for Imbalance<'_> {
    fn subject(&self) -> Subject {
        Subject::SlowRanks
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        self.slow.ranks.clone()
    }

    fn timer(&self) -> Option<Blamed> {
        let waiter = self.spot.filter(|spot| spot.wait.is_some()).map(|spot| spot.function);
        waiter.or(self.culprit.suspect().map(|suspect| suspect.timer)).map(Blamed::Timer)
    }

    fn words(&self, evidence @ Evidence { summary, load, .. }: &Evidence) -> Words {
        let (names, slow) = (&summary.names, self.slow);
        let who = RankSet::from_iter(slow.ranks.iter().copied()).to_string();
        let rest: RankSet = summary.ranks.iter().map(|times| times.rank).filter(|&rank| !slow.contains(rank)).collect();
        let others = if rest.len() <= slow.ranks.len() { rest.to_string() } else { "the other ranks".to_owned() };
        let (works, each, is, it_spends, whom) = match slow.ranks.len() {
            1 => ("works", "", "is", "it spends", &*who),
            _ => ("work", " on average", "are", "they spend", "the slow ranks"),
        };
        let waiting = (!self.waits.is_empty()).then(|| {
            let wait = if rest.len() == 1 { "waits" } else { "wait" };
            format!("{} {wait} for {whom}: an extra {}.", capitalised(&others), phrases::times_in(names, &self.waits))
        });
        let details = [
            Some(self.cause(evidence)),
            self.exception(),
            self.spot.and_then(|spot| phrases::how_to_get_lines(names, spot)),
            self.calls.as_ref().map(calls),
            self.caller.map(|id| names.timer(id)).map(|caller| {
                let place = if caller.is_phase() { "the phase" } else { "the calls from" };
                format!("Most of that is in {place} {}.", code(&caller.name))
            }),
            self.other_functions(evidence),
            evidence.patterns.polling().filter(|site| site.polling_us > evidence.load.communication()).map(|site| {
                let (time, site) = (duration(site.polling_us), phrases::site(site));
                format!("The wait for {whom} is by polling: on average a rank spends {time} in and between calls of {site}.")
            }).or(waiting),
            phrases::rise(evidence),
            self.hosts.as_ref().map(hosts),
            self.trace.as_ref().map(|(waits, check)| trace(waits, check, &who)),
        ];
        let outside = if load.has_mpi { " outside MPI" } else { "" };
        let (long, short) = (duration(slow.work.slow), duration(slow.work.others));
        let culprit = self.culprit.suspect().map(|suspect| code(&names.timer(suspect.timer).name));
        let culprit = self.spot.map(|spot| phrases::spot(names, spot)).or(culprit);
        let why = culprit.map(|timer| format!(": {it_spends} the extra time in {timer}")).unwrap_or_default();
        Words {
            headline: match load.has_mpi && self.spot.is_some_and(|spot| spot.is_blocked) {
                true => format!("Uneven load: {who} {is}{outside} for {long}{each}, {others} for {short}."),
                false => format!("Uneven load: {who} {works} for {long}{outside}{each}, {others} for {short}."),
            },
            details: details.into_iter().flatten().collect(),
            gist: Some(format!("{} {is} slow{why}.{}", capitalised(&who), phrases::rise_in_brief(evidence))),
        }
    }
}

impl Imbalance<'_> {
    fn cause(&self, Evidence { summary, load, .. }: &Evidence) -> String {
        let (names, extra) = (&summary.names, duration(self.slow.work.extra()));
        let located = |names, id| self.spot.map_or_else(|| located(names, id), |spot| phrases::spot(names, spot));
        let is_sampled = self.culprit.suspect().is_some_and(|suspect| names.class(suspect.timer).is_uncounted());
        let contrast = |time| contrast(time) + if is_sampled { ", by the samples" } else { "" };
        match self.culprit {
            Culprit::Function(suspect) => {
                format!("The extra time is in {}: {}.", located(names, suspect.timer), contrast(suspect.time))
            }
            Culprit::Uncertain => format!(
                "The samples are too few to say which function has the extra {extra}. Run for longer, or lower TAU_EBS_PERIOD."
            ),
            Culprit::Subtree(suspect) => {
                let (name, times) = (located(names, suspect.timer), contrast(suspect.time));
                format!("The extra time is in {name} and what it calls: {times}.")
            }
            Culprit::Worker { worker, main } => {
                let how =
                    if worker.scope == Scope::Workers { "summed over the workers" } else { "for the busiest worker" };
                let (name, times) = (located(names, worker.timer), contrast(worker.time));
                let spot = Spot::of_all(summary, main, Scope::Main).filter(|_| names.class(main).is_threading());
                let main = spot.map_or_else(
                    || place(&names.timer(main).name),
                    |spot| format!("in {}", phrases::spot(names, spot)),
                );
                format!(
                    "The extra time is on worker threads, in {name}: {times}, {how}. The main thread spends it {main}."
                )
            }
            Culprit::Untimed => match self.flushes {
                Some(flushes) => format!("Much of the extra time goes to writing the trace: {}.", contrast(flushes)),
                None if self.has_samples => format!(
                    "The extra {extra} are outside every timer. `rtau report --samples --rank {}` shows where.",
                    load.work_spread.max_rank
                ),
                None => format!("The extra {extra} are outside every timer. Time more functions to see where."),
            },
            Culprit::Estimated => format!(
                "The extra {extra} may be in functions whose times are estimates. Run without TAU_THROTTLE to see where."
            ),
            Culprit::Scattered => format!("No single function has most of the extra {extra}."),
            Culprit::Several => {
                let part = |suspect: &Suspect| {
                    let spread = self.slow.spread(suspect.timer, suspect.scope);
                    let times = contrast(Means { slow: spread.max, others: suspect.time.others });
                    format!("rank {} {} ({times})", spread.max_rank, place(&names.timer(suspect.timer).name))
                };
                format!("They are slow for different reasons: {}.", words::list(self.suspects.iter().map(part), 4))
            }
        }
    }

    fn exception(&self) -> Option<String> {
        let (Culprit::Function(suspect) | Culprit::Worker { worker: suspect, .. }) = &self.culprit else { return None };
        let least = duration(self.slow.spread(suspect.timer, suspect.scope).min);
        suspect
            .spares_a_rank(self.slow)
            .then(|| format!("Not every slow rank has that cause: one spends {least} there."))
    }

    fn other_functions(&self, Evidence { summary, load, .. }: &Evidence) -> Option<String> {
        let mut suspects = self.suspects.iter();
        let has_estimates = culprit::has_estimates(summary, load.mpi_scope);
        let is_one = self.suspects.len() == 1;
        let lead = match self.culprit {
            Culprit::Several => return None,
            Culprit::Subtree(_) | Culprit::Scattered | Culprit::Estimated if has_estimates => {
                if is_one {
                    "An exactly measured part is"
                } else {
                    "Exactly measured parts are"
                }
            }
            Culprit::Uncertain => "Beyond doubt is only an extra",
            Culprit::Subtree(_) | Culprit::Scattered => {
                if is_one {
                    "The largest part is"
                } else {
                    "The largest parts are"
                }
            }
            _ => suspects.next().map(|_| "There is also an extra")?,
        };
        let part = |suspect: &Suspect| {
            format!("{} {}", duration(suspect.time.extra()), place(&summary.names.timer(suspect.timer).name))
        };
        let parts: Vec<_> = suspects.take(3).map(part).collect();
        (!parts.is_empty()).then(|| format!("{lead} {}.", words::list(parts, 3)))
    }
}

fn calls(calls: &Calls) -> String {
    match *calls {
        Calls::More(Means { slow, others }) => {
            format!("It is called more often there: {} times against {}.", words::count(slow), words::count(others))
        }
        Calls::Absent { ranks, time } => {
            let (verb, ranks, time) =
                (if ranks == 1 { "does" } else { "do" }, words::count(ranks as f64), duration(time));
            format!("Of the other ranks, {ranks} {verb} not call it; those that do spend {time} there.")
        }
        Calls::Slower => "It is called equally often, so each call takes longer.".to_owned(),
    }
}

fn hosts(hosts: &Hosts) -> String {
    match hosts {
        Hosts::Exactly(hosts) => {
            let nodes = words::list(hosts.iter().copied().map(code), 3);
            format!("The slow ranks are exactly those on {nodes}, so the cause may be the machine.")
        }
        Hosts::Only(host) => format!("The slow work ran on {}.", code(host)),
    }
}

fn trace(waits: &Waits, check: &Check, who: &str) -> String {
    let lead = phrases::the_trace(waits);
    match check {
        Check::Agrees(late) => format!("{lead} agrees: {}.", phrases::who_is_late(late)),
        Check::Differs(late) => format!("{lead} points elsewhere: {}.", phrases::who_is_late(late)),
        Check::Diffuse(time) => format!(
            "{lead} singles out no rank: of the {} that a rank waits on average, {} are for {who} at work.",
            duration(waits.split.waiting_us()),
            duration(*time)
        ),
        Check::Blind(blind_spot) => phrases::unexplained(waits, blind_spot),
    }
}

fn contrast(Means { slow, others }: Means) -> String {
    let others = if others > 0.0 { duration(others) } else { "none".to_owned() };
    format!("{} against {others}", duration(slow))
}

fn located(names: &Names, id: TimerId) -> String {
    let timer = names.timer(id);
    let place = if timer.class.is_uncounted() { timer.short_place() } else { timer.place(str::to_owned) };
    code(&timer.name) + &place.map(|place| format!(" ({place})")).unwrap_or_default()
}
