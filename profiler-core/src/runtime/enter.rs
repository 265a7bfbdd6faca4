//! Entering and leaving a timer.
//!
//! ```text
//! enter(site) ─► the mode's fast path ─► the same call as last time here?  read the clock, push a frame
//!                                        any call that was made before?    look it up first
//!                                        else the general path: start-up, pauses, select files, new nodes, counters
//! ```
//!
//! A fast path takes no lock, allocates nothing and does no atomic read-modify-write. Callers go through the current
//! mode's pointers, so no mode tests for another. `extern "C"` tells them that these functions cannot unwind, which
//! saves them landing pads.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;

use super::mode::{self, Mode};
use super::state::Runtime;
use super::thread::{self, Thread};
use super::{control, fork, signals, start, tracing};
use crate::record::meter::Gauge;
use crate::record::own_work::Signals;
use crate::record::recorder::{NO_TOKEN, Start, Stopped, Token};
use crate::record::site::Site;
use crate::services::waiting::Place;
use crate::settings::warnings::Once;
use crate::sys::alarm::{self, Cause};
use crate::sys::clock::raw_counter;
use crate::sys::memory::Link;
use crate::sys::registers::Registers;

/// Stops its timer when it is dropped. [`start`](crate::start) returns one.
///
/// A timer belongs to the thread that started it, so a guard cannot be sent to another.
#[must_use = "the timer stops when the guard is dropped"]
pub struct Guard {
    pub(crate) token: Token,
    not_send: PhantomData<*const ()>,
}

impl Guard {
    #[inline(always)]
    pub(crate) fn new(token: Token) -> Self {
        Self { token, not_send: PhantomData }
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        if self.token != NO_TOKEN {
            (current().exit)(self.token);
        }
    }
}

/// Only the test for "off" is inlined, which keeps the code added to each function small.
#[inline(always)]
pub fn enter(site: &'static Site) -> Guard {
    Guard::new(current().enter.map_or(NO_TOKEN, |enter| enter(site)))
}

pub(crate) struct FastPath {
    /// For the call that was predicted. `None` when profiling is off, which then costs no call.
    pub(crate) enter: Option<extern "C" fn(&'static Site) -> Token>,
    /// For any call that the thread has made before.
    pub(crate) enter_known: fn(&'static Site, Start) -> Option<Token>,
    pub(crate) exit: extern "C" fn(Token),
}

static GENERAL: FastPath = FastPath { enter: Some(enter_unpredicted), enter_known: |_, _| None, exit: exit_generally };
static OFF: FastPath = FastPath { enter: None, ..GENERAL };
static THROTTLING: FastPath = FastPath { enter: Some(enter_unsampled), exit: exit_unsampled, ..GENERAL };
static PLAIN: FastPath = fast_path::<Plain>();
static KERNEL_EVENTS: FastPath = fast_path::<KernelEvents>();
static TRACING: FastPath = fast_path::<Tracing>();

static CURRENT: Link<FastPath> = Link::new(&GENERAL);

#[inline(always)]
pub(crate) fn current() -> &'static FastPath {
    CURRENT.get()
}

/// The same as a test of the mode, with one load less.
#[inline(always)]
fn is_plain() -> bool {
    ptr::eq(current(), &PLAIN)
}

pub(crate) fn set_mode(mode: Mode) {
    mode::note(mode);
    CURRENT.set(match mode {
        Mode::General => &GENERAL,
        Mode::Plain => &PLAIN,
        Mode::Throttling => &THROTTLING,
        Mode::KernelEvents => &KERNEL_EVENTS,
        Mode::Tracing => &TRACING,
        Mode::Off => &OFF,
    });
}

/// A mode that times every call, and differs from the others only in what it reads at an edge.
trait Timing {
    /// `None` if this edge needs the general path.
    fn gauge(thread: &'static Thread) -> Option<impl Gauge>;

    #[inline(always)]
    fn on_this_thread<R>(edge: impl FnOnce(&'static Thread) -> Option<R>) -> Option<R> {
        edge(thread::current()?)
    }
}

struct Plain;

impl Timing for Plain {
    #[inline(always)]
    fn gauge(_: &'static Thread) -> Option<impl Gauge> {
        Some(raw_counter)
    }
}

/// For an edge before which the kernel has done nothing.
struct KernelEvents;

impl Timing for KernelEvents {
    #[inline(always)]
    fn gauge(thread: &'static Thread) -> Option<impl Gauge> {
        thread.gauge.watch.quiet()
    }
}

struct Tracing;

impl Timing for Tracing {
    #[inline(always)]
    fn gauge(thread: &'static Thread) -> Option<impl Gauge> {
        thread.gauge.trace.filter(|trace| !trace.buffer.is_due())
    }

    /// It is the profiler's work, so that no signal handler records within an entry of the trace.
    #[inline(always)]
    fn on_this_thread<R>(edge: impl FnOnce(&'static Thread) -> Option<R>) -> Option<R> {
        thread::without_reentry(edge)
    }
}

const fn fast_path<T: Timing>() -> FastPath {
    FastPath { enter: Some(enter_predicted::<T>), enter_known: enter_known::<T>, exit: exit::<T> }
}

extern "C" fn enter_predicted<T: Timing>(site: &'static Site) -> Token {
    let token = T::on_this_thread(
        #[inline(always)]
        |thread| thread.recorder.enter_predicted(site, &T::gauge(thread)?),
    );
    token.unwrap_or_else(|| enter_unpredicted(site))
}

fn enter_known<T: Timing>(site: &'static Site, start: Start) -> Option<Token> {
    T::on_this_thread(|thread| thread.recorder.enter_known(site, start, &T::gauge(thread)?))
}

extern "C" fn exit<T: Timing>(token: Token) {
    let is_done = T::on_this_thread(
        #[inline(always)]
        |thread| thread.recorder.exit_innermost(token, &T::gauge(thread)?).then_some(()),
    );
    is_done.unwrap_or_else(|| exit_generally(token));
}

/// Enters the predicted call without a jump through the table, for the adapters, which are a call away already.
/// Also gives the clock that it read.
#[inline(always)]
pub(crate) fn enter_inline(thread: &Thread, site: &'static Site) -> Option<(Token, u64)> {
    let ticks = Cell::new(0);
    let token = is_plain().then(|| thread.recorder.enter_predicted(site, &noting(&ticks)))??;
    Some((token, ticks.get()))
}

/// The same for an exit. `None` if it has to go through the table.
#[inline(always)]
pub(crate) fn exit_inline(thread: &Thread, token: Token) -> Option<u64> {
    let ticks = Cell::new(0);
    (is_plain() && thread.recorder.exit_innermost(token, &noting(&ticks))).then(|| ticks.get())
}

#[inline(always)]
fn noting(ticks: &Cell<u64>) -> impl Gauge {
    #[inline(always)]
    || {
        ticks.set(raw_counter());
        ticks.get()
    }
}

#[cold]
#[inline(never)]
extern "C" fn enter_unpredicted(site: &'static Site) -> Token {
    enter_as(site, Start::Call)
}

#[inline(always)]
fn raw_clock_of(thread: &Thread) -> Option<impl Gauge + use<>> {
    thread.gauge.has_raw_clock().then_some(raw_counter)
}

extern "C" fn enter_unsampled(site: &'static Site) -> Token {
    let token = thread::current().and_then(|thread| thread.recorder.enter_unsampled(site, || raw_clock_of(thread)));
    token.unwrap_or_else(|| enter_throttled(site))
}

#[cold]
#[inline(never)]
extern "C" fn enter_throttled(site: &'static Site) -> Token {
    if site.decisions.is_known_as_excluded() {
        return NO_TOKEN;
    }
    thread::current()
        .and_then(|thread| thread.recorder.enter_throttled(site, &thread.gauge, || Runtime::throttle_policy(thread)))
        .unwrap_or_else(|| enter_as(site, Start::Call))
}

extern "C" fn exit_unsampled(token: Token) {
    if !thread::current().is_some_and(|thread| thread.recorder.exit_unsampled(token, || raw_clock_of(thread))) {
        exit_throttled(token);
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_throttled(token: Token) {
    let exit = |thread: &'static Thread| {
        thread.recorder.exit_throttled(token, &thread.gauge, || Runtime::throttle_policy(thread))
    };
    if !thread::current().is_some_and(exit) {
        exit_generally(token);
    }
}

/// Never throttles.
#[inline]
pub(crate) fn enter_as(site: &'static Site, start: Start) -> Token {
    if site.decisions.is_known_as_excluded() {
        return NO_TOKEN;
    }
    (current().enter_known)(site, start).unwrap_or_else(|| enter_generally(site, start))
}

#[inline(never)]
fn enter_generally(site: &'static Site, start: Start) -> Token {
    record(|thread| enter_if_admitted(thread, site, start)).unwrap_or(NO_TOKEN)
}

#[inline]
pub(crate) fn enter_if_admitted(thread: &Thread, site: &'static Site, start: Start) -> Token {
    tracing::flush_if_due(thread);
    if control::lacks_memory() {
        return thread.recorder.enter_known(site, start, &thread.gauge).unwrap_or(NO_TOKEN);
    } else if !site.is_known() {
        // The first timer may have run before Rust's start-up, when not all handlers could be installed.
        signals::catch_up();
    }
    if control::admits(thread, site) { thread.recorder.enter(site, start, &thread.gauge) } else { NO_TOKEN }
}

#[cold]
#[inline(never)]
pub(crate) extern "C" fn exit_generally(token: Token) {
    static OUT_OF_ORDER: Once = Once::new(
        "Timers out of order",
        "a timer was stopped while timers that were started after it were open; they were stopped with it",
    );
    record(|thread| {
        if control::outside_pause_row(thread, || thread.recorder.exit(token, &thread.gauge)) == Stopped::WithOthers {
            OUT_OF_ORDER.raise();
        }
    });
}

/// Runs `work` on this thread's recorder, starting the runtime and numbering the thread first if need be.
#[inline]
pub(crate) fn record<R>(work: impl FnOnce(&'static Thread) -> R) -> Option<R> {
    thread::without_recording(Signals::Deferred, |thread| {
        if thread.is_none() {
            *thread = start::attach_thread(&start::Hooks { set_mode, in_forked_child, on_sampling_signal });
        }
        thread.map(work)
    })?
}

extern "C" fn in_forked_child() {
    if !fork::follow_child() {
        set_mode(Mode::Off);
    }
}

/// To be called when a thread has named itself.
pub(crate) fn after_naming_thread() {
    let Some(runtime) = Runtime::of_this_process() else { return };
    let keeps_number =
        |thread: &Thread| thread.number == 0 || thread.has_had_timers() || runtime.threads.rename(thread);
    if thread::without_recording(Signals::Deferred, |thread| thread.is_none_or(keeps_number)) == Some(false) {
        runtime.threads.detach(tracing::at_thread_end);
        thread::forget_name();
        record(|_| ());
    }
}

fn on_sampling_signal(cause: Cause, registers: &dyn Fn() -> Registers) {
    match (cause, Runtime::sampled_thread(rtau_perf::kernel::this_thread_in_handler())) {
        (Cause::Sent { is_kept }, thread) => {
            thread.inspect(|thread| thread.sampler.set_silent(is_kept));
            signals::dump_if_asked_by(alarm::SIGNAL);
        }
        (Cause::RollCall, None) => _ = record(|_| ()),
        (Cause::RollCall, Some(_)) | (_, None) => {}
        (_, Some(thread)) => {
            let charge = control::charge(thread);
            if let Some(((bin, nanoseconds), charge)) = thread.sampler.take_sample(cause, registers, charge).zip(charge)
            {
                thread.hold_sample(
                    if charge.is_call { Place::Node(charge.node) } else { Place::Running(bin) },
                    nanoseconds,
                );
            }
        }
    }
}

/// Pauses or resumes a group, or with `None` everything. Only the general path looks at pauses.
pub(crate) fn set_paused(group: Option<&str>, is_paused: bool) {
    let follow =
        |has_pauses: bool| set_mode(Runtime::get().filter(|_| !has_pauses).map_or(Mode::General, start::usual_mode));
    record(|thread| control::set_paused(thread, group, is_paused, follow));
}
