//! Turns a thread's records into entries, whether rtau or TAU wrote them.

use super::record::{self, NANOSECOND_BITS, NO_ROOT, OWN_MARK, Record};
use super::{Collective, End, Entry, Kind, Message, Stage, What};

/// Reads the records of one thread, in their order.
#[derive(Clone, Default)]
pub struct Decoder {
    /// Those of the next entries, the first in the lowest bits.
    nanoseconds: u64,
    /// Which of a sample's three records comes next.
    spike: u8,
    details: Details,
}

/// What rtau's records have said about the next entry.
#[derive(Clone, Default)]
struct Details {
    communicator: u64,
    sequence: Option<u64>,
    envelope: Option<(u32, u32)>,
    members: (u32, u32),
    bytes: Option<u64>,
    value: Option<f64>,
}

impl Decoder {
    /// Gives the entry that this record completes, if any. `kind` is that of the record's definition.
    #[inline]
    pub fn push(&mut self, record: Record, kind: Kind) -> Option<Entry> {
        let what = self.interpret(record, kind)?;
        let nanoseconds = (self.nanoseconds & ((1 << NANOSECOND_BITS) - 1)).min(999);
        self.nanoseconds >>= NANOSECOND_BITS;
        Some(Entry { time: record.microseconds.saturating_mul(1000).saturating_add(nanoseconds), what })
    }

    #[inline]
    fn interpret(&mut self, Record { id, parameter, .. }: Record, kind: Kind) -> Option<What> {
        let word = parameter.cast_unsigned() ^ OWN_MARK;
        let halves = ((word >> 32) as u32, word as u32);
        match kind {
            Kind::Timer if parameter == 1 => return Some(What::Enter(id)),
            Kind::Timer if parameter == -1 => return Some(What::Exit(id)),
            Kind::Counter => return Some(What::Event(id, parameter as f64)),
            Kind::Event => {
                self.spike = (self.spike + 1) % 3;
                let is_peak = self.spike == 2;
                return is_peak.then(|| What::Event(id, self.details.value.take().unwrap_or(parameter as f64)));
            }
            Kind::Send => return Some(What::Send(self.message(parameter))),
            Kind::Receive => return Some(What::Receive(self.message(parameter))),
            Kind::SendCompletion => return Some(What::SendCompletion(Message { bytes: word, ..self.message(0) })),
            Kind::Collective => {
                let Details { communicator, sequence, members: (root, size), .. } = std::mem::take(&mut self.details);
                let (sequence, root) = (sequence.unwrap_or(0), (root != NO_ROOT).then_some(root));
                let stages = [Stage::Whole, Stage::Start, Stage::Completion];
                let stage = stages.into_iter().find(|&stage| stage as u64 == word)?;
                return Some(What::Collective(Collective { communicator, sequence, size, root, stage }));
            }
            Kind::End => {
                let end = [End::Complete, End::Cap].into_iter().find(|&end| end as u64 == word);
                return Some(What::End(end.unwrap_or(End::Flush)));
            }
            Kind::Nanoseconds => self.nanoseconds = word,
            Kind::Communicator => self.details.communicator = word,
            Kind::Sequence => self.details.sequence = Some(word),
            Kind::Envelope => self.details.envelope = Some(halves),
            Kind::Members => self.details.members = halves,
            Kind::Bytes => self.details.bytes = Some(word),
            Kind::Value => self.details.value = Some(f64::from_bits(word)),
            Kind::Timer | Kind::Close | Kind::Other => {}
        }
        None
    }

    fn message(&mut self, parameter: i64) -> Message {
        let (short, details) = (record::unpack(parameter.cast_unsigned()), std::mem::take(&mut self.details));
        let (peer, tag) = details.envelope.map_or((short.peer, short.tag), |(peer, tag)| (peer, tag.cast_signed()));
        let Details { communicator, sequence, bytes, .. } = details;
        Message { peer, tag, bytes: bytes.unwrap_or(short.bytes), communicator, sequence }
    }
}
