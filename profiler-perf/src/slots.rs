//! Finds by experiment what a PMU allows, since the NMI watchdog, a hypervisor or another tool may hold slots.

use std::thread;

use perf_event_open_sys::bindings as abi;

use crate::event::{Event, Mode, together};
use crate::group::{Group, MAX_EVENTS, Options};
use crate::machine::Machine;
use crate::refusal::Refusal;
use crate::{names, sys};

/// More than any PMU has.
const MAX_SLOTS: usize = 64;

/// How many events of any kind the PMU with this index in [`Machine::core_pmus`] can count at once.
///
/// It opens one more event at a time, until one's time running falls behind its time enabled.
#[inline] // So that only the command compiles it, and not every measured program.
pub fn usable_slots(machine: &Machine, pmu: usize) -> Result<usize, Refusal> {
    let probe = || {
        let cpus = &machine.cores.get(pmu).ok_or(Refusal::NoPmu)?.cpus;
        if machine.is_hybrid() {
            sys::pin_to(cpus).map_err(|error| Refusal::Os(error.raw_os_error().unwrap_or(libc::EINVAL)))?;
        }
        // Branches come first because they have no fixed counter, which would pass for one more slot.
        count_slots(machine, user_event(machine, pmu, abi::PERF_COUNT_HW_BRANCH_INSTRUCTIONS))
            .or_else(|_| count_slots(machine, user_event(machine, pmu, abi::PERF_COUNT_HW_INSTRUCTIONS)))
    };
    thread::scope(|scope| scope.spawn(probe).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn user_event(machine: &Machine, pmu: usize, code: u32) -> Event {
    Event { mode: Mode::User, ..names::generic_on(machine, pmu, abi::PERF_TYPE_HARDWARE, code.into()) }
}

/// Whether a thread may read its hardware counters without a system call.
///
/// It asks an event's mapped page, since only root can read x86's `rdpmc` setting in `/sys`.
pub fn allows_user_reads(machine: &Machine) -> bool {
    // A thread that moves to another type of core in mid-read would ask for a register that is not there.
    if !machine.has_pmu() || machine.is_hybrid() {
        return false;
    }
    let cycles = user_event(machine, 0, abi::PERF_COUNT_HW_CPU_CYCLES);
    let Ok(group) = Group::open(&[cycles], Options { user_reads: true, ..Options::TRIAL }) else { return false };
    group.map_pages().is_some_and(|pages| pages[0].read(false).is_some())
}

#[inline]
fn count_slots(machine: &Machine, event: Event) -> Result<usize, Refusal> {
    let mut open = Vec::new();
    while open.len() < MAX_SLOTS {
        open.push(Group::open(&[event], Options::TRIAL).map_err(|(_, error)| Refusal::of(&error, &event, machine))?);
        if !open.iter().all(|group| group.readings().is_some_and(|[enabled, running, ..]| running == enabled)) {
            return Ok(open.len() - 1);
        }
    }
    Ok(MAX_SLOTS)
}

/// Whether the events can be one group. That they open is not enough: the kernel accepts some groups that never run.
pub(crate) fn fit_together(events: &[Event]) -> bool {
    let runs = |events: &[Event]| {
        let group = Group::open(events, Options::TRIAL).ok()?;
        Some(group.readings().is_some_and(|[_, running, ..]| running > 0))
    };
    if events.len() >= MAX_EVENTS {
        return false;
    }
    match runs(events) {
        Some(false) if runs(&events[..1]) == Some(false) => {
            // The thread is on another type of core, so there is only the kernel's check. Keep a slot to spare.
            runs(&together(events, &events[events.len() - 1..])).is_some()
        }
        verdict => verdict == Some(true),
    }
}
