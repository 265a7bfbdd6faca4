//! Where a command's document goes.

use std::fs::{self, File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::terminal;

/// Has `fill` write to a file, or to stdout if `path` is `-`. A failure leaves an earlier file as it was.
pub fn write_to<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    if path == Path::new("-") {
        return fill_all(terminal::stdout(), fill);
    }
    let cannot_write = || format!("cannot write {}", path.display());
    // Renaming would replace a link or a device such as /dev/stdout rather than write to it.
    let existing = fs::symlink_metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fill_all(BufWriter::new(File::create(path).with_context(cannot_write)?), fill);
    }
    let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
    let folder = path.parent().unwrap_or(path);
    let mut file = (tempfile::Builder::new().prefix(".rtau").permissions(permissions).tempfile_in(folder))
        .with_context(cannot_write)?;
    let result = fill_all(BufWriter::new(file.as_file_mut()), fill)?;
    file.persist(path).map_err(|failure| failure.error).with_context(cannot_write)?;
    Ok(result)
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
