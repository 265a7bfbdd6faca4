//! `rtau pprof`.

mod selection;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rtau_analysis::ThreadId;
use rtau_analysis::pprof::{Catalog, Order, SortKey, Summaries};
use rtau_export::pprof::{Caption, Layout, Values};

use self::selection::Selection;
use crate::exit::Outcome;
use crate::input::{MetricChoice, Reading};
use crate::terminal::{self, plain};

const EXAMPLES: &str = "\
Examples:
  rtau pprof                             Every thread of the profiles in $PROFILEDIR or this directory
  rtau pprof -s -m -n 10                 Only the summaries, with the ten largest exclusive times
  rtau pprof 0 3                         Only ranks 0 and 3
  rtau pprof -f MULTI__TIME/profile      One metric of several";

const SORT_FLAGS: [&str; 7] = [
    "by_calls",
    "by_subrs",
    "by_exclusive",
    "by_inclusive",
    "by_exclusive_per_call",
    "by_inclusive_per_call",
    "by_name",
];

/// Print the tables of TAU's pprof, with its flags, for scripts that read them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The ranks to print [default: all]. The first word may be a directory or DATABASE:TRIAL instead
    #[arg(value_name = "RANK")]
    words: Vec<String>,
    /// Read PREFIX.N.C.T, or one profile file [default: $PROFILEDIR/profile, then profile]
    #[arg(short = 'f', value_name = "PREFIX")]
    prefix: Option<PathBuf>,
    /// Show source locations, and keep apart timers that differ only in them
    #[arg(short = 'a')]
    locations: bool,
    /// Sort by calls
    #[arg(short = 'c', overrides_with_all = SORT_FLAGS)]
    by_calls: bool,
    /// Sort by child calls
    #[arg(short = 'b', overrides_with_all = SORT_FLAGS)]
    by_subrs: bool,
    /// Sort by exclusive time
    #[arg(short = 'm', overrides_with_all = SORT_FLAGS)]
    by_exclusive: bool,
    /// Sort by inclusive time (the default)
    #[arg(short = 't', overrides_with_all = SORT_FLAGS)]
    by_inclusive: bool,
    /// Sort by exclusive time per call
    #[arg(short = 'e', overrides_with_all = SORT_FLAGS)]
    by_exclusive_per_call: bool,
    /// Sort by inclusive time per call
    #[arg(short = 'i', overrides_with_all = SORT_FLAGS)]
    by_inclusive_per_call: bool,
    /// Sort by name, as pprof does when profiles hold no standard deviations
    #[arg(short = 'v', overrides_with_all = SORT_FLAGS)]
    by_name: bool,
    /// Put the smallest first
    #[arg(short = 'r')]
    reverse: bool,
    /// Print only the summaries over all threads
    #[arg(short = 's')]
    summaries_only: bool,
    /// Add summaries of the minimum and the maximum
    #[arg(short = 'x')]
    extremes: bool,
    /// Print this many rows of each table, and sum the rest
    #[arg(short = 'n', value_name = "ROWS")]
    rows: Option<usize>,
    /// Print plain milliseconds, not hh:mm:ss.mmm
    #[arg(short = 'p')]
    plain_milliseconds: bool,
    /// List the timers' names and stop
    #[arg(short = 'l')]
    list: bool,
    /// Dump unrounded values, in the format that tau_reduce reads
    #[arg(short = 'd')]
    dump: bool,
    #[command(flatten)]
    metric: MetricChoice,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args) -> Outcome {
    let mut selection = Selection::open(args)?;
    let metric = args.metric.index(selection.source.metrics())?;
    // Each table has a place for every name of the run, so the names are read first.
    terminal::warn_of(&selection.read(|_| Ok(()))?);
    let catalog = Catalog::new(selection.source.names(), args.locations);

    let mut out = terminal::stdout();
    if !args.dump {
        writeln!(out, "Reading Profile files in {}.*", selection.label)?;
    }
    if args.list {
        catalog.timers.iter().try_for_each(|timer| writeln!(out, "{}", plain(&timer.name)))?;
    } else {
        write_tables(args, &mut selection, &catalog, metric, &mut out)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_tables(
    args: &Args,
    selection: &mut Selection,
    catalog: &Catalog,
    metric: usize,
    out: &mut impl Write,
) -> Result<()> {
    let values = match selection.source.metrics()[metric].name.to_ascii_uppercase().contains("TIME") {
        true if args.plain_milliseconds => Values::Milliseconds,
        true => Values::Clock,
        false => Values::Counts,
    };
    let row_limit = args.rows.unwrap_or(usize::MAX);
    let layout = Layout { catalog, values, order: args.order(), row_limit, is_dump: args.dump };
    if args.dump {
        layout.dump_heading(&selection.source.metrics()[metric], out)?;
    }

    let (mut summaries, mut hides_values) = (Summaries::new(catalog), false);
    let single_file = selection.is_single_file.then(|| selection.label.clone());
    selection.read(|thread| {
        let mut table = catalog.table(thread, metric).context("the profiles changed while they were being read")?;
        summaries.add(&table);
        if !args.summaries_only {
            hides_values |= table.has_values_without_calls();
            layout.table(&thread_caption(thread.id, single_file.as_deref()), &mut table, out)?;
        }
        Ok(())
    })?;

    if summaries.threads > 1 || args.dump || args.summaries_only {
        hides_values |= summaries.total.has_values_without_calls();
        layout.table(&summary_caption("total", "t"), &mut summaries.total, out)?;
        if args.extremes {
            layout.table(&summary_caption("min", "<"), &mut summaries.min, out)?;
            layout.table(&summary_caption("max", ">"), &mut summaries.max, out)?;
        }
        layout.table(&summary_caption("mean", "m"), &mut summaries.mean(), out)?;
    }
    if hides_values {
        let text = "Like pprof, these tables hide rows without calls, and some of those have time. \
                    `rtau report` and `rtau export` show them.";
        terminal::complain("warning", text);
    }
    Ok(())
}

fn thread_caption(ThreadId { rank, context, thread }: ThreadId, single_file: Option<&str>) -> Caption {
    match single_file {
        Some(file) => Caption { timers: file.into(), events: format!("USER EVENTS: {file}"), dump: "0,0,0".into() },
        None => Caption {
            timers: format!("NODE {rank};CONTEXT {context};THREAD {thread}:"),
            events: format!("USER EVENTS Profile :NODE {rank}, CONTEXT {context}, THREAD {thread}"),
            dump: format!("{rank},{context},{thread}"),
        },
    }
}

fn summary_caption(statistic: &str, mark: &str) -> Caption {
    Caption { timers: format!("FUNCTION SUMMARY ({statistic}):"), events: String::new(), dump: mark.into() }
}

impl Args {
    fn order(&self) -> Order {
        let keys = [
            (self.by_calls, SortKey::Calls),
            (self.by_subrs, SortKey::Subrs),
            (self.by_exclusive, SortKey::Exclusive),
            (self.by_exclusive_per_call, SortKey::ExclusivePerCall),
            (self.by_inclusive_per_call, SortKey::InclusivePerCall),
            (self.by_name, SortKey::Name),
        ];
        let key = keys.into_iter().find_map(|(is_chosen, key)| is_chosen.then_some(key));
        Order { key: key.unwrap_or(SortKey::Inclusive), is_reversed: self.reverse }
    }
}
