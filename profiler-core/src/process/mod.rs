//! The process-wide side of the runtime: its start, its threads and its files.

pub(crate) mod allocator;
mod conf;
pub(crate) mod control;
pub(crate) mod ending;
mod gauge;
mod launcher;
pub(crate) mod leftovers;
pub(crate) mod merging;
pub(crate) mod metadata;
pub(crate) mod mode;
pub(crate) mod mpi_call;
mod open_stack;
mod output;
mod overhead;
pub(crate) mod place;
mod profiles;
mod refuge;
pub(crate) mod run;
pub(crate) mod saver;
pub(crate) mod settings;
pub(crate) mod signals;
pub(crate) mod threads;
pub(crate) mod trace;
mod triggers;
pub(crate) mod warnings;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};
use std::time::{Duration, SystemTime};

use rtau_writer::select::Selection;

use self::conf::Conf;
use self::ending::Ending;
use self::mode::Mode;
use self::output::Output;
use self::overhead::Overhead;
use self::place::Place;
use self::settings::{ClockChoice, Settings};
use self::threads::Threads;
use crate::counters;
use crate::kernel::Extent;
use crate::mpi::World;
use crate::sys::clock::{self, Clock};
use crate::sys::thread::now;
use crate::sys::{image, os, signal};

pub(crate) struct Runtime {
    pub(crate) settings: Settings,
    /// The `tau.conf` that was read.
    conf_path: Option<PathBuf>,
    selection: Option<Selection>,
    overhead: Overhead,
    clock: Clock,
    started: SystemTime,
    process_id: u32,
    pub(crate) threads: Threads,
    output: Mutex<Output>,
    pub(crate) tracer: Option<trace::Tracer>,
}

/// No save waits longer than this for the one before it, even if that makes progress.
const LONGEST_SAVE: Duration = Duration::from_secs(300);

/// Set by the first timer or event. It holds `None` if profiling is off.
static RUNTIME: OnceLock<Option<Runtime>> = OnceLock::new();

impl Runtime {
    #[inline]
    pub(crate) fn get() -> Option<&'static Self> {
        RUNTIME.get()?.as_ref()
    }

    fn start() -> Option<&'static Self> {
        if allocator::postpones_start() {
            return None;
        }
        let mut is_first = false;
        let start = || {
            is_first = true;
            let runtime = catch_unwind(Self::new).ok().flatten();
            mode::set(runtime.as_ref().map_or(Mode::Off, Self::mode));
            runtime
        };
        let runtime = RUNTIME.get_or_init(start).as_ref()?;
        if is_first {
            runtime.watch_for_endings();
        }
        Some(runtime)
    }

    /// A bystander, such as a shell under `rtau run`, keeps its signals and its single thread until it takes part.
    fn watch_for_endings(&self) {
        static IS_WATCHING: AtomicBool = AtomicBool::new(false);
        let is_measured_program = (crate::sampling::is_on() || self.settings.io) && run::is_launched();
        if (run::is_bystander() && !is_measured_program) || IS_WATCHING.swap(true, Relaxed) {
            return;
        }
        let is_in_shared_library = image::pin_if_shared_library();
        image::call_with_exit_status(ending::note_exit_status);
        let Settings { track_signals, snapshot_interval, dump_signal, .. } = &self.settings;
        if !track_signals && snapshot_interval.0.is_none() && dump_signal.0.is_none() && !self.flushes_by_saver() {
            return;
        }
        let rank = self.output().map_or(0, |output| output.rank());
        match saver::start(rank) {
            Ok(()) => signals::install(&self.settings, is_in_shared_library),
            Err(error) => {
                let sentence = format!("cannot start a thread ({error}), so signals and intervals save no profile");
                warnings::warn_for_job(rank, "Saver", sentence);
            }
        }
    }

    /// `None` if another save does not end, as on a file system that hangs.
    fn output(&self) -> Option<MutexGuard<'_, Output>> {
        static STUCK: warnings::Once =
            warnings::Once::new("Saves", "a save was left out, because the one before it did not finish");
        let start = now();
        loop {
            match self.output.try_lock() {
                Ok(output) => return Some(output),
                Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) if saver::has_stalled(start) || now() > start + LONGEST_SAVE => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        STUCK.raise();
        None
    }

    fn new() -> Option<Self> {
        let (conf, settings, bad_values) = read_settings();
        if !settings.profile {
            if settings.trace && run::is_first_rank() {
                warnings::say("TAU_TRACE has no effect, because TAU_PROFILE is off");
            }
            return None;
        }
        os::call_in_forked_children(after_fork_in_child);
        let kernel_directory = settings.kernel_directory.clone().filter(|_| settings.kernel == Extent::Node);
        let place = Place::find(&settings.directory, kernel_directory);
        for bad_value in bad_values {
            warnings::warn_for_job(place.rank, bad_value.setting, conf.locate(bad_value.setting, &bad_value));
        }
        if let Some(errors) = conf.errors.iter().map(ToString::to_string).reduce(|all, one| format!("{all}; {one}")) {
            warnings::warn_for_job(
                place.rank,
                "tau.conf",
                format_args!("ignored in the settings file (tau.conf or TAU_CONF): {errors}"),
            );
        }
        crate::kernel::start(&settings, place.rank);
        counters::start(settings.metrics.as_ref().map(|list| list.to_string_lossy()).as_deref(), place.rank);
        if settings.sampling {
            let period = settings.sample_period.map(|period| period.get().into());
            crate::sampling::start(&settings.sample_source.to_string_lossy(), period, place.rank);
        }
        if settings.verbose && place.rank == 0 {
            let values: Vec<_> = settings.in_force().iter().map(|(name, value)| format!("{name}={value}")).collect();
            warnings::say(values.join(" "));
        }
        if settings.throttle && (needs_every_edge() || settings.trace) {
            let sentence = "TAU_THROTTLE has no effect, because more than time is recorded";
            warnings::warn_for_job(place.rank, "TAU_THROTTLE", sentence);
        }
        let clock = Clock::start(settings.clock == ClockChoice::Auto && clock::kernel_trusts_raw_counter());
        let trace_home = trace::home::Home::find(&settings, &place);
        Some(Self {
            conf_path: conf.path,
            selection: settings
                .select_file
                .as_ref()
                .and_then(|path| control::read_select_file(path.as_ref(), place.rank)),
            overhead: Overhead::default(),
            output: Mutex::new(Output::new(place, trace_home)),
            tracer: settings.trace.then(|| trace::Tracer::new(&clock)),
            threads: Threads::new(),
            clock,
            started: SystemTime::now(),
            process_id: std::process::id(),
            settings,
        })
    }

    fn flushes_by_saver(&self) -> bool {
        self.settings.trace && allocator::has_timers()
    }

    fn mode(&self) -> Mode {
        match (self.settings.throttle, self.clock.is_raw) {
            (_, true) if self.settings.trace && !needs_every_edge() => Mode::Tracing,
            _ if self.settings.trace => Mode::General,
            (_, true) if crate::kernel::is_on() && !counters::are_on() => Mode::Watching,
            _ if needs_every_edge() => Mode::General,
            (true, _) => Mode::Throttling,
            (false, true) => Mode::Plain,
            (false, false) => Mode::General,
        }
    }

    pub(crate) fn join_world(&self, world: World) {
        crate::sampling::look_at_libraries();
        if let Some(mut output) = self.output() {
            output.join_world(world);
        }
        self.watch_for_endings();
    }

    /// Writes every thread's profile as it stands. No panic gets out.
    fn save(&self, occasion: Ending) {
        let save = || self.output().map(|mut output| output.save(self, occasion));
        let _ = signal::without_file_size_signal(|| catch_unwind(AssertUnwindSafe(save)));
    }
}

fn read_settings() -> (Conf, Settings, Vec<settings::BadValue>) {
    let conf = Conf::find(|name| Settings::NAMES.contains(&name));
    let (settings, bad_values) =
        Settings::new(|name| conf.value(name).map(Into::into).or_else(|| std::env::var_os(name)));
    (conf, settings, bad_values)
}

/// Saves on the calling thread.
pub(crate) fn save(occasion: Ending) {
    housekeeping(|runtime| runtime.save(occasion));
}

/// Whether anything but time is recorded at an enter or an exit.
fn needs_every_edge() -> bool {
    counters::are_on() || crate::kernel::is_on()
}

/// Runs the profiler's own work if the runtime has started. No open timer is charged, and no panic gets out.
pub(crate) fn housekeeping<R>(work: impl FnOnce(&'static Runtime) -> R) -> Option<R> {
    let runtime = Runtime::get()?;
    let work = || catch_unwind(AssertUnwindSafe(|| work(runtime))).ok();
    threads::unrecorded(|thread| match thread {
        Some(thread) => thread.aside(work),
        None => work(),
    })?
}

pub(crate) extern "C" fn at_exit() {
    crate::kernel::as_own_handler(save_at_exit);
}

fn save_at_exit() {
    // A child of `_Fork` has run no fork handler.
    if Runtime::get().is_none_or(|runtime| runtime.process_id != std::process::id()) || mode::is(Mode::Off) {
        return;
    }
    signals::let_crashes_finish();
    ending::note_if_panicking();
    ending::settle(Ending::Exit);
    // Many programs call `exit` in a signal handler, which may have interrupted the allocator or the profiler.
    if saver::is_available() && signals::may_be_in_handler() {
        saver::save_within(None);
    } else {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}

/// Saves before an end that runs no exit handlers. Signal handlers and children of `vfork` may call it.
pub(crate) fn before_sudden_exit(status: i32) {
    crate::kernel::as_own_handler(|| save_at_sudden_exit(status));
}

fn save_at_sudden_exit(status: i32) {
    if Runtime::get().is_none_or(|runtime| runtime.process_id != std::process::id()) || output::is_closed() {
        return;
    }
    signals::let_crashes_finish();
    ending::settle_on_status(status);
    if saver::is_available() {
        signal::with_all_blocked(|| saver::save_within(None));
    } else if !signal::any_handler_may_be_running() {
        save(Ending::Exit);
    }
    signals::die_if_stopped();
}

/// The child has a copy of the parent's numbers, and of locks that nobody will release.
extern "C" fn after_fork_in_child() {
    mode::set(Mode::Off);
}

/// The calling thread's rows, for rtau's own tests.
pub fn snapshot_current_thread() -> rtau_writer::Profile {
    let snapshot = |thread| Some(Runtime::get()?.profile_of(thread, 0, Vec::new(), &mut Default::default()));
    threads::record(snapshot).flatten().unwrap_or_default()
}
