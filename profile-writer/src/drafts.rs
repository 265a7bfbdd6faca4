//! How a file comes to be whole or absent.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use crate::closing;

/// Writes a file under another name first, so that it is whole or absent.
pub fn replace_file(
    directory: &Path,
    name: &str,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let path = directory.join(name);
    write_file(&path, fill, |draft| fs::rename(draft, &path))
}

/// Fills a draft beside `path`, and has `publish` rename it.
pub(crate) fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    publish: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let (draft, file) = create_draft(path)?;
    let mut out = BufWriter::with_capacity(64 * 1024, file);
    fill(&mut out)
        .and_then(|()| closing::close_buffered(out))
        .and_then(|()| publish(&draft))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Creates a file beside `path` that no other process has. Process ids repeat, on other nodes and in containers.
pub(crate) fn create_draft(path: &Path) -> io::Result<(PathBuf, File)> {
    let name = path.file_name().unwrap_or_default().display();
    let mut number = u64::from(std::process::id());
    loop {
        // Hatchet reads every name that starts with `profile.`, hence the leading dot.
        let draft = path.with_file_name(format!(".{name}.{number}.tmp"));
        match in_directory_of(path, || File::create_new(&draft)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && draft.symlink_metadata().is_ok() => {
                number += 1
            }
            outcome => return outcome.map(|file| (draft, file)),
        }
    }
}

/// Runs `create` until the directory of `path` is there for it. Other ranks remove a metric's while it is empty.
pub(crate) fn in_directory_of<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const TRIES: usize = 8;
    let mut made = Ok(());
    for _ in 0..TRIES {
        match create() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                made = fs::create_dir_all(path.parent().unwrap_or(path))
            }
            outcome => return outcome,
        }
    }
    made.and_then(|()| create())
}
