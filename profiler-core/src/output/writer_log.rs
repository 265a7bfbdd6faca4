//! Which of the processes under one `rtau run` write a rank's files.
//!
//! A program always writes. A [helper](super::helpers) writes only if no program has been there, and no helper that
//! took more CPU time. A log that they share holds these weights.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::helpers::{is_helper, is_launched, is_negligible, launched_pid};
use super::place::{Place, RankSource, directory_label};
use crate::sys::os;

/// The weight of a program.
const PROGRAM: u64 = u64::MAX;

/// Makes the log, unless this process has inherited it across an `exec`.
pub(super) fn create() {
    if let Some(name) = WriterLog::name().filter(|_| WriterLog::path().is_none()) {
        os::leave_marker_for_descendants(&name);
    }
}

/// Whether any process has been a program, and whether any has written. `None` if there is no log.
pub(super) fn has_program_and_files() -> Option<(bool, bool)> {
    let heaviest = WriterLog::open()?.entries().iter().map(|entry| entry.weight).max();
    Some((heaviest == Some(PROGRAM), heaviest.is_some()))
}

/// Whether this is the launched process, and did not come by `exec` after a program, whose profile is the run's.
pub(super) fn starts_the_run() -> bool {
    is_launched() && !has_program_and_files().is_some_and(|(has_program, _)| has_program)
}

/// The right to write. Other processes of the run wait until it is dropped.
pub(crate) struct Turn {
    /// Whether a helper has written these files.
    pub(super) follows_helper: bool,
    _log: Option<WriterLog>,
}

/// Enters this process in the log, unless a heavier one is there.
pub(super) fn turn_to_write(place: &Place) -> Option<Turn> {
    if is_negligible() && !place.is_per_process() {
        return None;
    }
    let Some(mut log) = WriterLog::open() else {
        let may_write = !is_helper() || is_launched();
        return may_write.then_some(Turn { follows_helper: false, _log: None });
    };
    let weight = if is_helper() { os::cpu_time().as_nanos() as u64 } else { PROGRAM };
    let directory = directory_label(&place.directory).unwrap_or_default();
    // A process that was told no rank takes itself for rank 0, whichever rank it serves.
    let is_rival = |entry: &&Entry| {
        entry.directory == directory && (entry.rank == place.rank || place.rank_source == RankSource::None)
    };
    let heaviest = log.entries().iter().filter(is_rival).map(|entry| entry.weight).max();
    if heaviest > Some(weight) {
        return None;
    }
    if heaviest != Some(weight) {
        let _ = log.0.write_all(format!("{weight} {} {directory}\n", place.rank).as_bytes());
    }
    Some(Turn { follows_helper: heaviest.is_some_and(|weight| weight < PROGRAM), _log: Some(log) })
}

struct Entry {
    weight: u64,
    rank: u32,
    directory: String,
}

/// A locked file in memory, which the launched process made and its descendants inherit.
struct WriterLog(File);

impl WriterLog {
    fn name() -> Option<String> {
        Some(format!("rtau-run-{}", launched_pid()?))
    }

    /// Python and others close the descriptors of their children, who then go to the launched process.
    fn path() -> Option<PathBuf> {
        let target = PathBuf::from(format!("/memfd:{} (deleted)", Self::name()?));
        let owners = ["self".to_owned(), launched_pid()?.to_string()].into_iter();
        let descriptors = owners.filter_map(|owner| fs::read_dir(format!("/proc/{owner}/fd")).ok()).flatten().flatten();
        descriptors.map(|entry| entry.path()).find(|path| fs::read_link(path).is_ok_and(|link| link == target))
    }

    fn open() -> Option<Self> {
        const TRIES: u32 = 1000;
        let file = File::options().read(true).append(true).open(Self::path()?).ok()?;
        // The holder may have been stopped, and must not stop this process for good.
        for _ in (0..TRIES).take_while(|_| file.try_lock().is_err()) {
            std::thread::sleep(Duration::from_millis(5));
        }
        Some(Self(file))
    }

    fn entries(&mut self) -> Vec<Entry> {
        let mut text = String::new();
        let _ = self.0.read_to_string(&mut text);
        let parse = |line: &str| {
            let mut words = line.splitn(3, ' ');
            let (weight, rank) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
            Some(Entry { weight, rank, directory: words.next()?.to_owned() })
        };
        text.lines().filter_map(parse).collect()
    }
}

impl Drop for WriterLog {
    /// Closing is not enough if another thread has forked meanwhile.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
