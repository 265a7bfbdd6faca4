//! The start and the end of a process under `rtau run`.
//!
//! Recording starts at `main`. Only then is it known whether the program has a runtime of its own.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use rtau::__private::preload::{self, Run};

use crate::loader::hidden;
use crate::{
    annotations, children, exits, io, jumps, masks, mpi, openmp, runtime, signals, starters, streams, threads, weak,
    written,
};

type Main = unsafe extern "C-unwind" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
type Word = *mut c_void;

static MAIN: OnceLock<Main> = OnceLock::new();
static HAS_REACHED_MAIN: AtomicBool = AtomicBool::new(false);
static IS_STARTER: AtomicBool = AtomicBool::new(false);
/// The id of the process that says at its end if the run found nothing to record. Forked children have another.
static REPORTER: AtomicU32 = AtomicU32::new(0);

/// Whether the time for recording has come. A program that was linked with the library need not wait for `main`.
pub fn may_record() -> bool {
    HAS_REACHED_MAIN.load(Relaxed) || !Run::is_on()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn __libc_start_main(
    main: Main,
    a: c_int,
    b: Word,
    c: Word,
    d: Word,
    e: Word,
    f: Word,
) -> c_int {
    const CANNOT_RUN: c_int = 126;
    MAIN.get_or_init(|| main);
    // SAFETY: this is glibc's signature, and the arguments are the caller's.
    unsafe {
        let start = hidden!(
            "__libc_start_main",
            unsafe extern "C-unwind" fn(Main, c_int, Word, Word, Word, Word, Word) -> c_int
        );
        start.map_or(CANNOT_RUN, |start| start(our_main, a, b, c, d, e, f))
    }
}

unsafe extern "C-unwind" fn our_main(count: c_int, arguments: *mut *mut c_char, variables: *mut *mut c_char) -> c_int {
    let _ = runtime::keeping_errno(|| std::panic::catch_unwind(begin));
    HAS_REACHED_MAIN.store(true, Relaxed);
    // SAFETY: this is the program's `main`, with its arguments.
    unsafe { MAIN.wait()(count, arguments, variables) }
}

fn begin() {
    let host = runtime::host();
    signals::prepare();
    masks::prepare();
    exits::prepare();
    children::prepare();
    io::prepare();
    streams::route(false);
    jumps::prepare();
    threads::prepare();
    weak::clear_missing_functions();
    let Some(run) = Run::join().filter(|_| Run::is_wanted()) else { return };
    let is_starter = starters::is_this_program();
    IS_STARTER.store(is_starter, Relaxed);
    preload::stand_by();
    if run.is_launched && !runtime::program_has_its_own() && (is_starter || !(run.times_io || run.samples)) {
        REPORTER.store(std::process::id(), Relaxed);
    }
    if is_starter {
        if run.is_launched {
            Run::announce();
        }
        return;
    }
    annotations::kokkos::settle_variables();
    let has_mpi = mpi::prepare();
    if run.is_launched || has_mpi || run.samples || run.times_io {
        host.uncharged(|| ());
    }
    openmp::turn_on();
    if run.times_io {
        io::turn_on();
        streams::route(true);
    } else if run.samples {
        written::turn_on();
    }
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = explain_empty_run;

/// For `_exit`, which other programs may call in a signal handler.
pub fn explain_if_starter() {
    if IS_STARTER.load(Relaxed) {
        explain_empty_run();
    }
}

extern "C" fn explain_empty_run() {
    const CAUSE: &str = "no MPI call, instrumented function or timer was seen";
    const ADVICE: &str =
        "a statically linked program or MPI cannot be seen; `rtau help run` lists what can be recorded";
    if REPORTER.compare_exchange(std::process::id(), 0, Relaxed, Relaxed).is_err() || mpi::was_seen() {
        return;
    }
    match (Run::has_program_and_files(), IS_STARTER.load(Relaxed)) {
        (Some((false, false)), true) => {
            preload::say_for_job(&format!("no profile was written: {CAUSE}, and no work to sample ({ADVICE})"));
        }
        (Some((false, _)), false) => {
            preload::say_for_job(&format!("the profile has only the program's totals: {CAUSE} ({ADVICE})"));
        }
        _ => {}
    }
}
