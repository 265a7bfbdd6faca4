//! A thread's `.trc` file. After every write it is a whole trace, whose ending the next write replaces.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rtau_writer::trace::{Decoder, Edge, Encoder, End, Entry, Kind, Layout, Record, What, records_file};
use rtau_writer::{ThreadId, closing};

use super::Target;
use super::catalogue::Mark;
use super::times::{Correction, Times};
use crate::record::trace::Pending;

/// Small enough to stay in the processor's cache until the kernel has copied it.
const CHUNK_BYTES: usize = 256 * 1024;
const ENTRIES_AT_A_TIME: u64 = 256 * Edge::GROUP as u64;

/// Why a trace ends before its thread does.
pub(super) enum Stop {
    Cap,
    Error(io::Error),
}

/// The file as it was left.
struct Written {
    path: PathBuf,
    mark: Mark,
    /// Where its ending starts.
    length: u64,
    correction: Correction,
}

pub(super) struct Stream {
    pub(super) limit: u64,
    /// The timers that are open after the entries that have left the ring, outermost first.
    open: Vec<i32>,
    /// The time of the latest entry in the file.
    latest: u64,
    file: Option<Written>,
    has_begun: bool,
    lacks_start: bool,
    /// Why the file ends, as it says.
    end: End,
    pub(super) is_closed: bool,
}

impl Stream {
    pub(super) fn new(limit: u64) -> Self {
        Self {
            limit,
            open: Vec::new(),
            latest: 0,
            file: None,
            has_begun: false,
            lacks_start: false,
            end: End::Flush,
            is_closed: false,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.end == End::Cap || self.is_closed
    }

    pub(super) fn lacks_start(&self) -> bool {
        self.lacks_start
    }

    /// Adds the entries to the file. `define` must bring the target's definitions up to date.
    pub(super) fn write(
        &mut self,
        pending: &mut Pending,
        target: Option<&Target>,
        thread: u32,
        times: &Times,
        end: End,
        define: impl FnOnce(&Target) -> io::Result<()>,
    ) -> Option<Stop> {
        let was_over = self.is_over();
        let Some(target) = target else {
            // The process may yet become the owner of some files, and then starts within these timers.
            if !was_over {
                pending.for_each(|(_, what)| follow(&mut self.open, what));
            }
            (self.has_begun, self.file) = (true, None);
            return None;
        };
        let id = ThreadId { rank: target.rank, context: 0, thread };
        let outcome = define(target).and_then(|()| self.catch_up(target, id, times.correction)).and_then(|()| {
            let has_news = !pending.is_empty() || self.file.is_some();
            if has_news && !was_over { self.append(pending, target, id, times, end) } else { Ok(()) }
        });
        if outcome.is_err() {
            self.end = End::Cap;
        }
        (self.end == End::Cap && !was_over).then(|| outcome.map_or_else(Stop::Error, |()| Stop::Cap))
    }

    /// Rewrites the file if the rank, the directory or the clock's correction has changed since it was written.
    fn catch_up(&mut self, target: &Target, id: ThreadId, correction: Correction) -> io::Result<()> {
        let (name, mut length) = (records_file(id), 0);
        let path = target.files.path(&name);
        // A later run has moved it aside.
        if let Some(file) = self.file.as_mut().filter(|file| file.path != path && file.mark.is_at(&path)) {
            file.path.clone_from(&path);
        }
        self.file.take_if(|file| !file.mark.is_at(&file.path));
        let Some(old) = self.file.as_ref().filter(|file| (&file.path, file.correction) != (&path, correction)) else {
            return Ok(());
        };
        let mut latest = 0;
        rtau_writer::replace_file(target.files.home(), &name, |out| {
            let retime = |time| correction.apply(old.correction.undo(time));
            (length, latest) = copy(BufReader::with_capacity(CHUNK_BYTES, File::open(&old.path)?), out, id, retime)?;
            // The name may be another run's by now.
            if old.mark.is_at(&old.path) { Ok(()) } else { Err(io::Error::other("another run has moved it aside")) }
        })?;
        if old.path != path {
            let _ = fs::remove_file(&old.path);
        }
        let mark = Mark::of(&fs::metadata(&path)?);
        (self.latest, self.file) = (latest, Some(Written { path, mark, length, correction }));
        Ok(())
    }

    fn append(
        &mut self,
        pending: &mut Pending,
        target: &Target,
        id: ThreadId,
        times: &Times,
        end: End,
    ) -> io::Result<()> {
        let path = target.files.path(records_file(id));
        let mut encoder = Encoder::new(id);
        let before = self.file.as_ref().map(|file| (file.length, self.latest, self.open.clone()));
        let file = if before.is_some() {
            File::options().write(true).open(&path)?
        } else {
            self.lacks_start |= std::mem::replace(&mut self.has_begun, true);
            let time = pending.clone().next().map_or(times.now, |(ticks, _)| times.of(ticks));
            encoder.begin(time);
            self.open.iter().for_each(|&timer| encoder.push(Entry { time, what: What::Enter(timer) }));
            self.latest = time;
            File::create_new(&path)?
        };
        let start = before.as_ref().map_or(0, |(length, ..)| *length);
        let finish = |file: File, length: u64| -> io::Result<Written> {
            let mark = Mark::of(&file.metadata()?);
            closing::close(file).map(|()| Written { path: path.clone(), mark, length, correction: times.correction })
        };
        let encoded = self.encode(pending, &mut encoder, &file, start, times, end);
        match (encoded.and_then(|length| finish(file, length)), before) {
            (Ok(written), _) => {
                self.file = Some(written);
                Ok(())
            }
            // The former ending had room, so even a full disk takes it back.
            (Err(error), Some((length, latest, open))) => {
                encoder.clear();
                encoder.finish(latest, End::Cap, &open);
                let file = File::options().write(true).open(&path)?;
                file.set_len(length + encoder.bytes().len() as u64)?;
                file.write_all_at(encoder.bytes(), length)?;
                self.file = Some(finish(file, length)?);
                Err(error)
            }
            (Err(error), None) => fs::remove_file(&path).and(Err(error)),
        }
    }

    /// Gives the position of the new ending.
    fn encode(
        &mut self,
        pending: &mut Pending,
        encoder: &mut Encoder,
        file: &File,
        mut position: u64,
        times: &Times,
        mut end: End,
    ) -> io::Result<u64> {
        while !pending.is_empty() {
            // An entry, and its exit in the ending, take this much at most.
            const MOST_BYTES: u64 = 8 * Record::BYTES as u64;
            if encoder.bytes().len() >= CHUNK_BYTES {
                position += write_out(encoder, file, position)?;
            }
            let ending = (2 * self.open.len() + 4) * Record::BYTES;
            let room = self.limit.saturating_sub(position + (encoder.bytes().len() + ending) as u64) / MOST_BYTES;
            if room == 0 {
                end = End::Cap;
                break;
            }
            self.encode_some(pending, encoder, times, room.min(ENTRIES_AT_A_TIME) as usize);
        }
        self.end = end;
        let length = position + encoder.bytes().len() as u64;
        encoder.finish(if end == End::Cap { self.latest } else { self.latest.max(times.now) }, end, &self.open);
        position += write_out(encoder, file, position)?;
        if file.metadata()?.len() > position {
            file.set_len(position)?;
        }
        Ok(length)
    }

    #[inline(never)]
    fn encode_some(&mut self, pending: &mut Pending, encoder: &mut Encoder, times: &Times, mut most: usize) {
        let mut latest = self.latest;
        while most > 0 {
            if most >= Edge::GROUP
                && let Some(mut edges) = pending.next_edges()
            {
                for edge in &mut edges {
                    latest = latest.max(times.of(edge.time));
                    edge.time = latest;
                    follow(
                        &mut self.open,
                        if edge.is_enter { What::Enter(edge.timer) } else { What::Exit(edge.timer) },
                    );
                }
                encoder.push_edges(edges);
                most -= Edge::GROUP;
                continue;
            }
            // A whole group, so that no record of nanoseconds is left half used.
            for (ticks, what) in pending.by_ref().take(most.min(Edge::GROUP)) {
                latest = latest.max(times.of(ticks));
                follow(&mut self.open, what);
                encoder.push(Entry { time: latest, what });
            }
            most = if pending.is_empty() { 0 } else { most.saturating_sub(Edge::GROUP) };
        }
        self.latest = latest;
    }
}

#[inline(always)]
fn follow(open: &mut Vec<i32>, what: What) {
    match what {
        What::Enter(timer) => open.push(timer),
        What::Exit(_) => _ = open.pop(),
        _ => {}
    }
}

fn write_out(encoder: &mut Encoder, file: &File, position: u64) -> io::Result<u64> {
    let length = encoder.bytes().len() as u64;
    file.write_all_at(encoder.bytes(), position)?;
    encoder.clear();
    Ok(length)
}

/// Copies a trace with other times. Gives the position of its ending, and the time of the last entry before that.
fn copy(mut from: impl Read, to: &mut impl Write, id: ThreadId, retime: impl Fn(u64) -> u64) -> io::Result<(u64, u64)> {
    let (mut decoder, mut encoder) = (Decoder::default(), Encoder::new(id));
    let (mut length, mut latest, mut open) = (0, None, Vec::new());
    loop {
        let mut bytes = [0; Record::BYTES];
        from.read_exact(&mut bytes)?;
        let entry = Layout::OWN.read(&bytes).and_then(|record| decoder.push(record, Kind::of_own_id(record.id)));
        let Some(Entry { time, what }) = entry else { continue };
        let time = retime(time).max(latest.unwrap_or(0));
        if latest.is_none() {
            encoder.begin(time);
        }
        if let What::End(end) = what {
            length += encoder.bytes().len() as u64;
            encoder.finish(time, end, &open);
            return to.write_all(encoder.bytes()).map(|()| (length, latest.unwrap_or(time)));
        }
        latest = Some(time);
        follow(&mut open, what);
        encoder.push(Entry { time, what });
        if encoder.bytes().len() >= CHUNK_BYTES {
            length += encoder.bytes().len() as u64;
            to.write_all(encoder.bytes())?;
            encoder.clear();
        }
    }
}
