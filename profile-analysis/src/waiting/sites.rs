//! Splits each MPI call site's time into waiting and transfer, by the size of its messages.
//!
//! Calls that are about as short as the shortest show what a transfer costs, and the rest of a longer call is waiting.
//! A rank that is always early never sees such a call, and so goes by those of the others.

use rtau_writer::calls::Kind;
use rtau_writer::names::CALLED_AT;
use rtau_writer::sort;
use serde::Serialize;

use super::tally::{Calls, SiteTally};
use crate::grouping::grouped;
use crate::{Origin, ROOT, Scope, Summary, TimerId};

/// How many times as long as another's a rank's shortest call can be without any waiting: on one node, and where some
/// ranks talk across the network and others do not.
const SPREAD: (f64, f64) = (2.0, 8.0);

/// In microseconds. No small message within one node takes longer every time.
const LOCAL_LATENCY: f64 = 8.0;

/// The calls from one line, or from one timer. The numbers are means over the ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Site<'a> {
    /// The MPI function.
    pub call: &'a str,
    /// The function that calls it.
    pub caller: &'a str,
    /// Its source file, or its binary if that has no lines.
    pub file: Option<&'a str>,
    /// That of the call. `None` without call stacks.
    pub line: Option<u32>,
    /// The two for a reader.
    #[serde(skip)]
    pub place: Option<String>,
    /// The rows of the call and of its caller.
    #[serde(skip)]
    pub rows: (TimerId, TimerId),
    /// What it can spend its time on.
    #[serde(skip)]
    pub kind: Kind,
    /// The sums over `sizes`, with the polling.
    #[serde(flatten)]
    pub all: Part,
    /// The part of the waiting that is in and between tests or probes that failed.
    pub polling_us: f64,
    /// The part of that which is in the calls.
    #[serde(skip)]
    pub in_polls_us: f64,
    /// The time in calls that take a message from any rank.
    #[serde(skip)]
    pub from_any_us: f64,
    /// In ascending order.
    pub sizes: Vec<Part>,
}

/// Some calls of a site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Part {
    /// How many there were.
    pub calls: f64,
    /// What they moved. A call that can wait also has the bytes of the transfers that were posted before it.
    pub bytes: f64,
    /// An estimate.
    pub waiting_us: f64,
    /// The rest of their time.
    pub transfer_us: f64,
}

impl Part {
    /// Waiting and transfer.
    pub fn time(&self) -> f64 {
        self.waiting_us + self.transfer_us
    }
}

impl std::iter::Sum for Part {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            calls: sum.calls + part.calls,
            bytes: sum.bytes + part.bytes,
            waiting_us: sum.waiting_us + part.waiting_us,
            transfer_us: sum.transfer_us + part.transfer_us,
        })
    }
}

/// Those of the main threads, or of the workers if these make the calls. The longest comes first.
pub fn of(summary: &Summary) -> Vec<Site<'_>> {
    let (names, ranks) = (&summary.names, summary.rank_count(Scope::All) as f64);
    let is_one_node = summary.places.iter().all(|place| place.host == summary.places[0].host);
    let site = |(rows @ (call, caller), tallies): ((TimerId, TimerId), Vec<&SiteTally>)| {
        let (call, caller) = (&*names.timer(call).name, names.timer(caller));
        let kind = Kind::of(call);
        let of_stacks = tallies
            .iter()
            .flat_map(|tally| grouped(tally.sizes.iter().map(|(&(size, speed), &calls)| (size, (speed, calls)))));
        let parts = grouped(of_stacks.map(|(size, calls)| (size, split(calls, kind, is_one_node, ranks))));
        let sizes: Vec<Part> = parts.into_iter().map(|(_, parts)| parts.into_iter().sum()).collect();
        let mean = |part: fn(&SiteTally) -> f64| tallies.iter().map(|tally| part(tally)).sum::<f64>() / ranks;
        let polling = Part {
            calls: mean(|it| it.polls),
            waiting_us: mean(|it| it.in_polls + it.between_polls),
            ..Part::default()
        };
        let has_line = caller.class.origin == Origin::CallSite;
        let function =
            caller.name.split_once(CALLED_AT).and_then(|(_, name)| name.strip_prefix('[')?.strip_suffix(']'));
        Site {
            call,
            caller: function.filter(|_| has_line).unwrap_or(&caller.name),
            file: caller.location.as_ref().map(|(file, _)| file.as_str()),
            line: caller.location.as_ref().map(|&(_, line)| line).filter(|&line| has_line && line != 0),
            place: caller.short_place().filter(|_| has_line),
            rows,
            kind,
            all: sizes.iter().copied().chain([polling]).sum(),
            polling_us: polling.waiting_us,
            in_polls_us: mean(|it| it.in_polls),
            from_any_us: mean(|it| it.from_any),
            sizes,
        }
    };
    let tallies = summary.ledgers().sites().into_iter().map(|(call, caller, tally)| ((call, caller), tally));
    let mut sites: Vec<_> = grouped(tallies).into_iter().map(site).collect();
    sort::largest_first(&mut sites, |site| site.all.time());
    sites
}

/// The calls of one size, in groups of ranks whose shortest calls are alike.
fn split(mut groups: Vec<(u32, Calls)>, kind: Kind, is_one_node: bool, ranks: f64) -> Part {
    let spread = if is_one_node || kind != Kind::Wait { SPREAD.0 } else { SPREAD.1 };
    sort::by_key(&mut groups, |&(speed, _)| speed);
    let (best, usual) =
        (groups[0].1, |calls: &Calls| (calls.quick_time / calls.quick_calls.max(1.0)).max(calls.shortest));
    let longest = |bytes: f64| kind.longest_transfer(bytes as u64) as f64 / 1000.0;
    let without_network = if is_one_node && kind == Kind::Wait { longest(0.0) - LOCAL_LATENCY } else { 0.0 };
    // The last rank to enter a rendezvous waits for nobody, however long it takes.
    let is_seen = kind == Kind::Rendezvous || best.shortest <= longest(best.bytes / best.calls) - without_network;
    let part = |(_, calls): &(u32, Calls)| {
        let transfer = match () {
            () if !kind.can_wait() => calls.time,
            () if !is_seen => 0.0,
            () if calls.shortest <= spread * best.shortest => calls.calls * usual(calls),
            () => calls.calls * usual(&best),
        };
        let transfer = transfer.min(calls.time);
        let [calls, bytes, waiting_us, transfer_us] =
            [calls.calls, calls.bytes, calls.time - transfer, transfer].map(|it| it / ranks);
        Part { calls, bytes, waiting_us, transfer_us }
    };
    groups.iter().map(part).sum()
}

impl Site<'_> {
    /// Whether it is called outside every timer, with no stack to tell where.
    pub fn lacks_caller(&self) -> bool {
        self.caller == ROOT
    }
}
