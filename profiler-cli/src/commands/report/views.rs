//! Which sections a report has: those of the overview, or the one that a flag chooses.

use anyhow::{Context, Result};
use rtau_analysis::Source;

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
