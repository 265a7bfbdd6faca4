//! Starts a test binary with a directory of its own for profiles, outside the sources.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use rtau_writer::runs::{EARLIER_RUNS, Record};

use super::plan::Plan;
use super::{become_command, variable};
use crate::exit::Outcome;

const DOCTEST: &str = "rust_out";

pub fn run(plan: &Plan, test: &[OsString]) -> Outcome {
    let name = test.first().and_then(|binary| Path::new(binary).file_name()).context("no test to run")?;
    let words = [&plan.runner, test].concat();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    if name == DOCTEST {
        // Hundreds of them run at once, all under this one name.
        command.env("TAU_PROFILE", "0");
    } else {
        let directory = variable("PROFILEDIR").map_or(plan.test_profiles.clone(), PathBuf::from).join(name);
        set_earlier_children_aside(&directory);
        command.env("PROFILEDIR", directory);
    }
    become_command(&mut command)
}

/// They are named by process id, so no later run would move them. They go where their parent's files are about to.
fn set_earlier_children_aside(directory: &Path) {
    let is_child = |name: &str| name.strip_prefix("child-").is_some_and(|id| id.parse::<u32>().is_ok());
    let run = Record::read(directory).and_then(|record| record.origin.run);
    let folder = directory.join(EARLIER_RUNS).join(run.as_deref().unwrap_or("children"));
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_child) {
            let _ = fs::create_dir_all(&folder).and_then(|()| fs::rename(entry.path(), folder.join(entry.file_name())));
        }
    }
}
