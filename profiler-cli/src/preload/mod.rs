//! Finds the library that `rtau run` preloads, and builds it if it is missing.
//!
//! It is looked for beside this binary, where Cargo leaves it, then in `../lib/rtau/`, and then in the user's cache,
//! which is laid out as an installation is.

mod building;
mod elf;
mod obstacle;

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use walkdir::WalkDir;

pub use self::obstacle::{Obstacle, obstacle};
use crate::sources;

const LIBRARIES: &str = "lib/rtau";
const PKG_CONFIG: &str = "lib/pkgconfig";
const RUNTIME: &str = "librtau.so";

/// The library to preload.
pub fn runtime() -> Result<PathBuf> {
    built_runtime()?.map_or_else(|| building::once(cache()?.join(LIBRARIES).join(RUNTIME)), Ok)
}

/// `None` if it would have to be built first.
pub fn built_runtime() -> Result<Option<PathBuf>> {
    let cached = cache().ok().map(|cache| cache.join(LIBRARIES).join(RUNTIME));
    let prebuilt = [beside_binary(building::RUNTIME_FILE)?, installed(LIBRARIES)?.join(RUNTIME)];
    Ok(prebuilt.into_iter().chain(cached).find(|path| path.exists()))
}

/// The directory of an `rtau.pc` for the library that [`runtime`] gives.
pub fn pkg_config_directory() -> Result<PathBuf> {
    if installed(PKG_CONFIG)?.join("rtau.pc").exists() {
        return installed(PKG_CONFIG);
    }
    let (runtime, prefix) = (runtime()?, cache()?);
    let linked = prefix.join(LIBRARIES).join(RUNTIME);
    if !linked.exists() {
        let _ = fs::remove_file(&linked);
        fs::create_dir_all(prefix.join(LIBRARIES))?;
        // Parallel compilers may all be here.
        symlink(runtime, &linked).or_else(|error| if linked.exists() { Ok(()) } else { Err(error) })?;
    }
    put_files_for_compilers(&prefix)?;
    Ok(prefix.join(PKG_CONFIG))
}

fn put_files_for_compilers(prefix: &Path) -> Result<()> {
    let package = sources::unpack()?.join("profiler-preload");
    for entry in WalkDir::new(package.join("include")) {
        let path = entry?.into_path();
        if path.is_file() {
            put(&prefix.join(path.strip_prefix(&package)?), &fs::read(&path)?)?;
        }
    }
    let description = fs::read_to_string(package.join("rtau.pc"))?.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    put(&prefix.join(PKG_CONFIG).join("rtau.pc"), description.as_bytes())
}

/// By a rename, so that nobody loads half a library. A file that is right already keeps its date, for `make`.
fn put(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let write = || -> Result<()> {
        let directory = path.parent().context("it has no directory")?;
        fs::create_dir_all(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(contents)?;
        file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
        Ok(crate::output::persist(file, path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn beside_binary(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe().context("cannot find the rtau binary")?.with_file_name(name))
}

fn installed(name: &str) -> Result<PathBuf> {
    let binary = beside_binary("rtau")?;
    Ok(binary.ancestors().nth(2).unwrap_or(Path::new("/")).join(name))
}

/// Nodes of different kinds may share a home directory.
fn cache() -> Result<PathBuf> {
    Ok(sources::cache()?.join(env::consts::ARCH))
}
