//! The tool that LLVM's and Intel's runtimes look for. The numbers are those of the OpenMP standard's `omp-tools.h`.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr;

use rtau::__private::Site;
use rtau::__private::preload::{Handle, Run, Team, frame_pointer, stack_pointer};

use super::timers::{ATOMIC, CRITICAL, Construct, LOCK, ORDERED, TASKWAIT, Wait};
use crate::loader::{self, Address};
use crate::runtime::{self, keeping_errno, settled_host as host};

const BEGIN: c_int = 1;

/// A tool's word for a region. The runtime starts it at 0.
type Region<'a> = Option<&'a mut Option<Handle<Team>>>;
/// The same for a task: the handle of its timer, plus [`RUNS`].
type Task = *mut u64;
const RUNS: u64 = 1;

type Lookup = unsafe extern "C" fn(*const c_char) -> Option<unsafe extern "C" fn(c_int, *const ()) -> c_int>;
type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *mut Tool;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(Lookup, c_int, *mut c_void) -> c_int,
    finalize: extern "C" fn(*mut c_void),
    data: u64,
}

/// A process has room for one tool, and the user's own goes first.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, name: *const c_char) -> *mut Tool {
    extern "C" fn finalize(_: *mut c_void) {}
    keeping_errno(|| {
        // SAFETY: this is its signature, and the arguments are the caller's.
        let start = |next: Address| unsafe { transmute::<Address, StartTool>(next)(version, name) };
        let other = loader::find_next(c"ompt_start_tool").map_or(ptr::null_mut(), start);
        let is_listed = std::env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|list| !list.is_empty());
        // Under ThreadSanitizer the runtime loads Archer, unless it finds another tool.
        let has_other = !other.is_null() || is_listed || loader::find_first(c"__tsan_init").is_some();
        match Run::is_on() {
            true if !has_other => return Box::into_raw(Box::new(Tool { initialize, finalize, data: 0 })),
            true => runtime::host().note("OpenMP", "regions have no timers, because another OMPT tool is in use"),
            false => {}
        }
        other
    })
}

unsafe extern "C" fn initialize(lookup: Lookup, _: c_int, _: *mut c_void) -> c_int {
    const SET_CALLBACK: &CStr = c"ompt_set_callback";
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as _),
        (5, task_create as _),
        (6, task_schedule as _),
        (7, implicit_task as _),
        (16, sync_region_wait as _),
        (26, mutex_acquire as _),
        (27, mutex_acquired as _),
        (28, nest_lock as _),
    ];
    // SAFETY: each callback has the signature that the standard gives for its number, or the start of that.
    unsafe { lookup(SET_CALLBACK.as_ptr()).map(|set| callbacks.map(|(event, callback)| set(event, callback))) }
        .is_some()
        .into()
}

#[inline(always)]
fn if_on(record: impl FnOnce() -> Option<()>) {
    if super::is_on() {
        keeping_errno(record);
    }
}

extern "C" fn parallel_begin(_: Task, _: usize, region: Region, _: c_uint, _: c_int, return_address: usize) {
    let (position, frame) = (stack_pointer(), frame_pointer());
    if_on(|| {
        // The runtime starts each team of a league by a region of its own, for which it gives no address.
        let timer = (return_address != 0).then(|| Construct::Region.timer_of_call(return_address))??;
        *region? = host().fork_team(timer, position, frame);
        None
    });
}

extern "C" fn parallel_end(region: Region) {
    if_on(|| region?.take().map(|team| host().join_team(team)));
}

extern "C" fn implicit_task(endpoint: c_int, region: *const Option<Handle<Team>>, _: Task, size: c_uint) {
    // SAFETY: at the start, the word is that of a region which lasts for as long as this task.
    let team = || if endpoint == BEGIN { unsafe { *region.as_ref()? } } else { None };
    if_on(|| team().map(|team| host().take_part(team, size)));
}

extern "C" fn sync_region_wait(kind: c_int, endpoint: c_int) {
    const OF_TASKS: [c_int; 2] = [5, 6];
    if_on(|| {
        match (OF_TASKS.contains(&kind), endpoint == BEGIN) {
            (true, true) => host().start(TASKWAIT.timer()?, 0_usize),
            (true, false) => _ = host().stop(TASKWAIT.timer()?),
            (false, true) => host().begin_barrier(),
            (false, false) => host().end_barrier(),
        }
        None
    });
}

unsafe extern "C" fn task_create(_: Task, _: usize, task: Task, flags: c_int, _: c_int, return_address: usize) {
    const EXPLICIT: c_int = 4;
    if_on(|| {
        let timer = (flags & EXPLICIT != 0).then(|| Construct::Task.timer_of_call(return_address))?;
        // SAFETY: the word is the new task's, and a handle is one word.
        unsafe { task.as_mut().map(|word| *word = transmute::<Option<Handle<Site>>, u64>(timer)) }
    });
}

unsafe extern "C" fn task_schedule(prior: Task, status: c_int, next: Task) {
    const YIELD_AND_SWITCH: [c_int; 2] = [2, 7];
    const COMPLETE_CANCEL_AND_DETACH: [c_int; 3] = [1, 3, 4];
    // SAFETY: the words are those of two tasks of this thread, and hold what `task_create` put there.
    if_on(|| unsafe {
        let [prior_word, next_word] = [prior, next].map(|task| task.as_ref().copied().unwrap_or(0));
        let timer = |word: u64| transmute::<u64, Option<Handle<Site>>>(word & !RUNS);
        let is_switch = YIELD_AND_SWITCH.contains(&status);
        if let Some(timer) = timer(next_word).filter(|_| is_switch && next_word & RUNS == 0) {
            next.write(next_word | RUNS);
            host().start(timer, 0_usize);
        } else if prior_word & RUNS != 0 && (is_switch || COMPLETE_CANCEL_AND_DETACH.contains(&status)) {
            // An untied task also goes back to the one that it interrupted before it is done.
            prior.write(prior_word & !RUNS);
            host().stop(timer(prior_word)?);
        }
        None
    });
}

/// `None` for the tests of locks, which never wait.
fn wait_of(kind: c_int) -> Option<&'static Wait> {
    match kind {
        1 | 3 => Some(&LOCK),
        5 => Some(&CRITICAL),
        6 => Some(&ATOMIC),
        7 => Some(&ORDERED),
        _ => None,
    }
}

extern "C" fn mutex_acquire(kind: c_int) {
    let (position, frame) = (stack_pointer(), frame_pointer());
    if_on(|| wait_of(kind)?.timer().map(|timer| host().start_call(timer, position, frame)));
}

extern "C" fn mutex_acquired(kind: c_int) {
    if_on(|| wait_of(kind)?.timer().map(|timer| _ = host().stop(timer)));
}

/// In place of `mutex_acquired`, for a nested lock that the thread holds already.
extern "C" fn nest_lock(endpoint: c_int) {
    if_on(|| LOCK.timer().filter(|_| endpoint == BEGIN).map(|timer| _ = host().stop(timer)));
}
