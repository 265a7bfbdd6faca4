//! What the time in MPI is down to, where the profiles have its sites and steps. Times are those of a mean rank.

use rtau_writer::calls::Kind;

use super::load::Load;
use crate::Summary;
use crate::waiting::blame::{self, Blame};
use crate::waiting::course::Rise;
use crate::waiting::sites::{self, Part, Site};
use crate::waiting::turns::{self, Turns};

/// The share of the run that must be lost to late work, beyond what the totals show.
pub const LATE_WORK: f64 = 0.1;
/// The same for small or for large messages. Every parallel program spends some time on those.
pub const MESSAGES: f64 = 0.15;
/// In bytes. A larger message is bound by bandwidth, and a smaller one by latency.
const LARGE: f64 = 16_384.0;
/// The share of the run that a dispatcher waits for at least, and its workers at most.
const DISPATCHER: (f64, f64) = (0.75, 0.25);
/// The share of the run that must be lost to taking turns.
const TURNS: f64 = 0.15;

pub struct Patterns<'a> {
    /// The longest first. Empty for files without them.
    pub sites: Vec<Site<'a>>,
    /// Ranks that wait for requests from any other, which hardly wait. In ascending order.
    pub dispatchers: Vec<u32>,
    /// The calls with small and with large messages at each of `sites`. Their time is what the size costs.
    pub small: Vec<Part>,
    pub large: Vec<Part>,
    /// All other waiting.
    pub waiting: f64,
    pub blame: Blame<'a>,
    pub turns: Option<Turns<'a>>,
    pub rise: Option<Rise>,
}

impl<'a> Patterns<'a> {
    pub fn of(summary: &'a Summary, load: &Load) -> Self {
        let sites = if load.work.len() > 1 { sites::of(summary) } else { Vec::new() };
        let dispatchers = dispatchers(summary, load);
        let is_idle = |site: &Site| !dispatchers.is_empty() && site.from_any_us > 0.5 * site.all.time();
        let parts = |is_large: bool| {
            let of_site = |site: &Site| {
                let is_message = matches!(site.kind, Kind::Post | Kind::Wait | Kind::Rendezvous) && !is_idle(site);
                let sizes =
                    site.sizes.iter().filter(|part| is_message && (part.bytes >= LARGE * part.calls) == is_large);
                sizes
                    .map(|&part| if is_large { Part { waiting_us: 0.0, ..part } } else { bound_by_latency(part) })
                    .sum()
            };
            sites.iter().map(of_site).collect::<Vec<Part>>()
        };
        let (small, large) = (parts(false), parts(true));
        let waiting = sites
            .iter()
            .zip(&small)
            .filter(|(site, _)| !is_idle(site))
            .map(|(site, small)| site.all.waiting_us - small.waiting_us)
            .sum();
        let blame = if sites.is_empty() { Blame::default() } else { blame::of(summary, waiting) };
        // A rank that runs ahead does all its waiting in one call at the end, however steady the cause.
        let most = sites.iter().max_by(|a, b| a.all.waiting_us.total_cmp(&b.all.waiting_us));
        let rise = summary.course.rise().filter(|_| most.is_some_and(|site| site.all.calls >= 4.0));
        let of_all = f64::min(waiting, load.communication());
        let may_take_turns = load.matters(of_all, TURNS) && dispatchers.is_empty();
        let turns = may_take_turns.then(|| turns::of(summary, &blame, of_all)).flatten();
        Self { sites, dispatchers, small, large, waiting, blame, turns, rise }
    }

    /// The waiting that no late work explains, as far as large transfers that take longer than others can.
    pub fn stragglers(&self, load: &Load) -> f64 {
        let cost = self.large.iter().map(Part::time).sum::<f64>().min(load.communication());
        let unexplained = (self.waiting - self.blame.explained).min(load.communication() - cost);
        // One rank's long transfer can hold up all the others. The quick ones differ too.
        let parts = self.sites.iter().flat_map(|site| &site.sizes).filter(|part| part.bytes >= LARGE * part.calls);
        let overruns =
            parts.filter(|part| part.waiting_us <= part.transfer_us).map(|part| part.waiting_us).sum::<f64>();
        let most = (cost / 4.0 + overruns * load.work.len() as f64).min(2.0 * cost);
        if load.matters(cost, MESSAGES) && self.turns.is_none() { unexplained.clamp(0.0, most) } else { 0.0 }
    }

    /// The site at which most of the waiting is polling.
    pub fn polling(&self) -> Option<&Site<'a>> {
        let site = self.sites.iter().max_by(|a, b| a.polling_us.total_cmp(&b.polling_us))?;
        (site.polling_us > 0.5 * self.waiting).then_some(site)
    }

    /// Whether late work or either kind of message has a finding of its own.
    pub fn has_main_cause(&self, load: &Load) -> bool {
        let costs = [&self.small, &self.large].map(|parts| parts.iter().map(Part::time).sum::<f64>());
        load.matters(self.blame.explained - load.imbalance(), LATE_WORK)
            || costs.iter().any(|&cost| load.matters(cost, MESSAGES))
    }

    /// The part of the explained waiting that is inside collective file calls.
    pub fn in_files(&self) -> f64 {
        let in_files = self.sites.iter().filter(|site| site.kind == Kind::SharedFile).map(|site| site.all.waiting_us);
        in_files.sum::<f64>().min(self.blame.explained)
    }

    /// What is left of the busiest rank's time in MPI, apart from files, after the late work and the messages' cost.
    pub fn unexplained(&self, load: &Load, file_time: f64) -> f64 {
        let of_turns = self.turns.as_ref().map_or(0.0, |turns| turns.waiting);
        let messages: f64 = self.small.iter().chain(&self.large).map(Part::time).sum();
        load.communication()
            - file_time
            - messages
            - self.stragglers(load)
            - (self.blame.explained - load.imbalance()).max(of_turns)
    }
}

/// Calls that hardly wait do so for each other's messages to arrive, so all their time is latency.
fn bound_by_latency(part: Part) -> Part {
    let is_short = part.waiting_us <= 2.0 * part.transfer_us;
    Part { waiting_us: if is_short { part.waiting_us } else { 0.0 }, ..part }
}

fn dispatchers(summary: &Summary, load: &Load) -> Vec<u32> {
    let (idle, others): (Vec<&crate::RankTimes>, Vec<_>) =
        summary.ranks.iter().partition(|times| times.from_any >= DISPATCHER.0 * load.run);
    let in_mpi = others.iter().map(|times| times.mpi).sum::<f64>() / others.len() as f64;
    let is_pattern = 2 * idle.len() <= others.len() && in_mpi <= DISPATCHER.1 * load.run;
    idle.iter().filter(|_| is_pattern).map(|times| times.rank).collect()
}
