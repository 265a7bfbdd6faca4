//! The arguments that say which profiles to read, shared by the commands.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rtau_analysis::history::{self, StoredRun};
use rtau_analysis::{Metric, Source, words};
use rtau_perf::THREAD_CPU_TIME;
use rtau_writer::conf::Conf;

use crate::terminal;

/// The profiles of one run.
#[derive(clap::Args, Default)]
pub struct Input {
    /// A directory of profiles, an earlier run such as @-1 or DIR@ID, one file, or DATABASE:TRIAL [default: $PROFILEDIR, then .]
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::AnyPath)]
    pub path: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

impl Input {
    pub fn open(&self) -> Result<Source> {
        self.reading.open(&self.path.clone().unwrap_or_else(default_directory))
    }
}

pub fn default_directory() -> PathBuf {
    directory_in("PROFILEDIR").unwrap_or_else(|| ".".into())
}

/// A setting as a measured program would take it here: from `tau.conf`, or else from the environment.
pub fn directory_in(setting: &str) -> Option<PathBuf> {
    let in_file = Conf::find(|_| true).value(setting).map(OsString::from);
    in_file.or_else(|| env::var_os(setting)).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The same for one run, whose id a `%j` stands for.
pub fn directory_of_run(setting: &str, id: &str) -> Option<PathBuf> {
    let directory = directory_in(setting)?;
    let expand = |pattern: &str| pattern.split("%%").map(|part| part.replace("%j", id)).collect::<Vec<_>>().join("%");
    Some(directory.to_str().map_or_else(|| directory.clone(), |pattern| expand(pattern).into()))
}

/// The run that `[DIR]@RUN` names, if `path` has that form and is not the name of a file.
fn named_run(path: &Path) -> Result<Option<StoredRun>> {
    let parts = path.to_str().filter(|_| !path.exists()).and_then(|text| text.rsplit_once('@'));
    let Some((directory, name)) = parts.filter(|(directory, _)| directory.is_empty() || Path::new(directory).is_dir())
    else {
        return Ok(None);
    };
    let directory = if directory.is_empty() { without_pattern(default_directory())? } else { directory.into() };
    Ok(Some(history::find(&directory, name)?))
}

/// Where the trace is that `path` stands for. A run is named by its profiles, and found in `TRACEDIR` by its id.
pub fn locate_trace(path: &Path) -> Result<PathBuf> {
    let Some(run) = named_run(path)? else { return Ok(path.to_owned()) };
    let elsewhere = directory_of_run("TRACEDIR", &run.id).into_iter().flat_map(|it| history::list_with_scripts(&it));
    let mut places = elsewhere.filter(|other| other.id == run.id).map(|other| other.path);
    Ok(places.next().filter(|_| !run.path.join(rtau_writer::trace::definitions_file(0)).exists()).unwrap_or(run.path))
}

/// Where the profiles are that `path` stands for. An earlier run never stands in for one that left none.
pub fn locate(path: &Path) -> Result<PathBuf> {
    let named = named_run(path)?;
    let which = named.as_ref().map_or("the latest run".to_owned(), |run| format!("run {}", run.id));
    match named.or_else(|| path.is_dir().then(|| history::latest(path)).flatten()) {
        Some(StoredRun { has_profiles: false, record, time, path, .. }) => {
            let command = record.map(|record| format!("{}, ", words::code(&record.command))).unwrap_or_default();
            bail!(
                "{}: {which} ({command}started {}) has left no profile\n\
                 It is still running, was killed before its first save, or measured nothing. `rtau runs` lists the others.",
                path.display(),
                terminal::local_time(time)
            )
        }
        Some(run) => Ok(run.path),
        None => without_pattern(path.to_owned()),
    }
}

pub fn without_pattern(path: PathBuf) -> Result<PathBuf> {
    let is_pattern = !path.exists() && ["%j", "%p"].iter().any(|field| path.to_string_lossy().contains(field));
    ensure!(!is_pattern, "{} stands for a directory of each run; name the one to read", path.display());
    Ok(path)
}

/// How to read. A command that takes several runs uses this beside its own paths.
#[derive(clap::Args, Default)]
pub struct Reading {
    /// Leave out damaged files, and say which, instead of failing
    #[arg(long)]
    pub keep_going: bool,
}

impl Reading {
    pub fn open(&self, path: &Path) -> Result<Source> {
        Ok(self.apply_to(Source::open(&locate(path)?)?))
    }

    pub fn apply_to(&self, mut source: Source) -> Source {
        source.keep_going(self.keep_going);
        source.on_progress(progress_bar());
        source
    }
}

#[derive(clap::Args, Default)]
pub struct MetricChoice {
    /// The metric to show, such as CPU_TIME or a counter [default: wall-clock time]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<String>,
}

impl MetricChoice {
    /// The chosen one's index in `metrics`.
    pub fn index(&self, metrics: &[Metric]) -> Result<usize> {
        let Some(wanted) = &self.metric else { return Ok(0) };
        let names = || metrics.iter().map(|metric| metric.name.as_str());
        names()
            .position(|name| name == wanted)
            .or_else(|| names().position(|name| name.eq_ignore_ascii_case(wanted.trim())))
            .or_else(|| names().position(|name| name == THREAD_CPU_TIME && wanted.eq_ignore_ascii_case("CPU_TIME")))
            .with_context(|| {
                format!("no metric `{wanted}`; these profiles have {}", names().collect::<Vec<_>>().join(", "))
            })
    }
}

/// Appears on stderr, if that is a terminal, once a read has taken long enough to wonder about.
fn progress_bar() -> impl FnMut(usize, usize) {
    const PATIENCE: Duration = Duration::from_millis(500);
    let (mut started, mut bar) = (Instant::now(), None);
    move |done, total| {
        if done == 1 {
            started = Instant::now();
        }
        if done == total {
            bar = None;
        } else if started.elapsed() > PATIENCE {
            bar.get_or_insert_with(|| new_bar(total)).set_position(done as u64);
        }
    }
}

fn new_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("Reading {wide_bar} {human_pos} of {human_len} threads, {eta} left")
        .expect("the template is well-formed");
    ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
