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

/// `launch` has the variables that preload the library, which also serves a program that is linked with it.
pub fn obstacle(program: &OsStr, launch: &Command) -> Option<Obstacle> {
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
        // Any other loader than glibc's would run the program.
        let loader = theirs
            .interpreter
            .filter(|loader| cfg!(target_env = "gnu") && Some(loader) == ours.interpreter.as_ref())?;
        let mut loader = Command::new(loader);
        loader.envs(launch.get_envs().filter_map(|(name, value)| Some((name, value?))));
        is_refused(loader, &path.canonicalize().ok()?).then_some(Obstacle::Unloadable)
    }
}

/// Whether a library, a version or a symbol is missing. `program` must be free of links, or `$ORIGIN` would differ.
fn is_refused(mut loader: Command, program: &Path) -> bool {
    // As `ldd -d` does. glibc's loader then runs no code of the program.
    let asked = [("LD_TRACE_LOADED_OBJECTS", "1"), ("LD_WARN", "1")];
    loader.arg(program).envs(asked).env_remove("LD_DEBUG").output().is_ok_and(|listing| {
        let is_fatal = |line: &str| {
            line.ends_with(" => not found")
                || line.starts_with("undefined symbol: ")
                || line.contains(": version `") && line.contains("' not found")
        };
        String::from_utf8_lossy(&[listing.stdout, listing.stderr].concat()).lines().any(is_fatal)
    })
}
