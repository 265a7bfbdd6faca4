//! One module for each command, with its `Args` and its `run`.

mod cache_plot;
pub mod cargo;
mod comparing;
mod completions;
mod convert;
mod diff;
mod doctor;
mod events;
mod export;
mod html;
mod manual;
mod pprof;
mod report;
pub mod run;
mod runs;
mod scaling;
mod select;
mod stat;
mod trace;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Args),
    Report(report::Args),
    Runs(runs::Args),
    Html(html::Args),
    Trace(trace::Args),
    Diff(diff::Args),
    Scaling(scaling::Args),
    Select(select::Args),
    Export(export::Args),
    Merge(convert::MergeArgs),
    Split(convert::SplitArgs),
    Pprof(pprof::Args),
    Stat(stat::Args),
    Events(events::Args),
    CachePlot(cache_plot::Args),
    Cargo(cargo::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    #[command(hide = true)]
    Manual(manual::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Run(args) => run::run(&args),
            Self::Manual(args) => manual::run(&args),
            Self::Report(args) => report::run(&args),
            Self::Runs(args) => runs::run(&args),
            Self::Html(args) => html::run(&args),
            Self::Trace(args) => trace::run(&args),
            Self::Diff(args) => diff::run(&args),
            Self::Scaling(args) => scaling::run(&args),
            Self::Select(args) => select::run(&args),
            Self::Export(args) => export::run(&args),
            Self::Merge(args) => convert::merge(&args),
            Self::Split(args) => convert::split(&args),
            Self::Pprof(args) => pprof::run(&args),
            Self::Stat(args) => stat::run(&args),
            Self::Events(args) => events::run(&args),
            Self::CachePlot(args) => cache_plot::run(&args),
            Self::Cargo(args) => cargo::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}
