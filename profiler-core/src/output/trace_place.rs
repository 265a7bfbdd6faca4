//! Where a process's trace goes, and whether it may go there.

use super::place::{Place, World};
use crate::settings::{Settings, warnings};

/// The trace's directory has the same rules as the profile's, and is the same unless `TRACEDIR` is set.
pub(super) struct TracePlace {
    pub(super) place: Place,
    has_complained: bool,
}

impl TracePlace {
    /// `None` if there is no trace. Call it before `profiles` is marked as taken.
    pub(super) fn find(settings: &Settings, profiles: &Place) -> Option<Self> {
        let elsewhere = |pattern: &std::ffi::OsString| profiles.with_pattern(pattern);
        let place =
            settings.trace.then(|| settings.trace_directory.as_ref().map_or_else(|| profiles.clone(), elsewhere))?;
        Some(Self { place, has_complained: false })
    }

    pub(super) fn join(&mut self, world: World) {
        self.place.join(world);
    }

    /// Tells descendants that the directory is taken. If it cannot be made, the first flush says so.
    pub(super) fn take(&self, profiles: &Place) {
        if self.place.is_owner && self.place.directory != profiles.directory && self.place.prepare_directory().is_ok() {
            self.place.mark_as_taken();
        }
    }

    /// For a process that may write its profile.
    pub(super) fn if_owner(&mut self) -> Option<&Place> {
        if !self.place.is_owner && !std::mem::replace(&mut self.has_complained, true) {
            warnings::say(format_args!(
                "process {} writes no trace, because that in {} belongs to another process of this run; \
                 put %p in TRACEDIR to give each process a directory",
                std::process::id(),
                self.place.directory.display()
            ));
        }
        self.place.is_owner.then_some(&self.place)
    }

    /// A directory that all ranks are likely to see. A trace's is often local to a node.
    pub(super) fn meeting_place<'a>(home: Option<&'a Self>, profiles: &'a Place) -> &'a Place {
        home.filter(|_| profiles.is_per_process()).map_or(profiles, |home| &home.place)
    }
}
