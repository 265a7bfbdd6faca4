//! Runs a program in a directory of its own, with a time limit.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;

use super::profile::Profile;

pub const SERIAL: &str = crate::SCENARIOS;

/// A program of another package, such as `rtau` or `ring`.
pub fn workspace_binary(name: &str) -> PathBuf {
    let path = Path::new(SERIAL).with_file_name(name);
    assert!(path.exists(), "{} is missing; run `cargo build --workspace` first", path.display());
    path
}

/// The working directory of the programs under test, and so the default place of their profiles.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The program under `timeout`, with none of the profiler's settings inherited.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=10", "180"]).arg(program).current_dir(self.path());
        let is_setting = |name: &str| {
            name == "PROFILEDIR" || name == "TRACEDIR" || name.starts_with("TAU_") || name.starts_with("RTAU_")
        };
        for (name, _) in std::env::vars().filter(|(name, _)| is_setting(name)) {
            command.env_remove(name);
        }
        command
    }

    /// A scenario of `programs/serial`.
    pub fn serial(&self, scenario: &str) -> Command {
        let mut command = self.command(SERIAL);
        command.arg(scenario);
        command
    }

    pub fn profile(&self, rank: u32, thread: u32) -> Profile {
        Profile::read(&self.path().join(format!("profile.{rank}.0.{thread}")))
    }

    /// The relative paths of all files, sorted.
    pub fn files(&self) -> Vec<String> {
        self.all_files().into_iter().filter(|name| !name.contains(".rtau-run")).collect()
    }

    /// With the records and the earlier runs.
    pub fn all_files(&self) -> Vec<String> {
        let (mut files, mut directories) = (Vec::new(), vec![self.path().to_owned()]);
        while let Some(directory) = directories.pop() {
            for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    directories.push(path);
                } else {
                    files.push(path.strip_prefix(self.path()).unwrap().display().to_string());
                }
            }
        }
        files.sort();
        files
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The profiler's lines on stderr, without their prefix.
    pub fn warnings(&self) -> Vec<&str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix("rtau: ")).collect()
    }
}

pub trait Run {
    fn run(&mut self) -> Outcome;

    /// Runs, and expects success with no word from the profiler.
    #[track_caller]
    fn run_cleanly(&mut self) -> Outcome {
        let outcome = self.run();
        assert!(outcome.status.success() && outcome.warnings().is_empty(), "{outcome:#?}");
        outcome
    }
}

impl Run for Command {
    #[track_caller]
    fn run(&mut self) -> Outcome {
        const TIMED_OUT: i32 = 124;
        let output = self.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let outcome = Outcome { status: output.status, stdout: text(&output.stdout), stderr: text(&output.stderr) };
        assert_ne!(outcome.status.code(), Some(TIMED_OUT), "{self:?} hung: {outcome:#?}");
        outcome
    }
}
