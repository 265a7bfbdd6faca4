//! Saves the profiles when a signal ends the process, and leaves the signal's effect as it was.
//!
//! A handler may have interrupted the allocator or the profiler, so it writes nothing itself. It wakes the saver thread,
//! which has every signal blocked, and waits for a bounded time:
//!
//! ```text
//! the program's thread                         the saver thread
//!   SIGTERM → handler: note the ending
//!             request a save  ───────────────►   snapshot every thread, write the files
//!             wait up to 0.5 s                   … may need a lock that the program holds
//!   no answer: return, and run on, so that
//!   the lock is released; the signal comes
//!   again every 0.1 s         ◄───────────────   done
//!             restore the default, raise it
//! ```
//!
//! A thread that has crashed cannot run on, so it waits until the save ends or stops making progress.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};
use std::time::Duration;

use super::ending::{self, Ending};
use super::state::{Runtime, holding_stack};
use super::{children, save, save_requests, thread};
use crate::record::own_work;
use crate::services::sampling;
use crate::settings::Settings;
use crate::sys::signal::{self, CRASHES, Delivery, Disposition, Signal};
use crate::sys::thread::{now, sleep};
use crate::sys::{alarm, heap, image, os, stack};

const LAST_SIGNAL: Signal = 64;
const STOPS: [Signal; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGXCPU];

/// Whether this is one of the other signals that end a process. Programs give those meanings of their own, so they are
/// taken only where nobody handles them.
fn is_other_fatal(signal: Signal) -> bool {
    use libc::{SIGCHLD, SIGCONT, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    const NOT_FATAL: [Signal; 8] = [SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH];
    // The C library keeps the numbers in between for itself.
    let exists = (1..=libc::SIGSYS).contains(&signal) || (libc::SIGRTMIN()..=LAST_SIGNAL).contains(&signal);
    exists && signal != SIGKILL && ![&NOT_FATAL[..], &STOPS, &CRASHES].iter().any(|others| others.contains(&signal))
}

/// How long a thread that could go on is held. It may hold a lock that the save needs, such as the allocator's.
const PATIENCE: Duration = Duration::from_millis(500);
/// Launchers kill all ranks as soon as one has died, so each gives the others this long to finish writing.
const LINGER: Duration = Duration::from_secs(1);
const TIME_TO_FAULT_AGAIN: Duration = Duration::from_secs(1);
/// Rust's start-up is not waited for any longer than this, since `main` may be written in another language.
const START_UP: Duration = Duration::from_secs(1);

static OWNER: AtomicU32 = AtomicU32::new(0);
static DUMP_SIGNAL: AtomicI32 = AtomicI32::new(0);
static IS_TRACKING: AtomicBool = AtomicBool::new(false);
static HAS_OWN_STACK: AtomicBool = AtomicBool::new(false);

/// One bit for each crash signal that is left for now to Rust's start-up or to Open MPI. Both install a handler only
/// where they find none.
static POSTPONED: AtomicU32 = AtomicU32::new(0);
static START_UP_ENDS_MS: AtomicU64 = AtomicU64::new(0);
static AWAITS_UNWRAPPED_MPI: AtomicBool = AtomicBool::new(false);
static IS_IN_MPI_INIT: AtomicBool = AtomicBool::new(false);

/// The signal that the process would have died of by now, and when it came.
static STOPPED_BY: AtomicI32 = AtomicI32::new(0);
static STOPPED_AT_MS: AtomicU64 = AtomicU64::new(0);
/// How many crashed threads are waiting for a save.
static CRASHING: AtomicU32 = AtomicU32::new(0);

pub(super) fn install(settings: &Settings, is_in_shared_library: bool) {
    OWNER.store(std::process::id(), SeqCst);
    signal::set_handler(|delivery| thread::keeping_vfork(|| handle(delivery)));
    if let Some(signal) = settings.dump_signal.0 {
        DUMP_SIGNAL.store(signal, SeqCst);
        // The handler that takes samples tells them from requests.
        if signal != alarm::SIGNAL || !sampling::is_on() {
            signal::take(signal, false);
        }
    }
    if !settings.track_signals {
        return;
    }
    HAS_OWN_STACK.store(os::thread_id() == std::process::id() && stack::provide_signal_stack(), SeqCst);
    let is_wanted = |signal| match Disposition::of(signal) {
        Disposition::Default => STOPS.contains(&signal) || is_other_fatal(signal),
        Disposition::Others => STOPS.contains(&signal) || image::preloaded_library_is_loaded() && can_defer(signal),
        Disposition::Ignored | Disposition::Ours => false,
    };
    (1..=LAST_SIGNAL).filter(|&signal| is_wanted(signal)).for_each(|signal| signal::take(signal, false));
    if !is_in_shared_library {
        START_UP_ENDS_MS.store((now() + START_UP).as_millis() as u64, SeqCst);
    }
    AWAITS_UNWRAPPED_MPI.store(image::has_unwrapped_open_mpi(), SeqCst);
    POSTPONED.store(CRASHES.iter().map(|signal| 1 << signal).sum(), SeqCst);
    IS_TRACKING.store(true, SeqCst);
    catch_up();
}

/// Whether our handler stands in front of the program's for this signal, to keep that out of the profiler's work.
fn can_defer(signal: Signal) -> bool {
    let is_the_c_librarys = (libc::SIGSYS + 1..libc::SIGRTMIN()).contains(&signal);
    let is_raised_by_code = CRASHES.contains(&signal) || [libc::SIGTRAP, libc::SIGSYS].contains(&signal);
    !is_the_c_librarys && !is_raised_by_code && signal != alarm::SIGNAL
}

/// To be called on each thread, so that an overflow of its stack is saved and a sample needs no room there.
pub(crate) fn prepare_thread() {
    if is_tracking() || sampling::is_on() {
        stack::provide_signal_stack();
    }
}

pub(crate) fn is_tracking() -> bool {
    IS_TRACKING.load(SeqCst)
}

/// For a child of `fork` that has a runtime of its own.
pub(super) fn adopt() {
    OWNER.store(std::process::id(), SeqCst);
}

/// Saves from where the thread may hold any lock of the program's. True once that is done.
pub(super) fn save_from_handler(patience: Option<Duration>) -> bool {
    holding_stack(|| match save_requests::is_available() || !heap::is_global() {
        true => save_requests::save_within(patience),
        false => save::save(Ending::Dump),
    })
}

/// For a process that can no longer have a thread to save on.
pub(super) fn uninstall() {
    IS_TRACKING.store(false, SeqCst);
    POSTPONED.store(0, SeqCst);
    (1..=LAST_SIGNAL).for_each(|signal| _ = signal::give_back(signal));
}

/// To be called after the program's `sigaction`, with its answer. Hides our handler, and puts it back in front.
pub(crate) fn after_sigaction(signal: Signal, old: &mut libc::sigaction, has_changed: bool) {
    let replaced = Disposition::of_handler(old.sa_sigaction);
    signal::disguise(signal, old);
    if signal == alarm::SIGNAL && sampling::is_on() {
        alarm::after_sigaction(old);
    }
    // A child of `vfork` shares our memory, but not our handlers.
    if !has_changed || std::process::id() != OWNER.load(SeqCst) {
        return;
    }
    signal::with_all_blocked(|| {
        let is_handled = Disposition::of(signal) == Disposition::Others;
        let is_tracked = STOPS.contains(&signal)
            || (if is_handled { can_defer(signal) } else { is_other_fatal(signal) })
            || (CRASHES.contains(&signal) && POSTPONED.load(SeqCst) & 1 << signal == 0);
        // A handler that came unseen may call ours, which must not lead back to it.
        let may_loop = is_handled && replaced == Disposition::Others;
        if !may_loop && (signal == DUMP_SIGNAL.load(SeqCst) || (is_tracked && IS_TRACKING.load(SeqCst))) {
            take_unless_ignored(signal);
        }
    });
}

fn take_unless_ignored(signal: Signal) {
    if Disposition::of(signal) != Disposition::Ignored {
        signal::take(signal, signal == libc::SIGSEGV && HAS_OWN_STACK.load(SeqCst));
    }
}

/// Takes the postponed signals whose turn has come.
pub(crate) fn catch_up() {
    let postponed = POSTPONED.load(SeqCst);
    if postponed == 0 || IS_IN_MPI_INIT.load(SeqCst) {
        return;
    }
    let awaits_mpi = AWAITS_UNWRAPPED_MPI.load(SeqCst) && !os::mpi_was_initialized();
    let awaits_rust = now() < Duration::from_millis(START_UP_ENDS_MS.load(SeqCst));
    for signal in CRASHES.into_iter().filter(|signal| postponed & 1 << signal != 0) {
        let is_wanted = awaits_mpi || (awaits_rust && matches!(signal, libc::SIGSEGV | libc::SIGBUS));
        let must_wait = is_wanted && Disposition::of(signal) == Disposition::Default;
        if !must_wait && POSTPONED.fetch_and(!(1 << signal), SeqCst) & 1 << signal != 0 {
            take_unless_ignored(signal);
        }
    }
}

pub(super) fn any_is_postponed() -> bool {
    POSTPONED.load(SeqCst) != 0
}

/// Lets MPI find no handler where the program has none, so that it installs those that print its backtraces.
pub(crate) fn set_in_mpi_init(is_inside: bool) {
    IS_IN_MPI_INIT.store(is_inside, SeqCst);
    if !is_inside {
        START_UP_ENDS_MS.store(0, SeqCst);
        return catch_up();
    }
    for signal in CRASHES {
        if Disposition::before(signal) == Disposition::Default && signal::give_back(signal) {
            POSTPONED.fetch_or(1 << signal, SeqCst);
        }
    }
}

fn handle(delivery: &Delivery) {
    let signal = delivery.signal;
    if can_defer(signal) && Disposition::before(signal) == Disposition::Others && own_work::defer(delivery) {
        return;
    }
    if std::process::id() != OWNER.load(SeqCst) {
        if is_unhandled(delivery) {
            children::note_end();
        }
        act_as_before(delivery);
    } else if CRASHES.contains(&signal) {
        crash(delivery);
    } else if signal == DUMP_SIGNAL.load(SeqCst) {
        save_requests::request();
        delivery.pass_on();
    } else if STOPS.contains(&signal) || is_other_fatal(signal) && is_unhandled(delivery) {
        stop(delivery);
    } else {
        delivery.pass_on();
    }
}

pub(crate) fn dump_if_asked_by(signal: Signal) {
    if signal == DUMP_SIGNAL.load(SeqCst) && std::process::id() == OWNER.load(SeqCst) {
        save_requests::request();
    }
}

/// Whether only our handler keeps this signal from its default action.
fn is_unhandled(delivery: &Delivery) -> bool {
    // A later handler that passes a fault on expects the default action. One that passes on a request does not.
    Disposition::before(delivery.signal) == Disposition::Default && (delivery.is_direct || delivery.is_fault())
}

fn act_as_before(delivery: &Delivery) {
    if is_unhandled(delivery) { delivery.repeat_by_default() } else { delivery.pass_on() }
}

fn stop(delivery: &Delivery) {
    const RETRY: Duration = Duration::from_millis(100);
    let signal = delivery.signal;
    // A container's first process ignores the signals that it has no handler for.
    if !is_unhandled(delivery) || std::process::id() == 1 {
        ending::note_passed_on(Ending::Signal(signal));
        save_from_handler(Some(PATIENCE));
        return delivery.pass_on();
    }
    let _ = STOPPED_AT_MS.compare_exchange(0, now().as_millis() as u64, SeqCst, SeqCst);
    if STOPPED_BY.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        ending::settle(Ending::Signal(signal));
        if !save_from_handler(Some(PATIENCE)) {
            // The thread goes on, so that it releases its locks, and the signal comes back to see how things stand.
            if signal::send_every(RETRY, signal) {
                return;
            }
            save_from_handler(None);
        }
    } else if !ending::is_saved()
        && !save_from_handler(Some(Duration::ZERO))
        && !save_requests::gives_up(Duration::from_millis(STOPPED_AT_MS.load(SeqCst)))
    {
        return;
    }
    die_if_stopped();
}

/// Ends a process that a signal has stopped, but that ran on while its profiles were written.
pub(super) fn die_if_stopped() {
    if let signal @ 1.. = STOPPED_BY.load(SeqCst)
        && std::process::id() == OWNER.load(SeqCst)
    {
        signal::with_all_blocked(|| {
            if Runtime::get().is_some_and(|runtime| runtime.job_size() != Some(1)) {
                sleep(LINGER);
            }
            signal::die_of(signal);
        });
    }
}

fn crash(delivery: &Delivery) {
    /// Some programs fault on purpose, and often. Only the first fault is saved before their handler has seen it.
    static A_FAULT_WAS_PASSED_ON: AtomicBool = AtomicBool::new(false);
    if save_requests::is_saver_thread() {
        if CRASHING.load(SeqCst) > 0 || heap::has_run_out() {
            // What broke the program has broken the save. The program's own end decides the status and the core dump.
            save_requests::abandon();
        }
        return act_as_before(delivery);
    }
    let is_overflow = delivery.is_stack_overflow();
    let cause = if is_overflow { Ending::StackOverflow } else { Ending::Signal(delivery.signal) };
    if delivery.signal == libc::SIGABRT {
        ending::note_if_panicking();
    }
    if is_unhandled(delivery) {
        ending::settle(cause);
        save_crash();
        // The fault may not come again, as when another thread has mapped its address during the save. Raising the
        // signal now would cost every other crash its address in the core dump, and its line in the kernel's log.
        if delivery.is_direct && delivery.is_fault() {
            let _ = STOPPED_BY.compare_exchange(0, delivery.signal, SeqCst, SeqCst);
            signal::send_every(TIME_TO_FAULT_AGAIN, delivery.signal);
        }
        return delivery.repeat_by_default();
    }
    let saves_first = is_overflow || !delivery.is_fault() || !A_FAULT_WAS_PASSED_ON.load(SeqCst);
    if saves_first {
        ending::note_passed_on(cause);
        save_crash();
        A_FAULT_WAS_PASSED_ON.fetch_or(delivery.is_fault(), SeqCst);
    }
    // Rust reports an overflow and aborts, on a stack that has no room for a second signal.
    let gave_abort_back = is_overflow && signal::give_back(libc::SIGABRT);
    delivery.pass_on();
    if gave_abort_back {
        signal::take(libc::SIGABRT, false);
    }
    if !delivery.is_fault() {
        return;
    }
    match (Disposition::of_program(delivery.signal) == Disposition::Default, saves_first) {
        (true, true) | (false, false) => {}
        (true, false) => {
            ending::settle(cause);
            save_crash();
        }
        (false, true) => {
            ending::note_recovery();
            save_requests::request();
        }
    }
}

fn save_crash() {
    CRASHING.fetch_add(1, SeqCst);
    signal::with_all_blocked(|| save_from_handler(None));
    CRASHING.fetch_sub(1, SeqCst);
}

pub(super) fn a_thread_is_crashing() -> bool {
    CRASHING.load(SeqCst) > 0
}

/// Keeps an exit from overtaking a crash that is held up by its save.
pub(super) fn let_crashes_finish() {
    while a_thread_is_crashing() {
        sleep(PATIENCE);
        if !a_thread_is_crashing() {
            sleep(PATIENCE);
        }
    }
}

/// Whether this thread may be inside a signal handler, where it can neither allocate nor lock.
pub(super) fn may_be_in_handler() -> bool {
    // A handler of these often resets its signal first.
    let is_ending = |signal| STOPS.contains(&signal) || CRASHES.contains(&signal);
    let is_handled = |signal| matches!(Disposition::of(signal), Disposition::Ours | Disposition::Others);
    signal::blocked().any(|signal| is_ending(signal) || is_handled(signal))
}
