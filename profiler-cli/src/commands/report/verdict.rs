//! The top of the report: the answer, the efficiencies, and the findings.

use std::io;

use anyhow::Result;
use console::{Style, style};
use rtau_analysis::words::Member;
use rtau_analysis::{CaveatKind, Figure, Finding, Gauge, Source, Verdict, diagnose_with};

use super::run::Run;
use super::{Args, Section, waits};
use crate::sheet::Sheet;
use crate::shorten::shorten;
use crate::terminal;

const BAR_WIDTH: usize = 16;
const LABEL_WIDTH: usize = 20;
const FIGURE_COLUMN: usize = LABEL_WIDTH + 3;

pub struct Opening<'a> {
    args: &'a Args,
    verdict: Verdict,
    command_line: Option<String>,
    member: Member,
}

impl<'a> Opening<'a> {
    pub fn new(run: &'a Run, source: &mut Source) -> Result<Self> {
        let verdict = diagnose_with(source, &run.summary, &run.args.trace_choice()?)?;
        Ok(Self { args: run.args, verdict, member: run.member, command_line: run.summary.metadata.command_line() })
    }

    fn write_figures(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let command = self.command_line.as_deref().map(|line| format!("({})", without_directory(line)));
        let (size, command) = (self.verdict.size(self.member, ", "), terminal::plain(&command.unwrap_or_default()));
        // A command line can fill a screen.
        write_figure(out, "Run", &size, &console::truncate_str(&command, room_beside(&size).max(1), "…"))?;
        for Figure { label, value, remark, gauge } in self.verdict.figures() {
            let figure = gauge.map_or_else(|| value.clone(), |gauge| format!("{value:<6}{}", bar(gauge)));
            write_figure(out, label, &figure, &remark)?;
        }
        Ok(())
    }

    fn write_finding(&self, out: &mut dyn Sheet, number: usize, finding: &Finding) -> io::Result<()> {
        let lead = format!("  {number}. ");
        let indent = " ".repeat(lead.len());
        writeln!(out)?;
        write_sentence(out, &lead, &finding.headline, &Style::new().bold())?;
        for detail in &finding.details {
            write_sentence(out, &indent, detail, &Style::new())?;
        }
        let Some(saving) = finding.saving_us else { return Ok(()) };
        write_sentence(out, &indent, &self.verdict.saving(saving), &Style::new().green())
    }
}

impl Section for Opening<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let Verdict { headline, findings, caveats, .. } = &self.verdict;
        let look = if findings.is_empty() { Style::new().bold() } else { Style::new().bold().yellow() };
        write_sentence(out, "", headline, &look)?;
        for caveat in caveats {
            let lead = if caveat.kind == CaveatKind::Note { style("Note: ").cyan() } else { style("Warning: ").red() };
            write_sentence(out, &lead.to_string(), &caveat.text, &Style::new())?;
        }
        writeln!(out)?;
        self.write_figures(out)?;
        (1..).zip(findings).try_for_each(|(number, finding)| self.write_finding(out, number, finding))?;
        let Some(waits) = &self.verdict.waits else { return Ok(()) };
        writeln!(out)?;
        waits::write(waits, self.verdict.run_us, self.args, out)
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("verdict", Box::new(&self.verdict))
    }
}

/// Sentences have their names between backticks.
fn write_sentence(out: &mut dyn Sheet, lead: &str, text: &str, look: &Style) -> io::Result<()> {
    let room = terminal::name_width();
    let parts = text.split('`').enumerate().map(|(at, part)| {
        if at % 2 == 1 { shorten(part, room).replace(' ', terminal::UNBREAKABLE_SPACE) } else { keep_units(part) }
    });
    out.paragraph(lead, &parts.collect::<Vec<_>>().join("`"), look)
}

/// Keeps a line from breaking between a number and its unit.
fn keep_units(text: &str) -> String {
    let is_unit = |word: &str| matches!(word.trim_end_matches([',', '.', ':']), "ns" | "µs" | "ms" | "s" | "min" | "h");
    let mut words = text.split(' ');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |line, word| line + if is_unit(word) { terminal::UNBREAKABLE_SPACE } else { " " } + word)
}

/// A remark that does not fit beside its figure goes below it.
fn write_figure(out: &mut dyn Sheet, label: &str, figure: &str, remark: &str) -> io::Result<()> {
    write!(out, "  {label:<LABEL_WIDTH$} {figure}")?;
    if remark.is_empty() {
        writeln!(out)
    } else if console::measure_text_width(remark) <= room_beside(figure) {
        writeln!(out, "  {}", style(terminal::plain(remark)).dim())
    } else {
        writeln!(out)?;
        out.paragraph(&" ".repeat(FIGURE_COLUMN), &keep_units(remark), &Style::new().dim())
    }
}

fn room_beside(figure: &str) -> usize {
    let used = FIGURE_COLUMN + console::measure_text_width(figure) + 2;
    terminal::width().map_or(usize::MAX, |width| width.saturating_sub(used))
}

/// The program's directory would push its arguments off the line.
fn without_directory(command_line: &str) -> &str {
    let program = command_line.split(' ').next().unwrap_or_default();
    &command_line[program.rfind('/').map_or(0, |slash| slash + 1)..]
}

fn bar(gauge: Gauge) -> String {
    let (fraction, look) = match gauge {
        Gauge::Share(fraction) => (fraction, Style::new().cyan()),
        Gauge::Efficiency(fraction @ 0.8..) => (fraction, Style::new().green()),
        Gauge::Efficiency(fraction @ 0.6..) => (fraction, Style::new().yellow()),
        Gauge::Efficiency(fraction) => (fraction, Style::new().red()),
    };
    let filled = (fraction.clamp(0.0, 1.0) * BAR_WIDTH as f64).round() as usize;
    let (bar, rest) = (look.apply_to("█".repeat(filled)), style("░".repeat(BAR_WIDTH - filled)).dim());
    format!("{bar}{rest}")
}
