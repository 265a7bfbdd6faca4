//! Builds the library from the sources that this binary carries, since `cargo install` installs no library.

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

use crate::{sources, terminal};

/// What Cargo calls the runtime.
pub const RUNTIME_FILE: &str = "librtau_preload.so";

/// Gives `path`, and builds it first if it is missing. Of the ranks that ask at once, one builds and the others wait.
pub fn once(path: PathBuf) -> Result<PathBuf> {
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
    let target = with_suffix(&format!(".build-{}", host.trim()));
    let built = build(&target, &with_suffix(".log")).and_then(|library| super::put(&path, &fs::read(library)?));
    let _ = match &built {
        Ok(()) => fs::remove_dir_all(&target),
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

fn build(target: &Path, log: &Path) -> Result<PathBuf> {
    const ADVICE: &str = "Run the command once on a login node, or install one of rtau's packages";
    let notice = format!("building the runtime, once; this takes a minute or two (see {})", log.display());
    let _ = writeln!(io::stderr(), "rtau: {}", terminal::plain(&notice));

    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "--target-dir"]).arg(target).args(["--package", "rtau-preload"]);
    // These are meant for the user's own program. The library must run on every node that shares the cache.
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", "CFLAGS", "LD_PRELOAD"] {
        cargo.env_remove(variable);
    }
    // The program's input and output are not Cargo's.
    let output = File::create(log)?;
    cargo.current_dir(sources::unpack()?).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    let status = cargo.status().with_context(|| format!("building the library needs Cargo. {ADVICE}. Cause"))?;
    ensure!(
        status.success(),
        "the build failed (see {}). It needs Rust {} and a crate registry. {ADVICE}",
        log.display(),
        env!("CARGO_PKG_RUST_VERSION")
    );
    Ok(target.join("release").join(RUNTIME_FILE))
}
