//! The records of many tasks: a ring for each CPU, merged in order of time.

use std::io::{self, ErrorKind};

use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use super::activity::{Step, TaskName};
use super::locked::{RingSize, online_cpus};
use super::sources::{Meaning, Sources};
use super::stream::Stream;
use super::sys;
use crate::ring::Entry;
use crate::sys::{Descriptor, pin_to};

/// -1, where `perf_event_open` takes a thread.
const EVERY_TASK: u32 = u32::MAX;

/// What a [`TaskRecord`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The same as in a thread's own stream. A loss concerns every task.
    Step(Step),
    /// The task was made by this thread, whose name it has.
    Born(u32),
    /// It changed its name.
    Renamed(TaskName),
    /// It began to run a program of this name.
    Executed(TaskName),
    /// It ended, though a few more records can follow.
    Ended,
}

/// One step of one of many tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskRecord {
    /// What happened.
    pub change: Change,
    /// Nanoseconds on `CLOCK_MONOTONIC`.
    pub time: u64,
    /// 0 for the idle task, and outside this process's PID namespace. `u32::MAX` for a task that is all but gone.
    pub process: u32,
    /// Likewise.
    pub thread: u32,
    /// Where it happened.
    pub cpu: u32,
}

/// The rings of all CPUs.
pub struct NodeStream {
    streams: Vec<(u32, Stream)>,
    covers_all: bool,
}

/// What is kept from one [`NodeStream::drain`] to the next.
#[derive(Default)]
pub struct Backlog {
    records: Vec<TaskRecord>,
    drained_until: u64,
}

impl NodeStream {
    /// Records every task or, where that is denied, the main thread and whatever it starts from now on.
    pub fn open(sources: &Sources) -> io::Result<Self> {
        let cpus = online_cpus();
        if cpus.is_empty() {
            return Err(io::Error::other("/sys lists no CPUs"));
        }
        match Self::open_on(sources, &cpus, EVERY_TASK) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                Self::open_on(sources, &cpus, std::process::id())
            }
            outcome => outcome,
        }
    }

    fn open_on(sources: &Sources, cpus: &[usize], task: u32) -> io::Result<Self> {
        let mut list = sources.list.clone();
        list.retain(|source| !matches!(source.meaning, Meaning::Successor(_)));
        let size = RingSize::new(sources, cpus.len());
        let mut streams = Vec::new();
        for &cpu in cpus {
            let open = |mut attr: perf_event_attr| {
                attr.sample_type |= u64::from(abi::PERF_SAMPLE_TID);
                attr.set_inherit((task != EVERY_TASK).into());
                attr.set_task(attr.context_switch());
                attr.set_comm(attr.context_switch());
                Descriptor::open(attr, task, Some(cpu as u32), None)
            };
            streams.push((cpu as u32, Stream::open(sources, &list, true, size, &open)?));
        }
        Ok(Self { streams, covers_all: task == EVERY_TASK })
    }

    /// False if only this process and its descendants are recorded.
    pub fn covers_all(&self) -> bool {
        self.covers_all
    }

    /// Lets the calling thread leave the CPUs that its rank is bound to, so as not to slow that one rank down.
    pub fn unbind_this_thread(&self) {
        let _ = pin_to(&self.streams.iter().map(|(cpu, _)| *cpu as usize).collect::<Vec<_>>());
    }

    /// Waits until an eighth of some ring has been written. False once nothing more can come.
    pub fn wait(&self) -> bool {
        let mut wishes: Vec<_> = self.streams.iter().map(|(_, stream)| sys::wish_for_input(stream.owner())).collect();
        self.streams[0].1.owner().is_open() && sys::wait_for_any(&mut wishes)
    }

    /// False if the program has closed any of the descriptors.
    pub fn is_whole(&self) -> bool {
        self.streams.iter().all(|(_, stream)| stream.is_whole())
    }

    /// Whether a ring ever had no room.
    pub fn was_full(&self) -> bool {
        self.streams.iter().any(|(_, stream)| stream.was_full())
    }

    /// Visits the records up to `now`, which was read before this call, in order of time.
    ///
    /// Later ones wait for the next call: what their task did before may be in a ring that was read already.
    pub fn drain(&self, now: u64, backlog: &mut Backlog, visit: impl FnMut(TaskRecord)) {
        let records = &mut backlog.records;
        for (cpu, stream) in &self.streams {
            let (mut latest, mut follows_loss) = (backlog.drained_until, false);
            let loss =
                |time| TaskRecord { change: Change::Step(Step::Lost(0)), time, process: 0, thread: 0, cpu: *cpu };
            let was_full = stream.drain_entries(stream.head(), |entry| {
                let Some(record) = decode(stream, entry, *cpu, latest) else { return };
                // What began on other CPUs during the loss may have ended on this one.
                if std::mem::replace(&mut follows_loss, entry.kind == abi::PERF_RECORD_LOST) {
                    records.push(loss(record.time));
                }
                latest = record.time;
                records.push(record);
            });
            // The kernel tells of a loss only where it ends.
            if was_full {
                records.push(loss(latest));
            }
        }
        backlog.release(now, visit);
    }
}

impl Backlog {
    fn release(&mut self, now: u64, visit: impl FnMut(TaskRecord)) {
        self.records.sort_by_key(|record| record.time);
        self.records.drain(..self.records.partition_point(|record| record.time <= now)).for_each(visit);
        self.drained_until = now;
    }
}

/// `latest` is the time of the ring's record before this one.
#[inline]
fn decode(stream: &Stream, entry: &Entry<'_>, cpu: u32, latest: u64) -> Option<TaskRecord> {
    let ids_at = |offset| (entry.half_word(offset), entry.half_word(offset + 4));
    // What is no sample ends with the ids of the running task, the time and the CPU.
    let end_time = || entry.word(entry.bytes - 16);
    let family = || (entry.half_word(8), entry.half_word(16));
    let (change, time, (process, thread)) = match entry.kind {
        abi::PERF_RECORD_FORK => (Change::Born(entry.half_word(20)), end_time(), family()),
        abi::PERF_RECORD_EXIT => (Change::Ended, end_time(), family()),
        abi::PERF_RECORD_COMM => {
            let is_exec = u32::from(entry.flags) & abi::PERF_RECORD_MISC_COMM_EXEC != 0;
            (if is_exec { Change::Executed } else { Change::Renamed }(entry.name(16)), end_time(), ids_at(8))
        }
        kind => {
            let record = stream.decode(entry)?;
            match kind {
                abi::PERF_RECORD_LOST => (Change::Step(record.step), latest, (0, 0)),
                abi::PERF_RECORD_SAMPLE => (Change::Step(record.step), record.time, ids_at(16)),
                _ => (Change::Step(record.step), record.time, ids_at(entry.bytes - 24)),
            }
        }
    };
    Some(TaskRecord { change, time, process, thread, cpu })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cpus_are_merged_and_what_is_too_new_waits() {
        let on = |cpu, time| TaskRecord { change: Change::Ended, time, process: 1, thread: 1, cpu };
        let (mut backlog, mut seen) = (Backlog::default(), Vec::new());
        backlog.records.extend([on(0, 10), on(0, 30), on(1, 20), on(1, 60)]);
        backlog.release(40, |record| seen.push(record.time));
        backlog.records.push(on(0, 50));
        backlog.release(70, |record| seen.push(record.time));
        assert_eq!(seen, [10, 20, 30, 50, 60]);
    }
}
