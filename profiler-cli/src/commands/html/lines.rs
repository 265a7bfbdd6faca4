//! The hot lines of each function, and on request the source text round them.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use rtau_analysis::binning::Binned;
use rtau_analysis::hot_lines::{self, HotLine};
use rtau_analysis::{Scope, Summary, keys, words};
use serde_json::{Value, json};

use crate::page::{Privacy, Room, SHORT_NAME_COLUMNS};
use crate::shorten::shorten;
use crate::terminal::{self, plain};

const LINES_OF_A_TIMER: usize = 8;
const LINES_OF_A_VIEW: usize = 500;
const LINES_WITH_SOURCE: usize = 100;
/// Above and below a hot line.
const CONTEXT: usize = 3;
const TEXT_BYTES: usize = 160;
const MAX_FILE_BYTES: u64 = 64_000_000;

/// For the main threads, and for all.
pub fn of(summary: &Summary, binned: &Binned, privacy: Privacy, has_source: bool) -> Value {
    let mut files = HashMap::new();
    let mut of_scope = |scope| {
        let mut lines = hot_lines::of(summary, scope, LINES_OF_A_TIMER);
        lines.retain(|_| binned.views.iter().any(|view| view.scope == scope));
        let line = |(place, HotLine { timer, file, line, share, samples, within }): (usize, HotLine)| {
            let text = (has_source && place < LINES_WITH_SOURCE && !file.starts_with('<'))
                .then(|| files.entry(file.to_owned()).or_insert_with(|| source(file, summary)).as_deref().ok());
            json!({
                "timer": timer.index(), "file": fit(privacy.file(file)), "line": line, "share": share, "samples": samples,
                "within": within.map(|name| fit(&shorten(&privacy.text(name), SHORT_NAME_COLUMNS))),
                "source": text.flatten().map(|text| excerpt(text, line as usize)),
            })
        };
        Value::from_iter(lines.into_iter().take(LINES_OF_A_VIEW).enumerate().map(line))
    };
    let lines = json!([of_scope(Scope::Main), of_scope(Scope::All)]);
    let mut lacking: Vec<_> =
        files.iter().filter_map(|(file, text)| Some(format!("{file}: {}", text.as_ref().err()?))).collect();
    lacking.sort();
    if !lacking.is_empty() {
        terminal::complain("note", &format!("The page has no source text of {}.", words::list(lacking, 3)));
    } else if has_source && files.is_empty() {
        terminal::complain("note", "The page has no source text, since no sample has a line. Compile with -g.");
    }
    lines
}

fn fit(text: &str) -> String {
    Room::default().fit(&plain(text), TEXT_BYTES)
}

/// A file that was edited after the run could show the wrong lines, and is left out.
fn source(file: &str, summary: &Summary) -> Result<String, String> {
    let path = Path::new(&summary.metadata.get("CWD").unwrap_or_default()).join(file);
    let path = if path.exists() { &path } else { Path::new(file) };
    let status = fs::metadata(path).map_err(|error| error.to_string())?;
    let start = summary.metadata.number(keys::START_TIME).map(|start| UNIX_EPOCH + Duration::from_micros(start));
    if !status.is_file() || status.len() > MAX_FILE_BYTES {
        return Err(format!("not a file of at most {}", words::bytes(MAX_FILE_BYTES as f64)));
    } else if status.modified().ok().zip(start).is_some_and(|(modified, start)| modified > start) {
        return Err("changed since the run".to_owned());
    }
    fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(|error| error.to_string())
}

/// The number of the first line, and the lines.
fn excerpt(text: &str, line: usize) -> Value {
    let skipped = line.saturating_sub(CONTEXT + 1);
    let lines = text.lines().take(line + CONTEXT).skip(skipped).map(|text| fit(&text.replace('\t', "    ")));
    json!([skipped + 1, Value::from_iter(lines)])
}
