//! Finds the libraries that `rtau run` needs, and builds those that are missing.
//!
//! There is one runtime, `librtau.so`, and a layer for each MPI, named after that MPI's library:
//! `librtau-for-libmpi.so.40`. They are looked for beside this binary, where Cargo leaves them, then in `../lib/rtau/`,
//! and then in the user's cache, which is laid out as an installation is.

mod building;
pub mod compilers;
mod elf;
mod obstacle;

use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use self::building::Builder;
use self::compilers::Mpi;
use self::elf::Elf;
pub use self::obstacle::{Obstacle, obstacle};
use crate::{sources, terminal};

const LIBRARIES: &str = "lib/rtau";
const PKG_CONFIG: &str = "lib/pkgconfig";
const RUNTIME: &str = "librtau.so";

/// `rtau-preload` knows this name too.
fn layer_name(soname: &str) -> String {
    format!("librtau-for-{soname}")
}

/// The library to preload.
pub fn runtime() -> Result<PathBuf> {
    let prebuilt = [beside_binary(building::RUNTIME_FILE)?, installed(LIBRARIES)?.join(RUNTIME)];
    match prebuilt.into_iter().find(|path| path.exists()) {
        Some(path) => Ok(path),
        None => building::once(cache()?.join(LIBRARIES).join(RUNTIME), Builder::runtime),
    }
}

/// The layer for the MPI library at this path.
pub fn layer(library: &Path) -> Result<PathBuf> {
    let soname = Elf::soname_of(library).with_context(|| format!("cannot read {}", library.display()))?;
    let in_build_tree = beside_binary(building::LAYER_FILE)?;
    let in_prefix = installed(LIBRARIES)?.join(layer_name(&soname));
    if Elf::read(&in_build_tree).is_ok_and(|layer| layer.needed.contains(&soname)) {
        Ok(in_build_tree)
    } else if in_prefix.exists() {
        Ok(in_prefix)
    } else {
        let path = cache()?.join(LIBRARIES).join(layer_name(&soname));
        building::once(path, |builder| builder.layer(&Mpi::of_library(library, &soname)?))
    }
}

/// Builds everything for this machine's MPIs into a prefix.
pub fn install(prefix: &Path) -> Result<()> {
    let (libraries, work) = (prefix.join(LIBRARIES), tempfile::tempdir()?);
    let builder = Builder::new(work.path().to_owned(), None);
    put(&libraries.join(RUNTIME), &fs::read(builder.runtime()?)?)?;
    put_files_for_compilers(prefix)?;
    for mpi in Mpi::all() {
        // `rtau run` tries again, and says more, if a program turns out to need it.
        match builder.layer(&mpi) {
            Ok(layer) => put(&libraries.join(layer_name(&mpi.soname)), &fs::read(layer)?)?,
            Err(error) => terminal::complain("warning", &format!("there is no layer for {}: {error:#}", mpi.soname)),
        }
    }
    Ok(())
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
    for name in ["include/rtau.h", "include/rtau.f90"] {
        put(&prefix.join(name), &fs::read(package.join(name))?)?;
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
