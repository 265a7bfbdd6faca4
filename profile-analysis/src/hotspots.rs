//! The functions and lines in which samples fell, from the `[SAMPLE]` and `[CONTEXT]` rows of rtau and of TAU.

use foldhash::HashMap;
use rtau_writer::names::{CONTEXT_MARK, SAMPLE_MARK};
use rtau_writer::sort;
use serde::Serialize;

use crate::grouping::{grouped, summed};
use crate::{CallTree, Origin, Paradigm, RowSummary, Scope, Summary, TimerId, TimerName, keys};

/// Some samples, as a mean over the ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Weight {
    /// How many there were.
    pub samples: f64,
    /// What they stand for: events if there is a [`Hotspots::event`], and else the metric.
    pub estimate: f64,
}

impl std::ops::AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.estimate += other.estimate;
    }
}

impl std::ops::Sub for Weight {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { samples: self.samples - other.samples, estimate: self.estimate - other.estimate }
    }
}

/// The samples in one line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Line {
    /// Counted from 1.
    pub line: u32,
    /// Its samples.
    #[serde(flatten)]
    pub weight: Weight,
}

/// The samples in one function.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Function {
    /// Without the mark and the location.
    pub name: String,
    /// The source file, or the binary if it has no line numbers.
    pub file: Option<String>,
    /// Its samples.
    #[serde(flatten)]
    pub weight: Weight,
    /// The heaviest first.
    pub lines: Vec<Line>,
}

/// The samples that fell while one timer was the innermost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Context {
    /// The timer's name.
    pub timer: String,
    /// Its samples.
    #[serde(flatten)]
    pub weight: Weight,
    /// The heaviest first. Empty in a profile without call paths.
    pub functions: Vec<Function>,
}

/// All samples of some threads while they ran. They repeat a part of what the timers measured, and must never be added to that.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hotspots {
    /// What the samples were taken by, unless that was time.
    pub event: Option<String>,
    /// All samples together.
    #[serde(flatten)]
    pub weight: Weight,
    /// Whatever timer was open, but for MPI calls in rtau's profiles. The heaviest first.
    pub functions: Vec<Function>,
    /// The heaviest first.
    pub timers: Vec<Context>,
}

impl Hotspots {
    /// `None` if the scope has no samples.
    pub fn of(summary: &Summary, scope: Scope, metric: usize) -> Option<Self> {
        let (names, event) = (&summary.names, event_and_period(summary));
        let weight = |row: RowSummary| Weight {
            samples: row.calls.mean,
            estimate: event.as_ref().map_or(row.inclusive.mean, |(_, period)| row.calls.mean * period),
        };
        let flat = |origin| summary.timers(scope, metric).filter(move |&(id, _)| names.class(id).origin == origin);
        let mut below = HashMap::<TimerId, Vec<_>>::default();
        let tree = CallTree::of(summary, scope, metric, &|class| class.origin != Origin::SampledFrame);
        let is_running = |id| !names.timer(id).is_blocked();
        let (mut of_program, mut blocked) = (Vec::new(), HashMap::<TimerId, Weight>::default());
        for (context, sample, row) in tree.calls() {
            if (context.class.origin, sample.class.origin) != (Origin::SampleContext, Origin::Sample) {
                continue;
            } else if !is_running(sample.timer) {
                *blocked.entry(context.timer).or_default() += weight(row);
                continue;
            }
            below.entry(context.timer).or_default().push((names.timer(sample.timer), weight(row)));
            let is_foreign = context
                .caller
                .is_some_and(|it| matches!(tree.node(it).class.paradigm, Paradigm::Mpi | Paradigm::Threads));
            of_program.extend((!is_foreign).then(|| (names.timer(sample.timer), weight(row))));
        }
        let all = flat(Origin::Sample).filter(|&(id, _)| is_running(id));
        let (all, mut total): (Vec<_>, _) =
            (all.map(|(id, row)| (names.timer(id), weight(row))).collect(), Weight::default());
        all.first()?;
        all.iter().for_each(|(_, weight)| total += *weight);
        // The functions of MPI and OpenMP would crowd out the program's.
        let has_stacks = summary.metadata.get(keys::SAMPLING_COST).is_some() && !below.is_empty();
        let everywhere = functions(if has_stacks { of_program } else { all });
        let context = |(id, row)| Context {
            timer: names.timer(id).name[CONTEXT_MARK.len()..].to_owned(),
            weight: weight(row) - blocked.remove(&id).unwrap_or_default(),
            functions: functions(below.remove(&id).unwrap_or_default()),
        };
        let mut timers: Vec<_> = flat(Origin::SampleContext).map(context).collect();
        timers.retain(|context| context.weight.samples > 1e-9);
        sort::largest_first(&mut timers, |it| it.weight.estimate);
        Some(Self { event: event.map(|(name, _)| name), weight: total, functions: everywhere, timers })
    }
}

fn event_and_period(summary: &Summary) -> Option<(String, f64)> {
    const CLOCKS: [&str; 4] = [keys::SAMPLE_TIMER, "time", "task-clock", "cpu-clock"];
    let get = |key: &str| summary.metadata.get(key);
    let source = get(&format!("{} (Override)", keys::SAMPLE_SOURCE)).or_else(|| get(keys::SAMPLE_SOURCE))?;
    let period = summary.metadata.number(keys::SAMPLE_PERIOD)?;
    (!CLOCKS.iter().any(|clock| source.to_lowercase().starts_with(clock))).then_some((source, period))
}

fn functions(samples: Vec<(&TimerName, Weight)>) -> Vec<Function> {
    let by_function = grouped(samples.into_iter().map(|(row, weight)| {
        let name = &row.name[SAMPLE_MARK.len()..];
        // TAU can keep a row for each address that it could not name.
        let name = name.rsplit_once(" ADDR ").filter(|_| name.starts_with("UNRESOLVED")).map_or(name, |parts| parts.0);
        let (file, line) = row.location.as_ref().map(|(file, line)| (file, *line)).unzip();
        ((name, file), (line.unwrap_or(0), weight))
    }));
    let function = |((name, file), lines): ((&str, Option<&String>), Vec<_>)| {
        let (lines, mut weight) = (summed(lines.into_iter()), Weight::default());
        lines.iter().for_each(|(_, line)| weight += *line);
        let known = lines.into_iter().filter(|(line, _)| *line > 0);
        let mut lines: Vec<_> = known.map(|(line, weight)| Line { line, weight }).collect();
        sort::largest_first(&mut lines, |it| it.weight.estimate);
        Function { name: name.to_owned(), file: file.cloned(), weight, lines }
    };
    let mut functions: Vec<_> = by_function.into_iter().map(function).collect();
    sort::largest_first(&mut functions, |it| it.weight.estimate);
    functions
}
