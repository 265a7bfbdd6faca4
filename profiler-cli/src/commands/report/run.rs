//! The threads that a report is about, and the columns that its tables share.

use std::collections::HashMap;

use anyhow::{Result, bail};
use rtau_analysis::words::{self, Member, RankSet};
use rtau_analysis::{Class, Metric, Origin, RowSummary, Rows, Scope, Source, Spread, Summary, TimerId, keys};
use serde::Serialize;

use super::Args;
use crate::labels::{ESTIMATED, HANDED_OVER, OUTSIDE_TIMERS, SAMPLED, WHOLE_THREAD};
use crate::table::Table;

pub struct Run<'a> {
    pub args: &'a Args,
    pub summary: Summary,
    /// The index of the metric that is shown.
    pub metric: usize,
    pub member: Member,
    pub is_rtaus: bool,
    /// How many timers have each name.
    name_uses: HashMap<String, usize>,
}

/// Threads whose numbers may stand in one table. Wall time and time summed over threads never do.
#[derive(Clone, Serialize)]
pub struct Threads {
    /// `main`, `workers`, or `one` for the thread that `--thread` chose.
    pub threads: &'static str,
    /// What the program calls them. Empty for main threads.
    thread_names: Vec<String>,
    /// The mean over ranks of all timers' exclusive values together.
    pub total: f64,
    #[serde(skip)]
    pub scope: Scope,
    /// Such as `wall time on the main thread of rank 3`.
    #[serde(skip)]
    pub description: String,
    /// The same without its first words: `on the main thread of rank 3`.
    #[serde(skip)]
    pub whose: String,
}

/// A timer's or a path's numbers over the ranks.
#[derive(Serialize)]
pub struct TimerRow<'a> {
    pub name: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    group: &'a str,
    ranks: usize,
    /// `None` for a sampled function.
    pub calls: Option<Spread>,
    pub exclusive: Spread,
    pub inclusive: Spread,
    /// Whether the two values rest on samples.
    pub estimated: bool,
    /// Whether these threads only ran work that the timer handed over from another.
    pub handed_over: bool,
    #[serde(skip)]
    pub id: TimerId,
}

impl<'a> Run<'a> {
    pub fn read(args: &'a Args, source: &mut Source) -> Result<Self> {
        let metric = args.metric.index(source.metrics())?;
        check_selection(args, source)?;
        let rows = match &args.view {
            view if view.phases => Rows::AsWritten,
            view if view.tree || view.timer.is_some() => Rows::ByCaller,
            _ => Rows::Folded,
        };
        let summary = Summary::read_where(source, rows, &|id| args.selects(id))?;
        let is_rtaus = summary.metadata.get(keys::FORMAT_VERSION).is_some();
        let mut name_uses = HashMap::new();
        for id in summary.names.timer_ids() {
            *name_uses.entry(summary.names.timer(id).name.clone()).or_default() += 1;
        }
        Ok(Self { args, member: summary.metadata.member(), is_rtaus, summary, metric, name_uses })
    }

    pub fn metric(&self) -> &Metric {
        &self.summary.metrics[self.metric]
    }

    pub fn amount(&self, value: f64) -> String {
        words::amount(value, self.metric())
    }

    pub fn has_several_ranks(&self) -> bool {
        self.summary.rank_count(Scope::All) > 1
    }

    pub fn thread_groups(&self) -> Vec<Threads> {
        let (summary, metric) = (&self.summary, self.metric());
        let what = if metric.is_wall_clock() { "wall time" } else { &metric.name };
        let whose = match self.args.rank {
            Some(rank) => format!(" of {} {rank}", self.member.one()),
            None if self.has_several_ranks() => format!(" of each {}", self.member.one()),
            None => String::new(),
        };
        let group = |threads, scope, what: &str, mut whose: String| {
            let thread_names: Vec<_> = summary.worker_names.iter().filter(|_| scope != Scope::Main).cloned().collect();
            if !thread_names.is_empty() {
                whose += &format!(" ({})", words::list(thread_names.iter().cloned(), 3));
            }
            let timers = summary.timers(scope, self.metric).filter(|&(id, _)| !self.class(id).is_repeat());
            let total = timers.map(|(_, row)| row.exclusive.mean).sum();
            Threads { threads, thread_names, total, scope, description: format!("{what} {whose}"), whose }
        };
        let summed = if metric.is_wall_clock() { "time" } else { what };
        let main = match self.member {
            Member::Process => group("main", Scope::Main, summed, format!("summed over the threads{whose}")),
            _ => group("main", Scope::Main, what, format!("on the main thread{whose}")),
        };
        let workers = match self.args.thread {
            Some(thread) => group("one", Scope::Workers, what, format!("on thread {thread}{whose}")),
            None => group("workers", Scope::Workers, summed, format!("summed over the worker threads{whose}")),
        };
        let groups = [(main, !summary.ranks.is_empty()), (workers, summary.has_workers())];
        groups.into_iter().filter_map(|(group, exists)| exists.then_some(group)).collect()
    }

    /// Whether trees show such rows. Those of samples are there as functions, and so are rtau's call sites.
    pub fn shows(&self, class: Class) -> bool {
        !(class.is_sampled() || class.origin == Origin::CallSite && self.is_rtaus)
    }

    pub fn class(&self, id: TimerId) -> Class {
        self.summary.names.class(id)
    }

    /// The [`name`](Self::name), and a mark if the metric that is shown was not counted all the time.
    pub fn label(&self, id: TimerId) -> String {
        self.name(id) + &super::counters::mark(self, id)
    }

    /// The name, with the location only where it takes that to tell two timers apart.
    pub fn name(&self, id: TimerId) -> String {
        let timer = self.summary.names.timer(id);
        let location = if timer.class.is_uncounted() { timer.short_place() } else { timer.place(str::to_owned) };
        let location =
            location.filter(|_| self.name_uses[&timer.name] > 1).map(|it| format!(" [{it}]")).unwrap_or_default();
        let name = if timer.class.is_root() { OUTSIDE_TIMERS } else { &timer.name };
        format!("{name}{location}{}", if timer.throttled { " [throttled]" } else { "" })
    }

    /// Like [`label`](Self::label), where the row stands for all that is below it.
    pub fn inclusive_label(&self, id: TimerId) -> String {
        if self.class(id).is_root() { WHOLE_THREAD.to_owned() } else { self.label(id) }
    }

    pub fn row(&self, id: TimerId, numbers: &RowSummary) -> TimerRow<'_> {
        let timer = self.summary.names.timer(id);
        let (file, line) = timer.location.as_ref().map(|(file, line)| (file.as_str(), *line)).unzip();
        let line = line.filter(|_| !timer.class.is_uncounted());
        let RowSummary { ranks, calls, exclusive, inclusive, is_estimated: estimated } = *numbers;
        let calls = (!timer.class.is_uncounted()).then_some(calls);
        let handed_over = ranks > 0 && calls.is_some_and(|calls| calls.sum == 0.0) && timer.class.is_function();
        TimerRow {
            name: &timer.name,
            file,
            line,
            group: &timer.group,
            ranks,
            calls,
            exclusive,
            inclusive,
            estimated,
            handed_over,
            id,
        }
    }

    /// A table for [`figures`](Self::figures). One of the two values is shown with its spread, and the other's mean.
    pub fn table(&self, is_inclusive: bool, name_heading: &str) -> Table {
        Table::new(self.headings(is_inclusive).into_iter().chain([name_heading]))
    }

    /// Those of the [`figures`](Self::figures).
    pub fn headings(&self, is_inclusive: bool) -> Vec<&'static str> {
        let (first, other) = if is_inclusive { ("inclusive", "exclusive") } else { ("exclusive", "inclusive") };
        if self.has_several_ranks() {
            vec!["share", "min", "mean", "max", self.member.one(), other, "calls"]
        } else {
            vec!["share", first, other, "calls"]
        }
    }

    /// `whole` is what the share is of, or `None` for a row that is no part of it.
    pub fn figures(&self, row: &TimerRow, is_inclusive: bool, whole: Option<f64>) -> Vec<String> {
        let (first, other) = if is_inclusive { (row.inclusive, row.exclusive) } else { (row.exclusive, row.inclusive) };
        let share = whole.filter(|&whole| whole > 0.0).map(|whole| words::percent(first.mean / whole));
        let mut figures = vec![share.unwrap_or_else(|| "-".to_owned())];
        if self.has_several_ranks() {
            figures.extend([first.min, first.mean, first.max].map(|value| self.amount(value)));
            figures.push(first.max_rank.to_string());
        } else {
            figures.push(self.amount(first.mean));
        }
        figures.extend([self.amount(other.mean), count(row.calls.map(|calls| calls.mean))]);
        figures
    }
}

impl TimerRow<'_> {
    /// What follows the name.
    pub fn marks(&self) -> String {
        marks(self.estimated, self.handed_over, self.calls.is_none())
    }
}

pub fn count(calls: Option<f64>) -> String {
    calls.map_or_else(|| "-".to_owned(), words::count)
}

pub fn marks(estimated: bool, handed_over: bool, is_sampled: bool) -> String {
    [(is_sampled, SAMPLED), (estimated && !is_sampled, ESTIMATED), (handed_over, HANDED_OVER)]
        .map(|(is, mark)| if is { mark } else { "" })
        .concat()
}

fn check_selection(args: &Args, source: &Source) -> Result<()> {
    let threads = source.threads();
    if threads.iter().any(|&id| args.selects(id)) {
        return Ok(());
    }
    let of_rank = threads.iter().filter(|id| args.rank.is_none_or(|rank| rank == id.rank));
    match (of_rank.map(|id| id.thread).max(), args.thread, args.rank) {
        (Some(highest), Some(thread), _) => bail!("there is no thread {thread}; the highest is thread {highest}"),
        (.., rank) => {
            let ranks: RankSet = threads.iter().map(|id| id.rank).collect();
            let (member, path) = (source.member(), source.path().display());
            bail!("there is no {} {}; {path} has {}", member.one(), rank.unwrap_or_default(), ranks.called(member))
        }
    }
}
