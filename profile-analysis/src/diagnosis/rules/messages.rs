//! The cost of the messages themselves: the latency of many small ones, or the bandwidth of large ones.

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::patterns::MESSAGES;
use crate::diagnosis::phrases;
use crate::waiting::sites::{Part, Site};
use crate::words::{self, bytes, duration, percent};

/// A site with this share of their cost is named.
const NOTABLE: f64 = 0.15;

pub(super) struct Messages<'a> {
    are_large: bool,
    saving: f64,
    /// The part of it that is waiting for transfers which take longer.
    stragglers: f64,
    /// The longest first. Never empty.
    sites: Vec<(&'a Site<'a>, Part)>,
}

pub(super) mod latency {
    pub(in super::super) fn find<'a>(evidence: &'a super::Evidence) -> Option<super::Messages<'a>> {
        super::find(evidence, false)
    }
}

pub(super) mod bandwidth {
    pub(in super::super) fn find<'a>(evidence: &'a super::Evidence) -> Option<super::Messages<'a>> {
        super::find(evidence, true)
    }
}

fn find<'a>(Evidence { patterns, load, .. }: &'a Evidence, are_large: bool) -> Option<Messages<'a>> {
    let parts = if are_large { &patterns.large } else { &patterns.small };
    let all: f64 = parts.iter().map(Part::time).sum();
    // Ranks that would have waited anyway lose nothing by it.
    let saving = Some(all.min(load.communication())).filter(|&saving| load.matters(saving, MESSAGES))?;
    let stragglers = if are_large { patterns.stragglers(load) } else { 0.0 };
    let mut sites: Vec<_> = patterns.sites.iter().zip(parts.iter().copied()).collect();
    rtau_writer::sort::largest_first(&mut sites, |(_, part)| part.time());
    sites.truncate(sites.partition_point(|(_, part)| part.time() >= NOTABLE * all).clamp(1, 3));
    Some(Messages { are_large, saving: saving + stragglers, stragglers, sites })
}

impl Claim for Messages<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.sites[0].0.rows.0))
    }

    fn words(&self, Evidence { load, .. }: &Evidence) -> Words {
        let (bound, messages, advice) = match self.are_large {
            true => (
                "bandwidth",
                "large messages",
                "Send less, keep ranks that exchange much on one node, or overlap the transfer with work.",
            ),
            false => {
                ("latency", "many small messages", "Gather them into fewer, larger ones, or communicate less often.")
            }
        };
        let describe = |(site, part): &(&Site, Part)| {
            let (calls, size, each) =
                (words::count(part.calls), bytes(part.bytes / part.calls), duration(part.time() / part.calls));
            let rate = match self.are_large {
                true => format!("{}/s", bytes(1e6 * part.bytes / part.time())),
                false => format!("{} calls/s of the run", words::count((1e6 * part.calls / load.run).round())),
            };
            format!(
                "On average a rank spends {} in {}: {calls} calls that each move {size} in {each}, at {rate}.",
                duration(part.time()),
                phrases::site(site)
            )
        };
        let cost = self.saving - self.stragglers;
        let (time, share) = (duration(cost), percent(cost / load.run));
        let stragglers = (self.stragglers >= NOTABLE * cost).then(|| {
            format!(
                "Another {} is waiting that no late work explains, as when some transfers take longer than others.",
                duration(self.stragglers)
            )
        });
        Words {
            headline: format!("Bound by {bound}: {messages} cost {time}, {share} of the run."),
            details: self.sites.iter().map(describe).chain(stragglers).chain([advice.to_owned()]).collect(),
            gist: Some(format!(
                "The ranks spend {share} of the run on {messages}, most of all in {}.",
                phrases::site(self.sites[0].0)
            )),
        }
    }
}
