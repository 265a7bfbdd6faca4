//! The called side of the table. Each `unsafe` function relies on what the method that calls it promises.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::{Handle, RawCall, Text};
use crate::abi::mpi::{self, Ending};
use crate::abi::unguarded;
use crate::output::place::World;
use crate::record::run_time_names::{DEFAULT_GROUP, RunTimeName};
use crate::record::site::{EventSite, Location, Site};
use crate::record::trace::Traffic;
use crate::runtime::state::as_profiler;
use crate::runtime::thread::{self, Thread};
use crate::runtime::{enter, exit, merging, metadata, named, signals};
use crate::services::sampling;
use crate::services::trace::clocks::ClockLink;
use crate::settings::warnings;
use crate::sys::memory::leak;

pub(super) unsafe extern "C" fn uncharged(work: unsafe extern "C" fn(*mut c_void), data: *mut c_void) {
    // SAFETY: the caller made `data` for `work`.
    enter::record(|thread| thread.uncharged(|| unsafe { work(data) }));
}

pub(super) extern "C" fn timer(name: Text, group: Text, file: Text, line: u32) -> Option<Handle> {
    let site = leak(match line {
        0 => Site::named(name.keep(), group.keep()),
        _ => Site::located(name.keep(), group.keep(), Location { file: file.keep(), start: (line, 1), end: (line, 1) }),
    });
    // Now, so that `stop` never takes a lock.
    site.timer();
    Handle::of(site)
}

pub(super) extern "C" fn named_timer(name: Text) -> Option<Handle> {
    enter::record(|_| {
        let site = &RunTimeName::get(name.get(), DEFAULT_GROUP).timer;
        site.timer();
        Handle::of(site)
    })?
}

pub(super) unsafe extern "C" fn start(timer: Handle) {
    // SAFETY: the handle is a timer of this host.
    unguarded::start(unsafe { timer.site() });
}

pub(super) unsafe extern "C" fn stop(timer: Handle) -> bool {
    // SAFETY: the handle is a timer of this host.
    unguarded::stop(unsafe { timer.site() })
}

pub(super) extern "C" fn sample(name: Text, value: f64) {
    named::sample_named(name.get(), value);
}

pub(super) extern "C" fn set_metadata(key: Text, value: Text) {
    metadata::set(key.get(), &value.get());
}

pub(super) extern "C" fn note(topic: Text, sentence: Text) {
    thread::without_recording(|_| warnings::note(topic.keep(), sentence.get()));
}

pub(super) extern "C" fn event(name: Text) -> Option<Handle> {
    Handle::of(leak(EventSite::new(name.keep())))
}

pub(super) extern "C" fn is_inside_mpi() -> bool {
    mpi::is_inside()
}

pub(super) unsafe extern "C" fn mpi_enter(timer: Handle) -> Option<RawCall> {
    // SAFETY: the handle is a timer of this host.
    mpi::enter(unsafe { timer.site() }).map(|thread| RawCall(NonNull::from(thread).cast()))
}

/// # Safety
/// [`mpi_enter`] must have made the call, on this thread.
#[inline(always)]
unsafe fn thread_of(call: RawCall) -> &'static Thread {
    // SAFETY: `mpi_enter` made it from a `&'static Thread`.
    unsafe { call.0.cast().as_ref() }
}

pub(super) unsafe extern "C" fn mpi_exit(call: RawCall) {
    // SAFETY: `mpi_enter` made the call.
    mpi::exit(unsafe { thread_of(call) });
}

pub(super) unsafe extern "C" fn mpi_sent(call: RawCall, peer: u32, bytes: u64) {
    // SAFETY: `mpi_enter` made the call.
    mpi::sent(unsafe { thread_of(call) }, peer, bytes);
}

pub(super) unsafe extern "C" fn mpi_received(call: RawCall, bytes: u64) {
    // SAFETY: `mpi_enter` made the call.
    mpi::received(unsafe { thread_of(call) }, bytes);
}

pub(super) unsafe extern "C" fn mpi_received_in_wait(call: RawCall, bytes: u64) {
    // SAFETY: `mpi_enter` made the call.
    mpi::received_in_wait(unsafe { thread_of(call) }, bytes);
}

pub(super) unsafe extern "C" fn mpi_event(call: RawCall, event: Handle, bytes: u64) {
    // SAFETY: `mpi_enter` made the call, and the handle is an event of this host.
    unsafe { mpi::event(thread_of(call), event.site(), bytes) };
}

pub(super) extern "C" fn mpi_tracks_messages() -> bool {
    mpi::tracks_messages()
}

pub(super) extern "C" fn mpi_traces() -> bool {
    mpi::traces()
}

pub(super) unsafe extern "C" fn mpi_trace(call: RawCall, traffic: &Traffic) {
    // SAFETY: `mpi_enter` made the call.
    mpi::trace(unsafe { thread_of(call) }, traffic);
}

pub(super) extern "C" fn mpi_align_clocks(link: &ClockLink, is_end: bool) {
    mpi::align_clocks(link, is_end);
}

pub(super) extern "C" fn mpi_control(level: i32) {
    mpi::control(level);
}

pub(super) extern "C" fn mpi_started(rank: u32, size: u32, spawned: bool) {
    mpi::started(World { rank, size, spawned });
}

pub(super) extern "C" fn mpi_merge(link: &super::link::RawLink) {
    merging::in_finalize(link);
}

pub(super) extern "C" fn mpi_save(is_abort: bool) {
    mpi::save(if is_abort { Ending::Abort } else { Ending::Finalize });
}

pub(super) extern "C" fn mpi_in_init(is_inside: bool) {
    signals::set_in_mpi_init(is_inside);
}

/// MPI's helper threads and the profiler's own would only pass for the program's workers.
pub(super) extern "C" fn wants_new_thread() -> bool {
    sampling::is_on() && !mpi::is_inside() && thread::without_recording(|_| ()).is_some()
}

pub(super) extern "C" fn look_at_libraries() {
    if sampling::is_on() {
        as_profiler(|_| sampling::follow_loader());
    }
}

pub(super) extern "C" fn after_sigaction(signal: i32, old: &mut libc::sigaction, has_changed: bool) {
    signals::after_sigaction(signal, old, has_changed);
}

pub(super) extern "C" fn before_sudden_exit(status: i32) {
    exit::before_sudden_exit(status);
}
