//! What the first timer or event sets going.

use std::panic::catch_unwind;
use std::sync::Mutex;
use std::time::SystemTime;

use super::mode::{self, Mode};
use super::output::Output;
use super::overhead::Overhead;
use super::place::Place;
use super::settings::{ClockChoice, Settings};
use super::threads::Threads;
use super::triggers::{Interval, Periodic};
use super::{RUNTIME, Runtime, allocator, control, ending, run, saver, signals, trace, warnings};
use crate::counters;
use crate::kernel::Extent;
use crate::sys::clock::{self, Clock};
use crate::sys::{image, os};

impl Runtime {
    pub(super) fn start() -> Option<&'static Self> {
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

    fn watch_for_endings(&self) {
        let is_in_shared_library = image::pin_if_shared_library();
        image::call_with_exit_status(ending::note_exit_status);
        let Settings { track_signals, periodic, dump_signal, .. } = &self.settings;
        let is_periodic = *periodic != Periodic::Every(Interval(None));
        if !track_signals && !is_periodic && dump_signal.0.is_none() && !self.flushes_by_saver() {
            return;
        }
        let rank = self.output().map_or(0, |output| output.rank());
        match saver::start() {
            Ok(()) => signals::install(&self.settings, is_in_shared_library),
            Err(error) => {
                let sentence = format!("cannot start a thread ({error}), so signals and intervals save no profile");
                warnings::warn_for_job(rank, "Saver", sentence);
            }
        }
    }

    fn new() -> Option<Self> {
        let (settings, origin) = Settings::read();
        if !settings.profile {
            if settings.trace && run::is_first_rank() {
                warnings::say("TAU_TRACE has no effect, because TAU_PROFILE is off");
            }
            return None;
        }
        os::call_in_forked_children(after_fork_in_child);
        let kernel_directory = settings.kernel_directory.clone().filter(|_| settings.kernel == Extent::Node);
        let mut place = Place::find(&settings.directory, kernel_directory);
        let conf_path = origin.warn(place.rank);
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
        place.started = SystemTime::now();
        let clock = Clock::start(settings.clock == ClockChoice::Auto && clock::kernel_trusts_raw_counter());
        let trace_home = trace::home::Home::find(&settings, &place);
        Some(Self {
            conf_path,
            selection: settings
                .select_file
                .as_ref()
                .and_then(|path| control::read_select_file(path.as_ref(), place.rank)),
            overhead: Overhead::default(),
            output: Mutex::new(Output::new(place, trace_home)),
            tracer: settings.trace.then(|| trace::Tracer::new(&clock)),
            threads: Threads::new(),
            clock,
            process_id: std::process::id(),
            settings,
        })
    }

    pub(super) fn flushes_by_saver(&self) -> bool {
        self.settings.trace && allocator::has_timers()
    }

    pub(super) fn mode(&self) -> Mode {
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
}

/// Whether anything but time is recorded at an enter or an exit.
fn needs_every_edge() -> bool {
    counters::are_on() || crate::kernel::is_on()
}

/// The child has a copy of the parent's numbers, and of locks that nobody will release.
extern "C" fn after_fork_in_child() {
    mode::set(Mode::Off);
}
