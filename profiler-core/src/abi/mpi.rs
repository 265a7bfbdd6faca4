//! What the MPI layer tells the runtime.

use rtau_writer::calls::Kind;
use rtau_writer::keys;

use crate::record::events::UNKNOWN_PEER;
use crate::record::recorder::{NO_TOKEN, Start, Token};
use crate::record::site::{EventSite, Site};
use crate::record::trace::Traffic;
use crate::record::tree::Node;
use crate::runtime::thread::{self, Thread};
use crate::runtime::{control, ending, enter, mode, save, tracing};
use crate::services::messages::{EXCLUDED, PAUSED};
use crate::services::sampling::Caller;
use crate::services::trace::number_of_event;
use crate::services::waiting::Ended;
use crate::sys::alarm;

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
pub(crate) fn enter(caller @ Caller { position, .. }: Caller) -> Option<&'static Thread> {
    let Some(thread) = thread::current().filter(|thread| !thread.mpi_call.is_open()) else {
        return enter_unpredicted(caller.site, position);
    };
    let site = thread.site_of(caller);
    let Some((token, start)) = enter::enter_inline(thread, site) else { return enter_unpredicted(site, position) };
    thread.mpi_call.open(token, position, start);
    Some(thread)
}

#[cold]
#[inline(never)]
extern "C" fn enter_unpredicted(site: &'static Site, position: usize) -> Option<&'static Thread> {
    /// Any further up may be the stack of a fiber.
    const NEARBY: usize = 16 << 10;
    // A call within a call lies lower on the stack. Otherwise an error handler has jumped out of the first.
    thread::current()
        .filter(|thread| thread.mpi_call.position().is_some_and(|open| (open..open + NEARBY).contains(&position)))
        .inspect(|thread| abandon(thread));
    if mode::is_off() || is_inside() {
        return None;
    }
    let token = enter::enter_as(site, Start::Call);
    let thread = thread::current().or_else(|| enter::record(|thread| thread))?;
    tracing::note_call_start(thread);
    thread.mpi_call.open(
        match token {
            NO_TOKEN if control::is_paused(site) => PAUSED,
            NO_TOKEN => EXCLUDED,
            _ => token,
        },
        position,
        thread.gauge.ticks(),
    );
    Some(thread)
}

#[inline(always)]
pub(crate) fn exit(thread: &Thread) {
    let (token, node) = (thread.mpi_call.close(), thread.recorder.innermost());
    match enter::exit_inline(thread, token) {
        Some(end) => book(thread, node, end),
        None => exit_otherwise(thread, token),
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_otherwise(thread: &Thread, token: Token) {
    if ![NO_TOKEN, EXCLUDED, PAUSED].contains(&token) {
        let (end, open) = (thread.gauge.ticks(), thread.recorder.open_timers().find(|&(_, open)| open == token));
        (enter::current().exit)(token);
        // A call past the tree's bounds has no node of its own.
        open.filter(|(node, _)| node.number != 0).inspect(|(node, _)| book(thread, node, end));
    }
}

#[inline(always)]
fn book(thread: &Thread, node: &Node, end: u64) {
    if !thread.ledger.end_call(node.number, ended(thread, end), alarm::thread_cpu_time) {
        book_first(thread, node, end);
    }
}

#[inline(always)]
fn ended(Thread { mpi_call, .. }: &Thread, end: u64) -> Ended {
    Ended { start: mpi_call.start.get(), end, bytes: mpi_call.bytes.get(), flags: mpi_call.flags() }
}

#[cold]
#[inline(never)]
extern "C" fn book_first(thread: &Thread, node: &Node, end: u64) {
    let (call, kind) = (ended(thread, end), node.timer.site.given().map(|(name, _)| Kind::of(name)));
    if let Some(kind) = kind.filter(|_| !control::lacks_memory()) {
        thread.ledger.add_site(node.number, kind, call.start, thread.gauge.rate().ticks(1_000_000));
        thread.ledger.end_call(node.number, call, alarm::thread_cpu_time);
    }
}

/// To be called on entering `MPI_Finalize`.
pub(crate) fn close_step() {
    thread::current().inspect(|thread| thread.ledger.close_step());
}

/// Ends the open call, which an error handler has left.
pub(super) fn abandon(thread: &Thread) {
    let token = thread.mpi_call.close();
    if ![NO_TOKEN, EXCLUDED, PAUSED].contains(&token) {
        enter::record(|thread| control::outside_pause_row(thread, || thread.recorder.abandon(token, &thread.gauge)));
    }
}

pub(crate) fn is_inside() -> bool {
    thread::current().is_some_and(|thread| thread.mpi_call.is_open())
}

#[inline(always)]
pub(crate) fn sent(thread: &Thread, peer: u32, bytes: u64) {
    if counts_messages(thread) {
        // Without the matrix, one cell for all peers keeps the memory small.
        let peer = if thread.keeps_matrix { peer } else { UNKNOWN_PEER };
        thread.recorder.events.sent_to(peer).add(count(thread, bytes));
    }
}

#[inline(always)]
pub(crate) fn received(thread: &Thread, bytes: u64) {
    if counts_messages(thread) {
        thread.recorder.events.received_at_once.add(count(thread, bytes));
    }
}

#[inline(always)]
pub(crate) fn received_in_wait(thread: &Thread, bytes: u64) {
    static IN_WAIT: EventSite = EventSite::new(keys::RECEIVED_IN_WAIT);
    if counts_messages(thread) {
        thread.recorder.events.received_in_wait.add(count(thread, bytes));
        trace_size(thread, &IN_WAIT, bytes);
    }
}

/// Adds a size to an event, such as that of a collective.
#[inline(always)]
pub(crate) fn event(thread: &Thread, site: &'static EventSite, bytes: u64) {
    if !thread.mpi_call.is_paused() {
        thread.recorder.events.named(site).add(count(thread, bytes));
        trace_size(thread, site, bytes);
    }
}

pub(crate) fn trace(thread: &Thread, traffic: &Traffic) {
    if !thread.mpi_call.is_paused() {
        trace_traffic(*traffic);
    }
}

#[inline(always)]
fn counts_messages(thread: &Thread) -> bool {
    thread.tracks_messages && !thread.mpi_call.is_paused()
}

/// Counts the bytes for the call's site, and gives them as an event's value.
#[inline(always)]
fn count(thread: &Thread, bytes: u64) -> f64 {
    thread.sampler.call_sites.count_bytes(bytes);
    thread.mpi_call.bytes.add(bytes);
    size(bytes)
}

/// A signed conversion is one instruction, and no message has 2^63 bytes.
#[inline(always)]
fn size(bytes: u64) -> f64 {
    bytes.cast_signed() as f64
}

#[inline(always)]
fn trace_size(thread: &Thread, site: &'static EventSite, bytes: u64) {
    if thread.gauge.trace.is_some() {
        trace_value(site, size(bytes));
    }
}

/// Obeys `MPI_Pcontrol`, whose levels the standard defines as off, on, and flush.
pub(crate) fn control(level: i32) {
    match level {
        0 | 1 => enter::set_paused(None, level == 0),
        2 => _ = save::save(ending::Ending::Dump),
        _ => {}
    }
}

/// An MPI call after which the process may never reach its exit handlers.
#[derive(Clone, Copy)]
#[repr(u32)]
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
        Ending::Finalize => {
            close_step();
            save::save(ending::Ending::Finalize);
        }
        Ending::Abort => {
            ending::settle(ending::Ending::MpiAbort);
            save::save(ending::Ending::MpiAbort);
        }
    }
}

/// Puts an event's value in the trace, from within an MPI call. It leaves the flush to the next timer.
#[cold]
#[inline(never)]
extern "C" fn trace_value(site: &'static EventSite, value: f64) {
    enter::record(|thread| {
        thread.gauge.trace.map(|trace| trace.buffer.event(thread.gauge.ticks(), number_of_event(site), value))
    });
}

fn trace_traffic(traffic: Traffic) {
    enter::record(|thread| {
        let Some(trace) = thread.gauge.trace else { return };
        let ticks = if traffic.kind.is_outgoing() { trace.call_start.get() } else { thread.gauge.ticks() };
        trace.buffer.traffic(ticks, traffic);
    });
}
