//! The functions and lines in which samples fell. They stand apart from the timers, whose time they repeat.

use std::io;
use std::path::Path;

use rtau_analysis::hotspots::{Function, Hotspots, Weight};
use rtau_analysis::{Metric, ROOT, words};
use serde::Serialize;

use super::Section;
use super::run::{Run, Threads};
use crate::labels::OUTSIDE_TIMERS;
use crate::sheet::Sheet;
use crate::table::Table;

pub const NONE: &str =
    "these profiles have no samples; use `rtau run` or TAU_SAMPLING=1, on a run that computes for long enough";
/// Unless all is asked for, the tree leaves out what has less than this share of the samples.
const SMALLEST_SHARE: f64 = 0.01;

pub struct Samples<'a> {
    run: &'a Run<'a>,
    metric: &'a Metric,
    groups: Vec<Group>,
}

#[derive(Serialize)]
struct Group {
    threads: &'static str,
    #[serde(flatten)]
    hotspots: Hotspots,
    #[serde(skip)]
    whose: String,
}

impl<'a> Samples<'a> {
    /// `None` if there are no samples.
    pub fn new(run: &'a Run) -> Option<Self> {
        // TAU reads every metric at each sample.
        let metric = if run.is_rtaus { 0 } else { run.metric };
        let group = |Threads { threads, scope, whose, .. }| {
            let mut hotspots = Hotspots::of(&run.summary, scope, metric)?;
            let is_wanted = |function: &Function| run.args.passes_filter(&function.name);
            hotspots.functions.retain(is_wanted);
            hotspots.timers.retain_mut(|context| {
                run.args.passes_filter(&context.timer) || {
                    context.functions.retain(is_wanted);
                    !context.functions.is_empty()
                }
            });
            Some(Group { threads, hotspots, whose })
        };
        let groups: Vec<_> = run.thread_groups().into_iter().filter_map(group).collect();
        (!groups.is_empty()).then(|| Self { run, metric: &run.summary.metrics[metric], groups })
    }

    fn write_group(&self, Group { hotspots, whose, .. }: &Group, out: &mut dyn Sheet) -> io::Result<()> {
        let what = match &hotspots.event {
            Some(event) => event,
            None if self.run.is_rtaus => "CPU time",
            None if self.metric.is_wall_clock() => "time",
            None => &self.metric.name,
        };
        let mean = if self.run.has_several_ranks() { "mean " } else { "" };
        out.title("Samples", &format!("estimated {mean}{what} {whose}; not to be added to the timers"))?;
        let is_tree = self.run.args.view.samples;
        let mut rows = if is_tree { tree(hotspots) } else { hotspots.functions.iter().map(brief).collect() };
        let all = rows.len();
        if is_tree && !self.run.args.wants_everything() && self.run.args.filter.is_none() {
            // Where no function stands out, the heaviest are still worth seeing.
            let heaviest = hotspots.functions.first().map_or(0.0, |function| function.weight.estimate);
            let least = (SMALLEST_SHARE * hotspots.weight.estimate).min(heaviest / 2.0);
            rows.retain(|row| row.weight.estimate >= least);
        }
        self.run.args.limit(&mut rows, if is_tree { usize::MAX } else { 5 });
        let left_out = all - rows.len();
        if rows.is_empty() {
            let none =
                if self.run.args.filter.is_some() { "No function matches the filter." } else { "None outside MPI." };
            return out.remark(none);
        }
        let mut table = Table::new(["share", "estimate", "samples", if is_tree { "where" } else { "function" }]);
        for Row { weight, depth, label } in rows {
            let amount = match hotspots.event {
                Some(_) => words::count(weight.estimate),
                None => words::amount(weight.estimate, self.metric),
            };
            let share = if hotspots.weight.estimate > 0.0 { weight.estimate / hotspots.weight.estimate } else { 0.0 };
            let figures = [words::percent(share), format!("~{amount}"), words::count(weight.samples)];
            table.tree_row(figures, &"  ".repeat(depth), &label);
        }
        out.table(&table)?;
        match is_tree {
            true => out.left_out(left_out, "more row"),
            false => out.remark("--samples lists the functions and lines under each timer."),
        }
    }
}

fn tree(hotspots: &Hotspots) -> Vec<Row> {
    let mut rows = Vec::new();
    for context in hotspots.timers.iter().filter(|context| !context.functions.is_empty()) {
        let label = if context.timer == ROOT { OUTSIDE_TIMERS } else { &context.timer };
        rows.push(Row { weight: context.weight, depth: 0, label: label.to_owned() });
        add_functions(&mut rows, &context.functions, 1);
    }
    // Without call paths, no function is known to be under a timer.
    if rows.is_empty() {
        add_functions(&mut rows, &hotspots.functions, 0);
    }
    rows
}

struct Row {
    weight: Weight,
    depth: usize,
    label: String,
}

fn file_name(function: &Function) -> Option<std::path::Display<'_>> {
    Some(Path::new(Path::new(function.file.as_ref()?).file_name()?).display())
}

/// A function with its hottest line.
fn brief(function: &Function) -> Row {
    let line = function.lines.first().map(|hottest| format!(":{}", hottest.line)).unwrap_or_default();
    let place = file_name(function).map(|file| format!(" [{file}{line}]")).unwrap_or_default();
    Row { weight: function.weight, depth: 0, label: format!("{}{place}", function.name) }
}

fn add_functions(rows: &mut Vec<Row>, functions: &[Function], depth: usize) {
    for function in functions {
        let Some(file) = file_name(function).filter(|_| function.lines.len() > 1) else {
            rows.push(Row { depth, ..brief(function) });
            continue;
        };
        rows.push(Row { weight: function.weight, depth, label: function.name.clone() });
        for line in &function.lines {
            rows.push(Row { weight: line.weight, depth: depth + 1, label: format!("{file}:{}", line.line) });
        }
    }
}

impl Section for Samples<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        super::write_each(out, &self.groups, |group, out| self.write_group(group, out))
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("samples", Box::new(&self.groups))
    }
}
