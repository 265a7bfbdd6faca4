//! A thread's keys and values.
//!
//! They are a fifth of a typical file and few are ever asked for, so they stay undecoded until then. TAU does
//! not always write well-formed XML here, which is why attributes are found by their tags and not by a parser.

use std::fmt::Write;
use std::str::FromStr;

use memchr::memmem;
use quick_xml::escape::{escape, unescape};

use crate::keys;
use crate::words::Member;

/// The `<attribute>` list of one thread.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    xml: Vec<u8>,
    /// Where each key starts. Reading a thread asks for a dozen, most of which are absent.
    keys: Vec<usize>,
}

impl Metadata {
    pub(crate) fn from_xml(xml: &[u8]) -> Self {
        const NAME_TAG: &str = "<name>";
        Self { xml: xml.to_owned(), keys: memmem::find_iter(xml, NAME_TAG).map(|at| at + NAME_TAG.len()).collect() }
    }

    /// That of a sheet's first metric.
    pub fn of_sheet(sheet: &rtau_writer::merged::Sheet) -> Self {
        Self::from_xml(sheet.metadata.first().map_or(&[], Vec::as_slice))
    }

    pub(crate) fn xml(&self) -> &[u8] {
        &self.xml
    }

    /// Metadata that holds the given keys and values.
    pub(crate) fn from_pairs<K: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let mut xml = String::new();
        for (key, value) in pairs {
            let (key, value) = (escape(key.as_ref()), escape(value.as_ref()));
            let _ = write!(xml, "<attribute><name>{key}</name><value>{value}</value></attribute>");
        }
        Self::from_xml(xml.as_bytes())
    }

    /// Every key with its value, in the file's order. Secrets are masked, since TAU records them as they are.
    pub fn pairs(&self) -> Vec<(String, String)> {
        let mut pairs = self.with_prefix("");
        let others = pairs.iter_mut().filter(|(key, _)| !key.starts_with("rtau "));
        others.for_each(|(key, value)| *value = rtau_writer::secrets::mask_value(key, value));
        pairs
    }

    /// The same without the data about rows, which are no reading matter.
    pub fn readable_pairs(&self) -> Vec<(String, String)> {
        self.pairs().into_iter().filter(|(key, _)| key != rtau_writer::row_data::KEY).collect()
    }

    /// With its secrets masked.
    pub fn command_line(&self) -> Option<String> {
        self.get(keys::COMMAND_LINE).map(|line| rtau_writer::secrets::mask_text(&line))
    }

    /// The value of `key`, which must be free of XML's special characters.
    pub fn get(&self, key: &str) -> Option<String> {
        self.with_prefix(key).into_iter().find(|(found, _)| found == key).map(|(_, value)| value)
    }

    /// `None` if the key is absent, or its value is no such number.
    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.trim().parse().ok()
    }

    /// What the first number in the file's name counts.
    pub fn member(&self) -> Member {
        if self.get(rtau_writer::kernel::PROCESS).is_some() { Member::Process } else { Member::Rank }
    }

    /// Refuses a file whose conventions this release cannot know.
    pub(crate) fn check_version(&self) -> Result<(), String> {
        let known = keys::CURRENT_FORMAT_VERSION;
        match self.get(keys::FORMAT_VERSION) {
            Some(version) if !version.trim().parse().is_ok_and(|version: u32| version <= known) => Err(format!(
                "written in format version {version}, but this rtau reads only up to version {known}; use a newer rtau"
            )),
            _ => Ok(()),
        }
    }

    /// The keys that start with `prefix`, each with its value.
    pub fn with_prefix(&self, prefix: &str) -> Vec<(String, String)> {
        let (mut pairs, mut unread) = (Vec::new(), self.xml.len());
        let prefix = prefix.as_bytes();
        for rest in self.keys.iter().map(|&at| &self.xml[at..]) {
            // A tag within a value that has been read is only text. The first byte spares most calls of `memcmp`.
            if prefix.first().is_none_or(|first| rest.first() == Some(first))
                && rest.starts_with(prefix)
                && rest.len() < unread
            {
                let Some((pair, after)) = attribute(rest) else { break };
                pairs.push(pair);
                unread = after.len();
            }
        }
        pairs
    }
}

fn attribute(after_name_tag: &[u8]) -> Option<((String, String), &[u8])> {
    let (key, rest) = text_until(after_name_tag, "</name>")?;
    let (value, rest) = match rest.trim_ascii_start().strip_prefix(b"<value>") {
        Some(rest) => text_until(rest, "</value>")?,
        None => (String::new(), rest),
    };
    Some(((key, value), rest))
}

/// The decoded text before `end_tag`, and what follows that tag.
fn text_until<'a>(xml: &'a [u8], end_tag: &str) -> Option<(String, &'a [u8])> {
    if let Some(data) = xml.strip_prefix(b"<![CDATA[") {
        let (text, rest) = split_around(data, "]]>")?;
        return Some((String::from_utf8_lossy(text).into_owned(), split_around(rest, end_tag)?.1));
    }
    let (text, rest) = split_around(xml, end_tag)?;
    Some((decode(text), rest))
}

/// Resolves entities. Text with a bare `&` was never escaped, and stays as it is.
pub(crate) fn decode(xml: &[u8]) -> String {
    let text = String::from_utf8_lossy(xml);
    unescape(&text).map_or_else(|_| text.to_string(), String::from)
}

fn split_around<'a>(bytes: &'a [u8], marker: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::find(bytes, marker.as_bytes())?;
    Some((&bytes[..at], &bytes[at + marker.len()..]))
}
