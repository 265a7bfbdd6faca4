//! Reads a run's trace, and checks what must hold for every trace.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rtau_writer::ThreadId;
use rtau_writer::trace::{self, Collective, Decoder, Definitions, End, Entry, Layout, Message, Record, Stage, What};

use super::run::Sandbox;

pub struct Trace {
    pub rank: u32,
    pub definitions: Definitions,
    /// Those before the end.
    pub entries: Vec<Entry>,
    pub end: End,
    /// The timers that were open there, outermost first.
    pub open: Vec<String>,
}

impl Sandbox {
    #[track_caller]
    pub fn trace(&self, rank: u32, thread: u32) -> Trace {
        Trace::read(self.path(), rank, thread)
    }

    pub fn trace_files(&self) -> Vec<String> {
        self.files().into_iter().filter(|path| path.ends_with(".trc") || path.ends_with(".edf")).collect()
    }
}

impl Trace {
    /// Checks that every id is defined, that time never goes back, that timers nest, and that the file ends as TAU's do.
    #[track_caller]
    pub fn read(directory: &Path, rank: u32, thread: u32) -> Self {
        let definitions =
            Definitions::parse(&fs::read_to_string(directory.join(trace::definitions_file(rank))).unwrap()).unwrap();
        let bytes = fs::read(directory.join(trace::records_file(ThreadId { rank, context: 0, thread }))).unwrap();
        let records: Vec<_> = bytes.chunks(Record::BYTES).map(|bytes| Layout::OWN.read(bytes).unwrap()).collect();
        assert!(records.iter().all(|record| (record.node, record.thread) == (rank as u16, thread as u16)));
        assert!(records.is_sorted_by_key(|record| record.microseconds));
        let frame =
            [0, 1, records.len() - 2, records.len() - 1].map(|index| &definitions.by_id[&records[index].id].name);
        assert_eq!(frame, ["EV_INIT", "WALL_CLOCK", "FLUSH_CLOSE", "WALL_CLOCK"]);

        let mut decoder = Decoder::default();
        let decode = |record: &Record| decoder.push(*record, definitions.by_id[&record.id].kind);
        let mut entries: Vec<_> = records.iter().filter_map(decode).collect();
        assert!(entries.is_sorted_by_key(|entry| entry.time));
        let (mut stack, mut ending) = (Vec::new(), None);
        for (index, entry) in entries.iter().enumerate() {
            match entry.what {
                What::Enter(id) => stack.push(id),
                What::Exit(id) => assert_eq!(stack.pop(), Some(id), "entry {index}"),
                What::End(end) => assert!(ending.replace((index, end, stack.clone())).is_none()),
                _ => {}
            }
        }
        let (length, end, open) = ending.unwrap();
        assert_eq!((stack.len(), entries.len()), (0, length + 1 + open.len()));
        entries.truncate(length);
        let trace = Self { rank, definitions, entries, end, open: Vec::new() };
        Self { open: open.iter().map(|&id| trace.name(id).to_owned()).collect(), ..trace }
    }

    /// Without the source location.
    pub fn name(&self, id: i32) -> &str {
        let name = &self.definitions.by_id[&id].name;
        name.split_once(" [{").filter(|_| name.ends_with("}]")).map_or(name, |(name, _)| name)
    }

    pub fn note(&self, key: &str) -> &str {
        &self.definitions.notes[key]
    }

    /// Timers and events, as in `a(b() x=1)`.
    pub fn outline(&self) -> String {
        let word = |entry: &Entry| match entry.what {
            What::Enter(id) => Some(format!("{}(", self.name(id))),
            What::Exit(_) => Some(")".to_owned()),
            What::Event(id, value) => Some(format!("{}={value}", self.name(id))),
            _ => None,
        };
        self.entries.iter().filter_map(word).collect::<Vec<_>>().join(" ").replace("( ", "(").replace(" )", ")")
    }

    /// How often each timer was entered.
    pub fn calls(&self) -> BTreeMap<&str, u64> {
        let mut calls = BTreeMap::new();
        for entry in &self.entries {
            if let What::Enter(id) = entry.what {
                *calls.entry(self.name(id)).or_default() += 1;
            }
        }
        calls
    }

    /// The sends, the receives, and the completions of sends.
    pub fn messages(&self) -> [Vec<Message>; 3] {
        let mut messages = [const { Vec::new() }; 3];
        for entry in &self.entries {
            match entry.what {
                What::Send(message) => messages[0].push(message),
                What::Receive(message) => messages[1].push(message),
                What::SendCompletion(message) => messages[2].push(message),
                _ => {}
            }
        }
        messages
    }

    pub fn collectives(&self) -> Vec<Collective> {
        let part = |entry: &Entry| if let What::Collective(part) = entry.what { Some(part) } else { None };
        self.entries.iter().filter_map(part).collect()
    }
}

/// A send and its receive.
#[derive(Debug)]
pub struct Arrow {
    pub from: u32,
    pub message: Message,
    /// Negative if it arrived before it was sent.
    pub nanoseconds: i64,
}

/// In the order of sending. Checks that every message has both ends, of one size.
#[track_caller]
pub fn arrows(traces: &[Trace]) -> Vec<Arrow> {
    let (mut sends, mut receives) = (Vec::new(), BTreeMap::new());
    let key = |from, to, message: Message| (message.communicator, from, to, message.tag, message.sequence.unwrap());
    for trace in traces {
        for &Entry { time, what } in &trace.entries {
            match what {
                What::Send(message) => sends.push((time, trace.rank, message)),
                What::Receive(message) => {
                    assert_eq!(receives.insert(key(message.peer, trace.rank, message), (time, message.bytes)), None);
                }
                _ => {}
            }
        }
    }
    sends.sort_by_key(|(time, ..)| *time);
    let join = |(sent, from, message): (u64, u32, Message)| {
        let (received, bytes) = receives.remove(&key(from, message.peer, message)).expect("a receive");
        assert_eq!(bytes, message.bytes, "{message:?}");
        Arrow { from, message, nanoseconds: received.wrapping_sub(sent).cast_signed() }
    };
    let arrows = sends.into_iter().map(join).collect();
    assert_eq!(receives, BTreeMap::new());
    arrows
}

/// The size of each collective operation. Checks that it has that many parts, which agree.
#[track_caller]
pub fn collective_sizes(traces: &[Trace]) -> Vec<u32> {
    let mut operations: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for part in traces.iter().flat_map(Trace::collectives) {
        operations.entry((part.communicator, part.sequence, part.stage as u8)).or_default().push(part);
    }
    for (&(communicator, sequence, _), parts) in &operations {
        assert_eq!(*parts, vec![parts[0]; parts[0].size as usize]);
        let has = |stage: Stage| operations.contains_key(&(communicator, sequence, stage as u8));
        assert_eq!((has(Stage::Start), has(Stage::Completion)), (!has(Stage::Whole), !has(Stage::Whole)));
    }
    let firsts = operations.values().map(|parts| parts[0]).filter(|part| part.stage != Stage::Completion);
    let mut sizes: Vec<_> = firsts.map(|part| part.size).collect();
    sizes.sort_unstable();
    sizes
}
