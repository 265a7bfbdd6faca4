//! Events that are on the PMU together or not at all, and that one `read()` returns.

use std::io;

use perf_event_open_sys::bindings as abi;

use crate::event::Event;
use crate::event::Subject;
use crate::page::Page;
use crate::sys::Descriptor;

/// A group's readings are its nanoseconds enabled and running, then one count for each event.
pub(crate) const TIMES: usize = 2;
pub(crate) const MAX_EVENTS: usize = 29;

/// How a group is opened.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) subject: Subject,
    /// The kernel's id, or 0 for the caller.
    pub(crate) thread: u32,
    pub(crate) cpu: Option<u32>,
    pub(crate) user_reads: bool,
}

impl Options {
    /// For finding out what opens and what runs.
    pub(crate) const TRIAL: Self = Self { subject: Subject::Thread, thread: 0, cpu: None, user_reads: false };
}

#[derive(Debug)]
pub(crate) struct Group {
    /// The leader is first.
    members: Vec<Descriptor>,
}

impl Group {
    /// Opens and starts 1 to [`MAX_EVENTS`] events. An error comes with the event that caused it.
    pub(crate) fn open(events: &[Event], options: Options) -> Result<Self, (Event, io::Error)> {
        let mut members: Vec<Descriptor> = Vec::with_capacity(events.len());
        for event in events {
            members.push(open_member(event, members.first(), options).map_err(|error| (*event, error))?);
        }
        // Members that join a running leader lose counts, so the leader starts last.
        if options.subject == Subject::Thread {
            members[0].enable().map_err(|error| (events[0], error))?;
        }
        Ok(Self { members })
    }

    #[inline]
    pub(crate) fn width(&self) -> usize {
        TIMES + self.members.len()
    }

    /// Fills `readings`, which has [`width`](Self::width) places, or leaves it as it was.
    #[inline]
    pub(crate) fn read(&self, readings: &mut [u64]) -> io::Result<()> {
        let mut record = [0; 1 + TIMES + MAX_EVENTS];
        let record = &mut record[..=self.width()];
        if self.members[0].read(record)? != record.len() || record[0] != self.members.len() as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        readings.copy_from_slice(&record[1..]);
        Ok(())
    }

    /// False if the program has closed the descriptor that is read. Its number may be another's by now.
    pub(crate) fn is_open(&self) -> bool {
        self.members[0].is_open()
    }

    /// What [`read`](Self::read) gives, and then zeros.
    #[inline(never)]
    pub(crate) fn readings(&self) -> Option<[u64; TIMES + MAX_EVENTS]> {
        let mut readings = [0; TIMES + MAX_EVENTS];
        self.read(&mut readings[..self.width()]).ok().map(|()| readings)
    }

    /// The events' pages, unless what they give disagrees with the kernel. Call this on the counted thread.
    pub(crate) fn map_pages(&self) -> Option<Vec<Page>> {
        let mut pages = Vec::new();
        for member in &self.members {
            pages.push(Page::map(member).ok()?);
        }
        // A page that is mapped after a `read()` is off by one wrap of the register until its event next starts.
        self.members[0].disable().and_then(|()| self.members[0].enable()).ok()?;
        let before = self.readings()?;
        let mut counts = [None; MAX_EVENTS];
        for (at, page) in pages.iter().enumerate() {
            counts[at] = page.read(false);
        }
        let after = self.readings()?;
        let agrees =
            |at: usize| counts[at].is_none_or(|(count, _)| (before[TIMES + at]..=after[TIMES + at]).contains(&count));
        (0..pages.len()).all(agrees).then_some(pages)
    }
}

fn open_member(event: &Event, leader: Option<&Descriptor>, options: Options) -> io::Result<Descriptor> {
    const ARM_USER_ACCESS: u64 = 1 << 1;
    let mut attr = event.attributes();
    attr.read_format =
        (abi::PERF_FORMAT_GROUP | abi::PERF_FORMAT_TOTAL_TIME_ENABLED | abi::PERF_FORMAT_TOTAL_TIME_RUNNING).into();
    attr.set_disabled(leader.is_none().into());
    if options.subject == Subject::Commands {
        // The opener's own events never start; each child's copies do, when it calls `exec`.
        attr.set_inherit(1);
        attr.set_enable_on_exec(leader.is_none().into());
    }
    if cfg!(target_arch = "aarch64") && options.user_reads && event.core.is_some() {
        attr.config1 |= ARM_USER_ACCESS;
    }
    Descriptor::open(attr, options.thread, options.cpu, leader)
}
