//! Children of `fork` that are not measured tell their parent of their work, so that its profile can say what it lacks.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::mode;
use crate::settings::warnings;
use crate::sys::{heap, os, pages};

/// How many children there were, and their milliseconds of CPU time.
static LEFT_OUT: OnceLock<Option<&[AtomicU64]>> = OnceLock::new();

pub(super) fn prepare() {
    LEFT_OUT.get_or_init(|| pages::shared_words(2));
}

/// To be called as a process ends that is not the one that started the runtime. It is async-signal-safe.
pub(super) fn note_end() {
    const WORTH_MENTIONING: Duration = Duration::from_millis(20);
    if let Some(Some([count, milliseconds])) = LEFT_OUT.get().filter(|_| mode::is_off())
        && let time = os::cpu_time()
        && time >= WORTH_MENTIONING
    {
        count.fetch_add(1, Relaxed);
        milliseconds.fetch_add(time.as_millis() as u64, Relaxed);
    }
}

pub(super) fn note() -> Option<(String, String)> {
    let Some([count, milliseconds]) = LEFT_OUT.get()? else { return None };
    let (count, milliseconds) = (Some(count.load(Relaxed)).filter(|&count| count > 0)?, milliseconds.load(Relaxed));
    let advice = if heap::is_global() { "; with %p in PROFILEDIR each gets a profile" } else { "" };
    let sentence =
        format!("{count} child process(es) of fork used {milliseconds} ms of CPU time that is in no profile{advice}");
    Some(warnings::as_metadata("Forked children", sentence))
}
