//! Stands in for the functions of GCC's runtime that start a team, wait, or make a task.
//!
//! All their arguments are integers or pointers, so one wrapper passes on those of a whole family as words. The words
//! beyond a function's own are whatever the caller's registers and stack hold.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::transmute;
use std::ptr;

use rtau::__private::preload::{self, Handle, Team, frame_pointer, stack_pointer};

use super::runtimes::Runtime;
use super::thunks::{self, thunks};
use super::timers::{ATOMIC, CRITICAL, Construct, LOCK, ORDERED, TASKWAIT, Wait};
use crate::runtime::{keeping_errno, settled_host as host};
use crate::stubs::{Call, Slot, stub};

type Word = usize;
type Body = unsafe extern "C-unwind" fn(Word);
type OfTwo = unsafe extern "C-unwind" fn(Word, Word) -> Word;
type OfEleven = unsafe extern "C-unwind" fn(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word) -> Word;

thread_local! {
    /// What the stub that is being passed has found: the real function and its runtime.
    static CALLED: Cell<(Word, Option<&'static Runtime>)> = const { Cell::new((0, None)) };
    /// The runtime that has called the outlined function which runs now.
    static CURRENT: Cell<Option<&'static Runtime>> = const { Cell::new(None) };
}

/// Each row has what tells the caller, the wrapper, and the functions that it stands in for.
macro_rules! stubs {
    ($($caller:ident => $wrapper:expr, $($name:literal)+;)*) => {
        static SLOTS: &[&Slot] = &[$($(stub!(|slot, call| route(slot, $caller(call), $wrapper as *const ()); $name),)+)*];
    };
}

stubs! {
    body => parallel, "GOMP_parallel" "GOMP_parallel_reductions" "GOMP_parallel_sections" "GOMP_parallel_loop_static"
        "GOMP_parallel_loop_dynamic" "GOMP_parallel_loop_guided" "GOMP_parallel_loop_runtime"
        "GOMP_parallel_loop_nonmonotonic_dynamic" "GOMP_parallel_loop_nonmonotonic_guided"
        "GOMP_parallel_loop_nonmonotonic_runtime" "GOMP_parallel_loop_maybe_nonmonotonic_runtime";
    body => task, "GOMP_task";
    body => taskloop, "GOMP_taskloop" "GOMP_taskloop_ull";
    site => barrier, "GOMP_barrier" "GOMP_barrier_cancel" "GOMP_loop_end" "GOMP_loop_end_cancel" "GOMP_sections_end"
        "GOMP_sections_end_cancel" "GOMP_single_copy_start" "GOMP_single_copy_end";
    site => taskwait, "GOMP_taskwait" "GOMP_taskwait_depend" "GOMP_taskgroup_end";
    site => critical, "GOMP_critical_start" "GOMP_critical_name_start";
    site => atomic, "GOMP_atomic_start";
    site => ordered, "GOMP_ordered_start";
    site => lock, "omp_set_lock" "omp_set_lock_" "omp_set_nest_lock" "omp_set_nest_lock_";
    site => test_lock, "omp_test_lock" "omp_test_lock_" "omp_test_nest_lock" "omp_test_nest_lock_";
}

/// The return address is of no use where a function ends by jumping to the runtime.
fn body(call: Call) -> usize {
    call.first_argument.addr()
}

fn site(call: Call) -> usize {
    call.return_address
}

fn route(slot: &'static Slot, caller: usize, wrapper: *const ()) -> *mut c_void {
    /// As from the loader.
    const NO_SUCH_SYMBOL: i32 = 127;
    let is_after_jump = caller.wrapping_sub((call_body as *const ()).addr()) < CALL_BODY_BYTES;
    let runtime = if is_after_jump { CURRENT.get() } else { Runtime::of(caller, slot.name, CURRENT.get(), SLOTS) };
    let Some((runtime, real)) = runtime.and_then(|runtime| Some((runtime, runtime.function(slot)?))) else {
        preload::say(format_args!(
            "the program calls {}, which none of its libraries has",
            slot.name.to_string_lossy()
        ));
        preload::exit_at_once(NO_SUCH_SYMBOL);
    };
    CALLED.set((real, Some(runtime)));
    let is_wrapped = super::is_on() && runtime.has_ompt == slot.name.to_bytes().starts_with(b"omp_test_");
    if is_wrapped { wrapper.cast_mut().cast() } else { ptr::with_exposed_provenance_mut(real) }
}

const CALL_BODY_BYTES: usize = 32;

/// Calls an outlined function from a known address, to which a call at its very end returns.
#[unsafe(naked)]
unsafe extern "C-unwind" fn call_body(data: Word, body: Word) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rax",
        ".cfi_adjust_cfa_offset 8",
        "call rsi",
        "pop rax",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        ".fill 32, 1, 0xcc",
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
        "blr x1",
        "ldp x29, x30, [sp], #16",
        "ret",
        ".cfi_endproc",
        ".fill 32, 1, 0",
    );
}

/// # Safety
/// The runtime must have been asked to call `body` with `data`.
unsafe fn run(runtime: Option<&'static Runtime>, body: Word, data: Word) {
    let outer = CURRENT.replace(runtime);
    // SAFETY: the caller's promise.
    unsafe { call_body(data, body) };
    CURRENT.set(outer);
}

/// What a team's threads get in place of the outlined function's data.
#[repr(C)]
struct Share {
    /// `GOMP_parallel_reductions` reads the first word of the data.
    reductions: Word,
    body: Word,
    data: Word,
    runtime: Option<&'static Runtime>,
    team: Handle<Team>,
}

#[allow(clippy::too_many_arguments, reason = "the longest of the family has as many")]
unsafe extern "C-unwind" fn parallel(
    body: Word,
    data: Word,
    a: Word,
    b: Word,
    c: Word,
    d: Word,
    e: Word,
    f: Word,
) -> Word {
    let (real, runtime) = CALLED.get();
    let has_reductions = runtime.and_then(|it| it.function(SLOTS[1])) == Some(real);
    let (position, frame) = (stack_pointer(), frame_pointer());
    let team = keeping_errno(|| host().fork_team(Construct::Region.timer_of_body(body)?, position, frame));
    // SAFETY: these are the caller's arguments, or a share that outlives the team and a function that takes one.
    unsafe {
        let real = transmute::<Word, OfEleven>(real);
        let Some(team) = team else { return real(body, data, a, b, c, d, e, f, 0, 0, 0) };
        let reductions = if has_reductions { ptr::with_exposed_provenance::<Word>(data).read() } else { 0 };
        let share = Share { reductions, body, data, runtime, team };
        let result = real(work as Body as Word, (&raw const share).expose_provenance(), a, b, c, d, e, f, 0, 0, 0);
        keeping_errno(|| host().join_team(team));
        result
    }
}

unsafe extern "C-unwind" fn work(share: Word) {
    // SAFETY: `parallel` passes a share, and waits for this.
    unsafe {
        let &Share { body, data, runtime, team, .. } = &*ptr::with_exposed_provenance(share);
        let size = runtime.and_then(|it| it.team_size).map_or(0, |size| size());
        keeping_errno(|| host().take_part(team, size));
        run(runtime, body, data);
    }
    keeping_errno(|| host().begin_barrier());
}

thunks!(task_thunks => run_task);

unsafe extern "C-unwind" fn run_task(data: Word, thunk: usize) {
    let body = thunks::body_of((task_thunks as *const ()).addr(), thunk);
    let timer = Construct::Task.timer_of_body(body).inspect(|&timer| keeping_errno(|| host().start(timer, 0_usize)));
    // SAFETY: the runtime was given the thunk in place of this function.
    unsafe { run(Runtime::of(body, c"GOMP_task", CURRENT.get(), SLOTS), body, data) };
    timer.map(|timer| keeping_errno(|| host().stop(timer)));
}

#[allow(clippy::too_many_arguments, reason = "the longest of the family has as many")]
unsafe extern "C-unwind" fn task(
    body: Word,
    a: Word,
    b: Word,
    c: Word,
    d: Word,
    e: Word,
    f: Word,
    g: Word,
    h: Word,
    i: Word,
    j: Word,
) -> Word {
    let (real, _) = CALLED.get();
    let thunk = thunks::of_body((task_thunks as *const ()).addr(), body).unwrap_or_else(|| {
        host().note("OpenMP tasks", "there are too many kinds to time all, so some count as the waits that ran them");
        body
    });
    // SAFETY: these are the caller's arguments, and a function that calls its own.
    unsafe { transmute::<Word, OfEleven>(real)(thunk, a, b, c, d, e, f, g, h, i, j) }
}

/// It waits for its tasks by a call that no stub sees.
#[allow(clippy::too_many_arguments, reason = "it has as many")]
unsafe extern "C-unwind" fn taskloop(
    body: Word,
    a: Word,
    b: Word,
    c: Word,
    d: Word,
    e: Word,
    f: Word,
    g: Word,
    h: Word,
    i: Word,
    j: Word,
) -> Word {
    let timer = TASKWAIT.timer().inspect(|&timer| keeping_errno(|| host().start(timer, 0_usize)));
    // SAFETY: these are the caller's arguments.
    let result = unsafe { task(body, a, b, c, d, e, f, g, h, i, j) };
    timer.map(|timer| keeping_errno(|| host().stop(timer)));
    result
}

/// # Safety
/// The arguments must be those of the stub that was passed last.
#[inline(always)]
unsafe fn between(start: impl FnOnce(), stop: impl FnOnce(), a: Word, b: Word) -> Word {
    let (real, _) = CALLED.get();
    keeping_errno(start);
    // SAFETY: the caller's promise.
    let result = unsafe { transmute::<Word, OfTwo>(real)(a, b) };
    keeping_errno(stop);
    result
}

fn stop(wait: &'static Wait) {
    wait.timer().map(|timer| host().stop(timer));
}

unsafe extern "C-unwind" fn barrier(a: Word, b: Word) -> Word {
    // SAFETY: these are the caller's arguments.
    unsafe { between(|| host().begin_barrier(), || host().end_barrier(), a, b) }
}

/// Tasks run within it and recurse, so it goes without a stack.
unsafe extern "C-unwind" fn taskwait(a: Word, b: Word) -> Word {
    // SAFETY: these are the caller's arguments.
    unsafe { between(|| _ = TASKWAIT.timer().map(|timer| host().start(timer, 0_usize)), || stop(&TASKWAIT), a, b) }
}

/// Before release 17, LLVM's runtime reports a test as the start of a wait, and no end if the test fails.
unsafe extern "C-unwind" fn test_lock(a: Word, b: Word) -> Word {
    // SAFETY: these are the caller's arguments.
    unsafe { between(|| (), || stop(&LOCK), a, b) }
}

macro_rules! exclusions {
    ($($name:ident: $wait:ident,)*) => {$(
        unsafe extern "C-unwind" fn $name(a: Word, b: Word) -> Word {
            let (position, frame) = (stack_pointer(), frame_pointer());
            let start = || _ = $wait.timer().map(|timer| host().start_call(timer, position, frame));
            // SAFETY: these are the caller's arguments.
            unsafe { between(start, || stop(&$wait), a, b) }
        }
    )*};
}

exclusions! { critical: CRITICAL, atomic: ATOMIC, ordered: ORDERED, lock: LOCK, }
