//! Which of the processes under one `rtau run` writes a rank's files.
//!
//! All of them inherit the library, and none knows whether it is a program or a mere helper. One that has timers or
//! initialises MPI is a program, and always writes. A *bystander* has only what every process has, such as file calls.
//! It writes only if no program has been there, and no bystander that took more CPU time. A ledger that they share
//! holds these weights.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::earlier_runs::RankFiles;
use super::launcher::{self, Launch};
use super::place::{Place, RankSource, directory_label};
use super::settings::Settings;
use super::{Runtime, housekeeping};
use crate::sys::os;

/// The weight of a program.
const PROGRAM: u64 = u64::MAX;

static IS_BYSTANDER: AtomicBool = AtomicBool::new(false);
static IS_WITHHELD: AtomicBool = AtomicBool::new(false);

/// What `rtau run` asks of this process.
pub struct Run {
    /// Whether `rtau run` became this process, as opposed to a descendant of it.
    pub is_launched: bool,
    /// Whether file calls are timed.
    pub times_io: bool,
    /// Whether samples are taken.
    pub samples: bool,
}

impl Run {
    /// `None` outside `rtau run`. Call it before the program can start a child.
    pub fn join() -> Option<Self> {
        let is_launched = launched_pid()? == std::process::id();
        if is_launched && Ledger::path().is_none() {
            os::leave_marker_for_descendants(&Ledger::name()?);
        }
        Some(Self { is_launched, times_io: settings().io, samples: settings().sampling })
    }

    /// For a launched shell or launcher, which records nothing itself. If its programs leave no profile either, the
    /// earlier run must not pass for this one.
    pub fn announce() {
        let place = Place::find(&settings().directory, None);
        if place.is_owner && !place.is_per_process() && place.directory.is_dir() && !launcher::is_spawned() {
            let mut place = place;
            place.follows_mpi_program = RankFiles::new(&place, place.files()).holds_mpi_program();
            RankFiles::new(&place, place.files()).claim(false);
        }
    }

    /// Whether this process is under `rtau run`.
    pub fn is_on() -> bool {
        os::has_variable(c"RTAU_RUN_PID")
    }

    /// Whether `TAU_PROFILE` allows profiling.
    pub fn is_wanted() -> bool {
        settings().profile
    }

    /// Whether some process has timers or MPI, and whether any has written. `None` if that is not known.
    pub fn has_program_and_files() -> Option<(bool, bool)> {
        let heaviest = Ledger::open()?.entries().iter().map(|entry| entry.weight).max();
        Some((heaviest >= Some(PROGRAM), heaviest.is_some()))
    }
}

/// Those that the runtime will have if it starts.
fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| Settings::read().0)
}

fn launched_pid() -> Option<u32> {
    std::env::var("RTAU_RUN_PID").ok()?.parse().ok()
}

/// The id of the `rtau run` that this process is under.
pub(super) fn id() -> Option<String> {
    std::env::var("RTAU_RUN_ID").ok().filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether `rtau run` became this process.
pub(crate) fn is_launched() -> bool {
    launched_pid() == Some(std::process::id())
}

/// Whether this process speaks for the job, as far as the launcher's variables tell.
pub fn is_first_rank() -> bool {
    Launch::detect().is_none_or(|launch| launch.rank == 0)
}

/// Makes this process a bystander, unless it has recorded already.
pub fn stand_by() {
    IS_BYSTANDER.store(Runtime::get().is_none(), Relaxed);
}

/// Keeps this process from writing for as long as it is a bystander.
pub fn withhold_profile() {
    IS_WITHHELD.store(true, Relaxed);
}

/// To be called when the process turns out to have timers or events of its own.
#[inline]
pub fn take_part() {
    if is_bystander() && stop_standing_by() {
        housekeeping(|runtime| {
            if let Some(mut output) = runtime.output() {
                output.take_place();
            }
        });
    }
}

pub(crate) fn is_bystander() -> bool {
    IS_BYSTANDER.load(Relaxed)
}

/// Whether it was a bystander.
pub(super) fn stop_standing_by() -> bool {
    IS_BYSTANDER.swap(false, Relaxed)
}

/// The right to write. Other processes of the run wait until it is dropped.
pub(super) struct Turn {
    /// Whether a bystander has written these files.
    pub(super) follows_bystander: bool,
    _ledger: Option<Ledger>,
}

/// Enters this process in the ledger, unless a heavier one is there.
pub(super) fn turn_to_write(place: &Place) -> Option<Turn> {
    if is_bystander() && IS_WITHHELD.load(Relaxed) {
        return None;
    }
    let Some(mut ledger) = Ledger::open() else {
        let may_write = !is_bystander() || is_launched();
        return may_write.then_some(Turn { follows_bystander: false, _ledger: None });
    };
    let weight = if is_bystander() { os::cpu_time().as_nanos() as u64 } else { PROGRAM };
    let directory = directory_label(&place.directory).unwrap_or_default();
    // A process that was told no rank takes itself for rank 0, whichever rank it serves.
    let is_rival = |entry: &&Entry| {
        entry.directory == directory && (entry.rank == place.rank || place.rank_source == RankSource::None)
    };
    let heaviest = ledger.entries().iter().filter(is_rival).map(|entry| entry.weight).max();
    if heaviest > Some(weight) {
        return None;
    }
    if heaviest != Some(weight) {
        let _ = ledger.0.write_all(format!("{weight} {} {directory}\n", place.rank).as_bytes());
    }
    Some(Turn { follows_bystander: heaviest.is_some_and(|weight| weight < PROGRAM), _ledger: Some(ledger) })
}

struct Entry {
    weight: u64,
    rank: u32,
    directory: String,
}

/// A locked file in memory, which the launched process made and its descendants inherit.
struct Ledger(File);

impl Ledger {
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

impl Drop for Ledger {
    /// Closing is not enough if another thread has forked meanwhile.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
