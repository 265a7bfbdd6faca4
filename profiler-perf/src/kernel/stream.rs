//! The events of one thread or one CPU, joined in one ring.

use std::io::{self, ErrorKind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use super::activity::{Activity, Class, Record, Step};
use super::locked::{LOCKED_BYTES, RingSize, charged_bytes};
use super::sources::{Meaning, Source, Sources};
use super::{keeper, sys};
use crate::ring::{Entry, Ring, page_bytes};
use crate::sys::Descriptor;

/// No record is longer.
const LONGEST_RECORD: usize = 256;

/// Records in the order in which they happened. Only one thread at a time may drain it.
pub struct Stream {
    ring: Ring,
    owner: Descriptor,
    events: Vec<(Descriptor, Meaning)>,
    ids: Vec<u64>,
    /// Whether records say whose they are.
    has_task: bool,
    was_full: AtomicBool,
}

impl Stream {
    /// Starts recording the thread with this kernel id. A period in nanoseconds adds samples in the kernel.
    pub fn of_thread(sources: &Sources, thread: u32, sample_period: Option<u64>) -> io::Result<Self> {
        let mut list = sources.list.clone();
        list.extend_from_slice(sample_period.map(Source::samples).as_slice());
        Self::open(sources, &list, false, RingSize::new(sources, 1), &|attr| Descriptor::open(attr, thread, None, None))
    }

    pub(super) fn open(
        sources: &Sources,
        list: &[Source],
        has_task: bool,
        size: RingSize,
        open: &dyn Fn(perf_event_attr) -> io::Result<Descriptor>,
    ) -> io::Result<Self> {
        let open = &|attr| match open(attr) {
            Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
                Err(io::Error::other("descriptors are running out; raise `ulimit -n`"))
            }
            opened => opened,
        };
        let (owner, ring) = Self::largest_ring(sources, size, open)?;
        let mut events = Vec::new();
        // Ends first, or a thread that runs meanwhile could start something that never seems to end.
        for source in list.iter().rev() {
            let event = open(source.attributes())?;
            sys::redirect(&event, &owner)?;
            events.insert(0, (event, source.meaning));
        }
        let ids = events.iter().map(|(event, _)| event.id().unwrap_or(0)).collect();
        let stream = Self { ring, owner, events, ids, has_task, was_full: AtomicBool::new(false) };
        LOCKED_BYTES.fetch_add(stream.ring.bytes() + page_bytes(), Relaxed);
        Ok(stream)
    }

    pub(super) fn owner(&self) -> &Descriptor {
        &self.owner
    }

    fn largest_ring(
        sources: &Sources,
        size: RingSize,
        open: &dyn Fn(perf_event_attr) -> io::Result<Descriptor>,
    ) -> io::Result<(Descriptor, Ring)> {
        let mut bytes = size.most;
        let charged_before = if size.most > size.own { charged_bytes() } else { 0 };
        loop {
            let mut attr = sources.switches();
            attr.set_watermark(1);
            attr.wakeup_watermark = bytes as u32 / 8;
            let owner = open(attr)?;
            match Ring::map(&owner, bytes) {
                Ok(_) if bytes > size.own && charged_bytes() > charged_before + size.own => bytes /= 2,
                Ok(ring) => return Ok((owner, ring)),
                Err(_) if bytes > page_bytes() => bytes /= 2,
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(io::Error::other("locked memory has run out; raise `ulimit -l`"));
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Has another process close the tracepoints, after this one has ended. The last close of each takes some 60 ms.
    ///
    /// That process gets the calling thread's signal mask, which should block every signal.
    pub fn keep_beyond_exit(&self) -> io::Result<()> {
        keeper::start(self.events.iter().map(|(event, _)| event.raw()).collect())
    }

    /// A position that moves whenever there is a new record.
    #[inline(always)]
    pub fn head(&self) -> u64 {
        self.ring.head()
    }

    /// Where the kernel keeps the [`head`](Self::head). `None` in a forked child.
    pub fn head_word(&self) -> Option<&std::sync::atomic::AtomicU64> {
        self.ring.head_word()
    }

    /// Waits until an eighth of the ring has been written. False once nothing more can come.
    pub fn wait(&self) -> bool {
        self.owner.is_open() && sys::wait_for_any(&mut [sys::wish_for_input(&self.owner)])
    }

    /// False if the program has closed any of the descriptors.
    pub fn is_whole(&self) -> bool {
        self.owner.is_open() && self.events.iter().all(|(event, _)| event.is_open())
    }

    /// Whether the ring ever had no room. The kernel counts a loss only with the next record that fits.
    pub fn was_full(&self) -> bool {
        self.was_full.load(Relaxed)
    }

    /// Visits and frees the records before `end`, an earlier [`head`](Self::head). Says whether the ring was full.
    ///
    /// If it was, the last record is a loss of 0, since the kernel tells of a loss only where it ends.
    pub fn drain(&self, end: u64, mut visit: impl FnMut(Record)) -> bool {
        let was_full = self.drain_entries(end, |entry| self.decode(entry).into_iter().for_each(&mut visit));
        if was_full {
            visit(Record { step: Step::Lost(0), time: 0, cpu: 0 });
        }
        was_full
    }

    pub(super) fn drain_entries(&self, end: u64, visit: impl FnMut(&Entry<'_>)) -> bool {
        let room = self.ring.drain(end, visit);
        if room < LONGEST_RECORD {
            self.was_full.store(true, Relaxed);
        }
        room < LONGEST_RECORD
    }

    #[inline]
    pub(super) fn decode(&self, entry: &Entry<'_>) -> Option<Record> {
        match entry.kind {
            abi::PERF_RECORD_SAMPLE => {
                // The header, the id, perhaps an address or the task, the time, the size of the data, the data.
                let (id, time) = (entry.word(8), if self.has_task { 24 } else { 16 });
                let data = time + 12;
                let step = match self.events[self.ids.iter().position(|&known| known == id)?].1 {
                    Meaning::Fixed(step) => step,
                    Meaning::Numbered(activity, offset) => Step::Enter(activity(entry.half_word(data + offset))),
                    Meaning::Successor(offset) => Step::Successor(entry.name(data + offset)),
                    Meaning::Syscall(number, argument) => match entry.half_word(data + number) {
                        sys::MARKER_CALL if entry.half_word(data + argument) == sys::MARKER => Step::HandlerBegins,
                        sys::MARKER_CALL if entry.half_word(data + argument) == sys::END_MARKER => Step::HandlerEnds,
                        // The other half of the argument. The end of a call that never began has no effect.
                        sys::STATUS_CALL if entry.half_word(data + (argument ^ 4)) == sys::MARKER => return None,
                        number => Step::Enter(Activity::Syscall(number)),
                    },
                    Meaning::Sample(_) => {
                        return Some(Record { step: Step::Sample(entry.word(16)), time: entry.word(time + 8), cpu: 0 });
                    }
                };
                Some(Record { step, time: entry.word(time), cpu: 0 })
            }
            abi::PERF_RECORD_SWITCH | abi::PERF_RECORD_SWITCH_CPU_WIDE => {
                let has = |flag| u32::from(entry.flags) & flag != 0;
                let step = match (has(abi::PERF_RECORD_MISC_SWITCH_OUT), has(abi::PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
                {
                    (true, true) => Step::Enter(Activity::Preempted),
                    (true, false) => Step::Enter(Activity::Waiting),
                    (false, _) => Step::Leave(Class::Schedule),
                };
                Some(Record { step, time: entry.word(entry.bytes - 16), cpu: entry.half_word(entry.bytes - 8) })
            }
            abi::PERF_RECORD_LOST => Some(Record { step: Step::Lost(entry.word(16)), time: 0, cpu: 0 }),
            _ => None,
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        LOCKED_BYTES.fetch_sub(self.ring.bytes() + page_bytes(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::skipping::skip;

    #[test]
    fn a_ring_beyond_the_allowance_shrinks_until_the_process_is_charged_only_its_share() {
        let Ok(sources) = Sources::find() else { return skip("perf_event_open is not permitted") };
        let open = |attr| Descriptor::open(attr, 0, None, None);
        let (most, own) = (16 << 20, 4 * page_bytes());
        let whole = Stream::largest_ring(&sources, RingSize { most, own: most }, &open).unwrap();
        if charged_bytes() <= own {
            return skip("the allowance of locked memory is too large to exceed here");
        }
        drop(whole);
        let (_owner, ring) = Stream::largest_ring(&sources, RingSize { most, own }, &open).unwrap();
        assert!(ring.bytes() < most && charged_bytes() <= own + page_bytes(), "{} bytes", ring.bytes());
    }
}
