//! Compiles C, C++ and Fortran programs, and starts them under `rtau run`.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;

pub use super::mpi::mpicc;
use super::profile::{Profile, ROOT};
use super::run::{Run, Sandbox, workspace_binary};

pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/unmodified");
pub const C_RING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/c/ring.c");

impl Sandbox {
    /// A shell command, with `$P` for the programs' directory and this build's `rtau` on the path.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("sh");
        command.args(["-ec", script]).env("P", PROGRAMS);
        self.with_rtau(command)
    }

    /// `mpirun -n <ranks> rtau run <arguments>`.
    pub fn mpirun_preloaded(&self, ranks: u32, arguments: &[&str]) -> Command {
        let mut command = self.mpirun(ranks, workspace_binary("rtau"));
        command.arg("run").args(arguments);
        self.with_rtau(command)
    }

    fn with_rtau(&self, mut command: Command) -> Command {
        let directory = workspace_binary("librtau_preload.so").parent().unwrap().to_owned();
        let path = env::join_paths([directory].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
        command.env("PATH", path.unwrap()).env("XDG_CACHE_HOME", self.path().join("cache"));
        command
    }

    #[track_caller]
    pub fn compile(&self, script: &str) {
        self.shell(script).run_cleanly();
    }

    /// Whether a shell command succeeds. If not, the test is reported as skipped for the lack of `what`.
    pub fn has(&self, what: &str, check: &str) -> bool {
        let is_there = self.shell(check).run().status.success();
        if !is_there {
            super::skip(&format!("it needs {what}"));
        }
        is_there
    }

    pub fn profile_files(&self) -> Vec<String> {
        self.files().into_iter().filter(|path| path.rsplit('/').next().unwrap().starts_with("profile.")).collect()
    }
}

impl Profile {
    /// The calls of every timer but the root.
    pub fn flat_calls(&self) -> BTreeMap<&str, u64> {
        self.flat.iter().filter(|(name, _)| *name != ROOT).map(|(name, row)| (name.as_str(), row.calls)).collect()
    }
}
