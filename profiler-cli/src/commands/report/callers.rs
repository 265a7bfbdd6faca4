//! One timer with its callers and callees.

use std::io;

use anyhow::{Result, bail};
use rtau_analysis::call_sites::{self, CallSite};
use rtau_analysis::calls::{self, Edge};
use rtau_analysis::hot_lines::{self, HotLine};
use rtau_analysis::threading::view::{self, ByThread, Share};
use rtau_analysis::{CallTree, Origin, Rows, Scope, Source, Summary, TimerId, TimerName, words};
use rtau_writer::sort;
use serde::Serialize;

use super::run::{Run, Threads, TimerRow, count, marks};
use super::{PerGroup, Section, threads, write_marks};
use crate::labels;
use crate::sheet::Sheet;
use crate::table::Table;

const DEFAULT_ROWS: usize = 20;
const DEFAULT_LINES: usize = 8;

#[derive(Serialize)]
struct Neighbourhood<'a> {
    #[serde(flatten)]
    threads: Threads,
    timer: TimerRow<'a>,
    callers: Vec<Neighbour<'a>>,
    callees: Vec<Neighbour<'a>>,
    /// Empty where `callers` are phases already.
    phases: Vec<Neighbour<'a>>,
    parameters: Vec<TimerRow<'a>>,
    call_sites: Vec<CallSite<'a>>,
    lines: Vec<HotLine<'a>>,
    /// Every thread's, in the last part. Empty for a run without workers.
    by_thread: Vec<ByThread<Share>>,
    left_out: usize,
    #[serde(skip)]
    by_phase: bool,
}

#[derive(Serialize)]
struct Neighbour<'a> {
    name: &'a str,
    calls: Option<f64>,
    exclusive: f64,
    inclusive: f64,
    estimated: bool,
    /// Whether the neighbour was called on other threads only.
    handed_over: bool,
    #[serde(skip)]
    id: TimerId,
}

pub fn section<'a>(run: &'a Run<'a>, source: &mut Source, name: &str) -> Result<impl Section + use<'a>> {
    let (id, names) = (find(run, labels::timer_name(name))?, &run.summary.names);
    let by_phase = |summary: &Summary| CallTree::of_timers(summary, Scope::All, run.metric).by_phase;
    let has_phases = names.timer_ids().any(|id| names.timer(id).is_phase()) && !by_phase(&run.summary);
    let as_written = has_phases.then(|| Summary::read_where(source, Rows::AsWritten, &|id| run.args.selects(id)));
    let phases = as_written.transpose()?.filter(by_phase);
    let neighbourhood = |threads| Neighbourhood::new(run, id, threads, by_phase(&run.summary), phases.as_ref());
    let mut parts: Vec<_> = run.thread_groups().into_iter().filter_map(neighbourhood).collect();
    if let Some(last) = parts.last_mut().filter(|_| run.summary.has_workers() && run.args.thread.is_none()) {
        last.by_thread = view::shares(source, &|thread| run.args.selects(thread), id, run.metric)?;
        last.left_out += run.args.limit(&mut last.by_thread, threads::DEFAULT_ROWS);
    }
    Ok(PerGroup { run, key: "timer", parts, write: Neighbourhood::write })
}

/// The one timer that fits `wanted` best.
fn find(run: &Run, wanted: &str) -> Result<TimerId> {
    // A profile has underscores where a name's spaces would break a reader.
    let loose = |name: &str| name.to_lowercase().replace(' ', "_");
    let (names, part) = (&run.summary.names, loose(wanted));
    let function = |timer: &TimerName| {
        let head = timer.name.split('(').next().unwrap_or_default().trim_end();
        head.strip_suffix(wanted).is_some_and(|before| before.is_empty() || before.ends_with([' ', ':']))
    };
    type Test<'a> = &'a dyn Fn(TimerId, &TimerName) -> bool;
    let exact: [Test; 4] = [
        &|id, _| run.name(id) == wanted,
        &|_, timer| timer.full == wanted,
        &|_, timer| timer.name == wanted,
        &|_, timer| function(timer),
    ];
    let rough: [Test; 2] = [
        &|_, timer| loose(&timer.full).contains(&part),
        // A comparison leaves a region's line out, and the tables of samples add a hot one.
        &|_, timer| timer.lasting_name() == wanted || wanted.rsplit_once(" [").is_some_and(|it| it.0 == timer.name),
    ];
    let groups = run.thread_groups();
    let has_row =
        |&id: &TimerId| groups.iter().any(|threads| run.summary.timer(id, threads.scope, run.metric).is_some());
    // A library's routine can have the bare name of a call that has a timer, such as `MPI_Send`.
    let is_routine = |id| names.class(id).origin == Origin::Routine;
    let rounds = [(false, &exact[..]), (true, &exact), (false, &rough), (true, &rough)];
    for (takes_routines, test) in rounds.iter().flat_map(|&(takes, tests)| tests.iter().map(move |test| (takes, test)))
    {
        let mut fitting: Vec<_> = names
            .timer_ids()
            .filter(has_row)
            .filter(|&id| takes_routines || !is_routine(id))
            .filter(|&id| run.shows(names.class(id)) && test(id, names.timer(id)))
            .collect();
        if fitting.iter().any(|&id| !names.timer(id).is_parameter()) {
            fitting.retain(|&id| !names.timer(id).is_parameter());
        }
        match fitting[..] {
            [] => {}
            [id] => return Ok(id),
            ref several => {
                let some: String = several.iter().take(10).map(|&id| format!("\n{}", names.timer(id).full)).collect();
                bail!(
                    "`{wanted}` fits {}; give more of one's name, such as:{some}",
                    words::counted(several.len(), "timer")
                )
            }
        }
    }
    bail!("no timer's name contains `{wanted}`; `rtau report --all` lists them")
}

impl<'a> Neighbourhood<'a> {
    fn new(run: &'a Run, id: TimerId, threads: Threads, by_phase: bool, phases: Option<&Summary>) -> Option<Self> {
        let timer = run.row(id, &run.summary.timer(id, threads.scope, run.metric)?);
        let edges = calls::edges(&run.summary, id, threads.scope, run.metric);
        let neighbour = |id, &Edge { callee, calls, exclusive, inclusive, is_estimated, .. }: &Edge| {
            let timer = run.summary.names.timer(id);
            run.args.passes_filter(&timer.full).then_some(Neighbour {
                name: &timer.name,
                calls: (!run.class(callee).is_uncounted()).then_some(calls),
                exclusive,
                inclusive,
                estimated: is_estimated,
                handed_over: run
                    .summary
                    .timer(id, threads.scope, run.metric)
                    .is_some_and(|row| run.row(id, &row).handed_over),
                id,
            })
        };
        let callers_in = |edges: &[Edge]| -> Vec<_> {
            edges.iter().filter(|edge| edge.callee == id).filter_map(|edge| neighbour(edge.caller, edge)).collect()
        };
        let in_phases = phases.map(|phases| calls::edges(phases, id, threads.scope, run.metric));
        let (mut callers, mut phases) = (callers_in(&edges), callers_in(&in_phases.unwrap_or_default()));
        let mut callees: Vec<_> =
            edges.iter().filter(|edge| edge.caller == id).filter_map(|edge| neighbour(edge.callee, edge)).collect();
        let names = &run.summary.names;
        let is_part = |part: &TimerName| {
            part.is_parameter()
                && part.full.strip_prefix(&names.timer(id).full).is_some_and(|rest| rest.starts_with(" [ <"))
        };
        let parts = run.summary.timers(threads.scope, run.metric).filter(|&(part, _)| is_part(names.timer(part)));
        let mut parameters: Vec<_> = parts.map(|(part, row)| run.row(part, &row)).collect();
        sort::largest_first(&mut parameters, |it| it.inclusive.mean);
        let mut call_sites = call_sites::of(&run.summary, id, threads.scope, run.metric);
        let mut lines = hot_lines::of(&run.summary, threads.scope, usize::MAX);
        lines.retain(|line| line.timer == id && run.metric == 0);
        let left_out = run.args.limit(&mut lines, DEFAULT_LINES)
            + run.args.limit(&mut parameters, DEFAULT_ROWS)
            + run.args.limit(&mut call_sites, DEFAULT_ROWS)
            + run.args.limit(&mut callers, DEFAULT_ROWS)
            + run.args.limit(&mut phases, DEFAULT_ROWS)
            + run.args.limit(&mut callees, DEFAULT_ROWS);
        Some(Self {
            threads,
            timer,
            callers,
            callees,
            phases,
            parameters,
            call_sites,
            lines,
            by_thread: Vec::new(),
            left_out,
            by_phase,
        })
    }

    fn write(&self, run: &Run, out: &mut dyn Sheet) -> io::Result<()> {
        let is_launcher = self.timer.handed_over && self.threads.scope != Scope::Main;
        let title = if is_launcher { "Work that it handed over" } else { "Timer" };
        out.title(title, &format!("inclusive {}", self.threads.description))?;
        let mut table = run.table(true, "timer");
        for row in [&self.timer].into_iter().chain(&self.parameters) {
            table.row(run.figures(row, true, Some(self.threads.total)), &(run.inclusive_label(row.id) + &row.marks()));
        }
        out.table(&table)?;
        write_marks(out, [&self.timer].into_iter())?;
        if let Some(place) = run.summary.names.timer(self.timer.id).place(str::to_owned) {
            out.remark(&format!("Defined {} {place}.", if self.timer.calls.is_some() { "at" } else { "in" }))?;
        }
        if self.threads.scope == Scope::Main && run.summary.ranks.iter().any(|it| it.startup > 0.01 * it.wall) {
            out.remark("The share is of the whole thread, with MPI_Init and MPI_Finalize.")?;
        }
        if !self.lines.is_empty() {
            writeln!(out)?;
            out.title("Hot lines", "shares of its own samples, with those in the libraries that a line calls")?;
            let mut table = Table::new(["share", "samples", "line"]);
            for HotLine { file, line, share, samples, within, .. } in &self.lines {
                let within = within.map(|name| format!(" in {name}")).unwrap_or_default();
                let place = format!("{}:{line}{within}", file.rsplit('/').next().unwrap_or(file));
                table.row([words::percent(*share), words::count(*samples)], &place);
            }
            out.table(&table)?;
        }
        if !self.by_thread.is_empty() {
            writeln!(out)?;
            threads::write_shares(run, &self.by_thread, self.timer.calls.is_some(), out)?;
        }
        if run.summary.names.path_ids().len() == 0 {
            return out.remark("For callers and callees, run the program with TAU_CALLPATH=1.");
        }
        let mean =
            if run.has_several_ranks() { format!(", mean over the {}", run.member.many()) } else { String::new() };
        let lists = if self.by_phase {
            let is_phase = run.summary.names.timer(self.timer.id).is_phase();
            [
                Some(("Phases", "this timer within each", "phase", &self.callers)),
                is_phase.then_some(("Timers", "each within this phase, however deep", "timer", &self.callees)),
            ]
        } else if is_launcher {
            [None, Some(("Callees", "each when run for this timer", "callee", &self.callees))]
        } else {
            [
                Some(("Callers", "this timer when called by each", "caller", &self.callers)),
                Some(("Callees", "each when called by this timer", "callee", &self.callees)),
            ]
        };
        let phases = (!self.phases.is_empty()).then_some(("Phases", "this timer within each", "phase", &self.phases));
        for (title, meaning, heading, neighbours) in lists.into_iter().chain([phases]).flatten() {
            writeln!(out)?;
            out.title(title, &format!("{meaning}{mean}"))?;
            if neighbours.is_empty() {
                out.remark("None.")?;
                continue;
            }
            let mut table = Table::new(["inclusive", "exclusive", "calls", heading]);
            for row in neighbours {
                let figures = [run.amount(row.inclusive), run.amount(row.exclusive), count(row.calls)];
                table.row(figures, &(run.label(row.id) + &marks(row.estimated, row.handed_over, row.calls.is_none())));
            }
            out.table(&table)?;
        }
        if !self.call_sites.is_empty() {
            writeln!(out)?;
            out.title("Call sites", &format!("this timer when called from each line{mean}"))?;
            let mut table = Table::new(["time", "calls", "bytes", "caller"]);
            for site in &self.call_sites {
                let bytes = site.bytes.map_or_else(|| "-".to_owned(), words::bytes);
                let place = site.place.as_ref().map(|place| format!(" [{place}]")).unwrap_or_default();
                table.row([run.amount(site.time), words::count(site.calls), bytes], &format!("{}{place}", site.caller));
            }
            out.table(&table)?;
        }
        out.left_out(self.left_out, "more row")
    }
}
