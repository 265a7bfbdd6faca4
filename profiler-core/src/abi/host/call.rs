//! The calling side of the table for one MPI call.

use super::table::Host;
use super::types::{Handle, RawCall};
use crate::record::events::UNKNOWN_PEER;
use crate::record::meter::Counter;
use crate::record::site::{EventSite, Site};
use crate::record::trace::Traffic;
use crate::services::waiting::Ended;
use crate::sys::registers::frame_pointer;
use crate::sys::stack::stack_pointer;

/// An MPI call that is under way.
pub struct Call {
    host: &'static Host,
    raw: RawCall,
}

impl Host {
    /// Starts an MPI call's timer, unless profiling is off or the thread is in an MPI call already.
    #[inline(always)]
    pub fn enter_mpi(&'static self, site: &'static Site) -> Option<Call> {
        let timer = Handle::load(&site.host_handle).or_else(|| self.add_timer(site))?;
        Some(Call { host: self, raw: self.mpi_enter(timer, stack_pointer(), frame_pointer())? })
    }

    #[cold]
    #[inline(never)]
    extern "C" fn add_timer(&self, site: &Site) -> Option<Handle<Site>> {
        self.add_handle(&site.host_handle, || site.given().and_then(|(name, group)| self.timer(name, group, "", 0_u32)))
    }

    #[cold]
    #[inline(never)]
    fn add_event(&self, site: &EventSite) -> Option<Handle<EventSite>> {
        self.add_handle(&site.host_handle, || self.event(site.name))
    }

    /// Two threads may each make one. Both have the same name, and so fill the same rows.
    fn add_handle<T>(&self, place: &Counter, make: impl FnOnce() -> Option<Handle<T>>) -> Option<Handle<T>> {
        self.uncharged(make)?.inspect(|handle| handle.store(place))
    }
}

impl Call {
    /// Counts a message that this call sent to a world rank.
    #[inline(always)]
    pub fn sent(&self, peer: u32, bytes: u64) {
        self.host.mpi_sent(self.raw, peer, bytes);
    }

    /// Counts the message of a blocking receive.
    #[inline(always)]
    pub fn received(&self, bytes: u64) {
        self.host.mpi_received(self.raw, bytes);
    }

    /// Counts the message of a receive that this wait or test completed.
    #[inline(always)]
    pub fn received_in_wait(&self, bytes: u64) {
        self.host.mpi_received_in_wait(self.raw, bytes);
    }

    /// Adds a size to an event, such as that of a collective.
    #[inline]
    pub fn event(&self, site: &'static EventSite, bytes: u64) {
        if let Some(event) = Handle::load(&site.host_handle).or_else(|| self.host.add_event(site)) {
            self.host.mpi_event(self.raw, event, bytes);
        }
    }

    /// Puts a message or a collective of this call in the trace.
    pub fn trace(&self, traffic: &Traffic) {
        self.host.mpi_trace(self.raw, traffic);
    }

    /// Names the world rank and the tag that this call may block on. An unknown peer and a negative tag are wildcards.
    #[inline(always)]
    pub fn waits_for(&self, peer: u32, tag: i32) {
        self.raw.awaited().set(peer, tag);
        if peer == UNKNOWN_PEER {
            self.takes_any();
        }
    }

    /// Says that this call would take a message from any of several ranks.
    #[inline(always)]
    pub fn takes_any(&self) {
        self.raw.awaited().raise(Ended::FROM_ANY);
    }

    /// Says that this test or probe has failed.
    #[inline(always)]
    pub fn found_nothing(&self) {
        self.raw.awaited().raise(Ended::FOUND_NOTHING);
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        self.host.mpi_exit(self.raw);
    }
}
