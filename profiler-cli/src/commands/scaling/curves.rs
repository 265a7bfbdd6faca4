//! A scaling study as curves, in a plot or on a page.

use anyhow::Result;
use rtau_analysis::compare::{Curve, Mode, Point, Run, Threads, TimerCurve};
use rtau_analysis::words;
use serde_json::{Value, json};

use super::text::Report;
use crate::commands::comparing::{self, value_name};
use crate::page::{self, Blocks, Privacy};
use crate::plot::{self, Axis, Line, Plot, Scale};
use crate::shorten::shorten;
use crate::terminal;

impl Report<'_> {
    pub fn page(&self, runs: &[Run]) -> Result<Value> {
        let [mut answer, mut tables] =
            [("answer", "Answer"), ("changes", "Tables")].map(|(id, label)| Blocks::new(id, label, Privacy::Guarded));
        self.write_answer(&mut answer)?;
        comparing::write_caveats(runs, &mut answer)?;
        self.write_tables(&mut tables)?;
        let mut data = page::data("scaling", &self.title(), &comparing::names(runs), vec![answer, tables]);
        data["unit"] = json!({"is_time": self.metric.is_time(), "is_bytes": self.metric.is_bytes()});
        data["sizes"] =
            self.scaling.total.points.iter().map(|point| json!([point.size(), self.shape(point)])).collect();
        data["axis"] = json!(if self.scaling.by_threads { "Ranks × threads" } else { "Ranks" });
        data["panels"] = self.plot(|plot| {
            let line = |line: &Line| json!({"label": Privacy::Guarded.text(&line.label), "is_reference": line.is_reference, "points": line.points});
            let panel = |(y, lines): &(Axis, Vec<Line>)| json!({"label": y.label, "is_linear": y.scale == Scale::Linear, "lines": Value::from_iter(lines.iter().map(line))});
            plot.panels.iter().map(panel).collect()
        });
        Ok(data)
    }

    /// Speed-up hides a timer that the smallest run lacks, and how much each one matters, so the values are plotted too.
    pub fn plot<T>(&self, draw: impl FnOnce(Plot) -> T) -> T {
        let total = &self.scaling.total;
        let timers = self.by_weight(|timer| self.share(timer) >= 0.01);
        let label = |timer: &TimerCurve| {
            let suffix = if timer.threads == Threads::Workers { " (workers)" } else { "" };
            shorten(&terminal::plain(self.options.label(&timer.name)), plot::LABEL_WIDTH - suffix.len()) + suffix
        };
        let timers = timers.into_iter().take(plot::DISTINCT_LINES - 1).map(|it| (label(it), &it.curve, it.is_mpi));
        let curves: Vec<(String, &Curve, bool)> =
            [("whole run".to_owned(), total, false)].into_iter().chain(timers).collect();
        // An MPI call's speed-up is often near 0, and would flatten the other lines.
        let lines = |ideal: &dyn Fn(f64) -> f64, y: fn(&Point) -> Option<f64>, has_mpi: bool| {
            let growth = |point: &Point| point.size() as f64 / total.first().size() as f64;
            let points = total.points.iter().map(|point| (point.size() as f64, ideal(growth(point)))).collect();
            let measured = curves.iter().map(|(label, curve, is_mpi)| {
                let points = curve
                    .points
                    .iter()
                    .filter(|_| has_mpi || !is_mpi)
                    .filter_map(|point| Some((point.size() as f64, y(point)?)))
                    .collect();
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
                (speedups, lines(&|growth| growth, |point| point.speedup, false)),
                (values, lines(&|growth| start / growth, |point| Some(point.value), true)),
            ]
        } else {
            let efficiencies = Axis { label: "Efficiency", scale: Scale::Linear, format: words::percent };
            vec![
                (efficiencies, lines(&|_| 1.0, |point| point.efficiency, false)),
                (values, lines(&|_| start, |point| Some(point.value), true)),
            ]
        };
        let x = Axis {
            label: if self.scaling.by_threads { "Threads" } else { "Ranks" },
            scale: Scale::LogarithmicAtPoints,
            format: words::count,
        };
        draw(Plot { title: &self.title(), x, panels, marks: Vec::new() })
    }
}
