//! Why a file could not be read.

use std::fmt;
use std::path::{Path, PathBuf};

/// Names the file, the line where there is one, and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError {
    /// The file or directory.
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What is wrong, in words.
    pub cause: String,
}

impl FileError {
    /// An error about a whole file or directory.
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), line: None, cause: cause.to_string() }
    }

    /// An error on one line.
    pub fn at_line(path: &Path, line: usize, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::new(path, cause) }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.cause),
            None => write!(f, "{}: {}", self.path.display(), self.cause),
        }
    }
}

impl std::error::Error for FileError {}
