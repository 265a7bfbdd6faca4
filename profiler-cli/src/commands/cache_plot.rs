//! `rtau cache-plot`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use console::Style;
use rtau_analysis::{Scope, Summary, words};
use rtau_writer::sort;

use crate::exit::Outcome;
use crate::input::Input;
use crate::plot::{Axis, Line, Mark, Plot, Scale};
use crate::table::Table;
use crate::{output, terminal};

const EXAMPLES: &str = "\
Example:
  TAU_METRICS=cache,CPU_TIME cache-sweep && rtau cache-plot -o caches.svg";

/// The metrics that count misses, and their labels.
const MISSES: [(&str, &str); 8] = [
    ("PAPI_L1_DCM", "L1 misses"),
    ("PAPI_L2_TCM", "L2 misses"),
    ("PAPI_L2_DCM", "L2 data misses"),
    ("PAPI_L3_TCM", "L3 misses"),
    ("PAPI_TLB_DM", "TLB misses"),
    ("L1-dcache-load-misses", "L1 load misses"),
    ("LLC-load-misses", "LLC load misses"),
    ("cache-misses", "cache-misses"),
];

/// Plot time and misses per access against buffer size, from a run of the cache-sweep example
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The SVG file to write
    #[arg(short, long, value_name = "FILE", default_value = "cache-sweep.svg")]
    output: PathBuf,
}

/// Bytes, and a value per access.
type Curve = Vec<(f64, f64)>;

struct Sweep {
    nanoseconds: Curve,
    misses: Vec<(&'static str, Curve)>,
    /// Names and bytes, as the system that ran the sweep reported them.
    caches: Vec<(String, f64)>,
}

/// Where the time per access jumps.
#[derive(Debug, PartialEq)]
struct Step {
    /// The last size before the steepest rise.
    bytes: f64,
    before: f64,
    after: f64,
}

pub fn run(args: &Args) -> Outcome {
    let mut source = args.input.open()?;
    let summary = Summary::read(&mut source)?;
    let sweep =
        Sweep::of(&summary).with_context(|| format!("{} holds no run of cache-sweep", source.path().display()))?;
    let steps = steps(&sweep.nanoseconds);
    let svg = sweep.plot(&steps).svg()?;
    output::write_to(&args.output, |out| Ok(out.write_all(svg.as_bytes())?))?;
    terminal::warn_of(&summary.caveats);
    if args.output.as_os_str() != "-" {
        let mut out = terminal::stdout();
        sweep.write_steps(&mut out, &steps)?;
        let what = if sweep.misses.is_empty() {
            "It shows time alone: the run counted no misses, which takes a PMU and TAU_METRICS=cache."
        } else {
            "It shows time and misses."
        };
        terminal::write_paragraph(&mut out, "", &format!("Wrote {}. {what}", args.output.display()), &Style::new())?;
        out.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Sweep {
    fn of(summary: &Summary) -> Result<Self> {
        let accesses = summary.metadata.number::<u32>("Accesses per walk");
        let accesses = accesses.filter(|&count| count > 0).context("its metadata lacks `Accesses per walk`")?;
        let curve = |metric, unit: f64| {
            let points = summary.timers(Scope::Main, metric).filter_map(|(id, row)| {
                let bytes = summary.names.timer(id).name.strip_prefix("walk ")?.strip_suffix(" bytes")?;
                let per_access = unit * row.exclusive.sum / (row.calls.sum * f64::from(accesses));
                let is_known = per_access.is_finite() && summary.counts.share(id, metric) > 0.0;
                is_known.then_some((bytes.parse::<u64>().ok()? as f64, per_access))
            });
            let mut points: Curve = points.collect();
            sort::by(&mut points, |a, b| a.0.total_cmp(&b.0));
            points
        };
        let index = |name| summary.metrics.iter().position(|metric| metric.name == name);
        // CPU time leaves out other processes' turns on a busy machine.
        let nanoseconds = curve(index(rtau_perf::THREAD_CPU_TIME).unwrap_or(0), 1e3);
        ensure!(summary.has_wall_time() && !nanoseconds.is_empty(), "no timer `walk N bytes` has a time");
        let misses = MISSES.iter().filter_map(|&(name, label)| Some((label, curve(index(name)?, 1.0)))).collect();
        let cache = |(key, bytes): (String, String)| {
            Some((key.strip_prefix("Bytes of cache ")?.to_owned(), bytes.parse::<u64>().ok()? as f64))
        };
        let caches = summary.metadata.with_prefix("Bytes of cache ").into_iter().filter_map(cache).collect();
        Ok(Self { nanoseconds, misses, caches })
    }

    fn plot(&self, steps: &[Step]) -> Plot<'static> {
        let curves =
            || [("time", &self.nanoseconds)].into_iter().chain(self.misses.iter().map(|(label, it)| (*label, it)));
        // Both panels list every line, so that one legend serves them.
        let lines = |is_time: bool| {
            let line = |(index, (label, curve)): (usize, (&str, &Curve))| {
                let points = if (index == 0) == is_time { curve.clone() } else { Vec::new() };
                Line { label: label.to_owned(), points, is_reference: false }
            };
            curves().enumerate().map(line).collect()
        };
        let axis = |label, scale| Axis { label, scale, format: words::number };
        let mut panels = vec![(axis("nanoseconds per access", Scale::Logarithmic), lines(true))];
        panels.extend((!self.misses.is_empty()).then(|| (axis("misses per access", Scale::Linear), lines(false))));
        let caches = self.caches.iter().map(|(name, bytes)| (format!("{name} {}", size(*bytes)), *bytes, true));
        let steps = steps.iter().map(|step| (format!("step {}", size(step.bytes)), step.bytes, false));
        Plot {
            title: if self.misses.is_empty() {
                "Cache sweep: time alone, as no misses were counted"
            } else {
                "Cache sweep"
            },
            x: Axis { label: "buffer size", scale: Scale::LogarithmicAtPoints, format: size },
            marks: caches.chain(steps).map(|(label, x, is_reference)| Mark { label, x, is_reference }).collect(),
            panels,
        }
    }

    fn write_steps(&self, out: &mut impl Write, steps: &[Step]) -> io::Result<()> {
        /// A cache that is shared or that holds other data too acts smaller than it is.
        const NEAR: f64 = 4.0;
        if steps.is_empty() {
            return writeln!(out, "The time per access has no step.");
        }
        let mut table = Table::new(["step after", "from", "to", "nearest cache that the system reports"]);
        for step in steps {
            let distance = |(_, bytes): &&(String, f64)| (bytes / step.bytes).max(step.bytes / bytes);
            let near = self.caches.iter().filter(|cache| distance(cache) <= NEAR);
            let nearest = near.min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let cache = nearest.map_or("none".to_owned(), |(name, bytes)| format!("{name}, {}", size(*bytes)));
            table
                .row([size(step.bytes), words::duration(step.before / 1e3), words::duration(step.after / 1e3)], &cache);
        }
        table.write(out)
    }
}

/// Caches are sold in binary units.
fn size(bytes: f64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")].map(|(power, unit)| (2_f64.powi(power), unit));
    let (factor, unit) = units.into_iter().find(|&(factor, _)| bytes >= factor).unwrap_or((1.0, "B"));
    format!("{} {unit}", words::number(bytes / factor))
}

/// Each stretch of sizes over which the time keeps rising, if it rises far enough in all.
fn steps(times: &[(f64, f64)]) -> Vec<Step> {
    const RISING: f64 = 1.25;
    const STEP: f64 = 1.5;
    // A larger buffer is never really faster, so a time above a later one was disturbed.
    let mut times = times.to_vec();
    (1..times.len()).rev().for_each(|at| times[at - 1].1 = times[at - 1].1.min(times[at].1));
    let step = |stretch: &[(f64, f64)]| {
        let steepest = stretch.windows(2).max_by(|a, b| (a[1].1 / a[0].1).total_cmp(&(b[1].1 / b[0].1)))?;
        let (before, after) = (stretch[0].1, stretch[stretch.len() - 1].1);
        (after >= STEP * before).then_some(Step { bytes: steepest[0].0, before, after })
    };
    times.chunk_by(|smaller, larger| larger.1 > RISING * smaller.1).filter_map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_lasting_rises_and_not_spikes_or_drift() {
        let times = [1.0, 1.0, 9.0, 1.0, 4.0, 4.2, 4.6, 6.0, 20.0, 30.0, 31.0, 40.0];
        let curve: Curve = (1..).map(f64::from).zip(times).collect();
        let expected = [Step { bytes: 4.0, before: 1.0, after: 4.0 }, Step { bytes: 8.0, before: 4.6, after: 30.0 }];
        assert_eq!(steps(&curve), expected);
    }
}
