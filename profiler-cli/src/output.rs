//! Where a command's document goes.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rtau_analysis::source::{is_sqlite, split_file_name};
use rtau_writer::{closing, merged, runs};
use tempfile::NamedTempFile;

use crate::terminal;

/// Has `fill` write to a file, or to stdout if `path` is `-`. A failure leaves an earlier file as it was, also
/// behind a link. Measurements are never replaced.
pub fn write_to<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    if path == Path::new("-") {
        return fill_all(terminal::stdout(), fill);
    }
    let cannot_write = || format!("cannot write {}", path.display());
    if let Some(what) = measurements_in(path) {
        bail!("{} is {what}, and is not replaced; name another file with -o", path.display());
    }
    let is_reserved = |name: &std::ffi::OsStr| name == runs::RECORD || name == runs::EARLIER_RUNS;
    if follow_links(path).is_some_and(|target| target.file_name().is_some_and(is_reserved)) {
        bail!("{} is where rtau keeps its runs; name another file with -o", path.display());
    }
    let existing = fs::metadata(path).ok();
    // Renaming would replace a device or a pipe rather than write to it, or the file that the shell has opened.
    let Some(target) = follow_links(path).filter(|_| existing.as_ref().is_none_or(|existing| existing.is_file()))
    else {
        let mut file = File::options().append(true).open(path).with_context(cannot_write)?;
        let result = fill_all(BufWriter::new(&mut file), fill)?;
        return closing::close(file).with_context(cannot_write).map(|()| result);
    };
    let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let folder = target.parent().unwrap_or(&target);
    let mut file = (tempfile::Builder::new().prefix(".rtau").permissions(permissions).tempfile_in(folder))
        .with_context(cannot_write)?;
    let result = fill_all(BufWriter::new(file.as_file_mut()), fill)?;
    // A network file system may report a full disk only now.
    file.as_file().sync_data().with_context(cannot_write)?;
    persist(file, &target).with_context(cannot_write)?;
    Ok(result)
}

/// Gives a temporary file its name, unless closing it shows that it is not whole.
pub fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let (file, temporary) = file.into_parts();
    closing::close(file)?;
    temporary.persist(path).map_err(|failure| failure.error)
}

/// Finds a late error in a file that stdout was redirected to. Closing any copy of a descriptor reports it.
pub fn confirm_stdout() -> Result<()> {
    let Ok(copy) = io::stdout().as_fd().try_clone_to_owned() else { return Ok(()) };
    closing::close(copy.into()).context("cannot write the standard output")
}

/// The name at the end of a chain of links, which need not exist. `None` for an open descriptor, or a loop.
fn follow_links(path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Some(path) };
        let folder = path.parent()?;
        if folder.canonicalize().is_ok_and(|folder| folder.starts_with("/proc")) {
            return None;
        }
        path = folder.join(target);
    }
    None
}

/// What an existing file is, if any command could have it as its input.
fn measurements_in(path: &Path) -> Option<&'static str> {
    let path = path.canonicalize().ok().filter(|path| path.is_file())?;
    let name = path.file_name()?.to_string_lossy();
    let mut start = Vec::new();
    let _ = File::open(&path).and_then(|file| file.take(64).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let has_profile_name =
        split_file_name(&name).is_some_and(|(prefix, _)| ["profile", "dump", "snapshot"].contains(&prefix));
    if is_sqlite(&path) {
        Some("a database")
    } else if name.ends_with(".trc") || name.ends_with(".edf") {
        Some("a part of a trace")
    } else {
        let has_profile = start.contains("<profile_xml") || start.contains(" templated_functions");
        (has_profile || has_profile_name || name == merged::FILE_NAME).then_some("a profile")
    }
}

/// Says `Wrote <path><rest>`, unless the document itself went to stdout.
pub fn announce(path: &Path, rest: &str) -> Result<()> {
    if path == Path::new("-") {
        return Ok(());
    }
    let line = terminal::plain(&format!("Wrote {}{rest}", path.display()));
    fill_all(terminal::stdout(), |out| Ok(writeln!(out, "{line}")?))
}

fn fill_all<T>(mut out: impl Write, fill: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let result = fill(&mut out)?;
    out.flush()?;
    Ok(result)
}
