//! Which sections a report has: those of the overview, or the one that a flag chooses.

use anyhow::{Context, Result};
use rtau_analysis::words::Member;
use rtau_analysis::{Source, Verdict};

use super::*;

type Sections<'a> = Vec<Box<dyn Section + 'a>>;

macro_rules! views {
    (|$run:ident, $source:ident| $($(#[$attribute:meta])* $flag:ident: $type:ty => $section:expr,)*) => {
        #[derive(clap::Args, Default, PartialEq)]
        #[group(multiple = false)]
        pub struct View {
            $($(#[$attribute])* #[arg(long, help_heading = "Views")] pub $flag: $type,)*
        }

        pub(super) fn sections<'a>($run: &'a Run, $source: &mut Source) -> Result<Sections<'a>> {
            $(if $run.args.view.$flag != <$type>::default() {
                return Ok(vec![Box::new($section)]);
            })*
            overview($run, $source)
        }
    };
}

// A row has the help text, the options that do not apply, the flag and the section.
views! { |run, source|
    /// The call tree
    tree: bool => tree::section(run)?,
    /// Each phase with the timers that ran in it, however deep
    phases: bool => tree::section(run)?,
    /// One timer with its callers, its callees and its threads; a part of its name is enough
    #[arg(value_name = "NAME", conflicts_with = "sort")]
    timer: Option<String> => callers::section(run, source, run.args.view.timer.as_deref().unwrap_or_default())?,
    /// The MPI call sites, with their waiting and transfer by message size
    #[arg(conflicts_with = "sort")]
    sites: bool => sites::Sites::new(run).context(sites::NONE)?,
    /// Each thread's work, waiting, locks and idling
    #[arg(conflicts_with_all = ["sort", "filter"])]
    threads: bool => threads::Splits::new(run, source)?,
    /// The user events, such as message sizes
    #[arg(conflicts_with = "sort")]
    events: bool => events::Events::new(run),
    /// The functions and lines in which samples fell, under each timer
    #[arg(conflicts_with = "sort")]
    samples: bool => samples::Samples::new(run).context(samples::NONE)?,
    /// The bytes that each rank sent to each other, as a heat map
    #[arg(conflicts_with_all = ["sort", "filter"])]
    matrix: bool => matrix::Messages::new(run, source)?,
    /// Where and how the program ran
    #[arg(conflicts_with = "sort")]
    metadata: bool => metadata::Keys::new(run),
}

fn overview<'a>(run: &'a Run, source: &mut Source) -> Result<Sections<'a>> {
    let mut sections = Sections::new();
    if !run.args.selects_threads() {
        sections.push(Box::new(verdict::Opening::new(run, source)?));
    }
    sections.extend(course::OverTime::new(run).map(|section| Box::new(section) as _));
    match processes::Processes::new(run, source)? {
        Some(processes) => sections.push(Box::new(processes)),
        None => sections.push(Box::new(timers::section(run))),
    }
    sections.extend(sites::Sites::new(run).map(|section| Box::new(section) as _));
    sections.extend(latency::Latencies::new(run).map(|section| Box::new(section) as _));
    sections.extend(kernel::Kernel::new(run, source)?.map(|section| Box::new(section) as _));
    sections.extend(samples::Samples::new(run).map(|section| Box::new(section) as _));
    sections.extend(counters::Counters::new(run).map(|section| Box::new(section) as _));
    Ok(sections)
}

/// Writes what a page does not draw itself, each part to the sheet that `new` makes for its id and its label.
pub fn details<S: Sheet>(
    run: &Run,
    source: &mut Source,
    verdict: &Verdict,
    new: impl Fn(&'static str, &'static str) -> S,
) -> Result<Vec<S>> {
    fn boxed<'a>(section: Option<impl Section + 'a>) -> Option<Box<dyn Section + 'a>> {
        section.map(|section| Box::new(section) as _)
    }
    let has_threads = run.summary.has_workers() && run.summary.has_wall_time() && run.member == Member::Rank;
    let sections = [
        ("processes", "Processes", boxed(processes::Processes::new(run, source)?)),
        ("sites", "Call sites", boxed(sites::Sites::new(run))),
        ("threads", "Threads", boxed(has_threads.then(|| threads::Splits::new(run, source)).transpose()?)),
        ("async", "Async", boxed(latency::Latencies::new(run))),
        ("samples", "Samples", boxed(samples::Samples::new(run))),
        ("counters", "Counters", boxed(counters::Counters::new(run))),
        ("kernel", "Kernel", boxed(kernel::Kernel::new(run, source)?)),
        ("events", "Events", boxed(Some(events::Events::new(run)).filter(|events| !events.is_empty()))),
    ];
    let mut sheets = Vec::new();
    if let Some(waits) = &verdict.waits {
        let mut sheet = new("waits", "Trace");
        waits::write(waits, verdict.run_us, run.args, &mut sheet)?;
        sheets.push(sheet);
    }
    for (id, label, section) in sections {
        let (Some(section), mut sheet) = (section, new(id, label)) else { continue };
        section.write_text(&mut sheet)?;
        sheets.push(sheet);
    }
    Ok(sheets)
}
