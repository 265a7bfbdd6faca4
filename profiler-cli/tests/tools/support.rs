//! A scratch folder to write runs into and to run `rtau` in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtau_writer::{Profile, write_profile};
use tempfile::TempDir;

use crate::runs::{fixture, floats, thread};

pub const SAMPLES: [&str; 5] =
    ["ring-flat", "ring-callpath-matrix", "ring-merged", "ring-multi-metric", "threads-recursion-throttle"];

pub struct Folder(TempDir);

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// `rtau` in a folder, with the arguments that `line` has between spaces.
pub fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rtau"));
    command.args(line.split_whitespace()).current_dir(folder);
    command.env_remove("PROFILEDIR").env_remove("COLUMNS").env_remove("CLICOLOR_FORCE");
    command
}

pub fn finish(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { status: output.status.code().unwrap(), stdout, stderr }
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(self, status: i32, message: &str) {
        assert!(self.status == status && self.stderr.contains(message), "{}: {}", self.status, self.stderr);
    }

    /// With every number as a float.
    pub fn json(&self) -> serde_json::Value {
        floats(serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stderr)))
    }

    /// Whether stdout has these words, however they are padded and wrapped.
    #[track_caller]
    pub fn says(&self, words: &str) {
        let text = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(words), "expected `{words}` in:\n{}{}", self.stdout, self.stderr);
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Each TAU sample is here under its own name.
    pub fn with_samples() -> Self {
        let folder = Self::new();
        SAMPLES.iter().for_each(|name| std::os::unix::fs::symlink(fixture(name), folder.path(name)).unwrap());
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn add(&self, name: &str, threads: impl IntoIterator<Item = Profile>) {
        threads.into_iter().for_each(|profile| write_profile(&self.path(name), &profile).unwrap());
    }

    /// A run of one thread, from each top-level timer's milliseconds.
    pub fn add_serial(&self, name: &str, timers: &[(&str, u64)]) {
        self.add(name, [flat(0, 0, timers)]);
    }

    pub fn rtau(&self, line: &str) -> Output {
        finish(&mut command(self.0.path(), line))
    }

    /// With a last argument that may have spaces.
    pub fn rtau_with(&self, line: &str, last: &str) -> Output {
        finish(command(self.0.path(), line).arg(last))
    }

    /// The exit status and stderr when nobody reads stdout.
    pub fn rtau_into_closed_pipe(&self, line: &str) -> Output {
        let (_, writer) = std::io::pipe().unwrap();
        finish(command(self.0.path(), line).stdout(writer))
    }
}

/// A thread whose timers are all directly below the root.
pub fn flat(rank: u32, number: u32, timers: &[(&str, u64)]) -> Profile {
    thread(rank, number, &timers.iter().map(|&(name, milliseconds)| (0, name, milliseconds)).collect::<Vec<_>>())
}

/// A rank whose worker polled the async function `fetch`, which started elsewhere, and so has no call of it.
pub fn with_async_worker(rank: u32, milliseconds: u64) -> [Profile; 2] {
    let mut worker = flat(rank, 1, &[("fetch", milliseconds)]);
    worker.timers[1].totals.calls = 0;
    worker.paths[0].totals.calls = 0;
    [flat(rank, 0, &[("main", 1000)]), worker]
}
