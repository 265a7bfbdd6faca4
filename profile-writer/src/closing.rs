//! Closing a file that was written. NFS and Lustre report a failed write, as over quota, only then, and dropping a
//! [`File`] discards that error.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Every file that rtau writes ends here, before it gets its name or counts as written.
pub fn close(file: File) -> io::Result<()> {
    Ok(nix::unistd::close(file)?)
}

/// Flushes first.
pub fn close_buffered(out: BufWriter<File>) -> io::Result<()> {
    close(out.into_inner().map_err(io::IntoInnerError::into_error)?)
}

/// [`std::fs::write`] with [`close`].
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(contents).and_then(|()| close(file))
}
