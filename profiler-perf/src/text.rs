//! Numbers, prefixes and lists as event names, `/sys` and `/proc` spell them.
//!
//! The standard library's searches are compiled anew wherever they are called, which every measured program would pay
//! for in build time. So the crate splits and joins text only here.

/// A decimal number, or a hexadecimal one after `0x`.
#[inline(never)]
pub(crate) fn number(text: &str) -> Option<u64> {
    strip_prefix(text, "0x").map_or_else(|| in_base(text, 10), |digits| in_base(digits, 16))
}

#[inline(never)]
pub(crate) fn in_base(digits: &str, base: u32) -> Option<u64> {
    u64::from_str_radix(digits, base).ok()
}

/// In any letter case.
#[inline(never)]
pub(crate) fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

#[inline(never)]
pub(crate) fn lowercase(text: &str) -> String {
    text.to_ascii_lowercase()
}

/// Whether two names differ only in letter case.
pub(crate) fn same(name: &str, other: &str) -> bool {
    strip_prefix(name, other).is_some_and(str::is_empty)
}

/// What comes before and after the first of some ASCII separators, trimmed.
#[inline(never)]
pub(crate) fn cut<'a>(text: &'a str, separators: &str) -> Option<(&'a str, &'a str)> {
    let at = text.bytes().position(|byte| separators.bytes().any(|separator| separator == byte))?;
    Some((text[..at].trim_ascii(), text[at + 1..].trim_ascii()))
}

/// The pieces between ASCII separators, trimmed and without the empty ones.
pub(crate) fn split<'a>(mut text: &'a str, separators: &str) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = cut(text, separators).unwrap_or((text.trim_ascii(), ""));
        if !piece.is_empty() {
            pieces.push(piece);
        }
        text = rest;
    }
    pieces
}

pub(crate) fn join(items: &[String], separator: &str) -> String {
    let mut list = String::new();
    for item in items {
        append(&mut list, separator, item);
    }
    list
}

/// Adds an item to a list, after a separator unless it is the first.
#[inline(never)]
pub(crate) fn append(list: &mut String, separator: &str, item: &str) {
    list.push_str(if list.is_empty() { "" } else { separator });
    list.push_str(item);
}

/// The value in the first line that reads `key: value`.
#[inline(never)]
pub(crate) fn field<'a>(lines: &[&'a str], key: &str) -> Option<&'a str> {
    lines.iter().find_map(|line| cut(line, ":").filter(|(name, _)| *name == key)).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_trimmed_and_never_empty() {
        assert_eq!(split(" größe ,|b c|\n", ",|"), ["größe", "b c"]);
        assert_eq!((cut("a\t: b:c", ":"), cut("é", ":")), (Some(("a", "b:c")), None));
        assert_eq!(field(&["model name : EPYC", "model\t: 17"], "model"), Some("17"));
    }
}
