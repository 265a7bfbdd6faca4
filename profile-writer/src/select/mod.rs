//! TAU's selective instrumentation files, which say which timers to measure.

mod signature;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::signature::Signature;
use crate::{FileError, names, sort, strings, typed_file};

/// The lists of one file.
#[derive(Debug, Default)]
pub struct Selection {
    path: PathBuf,
    routines: Lists,
    files: Lists,
    /// The lines that have no effect, each with the reason.
    ignored: Vec<(usize, String)>,
}

#[derive(Debug, Default)]
struct Lists {
    included: Vec<Entry>,
    excluded: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    line: usize,
    pattern: String,
    signature: Signature,
    has_matched: AtomicBool,
}

const SECTIONS: [&str; 5] =
    ["EXCLUDE_LIST", "INCLUDE_LIST", "FILE_EXCLUDE_LIST", "FILE_INCLUDE_LIST", "INSTRUMENT_SECTION"];

impl Selection {
    /// Reads a select file.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let selection =
            Self::parse(&typed_file::read(path)?).map_err(|(line, cause)| FileError::at_line(path, line, cause))?;
        Ok(Self { path: path.to_owned(), ..selection })
    }

    fn parse(text: &str) -> Result<Self, (usize, String)> {
        let mut selection = Self::default();
        let mut open: Option<(&str, usize)> = None;
        for (number, line) in typed_file::lines_with_comments(text) {
            if line.starts_with('#') {
                let is_pattern = !line.contains(' ') && (line.ends_with('#') || line.starts_with("#::"));
                if open.is_some() && is_pattern && line.contains(char::is_alphanumeric) {
                    selection.ignored.push((number, format!("{line} is a comment; as a pattern, it needs quotes")));
                }
                continue;
            }
            let keyword = strings::split_once(line, " #").map_or(line, |(keyword, _)| keyword).trim().to_uppercase();
            let section = |prefix| SECTIONS.iter().find(|name| keyword.strip_prefix(prefix) == Some(name)).copied();
            match (open, section("BEGIN_"), section("END_")) {
                (None, Some(name), _) => open = Some((name, number)),
                (Some((name, _)), _, Some(ended)) if name == ended => open = None,
                (Some((name, start)), None, None) => selection.add(name, start, number, line),
                (Some((name, start)), ..) => {
                    return Err((number, format!("expected END_{name} for the list that starts on line {start}")));
                }
                (None, ..) => {
                    return Err((number, format!("expected BEGIN_ and one of {}, not {line:?}", SECTIONS.join(", "))));
                }
            }
        }
        open.map_or(Ok(selection), |(name, start)| Err((start, format!("this list has no END_{name}"))))
    }

    fn add(&mut self, section: &str, start: usize, number: usize, line: &str) {
        let lists = if section.starts_with("FILE_") { &mut self.files } else { &mut self.routines };
        let pattern = strings::words(without_location(typed_file::unquote(line)), char::is_whitespace).join(" ");
        let entry = Entry { line: number, signature: Signature::parse(&pattern), pattern, has_matched: false.into() };
        match section.trim_start_matches("FILE_") {
            "EXCLUDE_LIST" => lists.excluded.push(entry),
            "INCLUDE_LIST" => lists.included.push(entry),
            _ if self.ignored.iter().any(|(line, _)| *line == start) => {}
            _ => self.ignored.push((start, "INSTRUMENT_SECTION is for TAU's source rewriter and has no effect".into())),
        }
    }

    /// A sentence about the lines that can have no effect, if there are any.
    pub fn ignored_lines(&self) -> Option<String> {
        self.sentence(self.ignored.clone())
    }

    /// A sentence about the patterns that have matched nothing so far. `candidates` says what they were tried on.
    pub fn unmatched_lines(&self, candidates: &str) -> Option<String> {
        let describe = |Entry { line, pattern, .. }: &Entry| {
            let hint = if strings::contains(pattern, " # ") {
                " (in a pattern, # is a wildcard and starts no comment)"
            } else {
                ""
            };
            (*line, format!("{pattern:?} matches no {candidates}{hint}"))
        };
        let (Self { routines, files, .. }, mut lines) = (self, Vec::new());
        for entries in [&routines.included, &routines.excluded, &files.included, &files.excluded] {
            for entry in entries.iter().filter(|entry| !entry.has_matched.load(Relaxed)) {
                lines.push(describe(entry));
            }
        }
        self.sentence(lines)
    }

    fn sentence(&self, mut lines: Vec<(usize, String)>) -> Option<String> {
        const MOST_NAMED: usize = 5;
        sort::by(&mut lines, Ord::cmp);
        let (named, more) = lines.split_at(MOST_NAMED.min(lines.len()));
        let mut parts = Vec::new();
        for (line, cause) in named {
            parts.push(FileError::at_line(&self.path, *line, cause).to_string());
        }
        if let Some((line, _)) = more.first() {
            parts.push(format!("and so for {} more, from line {line} on", more.len()));
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// Whether a timer is to be measured. File lists do not apply to one that has no file.
    pub fn keeps(&self, name: &str, file: Option<&str>) -> bool {
        let is_file = |pattern: &str, file: &str| {
            let mut tails = std::iter::successors(Some(file), |tail| Some(tail.split_once('/')?.1));
            tails.any(|tail| matches(pattern.trim_start_matches("./"), tail, '*'))
        };
        self.routines.keep(&is_routine(name))
            & file.is_none_or(|file| self.files.keep(&|entry| is_file(&entry.pattern, file)))
    }

    /// Whether the exclude list names a timer.
    pub fn excludes(&self, name: &str) -> bool {
        let is_match = is_routine(name);
        any_matches(&self.routines.included, &is_match);
        any_matches(&self.routines.excluded, &is_match)
    }
}

impl Lists {
    fn keep(&self, is_match: &dyn Fn(&Entry) -> bool) -> bool {
        !any_matches(&self.excluded, is_match) & (self.included.is_empty() || any_matches(&self.included, is_match))
    }
}

/// Tries every entry, so that each learns whether it has a use.
fn any_matches(entries: &[Entry], is_match: &dyn Fn(&Entry) -> bool) -> bool {
    entries.iter().filter(|entry| is_match(entry)).inspect(|entry| entry.has_matched.store(true, Relaxed)).count() > 0
}

/// People copy names from their code and from profiles, where some characters are replaced.
fn is_routine(name: &str) -> impl Fn(&Entry) -> bool {
    let signature = Signature::parse(name);
    let written = names::timer_name(name);
    let located = names::without_braces(&written);
    move |entry| {
        [name, &written, &located].iter().any(|name| matches(&entry.pattern, name, '#'))
            || entry.signature.matches(&signature)
    }
}

fn without_location(pattern: &str) -> &str {
    strings::split_once(pattern, " [{").map_or(pattern, |(name, _)| name)
}

/// `any` stands for any run of characters and `?` for one.
fn matches(pattern: &str, text: &str, any: char) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Only the latest wildcard ever has to take more, which keeps the work within the product of the lengths.
    let mut retry = None;
    loop {
        let mut rest = text.clone();
        match (pattern.next(), rest.next()) {
            (None, None) => return true,
            (Some(wanted), _) if wanted == any => retry = Some((pattern.clone(), text.clone())),
            (Some(wanted), Some(found)) if wanted == found || wanted == '?' => text = rest,
            _ => {
                let Some((after_wildcard, untaken)) = &mut retry else { return false };
                if untaken.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_wildcard.clone(), untaken.clone());
            }
        }
    }
}

/// A line of a routine list that matches this name.
pub struct Pattern<'a>(pub &'a str);

impl fmt::Display for Pattern<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The format has no escapes, so the wildcard for one character stands in for what cannot be spelt.
        write!(f, "\"{}\"", strings::replace_characters(self.0, |c| c == '#' || c.is_control(), '?'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_differ_between_routines_and_files() {
        let text = "BEGIN_EXCLUDE_LIST\n\"#::fmt\"\nvoid f(int *)\nget?\nEND_EXCLUDE_LIST\n\
                    BEGIN_FILE_EXCLUDE_LIST\nio/*.rs\nEND_FILE_EXCLUDE_LIST";
        let selection = Selection::parse(text).unwrap();
        let kept = ["a::fmt::b::fmt", "a::fmt_all", "void f(int *)", "void f(int x)", "getä", "get"];
        assert_eq!(kept.map(|name| selection.keeps(name, None)), [false, true, false, true, false, true]);
        let kept = ["src/io/read.rs", "io/a.rs", "src/radio/a.rs"].map(|file| selection.keeps("g", Some(file)));
        assert_eq!(kept, [false, false, true]);
    }

    #[test]
    fn exclusion_wins_and_an_include_list_drops_the_rest() {
        let text = "BEGIN_INCLUDE_LIST\napp::#\nEND_INCLUDE_LIST\nBEGIN_EXCLUDE_LIST\napp::tiny\nEND_EXCLUDE_LIST";
        let selection = Selection::parse(text).unwrap();
        assert_eq!(["app::solve", "app::tiny", "other"].map(|name| selection.keeps(name, None)), [true, false, false]);
        assert!(!selection.excludes("other"));
    }

    #[test]
    fn a_file_as_people_type_it_reads_like_a_clean_one() {
        let typed =
            "\u{feff}# hot\r\n\r\n  begin_exclude_list # tiny\r\n\t a  b [{a.rs} {1,1}-{2,2}] \r\nEnd_Exclude_List";
        let selection = Selection::parse(typed).unwrap();
        assert_eq!(Vec::from_iter(selection.routines.excluded.iter().map(|entry| &entry.pattern)), ["a b"]);
        assert_eq!(selection.ignored_lines(), None);
    }

    #[test]
    fn lines_without_effect_are_named() {
        let text = "BEGIN_EXCLUDE_LIST\nvoid work(int) C\nwo#\nrest  # too small\n#fmt#\n#old\nEND_EXCLUDE_LIST";
        let selection = Selection { path: "s.tau".into(), ..Selection::parse(text).unwrap() };
        assert_eq!(["work", "rest"].map(|name| selection.keeps(name, None)), [false, true]);
        assert_eq!(selection.ignored_lines().unwrap(), "s.tau:5: #fmt# is a comment; as a pattern, it needs quotes");
        assert_eq!(
            selection.unmatched_lines("timer").unwrap(),
            "s.tau:4: \"rest # too small\" matches no timer (in a pattern, # is a wildcard and starts no comment)"
        );
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let error = |text| Selection::parse(text).unwrap_err();
        assert_eq!(error("\nBEGIN_EXCLUDE_LIST\nf"), (2, "this list has no END_EXCLUDE_LIST".into()));
        let mismatch = "expected END_EXCLUDE_LIST for the list that starts on line 1";
        assert_eq!(error("BEGIN_EXCLUDE_LIST\nEND_INCLUDE_LIST"), (2, mismatch.into()));
        assert!(error("BEGIN_EXLUDE_LIST").1.ends_with("not \"BEGIN_EXLUDE_LIST\""));
    }

    #[test]
    fn a_written_pattern_matches_its_name() {
        for name in ["#1", "say \"hi\"", "END_EXCLUDE_LIST", "f<*const u8>"] {
            let text = format!("BEGIN_EXCLUDE_LIST\n{}\nEND_EXCLUDE_LIST", Pattern(name));
            assert!(Selection::parse(&text).unwrap().excludes(name), "{name}");
        }
    }
}
