//! Builds the libraries from the sources that this binary carries.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, ffi::OsString};

use anyhow::{Context, Result, bail, ensure};

use super::compilers::{MPI_WITHOUT_COMPILER, Mpi};
use super::elf::Elf;
use crate::{sources, terminal};

/// What Cargo calls the runtime.
pub const RUNTIME_FILE: &str = "librtau_preload.so";
/// What Cargo calls a layer, whichever MPI it is for.
pub const LAYER_FILE: &str = "librtau_preload_mpi.so";

/// Gives `path`, and builds it first if it is missing. Of the ranks that ask at once, one builds and the others wait.
pub fn once(path: PathBuf, build: impl FnOnce(&Builder) -> Result<PathBuf>) -> Result<PathBuf> {
    if path.exists() {
        return Ok(path);
    }
    let with_suffix =
        |suffix: &str| PathBuf::from([path.as_os_str(), suffix.as_ref()].into_iter().collect::<OsString>());
    let failure = with_suffix(".failed");
    let failure_date = || fs::metadata(&failure).and_then(|file| file.modified()).ok();
    let earlier_failure = failure_date();
    let _lock = lock(&with_suffix(".lock")).with_context(|| {
        format!("cannot lock {} (XDG_CACHE_HOME chooses another place)", with_suffix(".lock").display())
    })?;
    // Opening the directory makes NFS forget that the library was missing.
    let _ = path.parent().map(File::open);
    if path.exists() {
        return Ok(path);
    }
    if failure_date() != earlier_failure {
        // It failed while this rank waited, and would only fail again.
        bail!("{}", fs::read_to_string(&failure)?);
    }
    // Some cluster file systems lock only within a host. A build that was killed carries on from here.
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let builder = Builder::new(with_suffix(&format!(".build-{}", host.trim())), Some(with_suffix(".log")));
    let built = build(&builder).and_then(|library| super::put(&path, &fs::read(library)?));
    let _ = match &built {
        Ok(()) => fs::remove_dir_all(&builder.target),
        Err(error) => fs::write(&failure, format!("{error:#}")),
    };
    built.map(|()| path)
}

/// Waits for the lock, which the kernel releases when the descriptor is closed or the process dies.
fn lock(path: &Path) -> io::Result<OwnedFd> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::create(path)?;
    // Lustre without its `flock` option has no locks, nor has NFS without its lock daemon.
    if file.lock().is_ok() { Ok(file.into()) } else { lock_within_host(path) }
}

/// An abstract socket's name has one holder, and needs no file system. Nothing is sent.
fn lock_within_host(path: &Path) -> io::Result<OwnedFd> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(path.canonicalize()?);
    let name = SocketAddr::from_abstract_name(format!("rtau-build-{hash:x}"))?;
    loop {
        match UnixDatagram::bind_addr(&name) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => std::thread::sleep(Duration::from_millis(100)),
            outcome => return outcome.map(OwnedFd::from),
        }
    }
}

/// Runs Cargo in one target directory.
pub struct Builder {
    target: PathBuf,
    /// Takes Cargo's output, which otherwise goes to stderr.
    log: Option<PathBuf>,
}

impl Builder {
    pub fn new(target: PathBuf, log: Option<PathBuf>) -> Self {
        Self { target, log }
    }

    pub fn runtime(&self) -> Result<PathBuf> {
        self.announce("the runtime");
        self.run(self.cargo("build")?.args(["--package", "rtau-preload"]), "")?;
        Ok(self.target.join("release").join(RUNTIME_FILE))
    }

    pub fn layer(&self, mpi: &Mpi) -> Result<PathBuf> {
        let compiler = mpi.compiler.as_ref().map(|path| format!(" with {}", path.display()));
        self.announce(&format!("the layer for {}{}", mpi.soname, compiler.unwrap_or_default()));
        if self.target.exists() {
            // Cargo does not notice that the MPI is another one.
            self.run(self.cargo("clean")?.args(["--package", "mpi-sys"]), "")?;
        }
        let mut build = self.cargo("build")?;
        if let Some(compiler) = &mpi.compiler {
            build.env("MPICC", compiler);
            MPI_WITHOUT_COMPILER.into_iter().for_each(|variable| _ = build.env_remove(variable));
        }
        self.run(build.args(["--package", "rtau-preload-mpi"]), ", libclang")?;
        let layer = self.target.join("release").join(LAYER_FILE);
        let needed = Elf::read(&layer)?.needed;
        ensure!(needed.contains(&mpi.soname), "the build used another MPI: it needs {}", needed.join(", "));
        Ok(layer)
    }

    fn announce(&self, what: &str) {
        let log = self.log.as_ref().map(|log| format!(", once; this takes a minute or two (see {})", log.display()));
        let _ =
            writeln!(io::stderr(), "rtau: {}", terminal::plain(&format!("building {what}{}", log.unwrap_or_default())));
    }

    fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([subcommand, "--release", "--target-dir"]).arg(&self.target).current_dir(sources::unpack()?);
        // These are meant for the user's own program. The libraries must run on every node that shares the cache.
        for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "CFLAGS", "LD_PRELOAD"] {
            cargo.env_remove(variable);
        }
        // The program's input and output are not Cargo's.
        cargo.stdin(Stdio::null()).stdout(io::stderr());
        if let Some(log) = &self.log {
            let log = File::create(log)?;
            cargo.stdout(log.try_clone()?).stderr(log);
        }
        Ok(cargo)
    }

    fn run(&self, cargo: &mut Command, also_needed: &str) -> Result<()> {
        const ADVICE: &str = "Run the command once on a login node, or install rtau with `make install`";
        let status = cargo.status().with_context(|| format!("building the library needs Cargo. {ADVICE}. Cause"))?;
        let log = self.log.as_ref().map(|log| format!(" (see {})", log.display())).unwrap_or_default();
        ensure!(
            status.success(),
            "the build failed{log}. It needs Rust {}{also_needed} and a crate registry. {ADVICE}",
            env!("CARGO_PKG_RUST_VERSION")
        );
        Ok(())
    }
}
