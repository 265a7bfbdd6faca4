//! Start-up, from top to bottom: what the first timer or event sets going, and what changes a process's place later.

use std::ffi::c_void;
use std::panic::catch_unwind;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Once, OnceLock};
use std::time::SystemTime;

use rtau_writer::select::Selection;

use super::mode::Mode;
use super::state::{RUNTIME, Runtime, as_profiler};
use super::thread::{Blueprint, Thread, Threads};
use super::{allocator_trial, children, control, course, ending, save_requests, saver, signals, tracing};
use crate::output::layout::Layout;
use crate::output::place::{Place, World};
use crate::output::saves::Output;
use crate::output::{helpers, run};
use crate::record::own_work::Signals;
use crate::services::kernel::node::Candidate;
use crate::services::trace::Tracer;
use crate::services::waiting::Bins;
use crate::services::{counters, kernel, sampling};
use crate::settings::triggers::{Interval, Periodic};
use crate::settings::{ClockChoice, Extent, Settings, warnings};
use crate::sys::alarm::OnSignal;
use crate::sys::clock::{self, Clock};
use crate::sys::memory::leak;
use crate::sys::stack::on_own_stack;
use crate::sys::{heap, image, os, sanitizers, stderr};

/// What start-up needs of the layer that calls it.
pub(super) struct Hooks {
    /// Chooses the fast path.
    pub(super) set_mode: fn(Mode),
    pub(super) in_forked_child: extern "C" fn(),
    pub(super) on_sampling_signal: OnSignal,
}

/// Numbers the calling thread, after starting the runtime if it is the first. `None` if nothing is to be recorded.
#[cold]
pub(super) fn attach_thread(hooks: &'static Hooks) -> Option<&'static Thread> {
    static START: Once = Once::new();
    if allocator_trial::postpones_start() || control::lacks_memory() {
        return None;
    }
    let (thread, open) = on_own_stack(|| {
        let mut is_first = false;
        START.call_once(|| {
            is_first = true;
            RUNTIME.set(catch_unwind(|| start(hooks)).ok().flatten().map(leak));
            (hooks.set_mode)(Runtime::get().map_or(Mode::Off, usual_mode));
        });
        let runtime = Runtime::of_this_process()?;
        if is_first {
            watch_for_endings(runtime);
        }
        let thread = attach(runtime)?;
        // The system calls from here to the program's stack are the profiler's too.
        let open = thread.recorder.step_aside(&thread.gauge);
        match save_requests::is_available() {
            true if !is_first && kernel::is_on() => save_requests::wake_saver(),
            false if runtime.is_forked => {}
            _ => kernel::start_drainers(),
        }
        Some((thread, open))
    })??;
    open.inspect(|open| thread.recorder.step_back(open, &thread.gauge));
    Some(thread)
}

pub(super) fn attach(runtime: &'static Runtime) -> Option<&'static Thread> {
    signals::prepare_thread();
    runtime.threads.attach(blueprint(runtime), |thread| runtime.measure_timer_cost(thread))
}

/// The number for a thread that the calling one is about to start.
pub(crate) fn reserve_thread() -> Option<&'static Thread> {
    let runtime = Runtime::of_this_process().filter(|_| !control::lacks_memory())?;
    let _overlooked = sanitizers::Overlooked::begin();
    super::thread::without_recording(Signals::Deferred, |_| runtime.threads.reserve(blueprint(runtime)))?
}

fn blueprint(runtime: &'static Runtime) -> Blueprint {
    Blueprint { clock: &runtime.clock, settings: runtime.settings, make_room: tracing::make_room }
}

fn start(hooks: &Hooks) -> Option<Runtime> {
    let (settings, origin) = Settings::read();
    if !settings.profile {
        if settings.trace && run::is_first_rank() {
            warnings::say("TAU_TRACE has no effect, because TAU_PROFILE is off");
        }
        return None;
    }
    sanitizers::find();
    heap::reserve();
    children::prepare();
    os::call_in_forked_children(hooks.in_forked_child);

    // The rank comes first, because only rank 0 gives the warnings that every rank would.
    let kernel_directory = settings.kernel_directory.clone().filter(|_| settings.kernel == Extent::Node);
    let place = Place::find(&settings.directory, kernel_directory);
    let rank = place.rank;
    let conf_path = origin.warn(rank);

    // The kernel's records come before the counters and the sampler, which both draw on them.
    kernel::start(&settings, rank);
    let metrics = settings.metrics.as_ref().map(|list| list.to_string_lossy());
    counters::start(metrics.as_deref(), sampling::event(&settings), rank, kernel::metrics::find);
    if settings.sampling
        && let Some(samples) = sampling::start(&settings, rank, kernel::can_sample(), hooks.on_sampling_signal)
    {
        kernel::take_samples(samples);
    }
    if settings.verbose && rank == 0 {
        let values: Vec<_> = settings.in_force().iter().map(|(name, value)| format!("{name}={value}")).collect();
        warnings::say(values.join(" "));
    }
    if settings.throttle && (needs_every_edge() || settings.trace) {
        warnings::warn_for_job(rank, "TAU_THROTTLE", "TAU_THROTTLE has no effect, because more than time is recorded");
    }

    let selection = settings.select_file.as_ref().and_then(|path| control::read_select_file(path.as_ref(), rank));
    Some(new_runtime(leak(settings), conf_path, selection.map(leak), place, false))
}

pub(super) fn runtime_of_child(parent: &Runtime) -> Runtime {
    new_runtime(parent.settings, parent.conf_path.clone(), parent.selection, parent.first_place.of_child(), true)
}

fn new_runtime(
    settings: &'static Settings,
    conf_path: Option<PathBuf>,
    selection: Option<&'static Selection>,
    mut place: Place,
    is_forked: bool,
) -> Runtime {
    (place.started, place.layout) = (SystemTime::now(), Layout(counters::metrics()));
    let clock = Clock::start(settings.clock == ClockChoice::Auto && clock::kernel_trusts_raw_counter());
    let runtime = Runtime {
        bins: Bins::new(course::since_1970(place.started)).into(),
        settings,
        conf_path,
        selection,
        output: Output::new(place.clone(), settings).into(),
        first_place: place,
        is_forked,
        tracer: settings.trace.then(|| Tracer::new(&clock)),
        threads: Threads::new(at_thread_end),
        clock,
        process_id: std::process::id(),
        rank_and_size: Default::default(),
        sees_waits: false.into(),
        timer_cost: OnceLock::new(),
        throttle_policy: OnceLock::new(),
    };
    change_place(&runtime, |_| ());
    runtime
}

pub(super) fn wants_saver(Runtime { settings, .. }: &Runtime) -> bool {
    let is_periodic = settings.periodic != Periodic::Every(Interval(None));
    let writes_trace = settings.trace && allocator_trial::has_timers();
    settings.track_signals || is_periodic || settings.dump_signal.0.is_some() || writes_trace
}

fn watch_for_endings(runtime: &Runtime) {
    let is_in_shared_library = image::pin_if_shared_library();
    image::call_with_exit_status(ending::note_exit_status);
    if !wants_saver(runtime) {
        return;
    }
    match saver::start() {
        Ok(()) => signals::install(runtime.settings, is_in_shared_library),
        Err(error) => {
            let sentence = format!("cannot start a thread ({error}), so signals and intervals save no profile");
            warnings::warn_for_job(runtime.rank(), "Saver", sentence);
        }
    }
}

/// To be called once `MPI_Init` has succeeded.
pub(crate) fn join_world(runtime: &Runtime, world: World) {
    sampling::look_at_libraries();
    on_own_stack(|| change_place(runtime, |output| output.join_world(world)));
}

/// Makes this process a helper, unless it has recorded already.
pub fn stand_by() {
    helpers::set_helper(Runtime::get().is_none());
    if helpers::is_helper() && !helpers::is_launched() {
        stderr::hold();
    }
    renew_exit_hook();
}

/// To be called once the libraries' constructors are done. If one of them has started the runtime, as Open MPI's C++
/// library does, the hook that learns the exit status would come after the last save.
pub(crate) fn renew_exit_hook() {
    if Runtime::get().is_some() {
        image::call_with_exit_status(ending::note_exit_status);
    }
}

/// To be called when the process turns out to have timers or events of its own.
#[inline]
pub fn take_part() {
    if helpers::is_helper() && helpers::set_helper(false) {
        as_profiler(|runtime| on_own_stack(|| change_place(runtime, Output::take_place)));
    }
}

/// Tells whatever depends on the process's place in its job.
fn change_place(runtime: &Runtime, change: impl FnOnce(&mut Output)) {
    let Some(mut output) = runtime.output() else { return };
    change(&mut output);
    let &Place { rank, size, ref run_id, is_owner, .. } = output.place();
    runtime.rank_and_size[0].store(rank, SeqCst);
    runtime.rank_and_size[1].store(size.unwrap_or(0), SeqCst);
    if is_owner && !runtime.is_forked && (!helpers::is_helper() || helpers::is_launched()) {
        // A script that `rtau run` started must not win a race against the program that it goes on to start.
        kernel::node::start(&Candidate { rank, size, run_id: run_id.as_deref(), may_race: !helpers::is_helper() });
    }
}

/// The mode while nothing is paused.
pub(super) fn usual_mode(runtime: &Runtime) -> Mode {
    match (runtime.settings.throttle, runtime.clock.is_raw) {
        (_, true) if runtime.settings.trace && !needs_every_edge() => Mode::Tracing,
        _ if runtime.settings.trace => Mode::General,
        (_, true) if kernel::is_on() && !counters::are_on() => Mode::KernelEvents,
        _ if needs_every_edge() => Mode::General,
        (true, _) => Mode::Throttling,
        (false, true) => Mode::Plain,
        (false, false) => Mode::General,
    }
}

/// Whether anything but time is recorded at an enter or an exit.
fn needs_every_edge() -> bool {
    counters::are_on() || kernel::is_on()
}

extern "C" fn at_thread_end(_: *mut c_void) {
    Runtime::get().inspect(|runtime| runtime.threads.detach(tracing::at_thread_end));
}
