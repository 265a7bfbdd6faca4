//! Text as ParaProf's XML reader needs it, and the exact form that is kept beside it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

use crate::strings;

/// The name that ParaProf gives a row of a text profile. From XML it takes a name as it stands.
pub(super) fn shown(name: &[u8]) -> Cow<'_, str> {
    let is_plain = name.iter().all(|byte| (b' '..=b'~').contains(byte))
        && name.trim_ascii().len() == name.len()
        && !name.windows(2).any(|pair| pair == b"  ");
    let name = String::from_utf8_lossy(name);
    if is_plain {
        return name;
    }
    let is_barred_from_xml = |c: char| c < ' ' || matches!(c, '\u{fffe}' | '\u{ffff}');
    let line = strings::words(&name, |c| c.is_ascii_whitespace()).join(" ");
    strings::replace_characters(&line, is_barred_from_xml, char::REPLACEMENT_CHARACTER).into()
}

/// For each of `count` names, the position of the first one that is [`shown`] alike.
pub(super) fn first_shown_alike<'a>(count: usize, name: &dyn Fn(usize) -> &'a [u8]) -> Vec<usize> {
    let mut firsts = HashMap::with_capacity(count);
    (0..count).map(|position| *firsts.entry(shown(name(position))).or_insert(position)).collect()
}

/// XML with references for all that is not ASCII, because ParaProf turns every such byte into a space.
pub(super) fn in_ascii(xml: &str) -> Cow<'_, str> {
    if xml.is_ascii() {
        return xml.into();
    }
    let mut ascii = String::with_capacity(xml.len());
    for c in xml.chars() {
        if c.is_ascii() {
            ascii.push(c);
        } else {
            let _ = write!(ascii, "&#{};", u32::from(c));
        }
    }
    ascii.into()
}

pub(super) fn escaped(text: &str) -> String {
    in_ascii(&crate::text::escape(text)).into_owned()
}

/// Any bytes, as XML can hold them in an attribute or an element.
pub(super) fn exact(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        if (b' '..=b'~').contains(&byte) && !b"%<>&\"".contains(&byte) {
            text.push(byte.into());
        } else {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text
}

/// The bytes that the text of one of rtau's extensions stands for: `%` and two hexadecimal digits are one byte.
#[inline]
pub fn from_exact(text: &[u8]) -> Option<Vec<u8>> {
    let mut parts = text.split(|&byte| byte == b'%');
    let mut bytes = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
        bytes.extend(rest);
    }
    Some(bytes)
}
