//! `rtau report`.
//!
//! A report is a list of [`Section`]s. To add one, write its module and list it in `views.rs`.

mod args;
mod callers;
mod counters;
mod course;
mod events;
mod kernel;
mod latency;
mod matrix;
mod metadata;
mod processes;
mod run;
mod samples;
mod sites;
mod threads;
mod timers;
mod tree;
mod verdict;
mod views;
mod waits;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
pub use args::Args;
use rtau_analysis::CaveatKind;
pub use run::Run;
use serde_json::json;
pub use views::details;

use crate::exit::Outcome;
use crate::sheet::{Lines, Sheet};
use crate::terminal;

/// Goes up only if a field changes its meaning. Fields may be added without that.
const JSON_VERSION: u32 = 1;

/// One part of a report, in both of its forms.
pub trait Section {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()>;
    /// Its key in the JSON document, and the value.
    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>);
}

/// A section with one part for each of the [`Run::thread_groups`].
struct PerGroup<'a, T> {
    run: &'a Run<'a>,
    key: &'static str,
    parts: Vec<T>,
    write: fn(&T, &Run, &mut dyn Sheet) -> io::Result<()>,
}

impl<T: serde::Serialize> Section for PerGroup<'_, T> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        write_each(out, &self.parts, |part, out| (self.write)(part, self.run, out))
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        (self.key, Box::new(&self.parts))
    }
}

pub fn run(args: &Args) -> Outcome {
    if args.watch {
        return watch::run(args);
    }
    write(args, terminal::stdout())?;
    super::runs::mention_if_large(&args.input.path.clone().unwrap_or_else(crate::input::default_directory));
    Ok(ExitCode::SUCCESS)
}

/// Writes one report, and returns whether every rank has written its last profile.
fn write(args: &Args, mut out: impl Write) -> Result<bool> {
    let mut source = args.input.open()?;
    let run = Run::read(args, &mut source)?;
    let sections = views::sections(&run, &mut source)?;
    if args.json {
        terminal::write_json(&mut out, &Document { run: &run, sections })?;
    } else {
        // The verdict shows them itself.
        if !args.has_verdict() {
            terminal::warn_of(&run.summary.caveats);
        }
        write_each(&mut Lines(&mut out), &sections, |section, out| section.write_text(out))?;
    }
    out.flush()?;
    let is_whole = run.summary.caveats.iter().all(|caveat| caveat.kind != CaveatKind::Absent);
    Ok(is_whole && run.summary.whereabouts.is_over())
}

struct Document<'a> {
    run: &'a Run<'a>,
    sections: Vec<Box<dyn Section + 'a>>,
}

impl serde::Serialize for Document<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let metric = self.run.metric();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("format_version", &JSON_VERSION)?;
        map.serialize_entry(
            "metric",
            &json!({"name": metric.name, "unit": if metric.is_time() { "us" } else { "count" }}),
        )?;
        map.serialize_entry("caveats", &self.run.summary.caveats)?;
        for (key, value) in self.sections.iter().map(|section| section.json()) {
            map.serialize_entry(key, &value)?;
        }
        map.end()
    }
}

/// Writes the parts with a blank line between them.
fn write_each<T>(
    out: &mut dyn Sheet,
    parts: &[T],
    write: impl Fn(&T, &mut dyn Sheet) -> io::Result<()>,
) -> io::Result<()> {
    for (number, part) in parts.iter().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        write(part, out)?;
    }
    Ok(())
}

/// Explains the marks that any of the rows has.
fn write_marks<'a>(out: &mut dyn Sheet, rows: impl Iterator<Item = &'a run::TimerRow<'a>> + Clone) -> io::Result<()> {
    if rows.clone().any(|row| row.calls.is_none()) {
        out.remark("~: a function's times are estimates from samples, and its calls are not counted.")?;
    }
    if rows.clone().any(|row| row.estimated && row.calls.is_some()) {
        out.remark("[estimated]: the times rest on a sample of the calls. The calls are exact.")?;
    }
    if rows.clone().any(|row| row.handed_over) {
        out.remark("[handed over]: called on another thread. The values are those of the work done for it here.")?;
    }
    Ok(())
}
