//! What the preloaded library asks about `rtau run`, before the runtime has started.

use std::sync::OnceLock;

use super::helpers::{ask_for_work, launched_pid};
use super::launcher::{self, Launch};
use super::place::Place;
use super::writer_log;
use crate::settings::Settings;
use crate::sys::os;
use crate::sys::stack::on_own_stack;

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
        if is_launched {
            writer_log::create();
        }
        if !settings().io {
            ask_for_work();
        }
        Some(Self { is_launched, times_io: settings().io, samples: settings().sampling })
    }

    /// For a launched shell or launcher, which records nothing itself. If its programs leave no profile either, the
    /// earlier run must not pass for this one.
    pub fn announce() {
        let mut place = Place::find(&settings().directory, None);
        let is_shared = place.is_owner && !place.is_per_process() && place.directory.is_dir();
        if is_shared && !launcher::is_spawned() && writer_log::starts_the_run() {
            place.follows_mpi_program = place.rank_files(place.files()).holds_mpi_program();
            on_own_stack(|| place.claim(false));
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

    /// Whether PerfStubs is to find rtau.
    pub fn serves_perfstubs() -> bool {
        settings().perfstubs && settings().profile
    }

    /// Whether some process has timers or MPI, and whether any has written. `None` if that is not known.
    pub fn has_program_and_files() -> Option<(bool, bool)> {
        writer_log::has_program_and_files()
    }
}

/// Those that the runtime will have if it starts.
fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| Settings::read().0)
}

/// Whether this process speaks for the job, as far as the launcher's variables tell.
pub fn is_first_rank() -> bool {
    Launch::detect().is_none_or(|launch| launch.rank == 0)
}
