//! Builds the runtime with the user's compiler, outside their workspace, so that their manifest and lock file stay.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_config2::Config;

use super::{key_of, output_of};
use crate::sources;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Runtime {
    pub library: PathBuf,
    pub mpi: Option<MpiLayer>,
    /// Where the compiler finds what those depend on.
    dependencies: [PathBuf; 2],
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct MpiLayer {
    pub library: PathBuf,
    /// Differs between MPI installations.
    pub key: String,
}

impl Runtime {
    pub fn libraries(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.library].into_iter().chain(self.mpi.as_ref().map(|mpi| &mpi.library))
    }

    pub fn search_flags(&self) -> impl Iterator<Item = String> {
        self.dependencies.iter().map(|directory| format!("-Ldependency={}", directory.display()))
    }
}

/// Its own `metadata` keeps the runtime's `libc` apart from the user's, and their link-time optimisation needs bitcode.
const FLAGS: &str = "-Cmetadata=rtau-runtime\x1f-Cembed-bitcode=yes";

/// `panic` is `unwind` or `abort`. A program links only with a runtime of its own kind.
pub fn build(config: &Config, target: &str, panic: &str, with_mpi: bool, offline: bool) -> Result<Runtime> {
    let rustc = config.build.rustc.as_deref().unwrap_or(Path::new("rustc"));
    let version = output_of(Command::new(rustc).arg("-vV"))?;
    let sysroot = output_of(Command::new(rustc).arg("--print=sysroot"))?;
    let directory = sources::cache()?.join(format!("cargo-{}", key_of((&version, panic, with_mpi))));
    let output = directory.join(target).join("release");
    let runtime = Runtime {
        library: output.join("librtau.rlib"),
        mpi: with_mpi.then(|| MpiLayer { library: output.join("librtau_mpi.rlib"), key: mpi_key() }),
        dependencies: [output.join("deps"), directory.join("release/deps")],
    };

    let mut cargo = Command::new("cargo");
    // Away from the workspace, its Cargo settings do not apply, but neither does its rust-toolchain.toml.
    cargo.current_dir(sources::unpack()?).env("RUSTC", rustc).env("RUSTUP_TOOLCHAIN", sysroot.trim_end());
    cargo.args(["build", "--quiet", "--release", "--package=rtau", "--target", target]);
    cargo.args(with_mpi.then_some("--package=rtau-mpi")).args(offline.then_some("--offline"));
    cargo.env("CARGO_TARGET_DIR", &directory).env("CARGO_BUILD_BUILD_DIR", &directory);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", FLAGS).env("CARGO_PROFILE_RELEASE_PANIC", panic);
    cargo.env("CARGO_PROFILE_RELEASE_LTO", "false");
    if let Some(linker) = config.linker(target)? {
        cargo.env(format!("CARGO_TARGET_{}_LINKER", super::in_variable(target)), linker);
    }
    let what = if with_mpi { "the runtime and its MPI layer" } else { "the runtime" };
    if !runtime.libraries().all(|library| library.exists()) {
        eprintln!("rtau: building {what} for panic={panic}, once for this compiler, in {}", directory.display());
    }
    output_of(&mut cargo).with_context(|| format!("cannot build {what} for {target}; see `rtau doctor`"))?;
    Ok(runtime)
}

/// From all that `mpi-sys` looks at. Cargo alone would not notice that another MPI module has been loaded.
fn mpi_key() -> String {
    let [compiler, others @ ..] = ["MPICC", "MPI_PKG_CONFIG", "CRAY_MPICH_DIR"].map(env::var_os);
    let shown = Command::new(compiler.unwrap_or("mpicc".into())).arg("-show").output();
    key_of((shown.ok().map(|shown| shown.stdout), others))
}
