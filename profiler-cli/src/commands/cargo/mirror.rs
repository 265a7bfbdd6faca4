//! A stand-in for the file system in which some files have another text.
//!
//! The directories above those files are real, and all else in them is a link to the original. Relative paths in
//! `include_str!` and `#[path]` therefore lead where they did.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{self, Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use super::compiler::Edits;

/// Lasts for one run of the compiler, so that no tool ever follows its links.
pub struct Mirror(PathBuf);

impl Mirror {
    /// `directory` must be the same for each build of a crate, or incremental compilation starts afresh.
    pub fn build(directory: PathBuf, edits: &Edits) -> Result<Self> {
        let mirror = Self(directory);
        // A build that was interrupted may have left one.
        mirror.remove();
        mirror.fill(edits).with_context(|| format!("cannot copy the sources to {}", mirror.0.display()))?;
        Ok(mirror)
    }

    fn fill(&self, edits: &Edits) -> io::Result<()> {
        for (file, text) in edits {
            fs::create_dir_all(self.path_of(file.parent().unwrap_or(file)))?;
            rtau_writer::closing::write(&self.path_of(file), text.as_bytes())?;
        }
        let directories: HashSet<_> = edits.keys().flat_map(|file| file.ancestors().skip(1)).collect();
        for directory in directories {
            // Far above the workspace, a directory may be closed to listing, or hold the homes of a whole cluster.
            let is_near = directory.ancestors().any(|above| above.join("Cargo.toml").exists());
            let entries = fs::read_dir(directory).into_iter().flatten().flatten();
            for entry in entries.take(if is_near { usize::MAX } else { MAX_FAR_ENTRIES }) {
                match symlink(entry.path(), self.path_of(&entry.path())) {
                    Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.0.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// A list of dependencies in Make's syntax, with the originals in place of the copies.
    pub fn unmirror(&self, dependencies: &str) -> String {
        dependencies.replace(&self.0.to_string_lossy().replace(' ', r"\ "), "")
    }

    fn remove(&self) {
        // This never follows a link. What stays is in the target directory, and harms nothing.
        let _ = fs::remove_dir_all(&self.0);
    }
}

const MAX_FAR_ENTRIES: usize = 200;

impl Drop for Mirror {
    fn drop(&mut self) {
        self.remove();
    }
}

/// The absolute path without `..`, as it resolves in a mirror.
pub fn normalise(path: &Path) -> io::Result<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path::absolute(path)?.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    Ok(normal)
}
