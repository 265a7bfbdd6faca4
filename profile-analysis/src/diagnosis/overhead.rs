//! How far the profiler changed the run, and what to do about it.

use serde::Serialize;

use super::evidence::Evidence;
use crate::overhead::Rule;
use crate::words::{self, code, duration, percent};

/// The share of the run from which the cost can change a conclusion.
const THRESHOLD: f64 = 0.05;
/// A function is named if it has this share of the calls of the hottest.
const NOTABLE: f64 = 0.1;

/// What measuring cost the thread that it cost the most.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overhead {
    /// In all.
    pub cost_us: f64,
    /// As a fraction of the run and [`outside_us`](crate::Verdict::outside_us) together, since the cost falls in both.
    pub share: f64,
    /// The part of `cost_us` for taking samples and stacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampling_us: Option<f64>,
    /// For one timed call.
    pub timer_cost_ns: f64,
    /// All of that thread's calls.
    pub calls: f64,
    /// Those that the throttle only counted.
    pub untimed_calls: f64,
    /// With `RTAU_KERNEL`, the most that any thread had. What recording them cost is in none of these figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel_events: Option<f64>,
    /// The most that any thread spent in writing its trace, which is in none of these figures either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flush_us: Option<f64>,
    /// The functions to exclude, the most called first. Empty if the cost does not matter.
    pub exclude: Vec<String>,
}

/// The cost, and a note with advice if it matters.
pub(super) fn assess(Evidence { summary, load, kernel, .. }: &Evidence) -> Option<(Overhead, Option<String>)> {
    let cost = summary.cost.filter(|_| load.run > 0.0)?;
    let share = (cost.us / load.gross_run).min(1.0);
    // The first stacks cost a few milliseconds in any run.
    let is_sampling = cost.sampling_us > 0.5 * cost.us;
    let matters = load.matters(cost.us, THRESHOLD) && !(is_sampling && cost.sampling_us < 100_000.0);
    let mut tiny = if matters { Rule { min_calls: 1, ..Rule::DEFAULT }.pick(summary) } else { Vec::new() };
    let least = tiny.first().map_or(0.0, |hottest| NOTABLE * hottest.calls.max(cost.calls * NOTABLE));
    tiny.retain(|function| function.calls >= least);

    let remedy = match tiny.last() {
        None if is_sampling => "Raise TAU_EBS_PERIOD, or set TAU_EBS_UNWIND=0.".to_owned(),
        None => "No short function stands out; time fewer functions, or count fewer metrics.".to_owned(),
        Some(coolest) => {
            let is_default = coolest.calls >= Rule::DEFAULT.min_calls as f64;
            let limit = if is_default { String::new() } else { format!(" --min-calls {}", coolest.calls.floor()) };
            format!(
                "Exclude {}: run `rtau select{limit} -o select.tau` on these profiles, then the program with \
                 `TAU_SELECT_FILE=select.tau`.",
                words::list(tiny.iter().map(|function| code(function.name)), 3)
            )
        }
    };
    let whole = if load.notable_outside().is_some() { duration(load.gross_run) } else { "the run".to_owned() };
    let text = format!(
        "Measuring took about {}, {} of {whole}, which inflates short functions and their callers. {remedy}",
        duration(cost.us),
        percent(share)
    );
    let overhead = Overhead {
        cost_us: cost.us,
        share,
        sampling_us: Some(cost.sampling_us).filter(|&time| time > 0.0),
        timer_cost_ns: cost.timer_ns,
        calls: cost.calls,
        untimed_calls: cost.untimed_calls,
        kernel_events: kernel.as_ref().map(|times| times.most_events),
        flush_us: Some(load.flushes.max).filter(|&time| time > 0.0),
        exclude: tiny.iter().map(|function| function.name.to_owned()).collect(),
    };
    Some((overhead, matters.then_some(text)))
}

impl Overhead {
    /// What to say after the cost, from its comma on. Empty without a trace and the kernel's time.
    pub fn omission(&self) -> String {
        let flushes = self.flush_us.map(|time| format!("{} of writing the trace", duration(time)));
        let events = self.kernel_events.filter(|&events| events > 0.0);
        let events = events.map(|events| format!("{} kernel events", words::count(events)));
        let omitted = words::list(flushes.into_iter().chain(events), 2);
        if omitted.is_empty() { omitted } else { format!(", not counting {omitted}") }
    }
}
