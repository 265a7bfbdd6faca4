//! Decides whether a timer is started: by the select file, and by what the program has paused.

use std::path::Path;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rtau_writer::select::Selection;
use rtau_writer::{groups, keys};

use super::state::Runtime;
use super::thread::Thread;
use crate::output::helpers;
use crate::record::recorder::Start;
use crate::record::site::{EXCLUDED, KEPT, Site};
use crate::services::sampling::Charge;
use crate::settings::warnings;
use crate::sys::heap;
use crate::sys::stack::on_own_stack;
use crate::sys::sync::lock;

/// Takes a thread's time while everything is paused, so that the open timers' exclusive time leaves it out.
static PAUSE_ROW: Site = Site::named(keys::PAUSED_TIMER, groups::PAUSED);

static ALL_IS_PAUSED: AtomicBool = AtomicBool::new(false);
static PAUSED_GROUPS: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Counts pauses and resumptions, so that sites can tell when what they remember is stale. Most programs stay at 0.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// A file that cannot be read selects everything, so that no measurement is lost.
pub(super) fn read_select_file(path: &Path, rank: u32) -> Option<Selection> {
    let warn = |sentence| warnings::warn_for_job(rank, "TAU_SELECT_FILE", sentence);
    let selection = Selection::read(path).map_err(|error| warn(format!("{error}; every timer is measured"))).ok()?;
    selection.ignored_lines().into_iter().for_each(warn);
    Some(selection)
}

/// At the end of a run, when every timer has been tried. Another rank may run other code, so each keeps a note.
pub(super) fn warn_of_unmatched_patterns(runtime: &Runtime, rank: u32) {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    // `rtau cargo` has applied the file while compiling, and says there what matches nothing.
    let is_applied = helpers::is_helper() || crate::sys::os::has_variable(c"RTAU_CARGO_RUN");
    let selection = runtime.selection.filter(|_| !is_applied);
    match selection.and_then(|selection| selection.unmatched_lines("timer that this process started")) {
        Some(sentence) if HAS_SAID.swap(true, Relaxed) => warnings::note("Select file", sentence),
        Some(sentence) => warnings::warn_for_job(rank, "Select file", sentence),
        None => {}
    }
}

/// Pauses or resumes a group, or with `None` everything. `set_mode` is told, under a lock, whether anything is paused.
pub(super) fn set_paused(thread: &Thread, group: Option<&str>, is_paused: bool, set_mode: impl FnOnce(bool)) {
    let mut groups = lock(&PAUSED_GROUPS);
    match group {
        None => ALL_IS_PAUSED.store(is_paused, Relaxed),
        Some(group) => {
            groups.retain(|paused| paused != group);
            groups.extend(is_paused.then(|| group.to_owned()));
        }
    }
    CHANGES.fetch_add(1, Relaxed);
    set_mode(!groups.is_empty() || all_is_paused());
    drop(groups);
    if group.is_some() && is_paused {
        let sentence = "groups were paused for a time, in which their calls were not counted and their time went \
                        to their callers";
        warnings::note("Paused groups", sentence);
    }
    follow_pause(thread, Start::Call);
}

#[inline]
pub(crate) fn all_is_paused() -> bool {
    ALL_IS_PAUSED.load(Relaxed)
}

/// Whether the program has ever paused or resumed.
#[inline]
pub(crate) fn has_pauses() -> bool {
    CHANGES.load(Relaxed) > 0
}

/// Whether nothing new may be recorded, so that what there is can still be saved. If so, says that once.
#[inline]
pub(crate) fn lacks_memory() -> bool {
    static NO_MEMORY: warnings::Once = warnings::Once::new(
        "Memory",
        "memory ran out, so later threads, events and call paths are left out; their time is in their callers'",
    );
    heap::is_low().then(|| NO_MEMORY.raise()).is_some()
}

/// Whether this thread should start the site's timer now.
#[inline]
pub(crate) fn admits(thread: &Thread, site: &'static Site) -> bool {
    follow_pause(thread, Start::Call);
    !is_paused(site) && is_selected(site)
}

/// Whether everything is paused, or one of the site's groups.
#[inline]
pub(crate) fn is_paused(site: &Site) -> bool {
    let changes = CHANGES.load(Relaxed);
    if site.decisions.paused.load(Relaxed) / 2 != changes {
        let paused = lock(&PAUSED_GROUPS);
        let is_paused = all_is_paused() || paused.iter().any(|group| groups::has(site.group, group));
        site.decisions.paused.store(2 * CHANGES.load(Relaxed) + u64::from(is_paused), Relaxed);
    }
    site.decisions.paused.load(Relaxed) % 2 == 1
}

#[inline]
fn is_selected(site: &'static Site) -> bool {
    if site.decisions.selected.load(Relaxed) == 0 {
        site.decisions.selected.store(if consult_select_file(site).unwrap_or(true) { KEPT } else { EXCLUDED }, Relaxed);
    }
    !site.decisions.is_known_as_excluded()
}

#[cold]
fn consult_select_file(site: &'static Site) -> Option<bool> {
    let selection = Runtime::get()?.selection?;
    on_own_stack(|| keeps(selection, site))
}

fn keeps(selection: &Selection, site: &'static Site) -> bool {
    let timer = site.timer().without_parameters();
    // Include lists name a program's own functions. Dropping MPI or OpenMP with the rest would report waiting as work.
    let is_kept = if site.is_mpi() || site.is_openmp() {
        !selection.excludes(&timer.name())
    } else {
        selection.keeps(&timer.name(), timer.file())
    };
    if !is_kept {
        let sentence = "the select file dropped some timers; their calls still cost a little, which their callers' \
                        time includes and the overhead figure does not";
        warnings::note("Excluded timers", sentence);
    }
    is_kept
}

/// Runs `work` on the thread's stack as the program knows it, without the row for paused time on top.
#[inline]
pub(crate) fn outside_pause_row<R>(thread: &Thread, work: impl FnOnce() -> R) -> R {
    let was_open = has_pauses() && close_pause_row(thread);
    let result = work();
    follow_pause(thread, if was_open { Start::Again } else { Start::Call });
    result
}

/// Other threads than the one that paused or resumed catch up here, at their next enter or exit.
#[inline]
fn follow_pause(thread: &Thread, start: Start) {
    if CHANGES.load(Relaxed) == 0 {
        return;
    }
    if !all_is_paused() {
        close_pause_row(thread);
    } else if open_pause_row(thread).is_none() {
        thread.recorder.enter(&PAUSE_ROW, start, &thread.gauge);
    }
}

fn open_pause_row(thread: &Thread) -> Option<u64> {
    let (node, token) = thread.recorder.open_timers().next()?;
    ptr::eq(node.timer.site, &PAUSE_ROW).then_some(token)
}

fn close_pause_row(thread: &Thread) -> bool {
    open_pause_row(thread).map(|token| thread.recorder.exit(token, &thread.gauge)).is_some()
}

/// What a sample of this thread goes to now. Any thread may ask, and it is async-signal-safe.
pub(super) fn charge(thread: &Thread) -> Option<Charge> {
    let is_call = thread.mpi_call.is_open() || thread.recorder.is_in_opaque_call();
    (!all_is_paused()).then(|| Charge { node: thread.recorder.charged_node(), is_call })
}
