//! The short way into and out of a timer for each mode. Whatever one cannot handle goes the general way.
//!
//! Callers go through the current mode's pointers, so no mode tests for another. `extern "C"` tells them that these
//! functions cannot unwind, which saves them landing pads.

use std::ptr;

use crate::hooks::{enter_as, exit_generally};
use crate::process::Runtime;
use crate::process::mode::Mode;
use crate::process::threads::{self, Thread};
use crate::record::meter::Gauge;
use crate::record::recorder::{NO_TOKEN, Start, Token};
use crate::site::Site;
use crate::sys::clock::raw_counter;
use crate::sys::memory::Link;

pub(crate) struct Way {
    pub(crate) mode: Mode,
    /// For the call that was predicted. `None` when profiling is off, which then costs no call.
    pub(crate) enter: Option<extern "C" fn(&'static Site) -> Token>,
    /// For any call that the thread has made before.
    pub(crate) enter_known: fn(&'static Site, Start) -> Option<Token>,
    pub(crate) exit: extern "C" fn(Token),
}

static GENERAL: Way =
    Way { mode: Mode::General, enter: Some(enter_unpredicted), enter_known: |_, _| None, exit: exit_generally };
static OFF: Way = Way { mode: Mode::Off, enter: None, ..GENERAL };
static THROTTLING: Way = Way { mode: Mode::Throttling, enter: Some(enter_unsampled), exit: exit_unsampled, ..GENERAL };
static PLAIN: Way = way::<Plain>(Mode::Plain);
static WATCHING: Way = way::<Watching>(Mode::Watching);
static TRACING: Way = way::<Tracing>(Mode::Tracing);

static CURRENT: Link<Way> = Link::new(&GENERAL);

#[inline(always)]
pub(crate) fn current() -> &'static Way {
    CURRENT.get()
}

/// The same as a test of the mode, with one load less.
#[inline(always)]
pub(crate) fn is_plain() -> bool {
    ptr::eq(current(), &PLAIN)
}

pub(crate) fn follow(mode: Mode) {
    CURRENT.set(match mode {
        Mode::General => &GENERAL,
        Mode::Plain => &PLAIN,
        Mode::Throttling => &THROTTLING,
        Mode::Watching => &WATCHING,
        Mode::Tracing => &TRACING,
        Mode::Off => &OFF,
    });
}

/// A mode that times every call, and differs from the others only in what it reads at an edge.
trait Timing {
    /// `None` if this edge needs the general way.
    fn gauge(thread: &'static Thread) -> Option<impl Gauge>;

    #[inline(always)]
    fn on_this_thread<R>(edge: impl FnOnce(&'static Thread) -> Option<R>) -> Option<R> {
        edge(threads::current()?)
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
struct Watching;

impl Timing for Watching {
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
        threads::briefly(edge)
    }
}

const fn way<T: Timing>(mode: Mode) -> Way {
    Way { mode, enter: Some(enter::<T>), enter_known: enter_known::<T>, exit: exit::<T> }
}

extern "C" fn enter<T: Timing>(site: &'static Site) -> Token {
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
    let token = threads::current().and_then(|thread| thread.recorder.enter_unsampled(site, || raw_clock_of(thread)));
    token.unwrap_or_else(|| enter_throttled(site))
}

#[cold]
#[inline(never)]
extern "C" fn enter_throttled(site: &'static Site) -> Token {
    if site.decisions.is_known_as_excluded() {
        return NO_TOKEN;
    }
    threads::current()
        .and_then(|thread| thread.recorder.enter_throttled(site, &thread.gauge, || Runtime::throttle_policy(thread)))
        .unwrap_or_else(|| enter_as(site, Start::Call))
}

extern "C" fn exit_unsampled(token: Token) {
    if !threads::current().is_some_and(|thread| thread.recorder.exit_unsampled(token, || raw_clock_of(thread))) {
        exit_throttled(token);
    }
}

#[cold]
#[inline(never)]
extern "C" fn exit_throttled(token: Token) {
    let exit = |thread: &'static Thread| {
        thread.recorder.exit_throttled(token, &thread.gauge, || Runtime::throttle_policy(thread))
    };
    if !threads::current().is_some_and(exit) {
        exit_generally(token);
    }
}
