//! Pausing and resuming from the program. Each call holds for all threads of the process, and calls do not nest.

/// Pauses all measurement, as `MPI_Pcontrol(0)` does.
///
/// No timer starts and no event or message is counted until [`resume`]. The time in between goes to a row called
/// `(paused)`, not to the timers that are open.
///
/// ```
/// rtau::pause();
/// // Warm up.
/// rtau::resume();
/// ```
#[inline]
pub fn pause() {
    set_paused(None, true);
}

/// Ends a [`pause`], as `MPI_Pcontrol(1)` does. Paused groups stay paused.
#[inline]
pub fn resume() {
    set_paused(None, false);
}

/// Keeps the timers of one group from starting. Their time goes to their callers.
///
/// ```
/// rtau::pause_group("IO");
/// rtau::scope!("write checkpoint", group = "IO"); // Not recorded.
/// rtau::resume_group("IO");
/// ```
#[inline]
pub fn pause_group(group: &str) {
    set_paused(Some(group), true);
}

/// Ends a [`pause_group`].
#[inline]
pub fn resume_group(group: &str) {
    set_paused(Some(group), false);
}

#[cfg(feature = "enable")]
use crate::runtime::enter::set_paused;

#[cfg(not(feature = "enable"))]
#[inline]
fn set_paused(_: Option<&str>, _: bool) {}
