//! The figures that head a report, for the terminal and the page alike.

use super::verdict::Verdict;
use crate::words::{self, duration, percent};

/// One figure of a run, ready to be shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    /// At most 20 columns.
    pub label: &'static str,
    /// With its unit.
    pub value: String,
    /// What it means. It can be empty.
    pub remark: String,
    /// For a fraction that is worth drawing.
    pub gauge: Option<Gauge>,
}

/// A fraction from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gauge {
    /// Neither good nor bad.
    Share(f64),
    /// The higher the better.
    Efficiency(f64),
}

const FIGURES: &[fn(&Verdict) -> Option<Figure>] = &[wall_time, untimed_part, paused, overhead, peak_memory, |it| {
    gauged("Time in MPI", Gauge::Share(it.efficiency.filter(|it| it.has_mpi)?.mpi_share), "mean over the ranks")
}];

impl Verdict {
    /// Those that the run has, in the order to show them.
    pub fn figures(&self) -> impl Iterator<Item = Figure> {
        let factors = self.efficiency.into_iter().flat_map(|all| all.factors(self.threads > self.ranks));
        let factors = factors.filter_map(|factor| gauged(factor.label, Gauge::Efficiency(factor.value), factor.remark));
        FIGURES.iter().filter_map(|figure| figure(self)).chain(factors)
    }
}

fn plain(label: &'static str, value: String, remark: impl Into<String>) -> Option<Figure> {
    Some(Figure { label, value, remark: remark.into(), gauge: None })
}

fn gauged(label: &'static str, gauge: Gauge, remark: &str) -> Option<Figure> {
    let (Gauge::Share(fraction) | Gauge::Efficiency(fraction)) = gauge;
    Some(Figure { label, value: percent(fraction), remark: remark.to_owned(), gauge: Some(gauge) })
}

fn wall_time(verdict: &Verdict) -> Option<Figure> {
    let apart = Some(verdict.left_out())
        .filter(|what| !what.is_empty() && verdict.wall_us.map(duration) != Some(duration(verdict.run_us)));
    let apart = apart.map(|what| format!("({} without {what})", duration(verdict.run_us)));
    plain("Wall time", duration(verdict.wall_us?), apart.unwrap_or_default())
}

fn untimed_part(verdict: &Verdict) -> Option<Figure> {
    let remark = "the profiler's own work, and what ran before and after the top timer";
    plain("Untimed part", duration(verdict.outside_us?), remark)
}

fn paused(verdict: &Verdict) -> Option<Figure> {
    plain("Paused", duration(verdict.paused_us), "neither work nor MPI").filter(|_| verdict.paused_us > 0.0)
}

fn overhead(verdict: &Verdict) -> Option<Figure> {
    let overhead = verdict.overhead.as_ref()?;
    let cost = duration(overhead.cost_us) + &verdict.overhead_basis();
    let calls = words::counted(overhead.calls as usize, "call");
    let whose = if verdict.threads > 1 { " on the thread with the most" } else { "" };
    let samples = if overhead.sampling_us.is_some() { " and the samples" } else { "" };
    let remark = format!("about {cost} for {calls}{samples}{whose}{}", overhead.omission());
    plain("Profiler overhead", percent(overhead.share), remark)
}

fn peak_memory(verdict: &Verdict) -> Option<Figure> {
    let peak = verdict.peak_memory?;
    plain("Peak memory", words::bytes(peak.max_bytes), peak.remark(verdict.ranks))
}
