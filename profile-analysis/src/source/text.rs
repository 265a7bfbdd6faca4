//! The parser of one `profile.<rank>.<context>.<thread>` file.

use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memmem, memrchr};

use super::numbers::{Columns, excerpt};
use super::raw::{RawNumbers, RawRow, RawThread};
use crate::{Error, Metadata, keys};

/// Starts a last line, with the attributes that line 2 had no room for.
const TRAILER: &[u8] = b"# <metadata>";
const METADATA_END: &[u8] = b"</metadata>";

/// What a file says of its metric.
pub(super) struct Heading {
    /// The name on line 1.
    pub metric: String,
    pub metadata: Metadata,
    rows: usize,
    pub has_squares_column: bool,
}

impl Heading {
    pub fn parse(path: &Path, text: &[u8]) -> Result<Self, Error> {
        let mut lines = Lines::new(text, 0);
        heading(&mut lines).map_err(|cause| Error::at_line(path, lines.number, cause))
    }

    /// Line 1 may hold a form of the name that is fit for a directory.
    pub fn metric_name(&self) -> String {
        self.metadata.get(keys::METRIC).filter(|name| !name.is_empty()).unwrap_or_else(|| self.metric.clone())
    }
}

/// Parses the file that `thread.text` holds from `start` on. Events are the same for each metric, so only the
/// first one's are kept.
pub(super) fn parse(path: &Path, thread: &mut RawThread, start: usize, metric: usize) -> Result<Heading, Error> {
    let RawThread { text, rows, events, stray_text, .. } = thread;
    let mut lines = Lines::new(text, start);
    let mut parse_all = || {
        let heading = heading(&mut lines)?;
        // No file has `Vec` reserve more than it could fill.
        rows.reserve(heading.rows.min(text.len() / 8));
        for row in 0..heading.rows {
            let line = lines.row("timer", row, heading.rows)?;
            rows.push(timer_row(text, line, metric, heading.has_squares_column)?);
        }
        let count = event_count(&mut lines, heading.rows)?;
        for row in 0..count {
            let (name, numbers) = quoted_name(text, lines.row("event", row, count)?)?;
            let statistics = Columns(&text[numbers]).statistics()?;
            if metric == 0 {
                events.push((name, statistics));
            }
        }
        Ok(heading)
    };
    let mut parsed = parse_all().map_err(|cause: String| Error::at_line(path, lines.number, cause));
    // Zeros can join the start of one row to the end of another, and leave a file that parses.
    let read = &text[start..lines.position.min(text.len())];
    if let Some(at) = memchr(0, read).filter(|_| parsed.is_ok() || lines.number > 1) {
        return Err(Error::at_line(path, 1 + memchr::memchr_iter(b'\n', &read[..at]).count(), super::ZEROED));
    }
    // Two processes that write one file leave the end of the longer text behind. ParaProf never looks at it.
    let mut rest = lines.next().filter(|_| parsed.is_ok());
    if let (Some(more), Ok(heading)) = (rest.clone().and_then(|line| text[line].strip_prefix(TRAILER)), &mut parsed) {
        let (Some(first), true) = (heading.metadata.xml().strip_suffix(METADATA_END), more.ends_with(METADATA_END))
        else {
            return Err(Error::at_line(path, lines.number, "the file is cut short: it ends within its metadata"));
        };
        (heading.metadata, rest) = (Metadata::from_xml(&[first, more].concat()), lines.next());
    }
    if let Some(line) = rest {
        let cause = format!("expected the end of the file, found {}", excerpt(&text[line]));
        *stray_text = Some(Error::at_line(path, lines.number, cause));
    }
    parsed
}

/// The lines that are not blank, trimmed, as ranges of the text.
struct Lines<'a> {
    text: &'a [u8],
    position: usize,
    /// Of the line last returned, or of the last line once there are no more.
    number: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a [u8], start: usize) -> Self {
        let mark = "\u{feff}".as_bytes();
        let position = start + if text[start..].starts_with(mark) { mark.len() } else { 0 };
        Self { text, position, number: usize::from(position == text.len()) }
    }

    fn next(&mut self) -> Option<Range<usize>> {
        while self.position < self.text.len() {
            let rest = &self.text[self.position..];
            let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
            let end = self.position + line.trim_ascii_end().len();
            self.position += line.len() + 1;
            self.number += 1;
            let length = line.trim_ascii().len();
            if length > 0 {
                return Some(end - length..end);
            }
        }
        None
    }

    fn next_text(&mut self) -> Option<&'a [u8]> {
        self.next().map(|line| &self.text[line])
    }

    fn row(&mut self, kind: &str, done: usize, announced: usize) -> Result<Range<usize>, String> {
        match self.next() {
            Some(line) if self.text[line.start] == b'"' => Ok(line),
            Some(line) => {
                Err(format!("expected {kind} row {} of {announced}, found {}", done + 1, excerpt(&self.text[line])))
            }
            None => Err(format!("the file is cut short: it ends after {done} of {announced} {kind} rows")),
        }
    }
}

fn heading(lines: &mut Lines) -> Result<Heading, String> {
    let first = lines.next_text().ok_or("the file is empty")?;
    let not_a_profile =
        || format!("not a TAU profile in UTF-8: expected `<rows> templated_functions`, found {}", excerpt(first));
    let (rows, form) = counted(first, "templated_functions").ok_or_else(not_a_profile)?;
    if form.contains(&b'\r') {
        return Err("lines end in a bare carriage return; convert them to LF or CRLF".to_owned());
    }
    let metric = match (form, form.strip_prefix(b"_MULTI_")) {
        (_, Some(name)) => String::from_utf8_lossy(name).into_owned(),
        (b"", _) => "TIME".to_owned(),
        (b"_hw_counters", _) => "Hardware Counter".to_owned(),
        _ => return Err(not_a_profile()),
    };

    let second = lines.next_text().ok_or("the file is cut short: it ends before the column names")?;
    if !second.starts_with(b"#") {
        return Err(format!("expected `# Name Calls Subrs Excl Incl`, found {}", excerpt(second)));
    }
    let (columns, xml) = second.split_at(memchr(b'<', second).unwrap_or(second.len()));
    if !xml.is_empty() && !xml.ends_with(METADATA_END) && xml != b"<metadata/>" {
        return Err("the metadata does not end on this line with `</metadata>`".to_owned());
    }
    let has_squares_column = memmem::find(columns, b"SumExclSqr").is_some();
    let metadata = Metadata::from_xml(xml);
    // Before the rows, which a newer format may have changed.
    metadata.check_version()?;
    Ok(Heading { metric, metadata, rows, has_squares_column })
}

/// Reads `<count> <word><rest>`.
fn counted<'a>(line: &'a [u8], word: &str) -> Option<(usize, &'a [u8])> {
    let (count, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    Some((str::from_utf8(count).ok()?.parse().ok()?, rest.trim_ascii_start().strip_prefix(word.as_bytes())?))
}

/// Reads what stands between the timer rows and the event rows.
fn event_count(lines: &mut Lines, timer_rows: usize) -> Result<usize, String> {
    let line = lines.next_text().ok_or("the file is cut short: it ends before `0 aggregates`")?;
    if !matches!(counted(line, "aggregates"), Some((0, _))) {
        return Err(format!("expected `0 aggregates` after {timer_rows} timer rows, found {}", excerpt(line)));
    }
    let Some(line) = lines.next_text() else { return Ok(0) };
    let (count, _) =
        counted(line, "userevents").ok_or_else(|| format!("expected `<rows> userevents`, found {}", excerpt(line)))?;
    match lines.next_text() {
        Some([b'#', ..]) => Ok(count),
        None if count == 0 => Ok(0),
        None => Err("the file is cut short: it ends before the events".to_owned()),
        Some(line) => Err(format!("expected `# eventname numevents max min mean sumsqr`, found {}", excerpt(line))),
    }
}

fn timer_row(text: &[u8], line: Range<usize>, metric: usize, has_squares_column: bool) -> Result<RawRow, String> {
    let (line, group) = split_group(text, line);
    let (name, numbers) = quoted_name(text, line)?;
    let mut columns = Columns(&text[numbers]);
    let (calls, subrs) = (columns.count("number of calls")?, columns.count("number of child calls")?);
    let value = columns.exclusive_and_inclusive()?;
    if has_squares_column {
        columns.value("sum of squares")?;
    }
    columns.count("ProfileCalls column")?;
    columns.end()?;
    Ok(RawRow { name, group, numbers: RawNumbers { metric, calls, subrs, value } })
}

/// Takes the optional `GROUP="…"` off the end of a row.
fn split_group(text: &[u8], line: Range<usize>) -> (Range<usize>, Range<usize>) {
    const KEY: &[u8] = b"GROUP=";
    if let Some(open) = text[line.clone()].strip_suffix(b"\"")
        && let Some(quote) = memrchr(b'"', open)
        && open[..quote].ends_with(KEY)
    {
        return (line.start..line.start + quote - KEY.len(), line.start + quote + 1..line.end - 1);
    }
    (line, 0..0)
}

/// Nothing in a name is escaped, so it ends at the last quote. Returns the name and what follows it.
fn quoted_name(text: &[u8], line: Range<usize>) -> Result<(Range<usize>, Range<usize>), String> {
    let start = line.start + 1;
    let end = start + memrchr(b'"', &text[start..line.end]).ok_or("the name has no closing quote")?;
    Ok((start..end, end + 1..line.end))
}
