//! Finds the same timer or path in several runs.

use foldhash::{HashMap, HashSet};
use rtau_writer::names::PATH_SEPARATOR;
use rtau_writer::sort;

use super::run::{Frame, Run, Threads};
use crate::{Class, Error, RowSummary};

/// A timer or a path in every run.
pub(super) struct Matched {
    pub name: String,
    pub threads: Threads,
    pub is_path: bool,
    pub class: Class,
    /// One for each run; `None` where it has no such row.
    pub numbers: Vec<Option<RowSummary>>,
}

impl Matched {
    /// Whether any run's values rest on a sample of calls.
    pub fn is_estimated(&self) -> bool {
        self.numbers.iter().flatten().any(|row| row.is_estimated)
    }
}

/// Matches by name alone, so a function may move to another line or file. Only a name that some run has in two
/// files is told apart by its file, as `init (mesh.c)`.
pub(super) fn match_rows(runs: &[&Run]) -> Result<Vec<Matched>, Error> {
    check_metrics(runs)?;
    let mut ambiguous = HashSet::default();
    for run in runs {
        let mut seen = HashSet::default();
        ambiguous.extend(run.frames.iter().map(|frame| frame.name.as_str()).filter(|&name| !seen.insert(name)));
    }
    let label = |Frame { name, file }: &Frame| match file {
        Some(file) if ambiguous.contains(name.as_str()) => format!("{name} ({file})"),
        _ => name.clone(),
    };

    let mut matched = HashMap::default();
    for (index, run) in runs.iter().enumerate() {
        let labels: Vec<String> = run.frames.iter().map(label).collect();
        for row in &run.rows {
            let name = row.frames.iter().map(|&frame| labels[frame].as_str()).collect::<Vec<_>>().join(PATH_SEPARATOR);
            let (threads, is_path, class) = (row.threads, row.frames.len() > 1, row.class);
            let new = || Matched { name: name.clone(), threads, is_path, class, numbers: vec![None; runs.len()] };
            matched.entry((threads, name.clone())).or_insert_with(new).numbers[index] = Some(row.numbers);
        }
    }
    let mut matched: Vec<_> = matched.into_values().collect();
    sort::by(&mut matched, |a, b| (a.threads, &a.name).cmp(&(b.threads, &b.name)));
    Ok(matched)
}

fn check_metrics(runs: &[&Run]) -> Result<(), Error> {
    let differ = |a: &Run, b: &Run| a.metric != b.metric && !(a.metric.is_wall_clock() && b.metric.is_wall_clock());
    match runs.iter().find(|run| differ(run, runs[0])) {
        Some(run) => {
            let (metric, first) = (&run.metric.name, runs[0]);
            let cause = format!("measures {metric}, but {} measures {}", first.path.display(), first.metric.name);
            Err(Error::new(&run.path, cause))
        }
        None => Ok(()),
    }
}
