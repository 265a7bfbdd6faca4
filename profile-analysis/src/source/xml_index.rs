//! One pass over an XML profile that notes the definitions, and where each thread's rows are.
//!
//! The file is a sequence of `<profile_xml>` elements with NUL bytes between some, not one document.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use rtau_writer::merged::{extension, from_exact};

use crate::metadata::decode;
use crate::{Error, Metadata, ThreadId, keys};

#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Definition {
    pub name: String,
    pub group: String,
    /// The two as the text format has them, where that differs.
    pub exact_name: Option<Vec<u8>>,
    pub exact_group: Option<Vec<u8>>,
}

/// Threads that define their own mostly define the same.
pub(super) type Label = Arc<Definition>;

#[derive(Default)]
pub(super) struct Definitions {
    /// Whether rtau wrote the file.
    pub is_ours: bool,
    pub metrics: BTreeMap<u32, String>,
    pub timers: HashMap<u32, Label>,
    pub events: HashMap<u32, Label>,
}

#[derive(Default)]
pub(super) struct ThreadIndex {
    pub id: ThreadId,
    pub definitions: Definitions,
    pub metadata: Vec<Range<u64>>,
    pub exact_metadata: Vec<Range<u64>>,
    pub snapshots: u32,
    /// The last one: each snapshot holds the totals so far.
    pub profile: Option<ProfileIndex>,
}

#[derive(Default)]
pub(super) struct ProfileIndex {
    pub metrics: Vec<u32>,
    pub timers: Range<u64>,
    pub events: Range<u64>,
    pub exact_timers: Option<Range<u64>>,
    pub exact_events: Option<Range<u64>>,
}

#[derive(Default)]
pub(super) struct FileIndex {
    pub shared: Definitions,
    /// By the file's own ids, which are arbitrary text.
    pub threads: BTreeMap<String, ThreadIndex>,
    labels: HashSet<Label>,
}

/// A file that fails where a block of it is zeroed. That can leave well-formed XML with other contents.
struct UntilZeros {
    file: File,
    has_met_them: bool,
}

impl Read for UntilZeros {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // TAU puts single ones between elements.
        const ZEROS: [u8; 16] = [0; 16];
        if !self.has_met_them {
            let length = self.file.read(buffer)?;
            let Some(sound) = memchr::memmem::find(&buffer[..length], &ZEROS) else { return Ok(length) };
            self.has_met_them = true;
            if sound > 0 {
                return Ok(sound);
            }
        }
        Err(io::Error::other(super::ZEROED))
    }
}

/// An error is its cause, in words; the parser's position says where.
type Parsed<T> = Result<T, String>;

impl FileIndex {
    /// On an error, what came before it stays in the index.
    pub fn read(&mut self, path: &Path) -> Result<(), Error> {
        let file = File::open(path).map_err(|error| Error::new(path, error))?;
        let mut reader =
            Reader::from_reader(BufReader::with_capacity(1 << 16, UntilZeros { file, has_met_them: false }));
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        let mut parser = Parser { reader, buffer: Vec::new() };
        self.read_all(&mut parser).map_err(|cause| error_at(path, parser.reader.buffer_position(), cause))
    }

    fn read_all(&mut self, parser: &mut Parser) -> Parsed<()> {
        let mut is_profile = false;
        loop {
            match parser.event()? {
                Event::Start(element) if element.name().as_ref() == b"profile_xml" => self.read_part(parser)?,
                Event::Start(_) => return Err("not a TAU profile: expected <profile_xml>".to_owned()),
                Event::Eof if is_profile => return Ok(()),
                Event::Eof => return Err("not a TAU profile: expected a directory, profile.N.C.T or TAU's XML".into()),
                _ => continue,
            }
            is_profile = true;
        }
    }

    fn read_part(&mut self, parser: &mut Parser) -> Parsed<()> {
        while let Some(element) = parser.child()? {
            match element.name().as_ref() {
                b"thread" => self.read_thread(parser, &element)?,
                b"definitions" => self.read_definitions(parser, &attribute(&element, "thread")?)?,
                b"profile" => {
                    let thread = self.thread(&attribute(&element, "thread")?)?;
                    thread.profile = Some(read_profile(parser)?);
                    thread.snapshots += 1;
                }
                name if name == extension::RUN.as_bytes() => {
                    parser.skip(&element)?;
                    self.shared.is_ours = true;
                }
                _ => _ = parser.skip(&element)?,
            }
        }
        Ok(())
    }

    fn thread(&mut self, id: &str) -> Parsed<&mut ThreadIndex> {
        self.threads.get_mut(id).ok_or_else(|| format!("no <thread> before this defines the id {id:?}"))
    }

    fn read_thread(&mut self, parser: &mut Parser, element: &BytesStart) -> Parsed<()> {
        let [rank, context, thread] = ["node", "context", "thread"].map(|name| number(&attribute(element, name)?));
        let id = ThreadId { rank: rank?, context: context?, thread: thread? };
        let thread = self.threads.entry(attribute(element, "id")?).or_default();
        thread.id = id;
        while let Some(child) = parser.child()? {
            let span = parser.skip(&child)?;
            if child.name().as_ref() == b"metadata" {
                thread.metadata.push(span);
            } else if child.name().as_ref() == extension::METADATA.as_bytes() {
                thread.exact_metadata.push(span);
            }
        }
        Ok(())
    }

    fn read_definitions(&mut self, parser: &mut Parser, thread: &str) -> Parsed<()> {
        while let Some(element) = parser.child()? {
            let label = Arc::new(read_definition(parser, &element)?);
            let label = self.labels.get(&label).cloned().unwrap_or(label);
            self.labels.insert(label.clone());
            let definitions = if thread == "*" { &mut self.shared } else { &mut self.thread(thread)?.definitions };
            let id = || number(&attribute(&element, "id")?);
            match element.name().as_ref() {
                b"metric" => _ = definitions.metrics.insert(id()?, label.name.trim().to_owned()),
                b"event" => _ = definitions.timers.insert(id()?, label),
                b"userevent" => _ = definitions.events.insert(id()?, label),
                _ => {}
            }
        }
        Ok(())
    }
}

fn read_definition(parser: &mut Parser, element: &BytesStart) -> Parsed<Definition> {
    let [exact_name, exact_group] = [extension::NAME, extension::GROUP].map(|name| {
        let text = element.try_get_attribute(name).map_err(|error| error.to_string())?;
        text.map(|text| from_exact(&text.value).ok_or_else(|| format!("`{name}` has a stray `%`"))).transpose()
    });
    let (mut name, mut group) = Default::default();
    while let Some(child) = parser.child()? {
        match child.name().as_ref() {
            b"name" => name = parser.text()?,
            b"group" => group = parser.text()?,
            _ => _ = parser.skip(&child)?,
        }
    }
    Ok(Definition { name, group, exact_name: exact_name?, exact_group: exact_group? })
}

fn read_profile(parser: &mut Parser) -> Parsed<ProfileIndex> {
    let mut profile = ProfileIndex::default();
    while let Some(child) = parser.child()? {
        match child.name().as_ref() {
            b"interval_data" => {
                profile.metrics =
                    attribute(&child, "metrics")?.split_whitespace().map(number).collect::<Parsed<_>>()?;
                profile.timers = parser.skip(&child)?;
            }
            b"atomic_data" => profile.events = parser.skip(&child)?,
            name if name == extension::TIMERS.as_bytes() => profile.exact_timers = Some(parser.skip(&child)?),
            name if name == extension::EVENTS.as_bytes() => profile.exact_events = Some(parser.skip(&child)?),
            _ => _ = parser.skip(&child)?,
        }
    }
    Ok(profile)
}

fn attribute(element: &BytesStart, name: &str) -> Parsed<String> {
    let found = element.try_get_attribute(name).map_err(|error| error.to_string())?;
    let lacking = || format!("<{}> lacks the attribute `{name}`", String::from_utf8_lossy(element.name().as_ref()));
    Ok(decode(&found.ok_or_else(lacking)?.value))
}

fn number(text: &str) -> Parsed<u32> {
    text.trim().parse().map_err(|_| format!("expected a whole number in an attribute, found {text:?}"))
}

struct Parser {
    reader: Reader<BufReader<UntilZeros>>,
    buffer: Vec<u8>,
}

const CUT_SHORT: &str = "the file is cut short: it ends inside an element";

impl Parser {
    fn event(&mut self) -> Parsed<Event<'_>> {
        self.buffer.clear();
        self.reader.read_event_into(&mut self.buffer).map_err(cause)
    }

    /// The start of the current element's next child, or `None` at that element's end.
    fn child(&mut self) -> Parsed<Option<BytesStart<'static>>> {
        loop {
            match self.event()? {
                Event::Start(element) => return Ok(Some(element.into_owned())),
                Event::End(_) => return Ok(None),
                Event::Eof => return Err(CUT_SHORT.to_owned()),
                _ => {}
            }
        }
    }

    /// Passes the element that has just started, and returns where its content is.
    fn skip(&mut self, element: &BytesStart) -> Parsed<Range<u64>> {
        self.reader.read_to_end_into(element.name(), &mut self.buffer).map_err(cause)
    }

    /// The text of the element that has just started.
    fn text(&mut self) -> Parsed<String> {
        let mut text = String::new();
        loop {
            match self.event()? {
                Event::Text(part) => text += &String::from_utf8_lossy(&part),
                Event::CData(part) => text += &String::from_utf8_lossy(&part),
                Event::GeneralRef(name) => text += &decode(&[b"&", &*name, b";"].concat()),
                Event::End(_) => return Ok(text),
                Event::Start(_) => return Err("a name holds a `<` that is not escaped".to_owned()),
                Event::Eof => return Err(CUT_SHORT.to_owned()),
                _ => {}
            }
        }
    }
}

fn cause(error: quick_xml::Error) -> String {
    match error {
        quick_xml::Error::IllFormed(quick_xml::errors::IllFormedError::MissingEndTag(_)) => CUT_SHORT.to_owned(),
        error => error.to_string(),
    }
}

/// The run that a merged file of rtau's names at its top.
pub(super) fn run_id(path: &Path) -> Option<String> {
    let mut top = Vec::new();
    File::open(path.is_file().then_some(path)?).ok()?.take(4096).read_to_end(&mut top).ok()?;
    let end = memchr::memmem::find(&top, format!("</{}>", extension::RUN).as_bytes())?;
    Metadata::from_xml(&top[..end]).get(keys::RUN_ID)
}

/// Lines are counted only now, because nothing else needs them.
pub(super) fn error_at(path: &Path, offset: u64, cause: impl Display) -> Error {
    let count_lines = |file: File| {
        let mut before = BufReader::new(file.take(offset).chain(&b"."[..]));
        std::iter::from_fn(|| before.skip_until(b'\n').ok().filter(|&length| length > 0)).count()
    };
    Error { line: File::open(path).ok().map(count_lines), ..Error::new(path, cause) }
}
