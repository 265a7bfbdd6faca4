//! What the small files that people type have in common: `tau.conf` and select files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::FileError;

const MAX_BYTES: u64 = 16 << 20;

/// Reads a UTF-8 file of at most 16 MiB.
pub fn read(path: &Path) -> Result<String, FileError> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
    let cause = match text {
        Ok(text) if text.len() as u64 <= MAX_BYTES => return Ok(text),
        Ok(_) => format!("the file is larger than {} MiB", MAX_BYTES >> 20),
        Err(error) => error.to_string(),
    };
    Err(FileError::new(path, cause))
}

/// The trimmed lines that are neither blank nor comments, with their numbers.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    lines_with_comments(text).filter(|(_, line)| !line.starts_with('#'))
}

/// The same with the comments.
pub fn lines_with_comments(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    // A lone carriage return ends a line too, though editors do not count it.
    let lines = numbered.flat_map(|(number, line)| line.split('\r').map(move |line| (number, line.trim())));
    lines.filter(|(_, line)| !line.is_empty())
}

/// The text without one pair of quotes round it.
pub fn unquote(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}
