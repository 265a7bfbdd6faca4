//! A comparison for people.

use std::io;

use console::{Style, measure_text_width};
use rtau_analysis::compare::{Change, Check, Diff, DiffRow, Gate, Judgement, Outcome, Run, Threads};
use rtau_analysis::{Metric, ROOT, keys, words};
use rtau_writer::names::PATH_SEPARATOR as ARROW;

use crate::commands::comparing::{Options, threads_name, total_name, value_name};
use crate::labels::{ESTIMATED, WHOLE_THREAD};
use crate::sheet::Sheet;
use crate::shorten::shorten;
use crate::table::Table;
use crate::terminal::{self};

/// On a page.
const PATH_COLUMNS: usize = 110;

pub struct Report<'a> {
    pub base: &'a [Run],
    pub new: &'a [Run],
    pub diff: &'a Diff,
    pub gate: Option<&'a Gate>,
    pub options: &'a Options,
}

impl Report<'_> {
    pub fn write(&self, out: &mut dyn Sheet) -> io::Result<()> {
        self.write_answer(out)?;
        self.write_changes(out)?;
        self.write_gate(out)
    }

    pub fn write_answer(&self, out: &mut dyn Sheet) -> io::Result<()> {
        out.title(&self.headline(), "")?;
        out.paragraph("", &self.basis(), &Style::new())?;
        self.write_efficiencies(out)
    }

    pub fn write_changes(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let tables = [(&self.diff.timers, "timer"), (&self.diff.paths, "call path")];
        let is_listed = |row: &&DiffRow| self.options.all || (row.is_notable && !row.is_startup);
        for (rows, noun) in tables {
            for threads in [Threads::Main, Threads::Workers] {
                let listed: Vec<_> = rows.iter().filter(|row| row.threads == threads).filter(is_listed).collect();
                if !listed.is_empty() {
                    self.write_rows(&listed, noun, out)?;
                }
            }
        }
        if tables.iter().flat_map(|table| table.0).any(|row| row.estimated && is_listed(&row)) {
            write_after_gap(out, "[estimated]: the values rest on samples, and so vary more than measured ones.")?;
        }
        if self.diff.timers.iter().any(|row| row.is_chance) && !self.options.all {
            let remedy = if out.is_terminal() {
                "--all lists them, and longer runs would tell"
            } else {
                "Longer runs would tell"
            };
            write_after_gap(
                out,
                &format!(
                    "Sampled functions that differ by less than the error of their samples are not listed. {remedy}."
                ),
            )?;
        } else if !self.diff.timers.iter().any(|row| is_listed(&row)) {
            let value = value_name(self.diff.measure, self.metric());
            let beyond = if self.diff.total.noise.is_some() { "noise and " } else { "" };
            write_after_gap(out, &format!("No timer's {value} changed by more than {beyond}0.1% of the run."))?;
        }
        self.write_doubts(out)
    }

    /// A gate that lets runs through without proof says so on stderr too, where a script's log shows it.
    pub fn warn(&self) {
        let warning = match self.gate.map(|gate| gate.outcome) {
            Some(Outcome::Undecided) => "The runs are too noisy to rule out a regression. Give more runs a side.",
            Some(_) if self.diff.total.noise.is_none() => {
                "With one run a side the gate cannot tell noise from change. Give three or more with --base and --new."
            }
            _ => return,
        };
        terminal::complain("warning", warning);
    }

    fn metric(&self) -> &Metric {
        &self.base[0].metric
    }

    fn amount(&self, value: f64) -> String {
        words::amount(value, self.metric())
    }

    fn headline(&self) -> String {
        let (total, name) = (&self.diff.total, words::capitalised(&total_name(&self.base[0])));
        let (base, new) = (self.amount(total.base), self.amount(total.new));
        match total.exceeds_noise() {
            _ if total.difference() == 0.0 => format!("{name} is unchanged at {base}."),
            Some(false) => format!("{name} differs by less than noise: {base}, then {new} ({}).", with_margin(total)),
            _ => {
                let verb = if total.difference() > 0.0 { "rose" } else { "fell" };
                format!("{name} {verb} from {base} to {new} ({}).", with_margin(total))
            }
        }
    }

    fn basis(&self) -> String {
        let Change { base, new, .. } = self.diff.startup;
        let startup = if base > 0.0 || new > 0.0 {
            let has_pauses = self.diff.timers.iter().any(|row| row.name == keys::PAUSED_TIMER);
            let what = if has_pauses { "pauses, MPI_Init and MPI_Finalize" } else { "MPI_Init and MPI_Finalize" };
            format!("That leaves out {what} ({}, then {}). ", self.amount(base), self.amount(new))
        } else {
            String::new()
        };
        let (base, new) = (words::counted(self.base.len(), "base run"), words::counted(self.new.len(), "new run"));
        match self.diff.total.noise {
            Some(_) => format!("{startup}Means of {base} and {new}; ± is the 95% confidence interval."),
            None => format!("{startup}With one run a side, any difference may be noise."),
        }
    }

    fn write_efficiencies(&self, out: &mut dyn Sheet) -> io::Result<()> {
        if self.diff.efficiencies.is_empty() || !self.metric().is_wall_clock() {
            return Ok(());
        }
        writeln!(out)?;
        out.title("Efficiency: the last is the product of the others", "")?;
        let mut table = Table::new(["base", "new", "points", "factor"]);
        for factor in &self.diff.efficiencies {
            let Change { base, new, noise } = factor.change;
            let margin = noise.map(|noise| format!(" ± {:.1}", 100.0 * noise.margin)).unwrap_or_default();
            let points = format!("{:+.1}{margin}", (1000.0 * (new - base)).round() / 10.0 + 0.0);
            table.row([words::percent(base), words::percent(new), points], factor.label);
        }
        out.table(&table)
    }

    /// Silence about a large difference would read as proof that there is none.
    fn write_doubts(&self, out: &mut dyn Sheet) -> io::Result<()> {
        const LARGE_SHARE: f64 = 0.05;
        let is_doubtful = |row: &&DiffRow| {
            let is_large = row.max.difference().abs() > LARGE_SHARE * self.diff.total.base;
            is_large && row.judgement == Judgement::Noise && !row.is_startup
        };
        let described = |row: &DiffRow| {
            let [mean, max] = [&row.mean, &row.max].map(|it| self.signed(it).replace(' ', terminal::UNBREAKABLE_SPACE));
            let member = self.base[0].member.one();
            let amounts = if self.has_ranks() { format!("mean {mean}, max {member} {max}") } else { mean };
            format!("{} ({amounts})", self.subject(&row.name, row.threads))
        };
        let doubts = words::list(self.diff.timers.iter().filter(is_doubtful).map(described), 4);
        if doubts.is_empty() {
            return Ok(());
        }
        write_after_gap(out, &format!("Large differences that may be noise: {doubts}. More runs would tell."))
    }

    fn has_ranks(&self) -> bool {
        self.base[0].ranks.max(self.new[0].ranks) > 1
    }

    fn subject(&self, timer: &str, threads: Threads) -> String {
        self.options.quoted(timer) + if threads == Threads::Workers { " on other threads" } else { "" }
    }

    fn signed(&self, change: &Change) -> String {
        format!("{}{}", if change.difference() > 0.0 { "+" } else { "" }, self.amount(change.difference()))
    }

    /// `listed` are all of one kind of thread.
    fn write_rows(&self, listed: &[&DiffRow], noun: &str, out: &mut dyn Sheet) -> io::Result<()> {
        let has_workers = self.diff.timers.iter().any(|row| row.threads == Threads::Workers);
        let (value, threads) =
            (value_name(self.diff.measure, self.metric()), threads_name(listed[0].threads, has_workers));
        writeln!(out)?;
        let shown = &listed[..listed.len().min(self.options.row_limit(out))];
        let has_ranks = self.has_ranks();
        let has_calls = shown.iter().any(|row| row.calls.difference() != 0.0);
        let has_judgements = self.options.all && self.diff.total.noise.is_some();
        let is_shown = [true, true, true, true, has_ranks, has_calls, has_judgements];

        let member = self.base[0].member;
        let mean = if has_ranks { format!(", mean over {}", member.many()) } else { String::new() };
        let (title, max) =
            (format!("{}s: {value}{threads}{mean}", words::capitalised(noun)), format!("max {}", member.one()));
        out.title(&title, "")?;
        let headings = ["base", "new", "change", "%", &max, "calls", "verdict"];
        let mut table = Table::new(keep(headings, is_shown).chain([noun]));
        let cells: Vec<Vec<String>> = shown.iter().map(|row| keep(self.cells(row), is_shown).collect()).collect();
        let room = if out.is_terminal() { room_for_names(keep(headings, is_shown), &cells) } else { PATH_COLUMNS };
        for (row, cells) in shown.iter().zip(cells) {
            let mark = if row.estimated { ESTIMATED } else { "" };
            table.row(cells, &(last_frames(self.options.label(&row.name), room.saturating_sub(mark.len())) + mark));
        }
        out.table(&table)?;
        self.options.write_left_out(listed.len(), out)
    }

    fn cells(&self, row: &DiffRow) -> [String; 7] {
        let (percent, verdict) = match row.judgement {
            Judgement::Added => ("added".to_owned(), ""),
            Judgement::Removed => ("removed".to_owned(), ""),
            Judgement::Higher => (with_margin(&row.mean), "higher"),
            Judgement::Lower => (with_margin(&row.mean), "lower"),
            Judgement::Noise if row.mean.exceeds_noise() == Some(true) => (with_margin(&row.mean), "unsure"),
            Judgement::Noise | Judgement::Untested => (with_margin(&row.mean), "noise"),
        };
        let calls = match row.calls.difference() {
            _ if row.is_uncounted => "-".to_owned(),
            0.0 => "same".to_owned(),
            _ => relative(&row.calls),
        };
        let [base, new] = [row.mean.base, row.mean.new].map(|value| self.amount(value));
        [base, new, self.signed(&row.mean), percent, self.signed(&row.max), calls, verdict.to_owned()]
    }

    pub fn write_gate(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let Some(gate) = self.gate else { return Ok(()) };
        writeln!(out)?;
        for check in &gate.checks {
            let look = match check.outcome {
                Outcome::Passed => Style::new().green(),
                Outcome::Undecided => Style::new().yellow(),
                Outcome::Failed => Style::new().red(),
            };
            out.paragraph("", &self.sentence(check, gate.limit), &look.bold())?;
        }
        let unwatched: Vec<_> = gate.unwatched(self.diff).map(|row| self.options.quoted(&row.name)).collect();
        if gate.outcome != Outcome::Failed && !unwatched.is_empty() {
            let text = format!("Above the limit, but not checked without --watch: {}.", words::list(unwatched, 3));
            out.paragraph("", &text, &Style::new())?;
        }
        Ok(())
    }

    fn sentence(&self, check: &Check, limit: f64) -> String {
        let subject = match &check.timer {
            // The gate checks inclusive values, whatever the tables show.
            Some(timer) => {
                let label = if timer == ROOT { WHOLE_THREAD } else { timer };
                self.subject(label, check.threads.unwrap_or(Threads::Main))
            }
            None => total_name(&self.base[0]),
        };
        let (change, limit) = (with_margin(&check.change), words::number(100.0 * limit));
        match check.outcome {
            Outcome::Passed => format!("PASSED: {subject} {change} is within the limit of {limit}%."),
            Outcome::Undecided => {
                format!("UNDECIDED: {subject} {change} may or may not be within the limit of {limit}%.")
            }
            Outcome::Failed => format!("FAILED: {subject} {change} is above the limit of {limit}%."),
        }
    }
}

fn write_after_gap(out: &mut dyn Sheet, text: &str) -> io::Result<()> {
    writeln!(out)?;
    out.paragraph("", text, &Style::new())
}

/// The columns that a [`Table`] of these figures leaves.
fn room_for_names<'a>(headings: impl Iterator<Item = &'a str>, cells: &[Vec<String>]) -> usize {
    const GAP: usize = 2;
    let width = |(column, heading): (usize, &str)| {
        GAP + cells.iter().map(|row| measure_text_width(&row[column])).fold(heading.len(), usize::max)
    };
    let figures: usize = headings.enumerate().map(width).sum();
    terminal::width().map_or(usize::MAX, |width| width.saturating_sub(figures + GAP))
}

/// A path without its root, and with as many of its last frames as fit: it is the end that tells paths apart.
fn last_frames(path: &str, room: usize) -> String {
    const LEAST_ROOM: usize = 16;
    let path = path.strip_prefix(ROOT).and_then(|path| path.strip_prefix(ARROW)).unwrap_or(path);
    let Some((_, leaf)) = path.rsplit_once(ARROW) else { return path.to_owned() };
    let tails = path.match_indices(ARROW).map(|(at, _)| format!("…{}", &path[at..]));
    let fitting = [path.to_owned()].into_iter().chain(tails).find(|tail| measure_text_width(tail) <= room);
    fitting.unwrap_or_else(|| format!("…{ARROW}{}", shorten(leaf, room.max(LEAST_ROOM) - 1 - ARROW.len())))
}

fn keep<T, const N: usize>(cells: [T; N], is_shown: [bool; N]) -> impl Iterator<Item = T> {
    cells.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell))
}

/// `+12.5%`.
fn relative(change: &Change) -> String {
    match change.relative() {
        _ if change.difference() == 0.0 => "0%".to_owned(),
        Some(fraction) => format!("{:+.*}%", usize::from(fraction.abs() < 1.0), 100.0 * fraction),
        None => "from 0".to_owned(),
    }
}

/// `+12.5% ±3.1%`.
fn with_margin(change: &Change) -> String {
    match change.noise.filter(|_| change.base > 0.0) {
        Some(noise) => format!("{} ±{}", relative(change), words::percent(noise.margin / change.base)),
        None => relative(change),
    }
}
