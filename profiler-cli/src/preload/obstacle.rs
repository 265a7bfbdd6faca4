//! Programs in which the preloaded library will never start.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use super::elf::Elf;

pub enum Obstacle {
    /// The program runs without the library, for this reason.
    Blind(&'static str),
    /// The loader will refuse the program, and say why.
    Unloadable,
}

pub fn obstacle(program: &OsStr) -> Option<Obstacle> {
    const SET_USER_ID: u32 = 0o4000;
    let path = which::which(program).ok()?;
    let (theirs, ours) = (Elf::read(&path).ok()?, Elf::read(Path::new("/proc/self/exe")).ok()?);
    let (file, process) = (fs::metadata(&path).ok()?, fs::metadata("/proc/self").ok()?);
    if theirs.is_static() {
        Some(Obstacle::Blind("it is linked statically, so rtau cannot see into it; link it without -static"))
    } else if theirs.machine != ours.machine {
        Some(Obstacle::Blind("it was built for another kind of processor than rtau, which cannot see into it"))
    } else if file.mode() & SET_USER_ID != 0 && file.uid() != process.uid() {
        Some(Obstacle::Blind("it runs as another user (set-user-ID), so rtau cannot see into it"))
    } else {
        // Only our own loader is known to take `--list`.
        let loader = theirs.interpreter.filter(|loader| Some(loader) == ours.interpreter.as_ref())?;
        is_refused(&loader, &path.canonicalize().ok()?).then_some(Obstacle::Unloadable)
    }
}

/// Whether a library or a version of one is missing. `program` must be free of links, or `$ORIGIN` would differ.
fn is_refused(loader: &Path, program: &Path) -> bool {
    let listing = Command::new(loader).arg("--list").arg(program).env_remove("LD_DEBUG").output();
    listing.is_ok_and(|listing| {
        let lacks_version = |line: &str| line.contains(": version `") && line.contains("' not found");
        listing.status.code() == Some(127) || String::from_utf8_lossy(&listing.stderr).lines().any(lacks_version)
    })
}
