//! Writes marks as Perfetto's track events: a rank is a process, with a track for each thread and event.

mod protobuf;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use anyhow::Result;
use rtau_analysis::trace::timeline::{self, Drawn, Mark, Selection, Shape};
use rtau_analysis::trace::{Message, Symbol, Trace};
use rtau_analysis::{ThreadId, TimerName};

use self::protobuf::Fields;

// The numbers of fields and values, from `protos/perfetto/trace` in Perfetto's source.
const PACKET: u32 = 1;

mod packet {
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED_DATA: u32 = 12;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const STATE_CLEARED: u64 = 1;
}

mod track {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PROCESS: u32 = 3;
    pub const THREAD: u32 = 4;
    pub const PARENT_UUID: u32 = 5;
    pub const COUNTER: u32 = 8;
    pub const ORDER: u32 = 12;
    pub const PROCESS_ORDERING: u32 = 19;
    pub const THREAD_ORDERING: u32 = 20;
    pub const EXPLICIT: u64 = 1;
    pub const ROOT_UUID: u64 = 0;
    // Of a process or a thread.
    pub const PID: u32 = 1;
    pub const TID: u32 = 2;
    pub const THREAD_NAME: u32 = 5;
    pub const PROCESS_NAME: u32 = 6;
}

mod event {
    pub const CATEGORY_IID: u32 = 3;
    pub const ANNOTATION: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const NAME_IID: u32 = 10;
    pub const TRACK_UUID: u32 = 11;
    pub const CATEGORY: u32 = 22;
    pub const NAME: u32 = 23;
    pub const LOCATION_IID: u32 = 34;
    pub const DOUBLE_VALUE: u32 = 44;
    pub const FLOW_ID: u32 = 47;
    pub const TERMINATING_FLOW_ID: u32 = 48;
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

mod annotation {
    pub const BOOL: u32 = 2;
    pub const INT: u32 = 4;
    pub const NAME: u32 = 10;
}

mod interned {
    pub const CATEGORIES: u32 = 1;
    pub const NAMES: u32 = 2;
    pub const LOCATIONS: u32 = 4;
    // Of each of those. A location's text is its file.
    pub const IID: u32 = 1;
    pub const TEXT: u32 = 2;
    pub const LINE: u32 = 4;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Rank(u32),
    Thread(usize),
    Counter(usize, Symbol),
}

/// Writes the selected part of a trace.
pub fn write(trace: &Trace, selection: &Selection, out: &mut dyn Write) -> Result<Drawn> {
    let mut writer = Writer::new(trace, out);
    timeline::draw(trace, selection, |mark| Ok(writer.write(mark)?))
}

struct Writer<'a> {
    trace: &'a Trace,
    out: &'a mut dyn Write,
    /// The packets of one mark.
    packets: Fields,
    uuids: HashMap<Track, u64>,
    interned: HashSet<Symbol>,
    /// Those of the highest rank. Perfetto sorts names as text, so all ranks get as many.
    digits: u32,
}

impl<'a> Writer<'a> {
    fn new(trace: &'a Trace, out: &'a mut dyn Write) -> Self {
        let digits = trace.threads().last().and_then(|id| id.rank.checked_ilog10()).unwrap_or(0) + 1;
        let mut packets = Fields::default();
        add_packet(&mut packets, |it| it.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED));
        // By default the tracks with the most slices come first.
        add_packet(&mut packets, |it| {
            it.message(packet::TRACK_DESCRIPTOR, |it| {
                it.number(track::UUID, track::ROOT_UUID);
                it.number(track::PROCESS_ORDERING, track::EXPLICIT).number(track::THREAD_ORDERING, track::EXPLICIT)
            })
        });
        Self { trace, out, packets, uuids: HashMap::new(), interned: HashSet::new(), digits }
    }

    fn write(&mut self, Mark { time, lane, shape }: Mark) -> io::Result<()> {
        let uuid = self.uuid(match shape {
            Shape::Level { event, .. } => Track::Counter(lane, event),
            _ => Track::Thread(lane),
        });
        let trace = self.trace;
        add_packet(&mut self.packets, |it| {
            if let Shape::Begin { timer, .. } = shape
                && self.interned.insert(timer)
            {
                it.message(packet::INTERNED_DATA, |it| intern(it, iid(timer), trace.name(timer)));
            }
            it.number(packet::TIMESTAMP, time);
            it.message(packet::TRACK_EVENT, |it| describe(it.number(event::TRACK_UUID, uuid), shape, trace))
        });
        self.out.write_all(self.packets.bytes())?;
        self.packets.clear();
        Ok(())
    }

    /// Describes the track if it is new.
    fn uuid(&mut self, track: Track) -> u64 {
        if let Some(&uuid) = self.uuids.get(&track) {
            return uuid;
        }
        let (ThreadId { rank, thread, context }, parent) = match track {
            Track::Rank(rank) => (ThreadId { rank, ..ThreadId::default() }, None),
            Track::Thread(lane) | Track::Counter(lane, _) => {
                let id = self.trace.threads()[lane];
                (id, Some(self.uuid(Track::Rank(id.rank))))
            }
        };
        let uuid = self.uuids.len() as u64 + 1;
        self.uuids.insert(track, uuid);
        // Perfetto shows these ids beside the names, and takes 0 for the kernel's idle task.
        let first_pid = 10_u64.pow(self.digits.min(8));
        let pid = first_pid + u64::from(rank);
        let is_main = (context, thread) == (0, 0);
        let fill = |it: &mut Fields| {
            it.number(track::UUID, uuid);
            match track {
                Track::Rank(_) => {
                    let name = format!("rank {rank:0digits$}", digits = self.digits as usize);
                    it.number(track::ORDER, rank.into());
                    it.message(track::PROCESS, |it| it.number(track::PID, pid).text(track::PROCESS_NAME, &name));
                }
                Track::Thread(lane) => {
                    let tid = if is_main { pid } else { 2 * first_pid + lane as u64 };
                    let name = format!("thread {thread}");
                    it.number(track::ORDER, thread.into()).message(track::THREAD, |it| {
                        it.number(track::PID, pid).number(track::TID, tid).text(track::THREAD_NAME, &name)
                    });
                }
                Track::Counter(_, event) => {
                    let whose = if is_main { String::new() } else { format!(" (thread {thread})") };
                    it.text(track::NAME, &format!("{}{whose}", self.trace.name(event).full));
                    it.number(track::PARENT_UUID, parent.unwrap_or_default()).message(track::COUNTER, |it| it);
                }
            }
        };
        add_packet(&mut self.packets, |it| {
            it.message(packet::TRACK_DESCRIPTOR, |it| {
                fill(it);
                it
            })
        });
        uuid
    }
}

fn add_packet(packets: &mut Fields, fill: impl FnOnce(&mut Fields) -> &mut Fields) {
    packets.message(PACKET, |it| fill(it.number(packet::SEQUENCE_ID, 1)));
}

fn iid(timer: Symbol) -> u64 {
    timer.index() as u64 + 1
}

fn intern<'f>(it: &'f mut Fields, iid: u64, timer: &TimerName) -> &'f mut Fields {
    if let Some((file, line)) = &timer.location {
        it.message(interned::LOCATIONS, |it| {
            it.number(interned::IID, iid).text(interned::TEXT, file).number(interned::LINE, (*line).into())
        });
    }
    it.message(interned::NAMES, |it| it.number(interned::IID, iid).text(interned::TEXT, &timer.name));
    it.message(interned::CATEGORIES, |it| it.number(interned::IID, iid).text(interned::TEXT, &timer.group))
}

fn describe<'f>(it: &'f mut Fields, shape: Shape, trace: &Trace) -> &'f mut Fields {
    match shape {
        Shape::Begin { timer, is_clipped } => {
            it.number(event::TYPE, event::BEGIN).number(event::NAME_IID, iid(timer));
            if trace.name(timer).location.is_some() {
                it.number(event::LOCATION_IID, iid(timer));
            }
            flag(it.number(event::CATEGORY_IID, iid(timer)), "clipped_start", is_clipped)
        }
        Shape::End { is_clipped } => flag(it.number(event::TYPE, event::END), "clipped_end", is_clipped),
        Shape::Level { value, .. } => {
            it.number(event::TYPE, event::COUNTER).fixed64(event::DOUBLE_VALUE, value.to_bits())
        }
        Shape::Send { message, arrow } => message_end(it, "send", "to", message).fixed64(event::FLOW_ID, arrow),
        Shape::Receive { message, arrow } => {
            let it = message_end(it, "receive", "from", message);
            arrow.into_iter().fold(it, |it, arrow| it.fixed64(event::TERMINATING_FLOW_ID, arrow))
        }
    }
}

fn flag<'f>(it: &'f mut Fields, name: &str, is_set: bool) -> &'f mut Fields {
    if is_set {
        it.message(event::ANNOTATION, |it| it.text(annotation::NAME, name).number(annotation::BOOL, 1));
    }
    it
}

fn message_end<'f>(it: &'f mut Fields, name: &str, direction: &str, message: Message) -> &'f mut Fields {
    let peer = (message.peer != Message::UNKNOWN_PEER).then_some((direction, message.peer.into()));
    for (name, value) in peer.into_iter().chain([("tag", i64::from(message.tag) as u64), ("bytes", message.bytes)]) {
        it.message(event::ANNOTATION, |it| it.text(annotation::NAME, name).number(annotation::INT, value));
    }
    it.number(event::TYPE, event::INSTANT).text(event::NAME, name).text(event::CATEGORY, "message")
}
