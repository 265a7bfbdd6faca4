//! The one table through which adapters talk to the runtime that records.
//!
//! The copies of the runtime in a process may come from different compilers, so only C types cross it. Copies of
//! different [`VERSION`]s do not work together: the program's then records alone, and one message says to rebuild it.

use std::mem::ManuallyDrop;

use super::transport::RawTransport;
use super::types::{Handle, RawCall, Text, Work};
use crate::abi::mpi::{self, Ending};
use crate::abi::{jumps, openmp, unguarded};
use crate::output::place::World;
use crate::record::own_work::Signals;
use crate::record::run_time_names::RunTimeName;
use crate::record::site::{EventSite, Location, Site};
use crate::record::trace::Traffic;
use crate::runtime::mode::Mode;
use crate::runtime::state::{Runtime, as_profiler};
use crate::runtime::teams::Team;
use crate::runtime::thread::Thread;
use crate::runtime::{
    control, ending, enter, exit, fork, merging, metadata, named, save, saver, signals, start, thread, tracing,
};
use crate::services::sampling::{self, Caller};
use crate::settings::warnings;
use crate::sys::alarm;
use crate::sys::memory::leak;
use crate::sys::stack::on_own_stack;

/// Raise it with any change to an entry, or to a type that one takes.
pub(super) const VERSION: usize = 3;
const _: () = assert!(size_of::<Traffic>() == 40 && size_of::<World>() == 12);

/// Makes of each function a field, the host's side of that field, and a method for the calling side.
macro_rules! table {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        /// The functions of the runtime that records.
        #[repr(C)]
        pub struct Host {
            /// The first word in every release.
            version: usize,
            $($name: for<'a> extern "C" fn($($type),*) $(-> $result)?,)*
        }

        /// This copy's table.
        pub(super) static OWN_HOST: Host = Host {
            version: VERSION,
            $($name: {
                #[allow(clippy::extra_unused_lifetimes, reason = "only some entries borrow")]
                extern "C" fn $name<'a>($($argument: $type),*) $(-> $result)? $body
                $name
            },)*
        };

        impl Host {$(
            $(#[$doc])*
            #[inline(always)]
            #[allow(clippy::extra_unused_lifetimes, reason = "only some entries borrow")]
            $visibility fn $name<'a>(&self, $($argument: impl Into<$type>),*) $(-> $result)? {
                (self.$name)($($argument.into()),*)
            }
        )*}
    };
}

table! {
    // Timers and values.

    /// Makes the timer of a function, with no location if `line` is 0. Call it once for each, within [`Self::uncharged`].
    pub fn timer(name: Text<'a>, group: Text<'a>, file: Text<'a>, line: u32) -> Option<Handle<Site>> {
        let (name, group, start) = (name.keep(), group.keep(), (line, 1));
        let site = match line {
            0 => Site::named(name, group),
            _ => Site::located(name, group, Location { file: file.keep(), start, end: start }),
        };
        // An MPI call keeps its own position, and no jump may leave a construct of OpenMP.
        let is_on_stack = !site.is_mpi() && !site.is_openmp();
        let site = leak(site.on_stack(is_on_stack));
        // Now, so that `stop` never takes a lock.
        site.timer();
        Handle::of(site)
    }

    /// Looks up the site of a name that the program made at run time. It may end in a location, as TAU spells that.
    pub fn named_timer(name: Text<'a>, group: Text<'a>) -> Option<Handle<Site>> {
        enter::record(|_| {
            let site = &(!control::lacks_memory()).then(|| RunTimeName::of_label(name.get(), group.get()))?.timer;
            site.timer();
            Handle::of(site)
        })?
    }

    /// Starts a timer. That of a function needs the stack pointer within it.
    pub fn start(timer: Handle<Site>, position: usize) {
        unguarded::start(timer.site(), position);
    }

    /// Gives more time to a call that was stopped, and does not count it again.
    pub fn resume(timer: Handle<Site>) {
        enter::enter_as(timer.site(), crate::record::recorder::Start::Again);
    }

    /// The same as [`Self::start`] for a call that is recorded under its stack. It also needs what is in the frame pointer's register.
    pub fn start_call(timer: Handle<Site>, position: usize, frame_pointer: usize) {
        let site = timer.site();
        unguarded::start(thread::current().map_or(site, |it| it.site_of(Caller { site, position, frame_pointer })), position);
    }

    /// Stops the innermost start of a timer, and the timers inside it. False if it is not running.
    pub fn stop(timer: Handle<Site>) -> bool {
        unguarded::stop(timer.site())
    }

    /// Breaks the innermost timer down by a value, until what this gives is [stopped](Self::stop).
    pub fn start_parameter(name: Text<'a>, value: i64) -> Option<Handle<Site>> {
        let token = ManuallyDrop::new(named::enter_parameter(name.get(), value)).token;
        let (node, _) = thread::current()?.recorder.open_timers().next().filter(|&(_, open)| open == token)?;
        Handle::of(node.timer.site)
    }

    /// Pauses or resumes the timers of one group.
    pub fn set_group_paused(group: Text<'a>, is_paused: bool) {
        enter::set_paused(Some(group.get()), is_paused);
    }

    /// To be called when `longjmp` or an exception brings the stack pointer to `place`. Of the timers that started
    /// just there, the outermost `kept` stay open, and their number is returned.
    pub fn arrive_at(place: usize, kept: usize) -> usize {
        jumps::arrive_at(place, kept)
    }

    pub(super) fn run_switch(switch: Work<'a>) {
        jumps::around_switch(|| switch.run());
    }

    /// Adds a value to a user event.
    pub fn add_value(event: Text<'a>, value: f64) {
        named::add_named_value(event.get(), value);
    }

    /// Adds a value to the part of a user event that belongs to the open timers.
    pub fn add_value_in_context(event: Text<'a>, value: f64) {
        named::add_value_in_context(event.get(), value);
    }

    /// Saves, and keeps a copy of the files under another prefix than `profile`.
    pub fn dump_as(prefix: Text<'a>) {
        save::dump_as(prefix.get());
    }

    /// The first number in the names of this process's files, as far as that is known yet.
    pub fn rank() -> u32 {
        Runtime::get().map_or(0, Runtime::rank)
    }

    /// Records a key and a value of the program's.
    pub fn metadata(key: Text<'a>, value: Text<'a>) {
        metadata::set(key.get(), &value.get());
    }

    /// Says in every profile of this process what could not be measured.
    pub fn note(topic: Text<'a>, sentence: Text<'a>) {
        thread::without_recording(Signals::Deferred, |_| warnings::note(topic.keep(), sentence.get()));
    }

    pub(super) fn run_uncharged(work: Work<'a>) {
        enter::record(|thread| (!control::lacks_memory()).then(|| thread.uncharged(|| on_own_stack(|| work.run()))));
    }

    // OpenMP.

    /// Starts a parallel region's timer under the caller's stack, as [`Self::start_call`] does.
    pub fn fork_team(region: Handle<Site>, position: usize, frame_pointer: usize) -> Option<Handle<Team>> {
        Handle::of(openmp::fork(Caller { site: region.site(), position, frame_pointer })?)
    }

    /// To be called on each of the team's `size` threads as it starts on its share.
    pub fn take_part(team: Handle<Team>, size: u32) {
        openmp::take_part(team.site(), size);
    }

    /// To be called as a thread arrives at a barrier, also at the one that ends its share.
    pub fn begin_barrier() {
        openmp::begin_barrier();
    }

    /// To be called as it leaves. After its share, that can be late or never.
    pub fn end_barrier() {
        openmp::end_barrier();
    }

    /// To be called on the thread that forked the team, when all have arrived.
    pub fn join_team(team: Handle<Team>) {
        openmp::join(team.site());
    }

    // The process.

    /// Whether a thread that the calling one starts now is to call [`Self::begin_thread`].
    pub fn wants_thread() -> bool {
        // MPI's helper threads and the profiler's own would only pass for the program's workers.
        let is_programs = !mpi::is_inside() && thread::without_recording(Signals::Deferred, |_| ()).is_some();
        is_programs && (sampling::is_on() || signals::is_tracking())
    }

    /// Its number, if it is to be recorded even if it never starts a timer.
    pub fn reserve_thread() -> Option<Handle<Thread>> {
        Handle::of(sampling::is_on().then(start::reserve_thread)??)
    }

    /// For a thread that could not be started.
    pub fn release_thread(number: Handle<Thread>) {
        thread::without_recording(Signals::Deferred, |_| Runtime::get().inspect(|it| it.threads.give_back(number.site())));
    }

    /// To be called first on a new thread.
    pub fn begin_thread(number: Option<Handle<Thread>>) {
        signals::prepare_thread();
        if let Some(number) = number {
            thread::set_reserved(number.site());
            enter::record(|_| ());
        }
    }

    /// To be called on a thread that has just named itself.
    pub fn after_naming_thread() {
        enter::after_naming_thread();
    }

    /// To be called on the parent's thread.
    pub fn before_vfork() {
        thread::before_vfork();
    }

    /// To be called in a child that has run no fork handlers. It records nothing.
    pub fn in_child_without_handlers() {
        enter::set_mode(Mode::Off);
    }

    /// Saves before the program replaces itself. Signal handlers and children of `vfork` may call it.
    pub fn before_exec() {
        exit::before_handing_over(ending::Ending::Exec);
    }

    pub(super) fn run_daemon(daemon: Work<'a>) {
        fork::around_daemon(|| daemon.run());
    }

    /// To be called before and after a library may be unloaded.
    pub fn set_unloading(is_unloading: bool) {
        sampling::set_unloading(is_unloading);
        if sampling::is_on() {
            as_profiler(|_| sampling::follow_loader());
        }
    }

    /// To be called when the program has asked for a signal's action, or changed it. Corrects the answer, `old`.
    pub fn after_sigaction(signal: i32, old: &'a mut libc::sigaction, has_changed: bool) {
        signals::after_sigaction(signal, old, has_changed);
    }

    /// Whether this is a thread of rtau's, whose descriptors have nothing to do with the program's of the same numbers.
    pub fn has_own_descriptors() -> bool {
        crate::sys::os::has_own_descriptors()
    }

    /// The signal that takes samples, if one does, and otherwise 0. To be asked after a full mask is replaced, too.
    pub fn sampling_signal() -> i32 {
        crate::runtime::thread::current().inspect(|thread| thread.sampler.resume_if_unblocked());
        if sampling::is_on() && alarm::handler_is_ours() { alarm::SIGNAL } else { 0 }
    }

    /// Saves before an end that runs no exit handlers. Signal handlers and children of `vfork` may call it.
    pub fn before_sudden_exit(status: i32) {
        exit::before_sudden_exit(status);
    }

    pub(super) fn run_without_saver(work: Work<'a>) {
        saver::without_saver(|| work.run());
    }

    // One MPI call. These are lean, because one more indirect call would show in its cost.

    /// Whether this thread is in a recorded MPI call.
    pub fn is_inside_mpi() -> bool {
        mpi::is_inside()
    }

    pub(super) fn event(name: Text<'a>) -> Option<Handle<EventSite>> {
        Handle::of(leak(EventSite::new(name.keep())))
    }

    pub(super) fn mpi_enter(timer: Handle<Site>, position: usize, frame_pointer: usize) -> Option<RawCall> {
        mpi::enter(Caller { site: timer.site(), position, frame_pointer }).map(RawCall::of)
    }

    pub(super) fn mpi_exit(call: RawCall) {
        mpi::exit(call.thread());
    }

    pub(super) fn mpi_sent(call: RawCall, peer: u32, bytes: u64) {
        mpi::sent(call.thread(), peer, bytes);
    }

    pub(super) fn mpi_received(call: RawCall, bytes: u64) {
        mpi::received(call.thread(), bytes);
    }

    pub(super) fn mpi_received_in_wait(call: RawCall, bytes: u64) {
        mpi::received_in_wait(call.thread(), bytes);
    }

    pub(super) fn mpi_event(call: RawCall, event: Handle<EventSite>, bytes: u64) {
        mpi::event(call.thread(), event.site(), bytes);
    }

    pub(super) fn mpi_trace(call: RawCall, traffic: &'a Traffic) {
        mpi::trace(call.thread(), traffic);
    }

    // The life of MPI.

    /// Whether point-to-point messages are wanted (`TAU_TRACK_MESSAGE`).
    pub fn tracks_messages() -> bool {
        Runtime::get().is_some_and(|runtime| runtime.settings.track_messages)
    }

    /// Whether there is a trace (`TAU_TRACE`).
    pub fn traces() -> bool {
        Runtime::get().is_some_and(|runtime| runtime.settings.trace)
    }

    /// To be called before and after the real `MPI_Init` or one of its kin, which installs signal handlers.
    pub fn set_in_mpi_init(is_inside: bool) {
        signals::set_in_mpi_init(is_inside);
    }

    /// To be called once `MPI_Init` or `MPI_Init_thread` has succeeded.
    pub fn join_world(world: World) {
        as_profiler(|runtime| start::join_world(runtime, world));
    }

    /// Brings the trace to rank 0's clock. To be called after [`Self::join_world`], and again before MPI is finalised.
    pub fn align_clocks(job: RawTransport<'a>, is_end: bool) {
        as_profiler(|runtime| tracing::align_clocks(runtime, &job, is_end));
    }

    /// Obeys `MPI_Pcontrol`.
    pub fn control(level: i32) {
        mpi::control(level);
    }

    /// Writes the job's merged profile, if that is asked for. Every rank calls it on entering `MPI_Finalize`.
    pub fn merge(job: RawTransport<'a>) {
        mpi::close_step();
        merging::in_finalize(&job);
    }

    /// Writes the profiles as they stand.
    pub fn save(ending: Ending) {
        mpi::save(ending);
    }
}
