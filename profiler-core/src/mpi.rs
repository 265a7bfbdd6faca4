//! What the MPI layer tells the runtime.

use rtau_writer::keys;

use crate::process::mode::{self, Mode};
use crate::process::mpi_call::{EXCLUDED, PAUSED};
use crate::process::threads::{self, Thread};
use crate::process::{self, Runtime, control, ending, trace};
use crate::record::events::UNKNOWN_PEER;
use crate::record::recorder::{NO_TOKEN, Start, Token};
use crate::record::trace::Traffic;
use crate::site::{EventSite, Site};
use crate::sys::clock::raw_counter;
use crate::{hooks, ways};

/// This process's place in `MPI_COMM_WORLD`.
#[derive(Clone, Copy)]
pub struct World {
    /// Counted from 0.
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// Whether `MPI_Comm_spawn` started it.
    pub spawned: bool,
}

/// A point-to-point message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// A world rank, or [`Self::UNKNOWN_PEER`].
    pub peer: u32,
    /// The tag that it was sent with.
    pub tag: i32,
    /// What was really transferred, not the size of the buffer.
    pub bytes: u64,
}

impl Message {
    /// A process outside `MPI_COMM_WORLD`.
    pub const UNKNOWN_PEER: u32 = UNKNOWN_PEER;
}

/// Starts an MPI call's timer, unless profiling is off or the thread is in an MPI call already.
#[inline(always)]
pub(crate) fn enter(site: &'static Site) -> Option<&'static Thread> {
    if let Some(thread) = threads::current()
        && ways::is_plain()
        && !thread.mpi_call.is_open()
        && let Some(token) = thread.recorder.enter_predicted(site, &raw_counter)
    {
        thread.mpi_call.open(token);
        return Some(thread);
    }
    enter_unpredicted(site)
}

#[cold]
#[inline(never)]
extern "C" fn enter_unpredicted(site: &'static Site) -> Option<&'static Thread> {
    if mode::is(Mode::Off) || is_inside() {
        return None;
    }
    let token = hooks::enter_as(site, Start::Call);
    let thread = threads::current().or_else(|| threads::record(|thread| thread))?;
    trace::note_call_start(thread);
    thread.mpi_call.open(match token {
        NO_TOKEN if control::is_paused(site) => PAUSED,
        NO_TOKEN => EXCLUDED,
        _ => token,
    });
    Some(thread)
}

#[inline(always)]
pub(crate) fn exit(thread: &Thread) {
    let token = thread.mpi_call.close();
    if !(ways::is_plain() && thread.recorder.exit_innermost(token, &raw_counter)) {
        exit_otherwise(token);
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_otherwise(token: Token) {
    if ![NO_TOKEN, EXCLUDED, PAUSED].contains(&token) {
        (ways::current().exit)(token);
    }
}

pub(crate) fn is_inside() -> bool {
    threads::current().is_some_and(|thread| thread.mpi_call.is_open())
}

#[inline(always)]
pub(crate) fn sent(thread: &Thread, peer: u32, bytes: u64) {
    if counts_messages(thread) {
        // Without the matrix, one cell for all peers keeps the memory small.
        let peer = if thread.keeps_matrix { peer } else { UNKNOWN_PEER };
        thread.recorder.events.sent_to(peer).sample(size(bytes));
    }
}

#[inline(always)]
pub(crate) fn received(thread: &Thread, bytes: u64) {
    if counts_messages(thread) {
        thread.recorder.events.received_at_once.sample(size(bytes));
    }
}

#[inline(always)]
pub(crate) fn received_in_wait(thread: &Thread, bytes: u64) {
    static IN_WAIT: EventSite = EventSite::new(keys::RECEIVED_IN_WAIT);
    if counts_messages(thread) {
        thread.recorder.events.received_in_wait.sample(size(bytes));
        trace_size(thread, &IN_WAIT, bytes);
    }
}

/// Adds a size to an event, such as that of a collective.
#[inline(always)]
pub(crate) fn event(thread: &Thread, site: &'static EventSite, bytes: u64) {
    if !thread.mpi_call.is_paused() {
        thread.recorder.events.named(site).sample(size(bytes));
        trace_size(thread, site, bytes);
    }
}

pub(crate) fn trace(thread: &Thread, traffic: &Traffic) {
    if !thread.mpi_call.is_paused() {
        trace::traffic(*traffic);
    }
}

#[inline(always)]
fn counts_messages(thread: &Thread) -> bool {
    thread.tracks_messages && !thread.mpi_call.is_paused()
}

/// A signed conversion is one instruction, and no message has 2^63 bytes.
#[inline(always)]
fn size(bytes: u64) -> f64 {
    bytes.cast_signed() as f64
}

#[inline(always)]
fn trace_size(thread: &Thread, site: &'static EventSite, bytes: u64) {
    if thread.gauge.trace.is_some() {
        trace::sample_in_call(site, size(bytes));
    }
}

/// Whether point-to-point messages are wanted (`TAU_TRACK_MESSAGE`).
#[inline]
pub(crate) fn tracks_messages() -> bool {
    Runtime::get().is_some_and(|runtime| runtime.settings.track_messages)
}

/// Whether there is a trace (`TAU_TRACE`).
pub(crate) fn traces() -> bool {
    Runtime::get().is_some_and(|runtime| runtime.settings.trace)
}

/// Brings the trace to rank 0's clock. To be called after [`started`], and again before MPI is finalised.
pub(crate) fn align_clocks(link: &trace::clocks::Link, is_end: bool) {
    process::housekeeping(|runtime| trace::clocks::align(runtime, link, is_end));
}

/// To be called once `MPI_Init` or `MPI_Init_thread` has succeeded.
pub(crate) fn started(world: World) {
    process::housekeeping(|runtime| runtime.join_world(world));
}

/// Obeys `MPI_Pcontrol`, whose levels the standard defines as off, on, and flush.
pub(crate) fn control(level: i32) {
    match level {
        0 | 1 => control::set_paused(None, level == 0),
        2 => process::save(ending::Ending::Dump),
        _ => {}
    }
}

/// An MPI call after which the process may never reach its exit handlers.
#[derive(Clone, Copy)]
pub enum Ending {
    /// `MPI_Finalize`, which waits for the other ranks.
    Finalize,
    /// `MPI_Abort`, which runs no exit handler.
    Abort,
}

/// Writes the profiles as they stand.
pub(crate) fn save(ending: Ending) {
    ending::note_if_panicking();
    match ending {
        Ending::Finalize => process::save(ending::Ending::Finalize),
        Ending::Abort => {
            ending::settle(ending::Ending::MpiAbort);
            process::save(ending::Ending::MpiAbort);
        }
    }
}
