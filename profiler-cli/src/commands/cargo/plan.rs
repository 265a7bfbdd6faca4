//! What the command tells the processes that Cargo starts.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::key_of;
use super::runtime::Runtime;

/// Holds the plan's path. Every instrumented crate depends on it, so Cargo rebuilds those when the plan changes.
pub const VARIABLE: &str = "__RTAU_CARGO_PLAN";

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Plan {
    /// The directories of the workspace's own packages.
    pub members: Vec<PathBuf>,
    pub build_directory: PathBuf,
    pub test_profiles: PathBuf,
    pub select: Option<PathBuf>,
    pub runtime: Runtime,
    /// For crates that are compiled with `panic=abort`, if others are not.
    pub aborting_runtime: Option<Runtime>,
    /// The user's own wrapper of `rustc`, such as sccache.
    pub wrapper: Option<PathBuf>,
    /// The user's own runner of tests, such as `mpirun -n 2`.
    pub runner: Vec<OsString>,
}

impl Plan {
    /// The file's name stands for all that decides the instrumented code.
    pub fn save(&self, directory: &Path) -> Result<PathBuf> {
        let text = serde_json::to_string(self)?;
        let select = self.select.as_ref().map(fs::read).transpose()?;
        let this_program = env::current_exe()?;
        let runtimes = [&self.runtime].into_iter().chain(&self.aborting_runtime);
        let tools = runtimes.flat_map(Runtime::libraries).chain([&this_program]);
        let versions = tools.map(|tool| fs::metadata(tool)?.modified()).collect::<Result<Vec<_>, _>>()?;
        let path = directory.join(key_of((&text, select, versions)));
        if !path.exists() {
            fs::create_dir_all(directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.write_all(text.as_bytes())?;
            crate::output::persist(file, &path)?;
        }
        Ok(path)
    }

    pub fn runtime_for(&self, rustc_arguments: &[String]) -> &Runtime {
        let aborts = rustc_arguments.iter().any(|word| word.ends_with("panic=abort"));
        self.aborting_runtime.as_ref().filter(|_| aborts).unwrap_or(&self.runtime)
    }

    pub fn load() -> Result<Self> {
        let path = env::var(VARIABLE).context("only `rtau cargo` can start this program")?;
        Ok(serde_json::from_slice(&fs::read(&path).with_context(|| format!("cannot read {path}"))?)?)
    }
}
