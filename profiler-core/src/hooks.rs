//! What annotated code calls: it takes the mode's short way, or the general way, which can do everything.

use std::marker::PhantomData;

use crate::process::mode::{self, Mode};
use crate::process::threads::{self, Thread};
use crate::process::warnings::Once;
use crate::process::{control, trace};
use crate::record::recorder::{NO_TOKEN, Start, Stopped, Token};
use crate::run_time_names::RunTimeName;
use crate::site::{EventSite, Parameter, Site};
use crate::ways;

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
            (ways::current().exit)(self.token);
        }
    }
}

/// Only the test for "off" is inlined, which keeps the code added to each function small.
#[inline(always)]
pub fn enter(site: &'static Site) -> Guard {
    Guard::new(ways::current().enter.map_or(NO_TOKEN, |enter| enter(site)))
}

/// Never throttles.
#[inline]
pub(crate) fn enter_as(site: &'static Site, start: Start) -> Token {
    if site.decisions.is_known_as_excluded() {
        return NO_TOKEN;
    }
    (ways::current().enter_known)(site, start).unwrap_or_else(|| enter_generally(site, start))
}

#[inline(never)]
fn enter_generally(site: &'static Site, start: Start) -> Token {
    threads::record(|thread| enter_if_admitted(thread, site, start)).unwrap_or(NO_TOKEN)
}

#[inline]
fn enter_if_admitted(thread: &Thread, site: &'static Site, start: Start) -> Token {
    trace::flush_if_due(thread);
    if control::admits(thread, site) { thread.recorder.enter(site, start, &thread.gauge) } else { NO_TOKEN }
}

#[cold]
#[inline(never)]
pub(crate) extern "C" fn exit_generally(token: Token) {
    static OUT_OF_ORDER: Once = Once::new(
        "Timers out of order",
        "a timer was stopped while timers that were started after it were open; they were stopped with it",
    );
    threads::record(|thread| {
        if control::outside_pause_row(thread, || thread.recorder.exit(token, &thread.gauge)) == Stopped::WithOthers {
            OUT_OF_ORDER.raise();
        }
    });
}

/// Starts a timer whose name is made at run time.
pub fn enter_named(name: &str, group: &'static str) -> Guard {
    match threads::record(|_| RunTimeName::get(name, group)) {
        Some(named) => enter(&named.timer),
        None => Guard::new(NO_TOKEN),
    }
}

/// Breaks the innermost open timer down by a value, until the guard is dropped.
pub fn enter_parameter(name: &str, value: i64) -> Guard {
    let token = threads::record(|thread| {
        let owner = control::outside_pause_row(thread, || Some(thread.recorder.open_timers().next()?.0.timer))?;
        let site = RunTimeName::of_parameter(name, Parameter { owner, value })?;
        Some(enter_if_admitted(thread, site, Start::Call))
    });
    Guard::new(token.flatten().unwrap_or(NO_TOKEN))
}

/// Adds a sample to an event.
#[inline]
pub fn sample(site: &'static EventSite, value: f64) {
    if !mode::is(Mode::Off) {
        threads::record(|thread| sample_on(thread, site, value));
    }
}

/// Adds a sample to an event whose name is made at run time.
pub fn sample_named(name: &str, value: f64) {
    threads::record(|thread| sample_on(thread, &RunTimeName::get(name, "").event, value));
}

fn sample_on(thread: &Thread, site: &'static EventSite, value: f64) {
    let events = &thread.recorder.events;
    if control::all_is_paused() {
        return;
    }
    if value.is_finite() {
        events.named(site).sample(value);
        trace::sample(thread, site, value);
    } else {
        events.not_finite.add(1);
    }
}
