//! Profile directories made from a few words.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rtau_analysis::{Error, Names, PathId, ROOT, Source, Summary, TimerName, Verdict, diagnose};
use tempfile::TempDir;

/// Milliseconds in the files' microseconds.
pub const MS: f64 = 1000.0;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub struct Run(TempDir);

impl Run {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A rank for each list of [`Self::thread`]'s rows.
    pub fn of(ranks: &[&[(&str, u64)]]) -> Self {
        (0..).zip(ranks).fold(Self::new(), |run, (rank, rows)| run.thread(rank, 0, rows, &[]))
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// A row is a path `a/b` with its exclusive milliseconds. It has 10 calls, or N if it ends in `*N`.
    /// The empty path is the root's own time.
    pub fn thread(self, rank: u32, thread: u32, rows: &[(&str, u64)], metadata: &[(&str, &str)]) -> Self {
        let mut totals = BTreeMap::<String, [u64; 3]>::from([(ROOT.to_owned(), [1, 0, 0])]);
        for &(path, milliseconds) in rows {
            let (path, calls) = path.split_once('*').map_or((path, 10), |(path, calls)| (path, calls.parse().unwrap()));
            let frames: Vec<_> = [ROOT].into_iter().chain(path.split('/').filter(|frame| !frame.is_empty())).collect();
            for depth in 0..frames.len() {
                let path_row = (depth > 0).then(|| frames[..=depth].join(" => "));
                for name in path_row.into_iter().chain([frames[depth].to_owned()]) {
                    let row = totals.entry(name).or_default();
                    row[2] += 1000 * milliseconds;
                    if depth + 1 == frames.len() {
                        row[0] += if depth > 0 { calls } else { 0 };
                        row[1] += 1000 * milliseconds;
                    }
                }
            }
        }
        let row = |(name, [calls, exclusive, inclusive]): (&String, &[u64; 3])| {
            let group = match &**name {
                "OpenMP barrier" => "RTAU_BARRIER",
                "OpenMP critical" => "RTAU_LOCK",
                "OpenMP runtime" => "RTAU_RUNTIME",
                "OpenMP idle" => "RTAU_IDLE",
                _ if name.starts_with("MPI") => "MPI",
                _ if name.starts_with("region") => "RTAU_REGION",
                _ => "TAU_USER",
            };
            format!("\"{name}\" {calls} 0 {exclusive} {inclusive} 0 GROUP=\"{group}\" ")
        };
        self.file(&format!("profile.{rank}.0.{thread}"), text(&totals.iter().map(row).collect::<Vec<_>>(), metadata))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn summary(&self) -> Summary {
        Summary::read(&mut Source::open(self.path()).unwrap()).unwrap()
    }

    pub fn verdict(&self) -> Verdict {
        verdict(self.path())
    }

    /// The message, without the directory.
    pub fn error(&self) -> String {
        let error = Source::open(self.path()).and_then(|mut source| Summary::read(&mut source)).unwrap_err();
        self.relative(&error.to_string())
    }

    /// Those of a read that keeps going.
    pub fn caveats(&self) -> Vec<String> {
        let mut source = Source::open(self.path()).unwrap();
        source.keep_going(true);
        Summary::read(&mut source).unwrap().caveats.iter().map(|caveat| self.relative(&caveat.text)).collect()
    }

    fn relative(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.path().display()), "").replace(self.path().to_str().unwrap(), ".")
    }
}

pub fn text(rows: &[impl AsRef<str>], metadata: &[(&str, &str)]) -> String {
    let attribute =
        |(key, value): &(&str, &str)| format!("<attribute><name>{key}</name><value>{value}</value></attribute>");
    let metadata: String = metadata.iter().map(attribute).collect();
    let lines: String = rows.iter().map(|row| format!("{}\n", row.as_ref())).collect();
    let heading = format!("# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>");
    format!("{} templated_functions_MULTI_TIME\n{heading}\n{lines}0 aggregates\n", rows.len())
}

pub fn verdict(path: &Path) -> Verdict {
    let mut source = Source::open(path).unwrap();
    let summary = Summary::read(&mut source).unwrap();
    diagnose(&mut source, &summary).unwrap()
}

/// `a => b => c`.
pub fn path_name(names: &Names, path: PathId, part: fn(&TimerName) -> &str) -> String {
    names.frames(path).into_iter().map(|id| part(names.timer(id))).collect::<Vec<_>>().join(" => ")
}

/// Every row as `thread name: numbers`.
pub fn rows(path: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    let read = Source::open(path).unwrap().read(|thread, names| {
        let timers =
            thread.timers.iter().map(|row| (names.timer(row.id).full.clone(), row.calls, row.subrs, &row.values));
        let paths = thread
            .paths
            .iter()
            .map(|row| (path_name(names, row.id, |timer| &timer.full), row.calls, row.subrs, &row.values));
        for (name, calls, subrs, values) in timers.chain(paths) {
            let values: String =
                values.iter().map(|value| format!(" {} {}", value.exclusive, value.inclusive)).collect();
            lines.push(format!("{} {name}: {calls} {subrs}{values}", thread.id));
        }
        for row in &thread.events {
            let (name, samples) = (&names.event(row.id).full, row.statistics);
            lines.push(format!("{} {name}: {} from {} to {}", thread.id, samples.count, samples.min, samples.max));
        }
        Ok::<_, Error>(())
    });
    read.unwrap();
    lines
}
