//! Timers whose names are made at run time, parameters, and events.

use rtau_writer::names::CONTEXT_FRAME;

use super::enter::{Guard, enter, enter_if_admitted, record};
use super::state::Runtime;
use super::thread::Thread;
use super::{control, mode, tracing};
use crate::record::recorder::{NO_TOKEN, Start};
use crate::record::run_time_names::RunTimeName;
use crate::record::site::{EventSite, Parameter, Timer};

/// Starts a timer whose name is made at run time.
pub fn enter_named(name: &str, group: &'static str) -> Guard {
    match record(|_| (!control::lacks_memory()).then(|| RunTimeName::get(name, group))).flatten() {
        Some(named) => enter(&named.timer),
        None => Guard::new(NO_TOKEN),
    }
}

/// Breaks the innermost open timer down by a value, until the guard is dropped.
pub fn enter_parameter(name: &str, value: i64) -> Guard {
    let token = record(|thread| {
        let owner = control::outside_pause_row(thread, || Some(thread.recorder.open_timers().next()?.0.timer))?;
        let site = RunTimeName::of_parameter(name, (!control::lacks_memory()).then_some(Parameter { owner, value })?)?;
        Some(enter_if_admitted(thread, site, Start::Call))
    });
    Guard::new(token.flatten().unwrap_or(NO_TOKEN))
}

/// Adds a value to a user event.
#[inline]
pub fn add_value(site: &'static EventSite, value: f64) {
    if !mode::is_off() {
        record(|thread| add_value_on(thread, site, value));
    }
}

/// Adds a value to a user event whose name is made at run time.
pub fn add_named_value(name: &str, value: f64) {
    record(|thread| (!control::lacks_memory()).then(|| add_value_on(thread, &RunTimeName::get(name, "").event, value)));
}

/// The same for the part of the event that belongs to the open timers, which is named as in TAU: `name : a => b`.
pub(crate) fn add_value_in_context(name: &str, value: f64) {
    record(|thread| {
        let depth = Runtime::get().filter(|_| !control::lacks_memory())?.settings.callpath_depth as usize;
        let open = thread.recorder.open_timers().map(|(node, _)| node.timer).filter(|timer| !timer.is_parameter());
        let mut frames: Vec<_> = open.chain([Timer::root()]).take(depth).map(Timer::name).collect();
        frames.reverse();
        let site = &RunTimeName::get(&format!("{name}{CONTEXT_FRAME}{}", frames.join(CONTEXT_FRAME)), "").event;
        add_value_on(thread, site, value);
        Some(())
    });
}

fn add_value_on(thread: &Thread, site: &'static EventSite, value: f64) {
    let events = &thread.recorder.events;
    if control::all_is_paused() {
        return;
    }
    if value.is_finite() {
        events.named(site).add(value);
        tracing::event(thread, site, value);
    } else {
        events.not_finite.add(1);
    }
}
