//! Makes users' text safe for pprof, ParaProf and Hatchet, none of which knows any escaping in rows.

use std::collections::HashMap;

use crate::groups;
use crate::model::{Location, Timer};
use crate::strings::{self, replace_characters, replace_each};

/// A longer name, group or file name is cut to this many bytes.
pub const MAX_NAME_BYTES: usize = 2048;
/// What stands between two frames of a call path.
pub const PATH_SEPARATOR: &str = " => ";
/// Stands before each frame of a context event's call path, until the name is written. Unicode keeps this
/// noncharacter for a program's own use, so it is in no user's text.
pub const CONTEXT_FRAME: &str = "\u{fdd0}";
/// Starts the name of a row in [`groups::SAMPLE`].
pub const SAMPLE_MARK: &str = "[SAMPLE] ";
/// Starts the name of a row in [`groups::SAMPLE_CONTEXT`].
pub const CONTEXT_MARK: &str = "[CONTEXT] ";

/// Starts the name of a row in [`groups::UNWIND`].
pub const UNWIND_MARK: &str = "[UNWIND] ";
/// Starts the name of a row in [`groups::CALL_SITE`], which goes on as `MPI_Send() [@] [caller]`.
pub const CALL_SITE_MARK: &str = "[CALLSITE] ";
/// What stands between the call and its caller there.
pub const CALLED_AT: &str = " [@] ";
/// Starts the name of a function that has none.
pub const UNRESOLVED: &str = "UNRESOLVED ";
/// The innermost frame of a thread that is blocked.
pub const NOT_RUNNING: &str = "(not running)";
/// In its place, or after a routine that spins, in a process with several threads.
pub const WAITING_FOR_THREADS: &str = "(waiting for threads)";
/// Likewise, for a lock that another thread holds.
pub const WAITING_FOR_LOCK: &str = "(waiting for a lock)";
/// Likewise, for Python's global interpreter lock.
pub const WAITING_FOR_GIL: &str = "(waiting for the GIL)";
/// Likewise, in an event loop.
pub const WAITING_FOR_EVENTS: &str = "(waiting for events)";
/// The innermost frame of a sample in OpenMP's runtime, as it hands out iterations or makes tasks.
pub const IN_OPENMP: &str = "(in OpenMP's runtime)";
/// Follows the function in the name of a parallel region or a task, as in `solve (OpenMP region, line 12)`.
pub const OPENMP_MARK: &str = " (OpenMP ";
/// The innermost frame of a sample in the profiler's own code.
pub const PROFILER: &str = "(rtau)";
/// In place of the outer frames of a stack, if the file had no room for them.
pub const SMALLER_CALLS: &str = "(smaller calls)";
/// The outermost frame of a stack that could not be followed to its thread's start.
pub const UNKNOWN_CALLERS: &str = "(unknown callers)";

/// Readers split a name at the first of these, so the second stands in for it.
const ARROW: (&str, &str) = ("=>", "->");

/// The most bytes that one frame adds to a call-path row, its separator included.
pub fn frame_bytes(name: &str, file: Option<&str>) -> usize {
    const NUMBERS_AND_BRACKETS: usize = 56;
    const DISTINGUISHING_SUFFIX: usize = 16;
    let location = file.map_or(0, |file| cut(file).len() + NUMBERS_AND_BRACKETS);
    PATH_SEPARATOR.len() + cut(name).len() + DISTINGUISHING_SUFFIX + location
}

/// Whether this timer starts or ends MPI, which is no part of the run.
pub fn is_mpi_startup(name: &str) -> bool {
    let of_world = ["Init", "Init_thread", "Finalize"];
    let of_session = ["Session_init", "Group_from_session_pset", "Comm_create_from_group", "Session_finalize"];
    name.trim_end_matches("()")
        .strip_prefix("MPI_")
        .is_some_and(|it| of_world.contains(&it) || of_session.contains(&it))
}

/// The first [`MAX_NAME_BYTES`] of `text`.
pub fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

/// Whether two written names can stem from one. What is replaced, cut or added depends on a row's mark and location.
pub fn are_alike(one: &str, other: &str) -> bool {
    fn stem(name: &str) -> impl Iterator<Item = u8> {
        let numbered = name.strip_suffix(')').and_then(|name| name.rsplit_once(" ("));
        let name = numbered.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
        name.bytes().take(MAX_NAME_BYTES / 2).map(|byte| match byte {
            b' ' => b'_',
            b'{' => b'(',
            b'}' => b')',
            other => other,
        })
    }
    stem(one).eq(stem(other))
}

/// Hands out names that differ from each other, since readers sum or reject rows with one name.
#[derive(Default)]
pub(crate) struct DistinctNames {
    uses: HashMap<String, u32>,
}

impl DistinctNames {
    pub(crate) fn timer(&mut self, timer: &Timer) -> String {
        let marks = [SAMPLE_MARK, CONTEXT_MARK, UNWIND_MARK, CALL_SITE_MARK];
        let is_line =
            [groups::SAMPLE, groups::UNWIND, groups::CALL_SITE].iter().any(|it| groups::has(&timer.group, it));
        let name = match marks.into_iter().find(|mark| timer.name.starts_with(mark)) {
            Some(CALL_SITE_MARK) if groups::has(&timer.group, groups::CALL_SITE) => {
                let (call, caller) = timer.name[CALL_SITE_MARK.len()..].split_once(CALLED_AT).unwrap_or_default();
                format!("{CALL_SITE_MARK}{}{CALLED_AT}{}", timer_name(call), timer_name(caller))
            }
            // Readers know these rows by the mark, with its space.
            Some(mark) => {
                let whole = timer_name(&timer.name);
                format!("{mark}{}", whole.get(mark.len()..).unwrap_or("(unnamed)"))
            }
            None => timer_name(&timer.name),
        };
        match &timer.location {
            Some(Location { file, start: (line, _), .. }) if is_line => {
                self.distinct(&without_braces(&name), &format!(" [{{{}}} {{{line}}}]", file_name(file)))
            }
            Some(location) => self.distinct(&without_braces(&name), &suffix(location)),
            None => self.distinct(&name, ""),
        }
    }

    pub(crate) fn event(&mut self, name: &str) -> String {
        // ParaProf takes ` : ` for the start of a context event's call path.
        let mut parts = name.split(CONTEXT_FRAME);
        let own = replace_each(one_line(parts.next().unwrap_or_default()), &[ARROW, (" : ", ": ")]);
        let path = parts.map(timer_name).collect::<Vec<_>>().join(PATH_SEPARATOR);
        self.distinct(&own, &if path.is_empty() { path } else { format!(" : {path}") })
    }

    fn distinct(&mut self, name: &str, suffix: &str) -> String {
        let mut candidate = format!("{name}{suffix}");
        while let Some(uses) = self.uses.get_mut(&candidate) {
            *uses += 1;
            candidate = format!("{name} ({uses}){suffix}");
        }
        self.uses.insert(candidate.clone(), 1);
        candidate
    }
}

/// What follows a timer's name in a parameter row.
pub(crate) fn parameter(name: &str, value: i64) -> String {
    let is_markup = |it| matches!(it, '<' | '>' | '[' | ']' | '{' | '}' | '=');
    format!(" [ <{}> = <{value}> ]", replace_characters(&timer_name(name), is_markup, '_'))
}

/// The groups of a flat row, separated by `|`.
pub(crate) fn group(groups: &str) -> String {
    let mut line = String::new();
    for group in cut(groups).split('|') {
        line += if line.is_empty() { "" } else { "|" };
        line += &one_line(group);
    }
    replace_each(line, &[("\"", "'"), ARROW, (" ", "_"), ("=", "_")])
}

/// Readers trim names and collapse their spaces, and a control character ends or garbles a row.
fn one_line(text: &str) -> String {
    let line = strings::words(cut(text), |c| c.is_whitespace() || c.is_control()).join(" ");
    if line.is_empty() { "(unnamed)".to_owned() } else { line }
}

/// No replacement makes the name longer, which [`frame_bytes`] relies on.
pub(crate) fn timer_name(name: &str) -> String {
    const MARKUP: [(&str, &str); 6] =
        [ARROW, ("[{", "[("), ("}]", ")]"), ("[@]", "(@)"), ("[ <", "[<"), ("GROUP=", "GROUP:")];
    let name = replace_each(one_line(name), &MARKUP);
    // Hatchet cuts a name at TAU's language marker ` C `, and reads three words with a slash as a location.
    let words = strings::words(&name, |c| c == ' ');
    let is_marked = name.ends_with(") C") && !words[..words.len() - 1].contains(&"C");
    let misread = (words.len() > 1 && words.contains(&"C") && !is_marked) || (words.len() == 3 && name.contains('/'));
    if misread { words.join("_") } else { name }
}

/// Hatchet takes the first brace of a name with a location for the start of that location.
pub(crate) fn without_braces(name: &str) -> String {
    replace_each(name.to_owned(), &[("{", "("), ("}", ")")])
}

fn file_name(file: &str) -> String {
    let is_markup = |it| matches!(it, ' ' | '{' | '}' | '[' | ']' | '"');
    replace_characters(&replace_each(one_line(file), &[ARROW]), is_markup, '_')
}

fn suffix(Location { file, start, end }: &Location) -> String {
    let file = file_name(file);
    format!(" [{{{file}}} {{{},{}}}-{{{},{}}}]", start.0, start.1, end.0, end.1)
}
