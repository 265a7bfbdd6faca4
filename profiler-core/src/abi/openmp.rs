//! What the adapters for OpenMP tell the runtime.

use crate::record::meter::{Gauge, Reading};
use crate::record::recorder::Start;
use crate::runtime::enter::{self, Guard};
use crate::runtime::teams::{BARRIER, Team};
use crate::runtime::thread::{self, Thread};
use crate::runtime::{control, tracing};
use crate::services::sampling::Caller;

/// Runs edges that share one reading. They get the earliest time that one of them may have.
#[inline]
fn at_one_reading<R>(thread: &Thread, edges: impl FnOnce(u64, Reading) -> R) -> R {
    // Closing the row for paused time is an edge of its own.
    let floor = if control::has_pauses() { u64::MAX } else { 0 };
    let result = control::outside_pause_row(thread, || thread.gauge.read(|now| edges(floor, now)));
    tracing::flush_if_due(thread);
    result
}

/// `None` if the region is not recorded.
pub(super) fn fork(caller: Caller) -> Option<&'static Team> {
    let thread = thread::current().or_else(|| enter::record(|thread| thread))?;
    // MPI's own use of threads is part of its call.
    let site = (!thread.mpi_call.is_open()).then(|| thread.site_of(caller))?;
    enter::record(|thread| {
        (!control::lacks_memory() && control::admits(thread, caller.site)).then(|| {
            let team = at_one_reading(thread, |_, now| thread.teams.fork(&thread.recorder, caller.site, site, now));
            team.call_site.set(thread.sampler.call_sites.latest().filter(|_| site.stack != 0));
            team
        })
    })?
}

pub(super) fn take_part(team: &'static Team, size: u32) {
    enter::record(|thread| {
        let Thread { teams, recorder, sampler, .. } = thread;
        if teams.leads(team) {
            return at_one_reading(thread, |_, now| teams.lead(recorder, team, size, now));
        }
        let Some(region) = team.region().filter(|_| !control::lacks_memory()) else { return };
        let site = team.call_site.get().and_then(|foreign| sampler.call_sites.adopt(foreign)).unwrap_or(region);
        at_one_reading(thread, |floor, now| teams.work(recorder, (team, size), site, floor, now));
    });
}

pub(super) fn join(team: &Team) {
    enter::record(|thread| {
        // A child of `fork` has a team of its parent's.
        if thread.teams.leads(team) {
            at_one_reading(thread, |_, now| thread.teams.join(&thread.recorder, team, now));
        }
    });
}

pub(super) fn begin_barrier() {
    if thread::current().is_some_and(|thread| !thread.mpi_call.is_open()) {
        enter::enter_as(&BARRIER, Start::Call);
    }
}

/// A worker hears that a region's last barrier has ended only when it gets its next work.
pub(super) fn end_barrier() {
    let Some(thread) = thread::current() else { return };
    if let Some(time) = thread.teams.joined_at() {
        enter::record(|_| {
            at_one_reading(thread, |floor, now| thread.teams.leave(&thread.recorder, now.at(time.max(floor))))
        });
    } else {
        // The row for paused time can lie on top of it.
        let mut open = thread.recorder.open_timers().take(1 + usize::from(control::has_pauses()));
        drop(open.find(|(node, _)| std::ptr::eq(node.timer.site, &BARRIER)).map(|(_, token)| Guard::new(token)));
    }
}
