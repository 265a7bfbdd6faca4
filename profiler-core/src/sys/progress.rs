//! Tells a slow save from one that is stuck. It is async-signal-safe.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::thread::now;

/// A save that finishes no file for this long is given up.
pub(crate) const LIMIT: Duration = Duration::from_secs(10);

static LATEST_MS: AtomicU64 = AtomicU64::new(0);

/// To be called after each file.
pub(crate) fn note() {
    LATEST_MS.store(now().as_millis() as u64, SeqCst);
}

/// Whether no file has been finished for too long, counted from `start` at the earliest.
pub(crate) fn has_stalled(start: Duration) -> bool {
    now() > start.max(Duration::from_millis(LATEST_MS.load(SeqCst))) + LIMIT
}
