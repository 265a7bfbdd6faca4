//! `rtau scaling`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use console::Style;
use rtau_analysis::compare::{Curve, Mode, Point, Scaling, Threads, TimerCurve};
use rtau_analysis::{Metric, words};
use rtau_writer::sort;
use serde::Serialize;

use super::comparing::{self, RunJson, threads_name, total_name, value_name};
use crate::exit::Outcome;
use crate::output;
use crate::plot::{self, Axis, Line, Plot, Scale};
use crate::shorten::shorten;
use crate::table::Table;
use crate::terminal::{self, write_paragraph};

const EXAMPLES: &str = "\
Examples:
  rtau scaling np1 np2 np4 np8            The same problem on more and more ranks
  rtau scaling --weak np*                 The same work for each rank
  rtau scaling np* --plot scaling.svg     With a plot

Runs with the same numbers of ranks and threads are repeats, and are averaged. If the threads of a rank
differ between runs, a run's size is the number of all its working threads.";

/// Show speed-up and efficiency over rank counts, and which timers stop scaling
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The runs, in any order: directories, files or DATABASE:TRIAL
    #[arg(value_name = "DIR", required = true)]
    paths: Vec<PathBuf>,
    /// The problem is the same in each run (the default)
    #[arg(long, conflicts_with = "weak")]
    strong: bool,
    /// The problem grows with the number of ranks
    #[arg(long)]
    weak: bool,
    /// Write an SVG plot to this file
    #[arg(short = 'o', long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    options: comparing::Options,
}

#[derive(Serialize)]
struct Document<'a> {
    metric: &'a str,
    unit: &'a str,
    runs: Vec<RunJson<'a>>,
    #[serde(flatten)]
    scaling: &'a Scaling,
}

pub fn run(args: &Args) -> Outcome {
    let runs = args.options.read(&args.paths)?;
    let scaling = Scaling::of(&runs, if args.weak { Mode::Weak } else { Mode::Strong }, args.options.measure())?;
    let (scaling, metric) = (&scaling, &runs[0].metric);
    let report = Report { scaling, metric, total_name: total_name(&runs[0]), options: &args.options };
    if let Some(path) = &args.plot {
        let svg = report.plot()?;
        output::write_to(path, |out| Ok(out.write_all(svg.as_bytes())?))?;
        if path.as_os_str() == "-" {
            return Ok(ExitCode::SUCCESS);
        }
    }
    let mut out = terminal::stdout();
    if args.options.json {
        let runs = comparing::runs_json(&runs);
        terminal::write_json(&mut out, &Document { metric: &metric.name, unit: metric.unit(), runs, scaling })?;
    } else {
        report.write(&mut out)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

struct Report<'a> {
    scaling: &'a Scaling,
    metric: &'a Metric,
    total_name: String,
    options: &'a comparing::Options,
}

impl Report<'_> {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        const MOST_NAMED: usize = 5;
        write_paragraph(out, "", &self.headline(), &Style::new().bold())?;
        let bottlenecks: Vec<_> = self.scaling.timers.iter().filter(|timer| timer.is_bottleneck).collect();
        if self.scaling.timers.iter().any(|timer| timer.estimated) {
            writeln!(
                out,
                "Timers marked [estimated] are not judged, but sampled functions are, beyond the error of their samples."
            )?;
        } else if bottlenecks.is_empty() {
            writeln!(out, "No timer that matters stops scaling.")?;
        }
        for timer in bottlenecks.into_iter().take(MOST_NAMED) {
            write_paragraph(out, "- ", &self.finding(timer), &Style::new())?;
        }
        self.write_totals(out)?;
        [Threads::Main, Threads::Workers].into_iter().try_for_each(|threads| self.write_timers(threads, out))
    }

    fn amount(&self, value: f64) -> String {
        words::amount(value, self.metric)
    }

    fn unit(&self) -> &'static str {
        if self.scaling.by_threads { "thread" } else { "rank" }
    }

    fn sized(&self, size: usize) -> String {
        words::counted(size, self.unit())
    }

    /// `64`, or `16×4` for ranks and threads.
    fn shape(&self, point: &Point) -> String {
        let threads = if self.scaling.by_threads { format!("×{}", point.threads) } else { String::new() };
        words::count(point.ranks as f64) + &threads
    }

    fn title(&self) -> String {
        let mode = if self.scaling.mode == Mode::Strong { "Strong" } else { "Weak" };
        let (first, last) = (self.scaling.total.first().size(), self.scaling.total.last().size());
        format!("{mode} scaling from {} to {}", words::count(first as f64), self.sized(last))
    }

    fn headline(&self) -> String {
        let last = self.scaling.total.last();
        format!("{}: speed-up {}, efficiency {}.", self.title(), speedup(last), efficiency(last))
    }

    fn finding(&self, TimerCurve { name, threads, curve, .. }: &TimerCurve) -> String {
        let (first, last) = (curve.first(), curve.last());
        let ranks = |count| self.sized(count);
        let subject = self.options.quoted(name) + threads_name(*threads, false);
        let at_last = format!("{} at {}", self.amount(last.value), ranks(last.size()));
        let excess = format!("{at_last}, {} more than ideal", self.amount(curve.lost));
        match curve.stops_after {
            _ if first.value == 0.0 => format!("{subject} takes nothing at {}, but {at_last}.", ranks(first.size())),
            Some(count) if count > first.size() => format!("{subject} stops scaling after {}: {excess}.", ranks(count)),
            _ => format!("{subject} does not scale: {excess}."),
        }
    }

    fn write_totals(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        write_paragraph(out, "", "The whole run, without MPI_Init and MPI_Finalize", &Style::new().bold())?;
        let shape = if self.scaling.by_threads { "ranks×threads" } else { "ranks" };
        let mut table = Table::new([shape, &self.total_name, "speed-up", "efficiency", "runs"]);
        for point in &self.scaling.total.points {
            let figures = [self.shape(point), self.amount(point.value), speedup(point), efficiency(point)];
            table.row(figures, &point.runs.to_string());
        }
        table.write(out)
    }

    fn write_timers(&self, threads: Threads, out: &mut impl Write) -> io::Result<()> {
        // More columns of efficiency would leave no room for the names.
        const MOST_STEPS: usize = 4;
        let timers =
            self.by_weight(|timer| timer.threads == threads && (self.options.all || self.share(timer) >= 0.001));
        if timers.is_empty() {
            return Ok(());
        }
        let has_workers = self.scaling.timers.iter().any(|timer| timer.threads == Threads::Workers);
        let is_mean = self.scaling.by_threads && threads == Threads::Workers;
        let threads = if is_mean { " of the mean worker thread" } else { threads_name(threads, has_workers) };
        let value = value_name(self.scaling.measure, self.metric);
        writeln!(out)?;
        write_paragraph(
            out,
            "",
            &format!("Timers: {value}{threads}, on the rank with the most"),
            &Style::new().bold(),
        )?;

        let total = &self.scaling.total;
        let ends = [total.first(), total.last()].map(|point| self.sized(point.size()));
        let first_step = if self.options.all { 1 } else { total.points.len().saturating_sub(MOST_STEPS).max(1) };
        let steps = total.points[first_step..].iter().map(|point| format!("eff. {}", self.shape(point)));
        let mut table = Table::new(ends.into_iter().chain(["speed-up".into()]).chain(steps).chain(["timer".into()]));
        for TimerCurve { name, curve, estimated, .. } in timers.iter().take(self.options.row_limit()) {
            let ends = [self.amount(curve.first().value), self.amount(curve.last().value), speedup(curve.last())];
            let label = format!("{}{}", self.options.label(name), if *estimated { " [estimated]" } else { "" });
            table.row(ends.into_iter().chain(curve.points[first_step..].iter().map(efficiency)), &label);
        }
        table.write(out)?;
        self.options.write_left_out(timers.len(), out)
    }

    /// A timer's largest share of any run.
    fn share(&self, timer: &TimerCurve) -> f64 {
        timer.curve.points.iter().zip(&self.scaling.total.points).map(|(a, b)| a.value / b.value).fold(0.0, f64::max)
    }

    /// The bottlenecks by their loss, and then the others by their share.
    fn by_weight(&self, is_wanted: impl Fn(&&TimerCurve) -> bool) -> Vec<&TimerCurve> {
        let weight = |timer: &&TimerCurve| if timer.is_bottleneck { f64::INFINITY } else { self.share(timer) };
        let mut timers: Vec<_> = self.scaling.timers.iter().filter(is_wanted).collect();
        sort::largest_first(&mut timers, weight);
        timers
    }

    /// Speed-up hides a timer that the smallest run lacks, and how much each one matters, so the values are plotted too.
    fn plot(&self) -> Result<String> {
        let total = &self.scaling.total;
        let timers = self.by_weight(|timer| self.share(timer) >= 0.01);
        let label = |timer: &TimerCurve| {
            let suffix = if timer.threads == Threads::Workers { " (workers)" } else { "" };
            shorten(&terminal::plain(&timer.name), plot::LABEL_WIDTH - suffix.len()) + suffix
        };
        let timers = timers.into_iter().take(plot::DISTINCT_LINES - 1).map(|timer| (label(timer), &timer.curve));
        let curves: Vec<(String, &Curve)> = [("whole run".to_owned(), total)].into_iter().chain(timers).collect();
        let lines = |ideal: &dyn Fn(f64) -> f64, y: fn(&Point) -> Option<f64>| {
            let growth = |point: &Point| point.size() as f64 / total.first().size() as f64;
            let points = total.points.iter().map(|point| (point.size() as f64, ideal(growth(point)))).collect();
            let measured = curves.iter().map(|(label, curve)| {
                let points = curve.points.iter().filter_map(|point| Some((point.size() as f64, y(point)?))).collect();
                Line { label: label.clone(), points, is_reference: false }
            });
            measured.chain([Line { label: "ideal".to_owned(), points, is_reference: true }]).collect()
        };

        let value_label = terminal::plain(&words::capitalised(&value_name(self.scaling.measure, self.metric)));
        let format = if self.metric.is_time() { words::duration } else { words::count };
        let values = Axis { label: &value_label, scale: Scale::Logarithmic, format };
        let start = total.first().value;
        let panels = if self.scaling.mode == Mode::Strong {
            let speedups = Axis { label: "Speed-up", scale: Scale::Logarithmic, format: words::number };
            vec![
                (speedups, lines(&|growth| growth, |point| point.speedup)),
                (values, lines(&|growth| start / growth, |point| Some(point.value))),
            ]
        } else {
            let efficiencies = Axis { label: "Efficiency", scale: Scale::Linear, format: words::percent };
            vec![
                (efficiencies, lines(&|_| 1.0, |point| point.efficiency)),
                (values, lines(&|_| start, |point| Some(point.value))),
            ]
        };
        let x = Axis {
            label: if self.scaling.by_threads { "Threads" } else { "Ranks" },
            scale: Scale::LogarithmicAtPoints,
            format: words::count,
        };
        Plot { title: &self.title(), x, panels, marks: Vec::new() }.svg()
    }
}

fn speedup(point: &Point) -> String {
    point.speedup.map_or("-".to_owned(), |speedup| format!("{speedup:.2}"))
}

fn efficiency(point: &Point) -> String {
    point.efficiency.map_or("-".to_owned(), words::percent)
}
