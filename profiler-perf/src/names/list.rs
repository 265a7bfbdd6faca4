//! Splits lists of names, some of which hold the separators themselves.

use super::{breakpoint, is_among, mode};
use crate::text::{append, cut, same, split, strip_prefix};

/// Splits at commas, as `perf stat -e` does.
pub fn split_events(list: &str) -> Vec<String> {
    split_where_whole(list, ",", lacks_closing_slash)
}

/// Splits as TAU does: at `,` and `|` if there is one, else at `:`.
pub fn split_tau_metrics(list: &str) -> Vec<String> {
    let names = split_where_whole(list, ",|", lacks_closing_slash);
    if names.len() > 1 || matches!(list.trim_ascii_end().as_bytes(), [.., b',' | b'|']) {
        return names;
    }
    split_where_whole(list, ":", continues)
}

/// A piece that `belongs` to the name before it stays with that name, after the first of the separators.
fn split_where_whole(list: &str, separators: &str, belongs: fn(&str, &str) -> bool) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for &piece in &split(list, separators) {
        match names.last_mut() {
            Some(name) if belongs(name, piece) => append(name, &separators[..1], piece),
            _ => names.push(piece.to_owned()),
        }
    }
    names
}

/// Whether `piece` can only be the rest of `name`, as in `cycles:u` and `mem:0x1000:w`.
fn continues(name: &str, piece: &str) -> bool {
    let is_breakpoint = strip_prefix(name, breakpoint::PREFIX).is_some();
    same(name, "mem") || mode(piece).is_some() || (is_breakpoint && breakpoint::access(piece).is_some())
}

/// As `cpu/event=1` does, when it is cut from `cpu/event=1,umask=2/`. A breakpoint has only one slash.
fn lacks_closing_slash(name: &str, _: &str) -> bool {
    let Some((start, rest)) = cut(name, "/") else { return false };
    cut(rest, "/").is_none() && !is_among("mem", &split(start, ":"))
}
