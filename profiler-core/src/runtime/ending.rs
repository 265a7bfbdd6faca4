//! Why a profile is written, and which of several causes it names. Recording one is async-signal-safe.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};
use std::time::Duration;

use rtau_writer::{endings, keys};

use super::state::Runtime;
use crate::settings::triggers;
use crate::settings::warnings::Metadata;
use crate::sys::os;
use crate::sys::signal::{CRASHES, Signal};
use crate::sys::thread::now;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Periodic,
    Dump,
    Finalize,
    Exit,
    Exec,
    Daemon,
    Panic,
    MpiAbort,
    StackOverflow,
    Signal(Signal),
}

impl Ending {
    const PLAIN: [Self; 9] = [
        Self::Periodic,
        Self::Dump,
        Self::Finalize,
        Self::Exit,
        Self::Exec,
        Self::Daemon,
        Self::Panic,
        Self::MpiAbort,
        Self::StackOverflow,
    ];

    pub(crate) fn name(self) -> String {
        let name = match self {
            Self::Periodic => endings::PERIODIC,
            Self::Dump => endings::DUMP,
            Self::Finalize => endings::FINALIZE,
            Self::Exit => endings::EXIT,
            Self::Exec => endings::EXEC,
            Self::Daemon => endings::DAEMON,
            Self::Panic => endings::PANIC,
            Self::MpiAbort => endings::MPI_ABORT,
            Self::StackOverflow => endings::STACK_OVERFLOW,
            Self::Signal(signal) if signal > libc::SIGSYS => return format!("signal {signal}"),
            Self::Signal(signal) => return triggers::name(signal),
        };
        name.to_owned()
    }

    fn is_crash(self) -> bool {
        match self {
            Self::Signal(signal) => CRASHES.contains(&signal),
            other => other == Self::StackOverflow,
        }
    }
}

/// An atomic `Option<Ending>`. Signals are positive, and the other endings count down from -1.
struct Slot(AtomicI32);

impl Slot {
    const fn empty() -> Self {
        Self(AtomicI32::new(0))
    }

    fn code(ending: Option<Ending>) -> i32 {
        match ending {
            Some(Ending::Signal(signal)) => signal,
            _ => Ending::PLAIN.iter().position(|&plain| Some(plain) == ending).map_or(0, |index| !(index as i32)),
        }
    }

    fn get(&self) -> Option<Ending> {
        match self.0.load(SeqCst) {
            0 => None,
            signal @ 1.. => Some(Ending::Signal(signal)),
            code => Ending::PLAIN.get(!code as usize).copied(),
        }
    }

    fn set(&self, ending: Option<Ending>) {
        self.0.store(Self::code(ending), SeqCst);
    }

    fn set_if_empty(&self, ending: Ending) -> bool {
        self.0.compare_exchange(0, Self::code(Some(ending)), SeqCst, SeqCst).is_ok()
    }
}

/// A process that outlives a signal by this long has got over it.
const RECOVERY: Duration = Duration::from_secs(10);
/// The exit status of a Rust program whose main thread panicked.
const PANIC_STATUS: i32 = 101;

/// The first cause after which the process cannot go on. What follows is only its consequence.
static FINAL: Slot = Slot::empty();
/// The latest signal that went on to a handler of the program, which may or may not end the process.
static PASSED_ON: Slot = Slot::empty();
static PASSED_ON_AT_MS: AtomicU64 = AtomicU64::new(0);
/// Why a thread is waiting for the saver, if that is no signal.
static OCCASION: Slot = Slot::empty();
/// The latest of those that asked the program to stop.
static HANDLED: Slot = Slot::empty();
/// The kernel's id of the thread that met the final cause, or else the latest crash that was passed on.
static ENDING_THREAD: AtomicU32 = AtomicU32::new(0);
/// Set once the save that names the final ending is done. Nothing replaces that.
static IS_SAVED: AtomicBool = AtomicBool::new(false);
static PANICKED: AtomicBool = AtomicBool::new(false);
static EXIT_STATUS: AtomicI32 = AtomicI32::new(-1);

/// Records that the process is ending. The next save is the last.
pub(crate) fn settle(ending: Ending) {
    // Many handlers of crashes end with `abort()`, or by raising their signal again.
    let crash = recently_passed_on().filter(|&earlier| match ending {
        Ending::Signal(libc::SIGABRT) => earlier.is_crash(),
        Ending::Signal(libc::SIGSEGV) => earlier == Ending::StackOverflow,
        _ => false,
    });
    if FINAL.set_if_empty(crash.unwrap_or(ending)) {
        ENDING_THREAD.store(os::thread_id(), SeqCst);
    }
}

/// The same for `_exit`, which is how other handlers of crashes end.
pub(super) fn settle_on_status(status: i32) {
    if !is_settled() {
        note_exit_status(status, std::ptr::null_mut());
        settle(recently_passed_on().filter(|earlier| earlier.is_crash() && status != 0).unwrap_or(Ending::Exit));
    }
}

pub(super) fn is_settled() -> bool {
    FINAL.get().is_some()
}

pub(super) fn is_saved() -> bool {
    IS_SAVED.load(SeqCst)
}

pub(super) fn note_saved() {
    IS_SAVED.store(true, SeqCst);
}

/// A panic may end in `MPI_Finalize`, an exit, an abort or the launcher's signal, and explains them all.
pub(crate) fn note_if_panicking() {
    PANICKED.fetch_or(std::thread::panicking(), SeqCst);
}

pub(super) fn note_passed_on(ending: Ending) {
    if ending == Ending::Signal(libc::SIGABRT) && recently_passed_on().is_some_and(Ending::is_crash) {
        return;
    }
    PASSED_ON_AT_MS.store(now().as_millis() as u64, SeqCst);
    PASSED_ON.set(Some(ending));
    if !ending.is_crash() {
        HANDLED.set(Some(ending));
    } else if !is_settled() {
        ENDING_THREAD.store(os::thread_id(), SeqCst);
    }
}

/// Any save that `work` waits for names this ending.
pub(super) fn on_occasion(ending: Ending, work: impl FnOnce()) {
    OCCASION.set(Some(ending));
    work();
    OCCASION.set(None);
}

pub(super) fn note_recovery() {
    PASSED_ON.set(None);
}

fn recently_passed_on() -> Option<Ending> {
    PASSED_ON.get().filter(|_| now() < Duration::from_millis(PASSED_ON_AT_MS.load(SeqCst)) + RECOVERY)
}

pub(super) extern "C" fn note_exit_status(status: i32, _: *mut c_void) {
    EXIT_STATUS.store(status & 0xff, SeqCst);
}

/// Whether the program has exited with a status other than 0.
pub(super) fn exit_has_failed() -> bool {
    EXIT_STATUS.load(SeqCst) > 0
}

pub(super) fn is_normal() -> bool {
    most_telling(Ending::Dump) == Ending::Exit && !exit_has_failed()
}

/// What a save that `occasion` has caused gives as its ending.
pub(super) fn most_telling(occasion: Ending) -> Ending {
    match FINAL.get() {
        _ if PANICKED.load(SeqCst) => Ending::Panic,
        Some(Ending::Exit) if EXIT_STATUS.load(SeqCst) == PANIC_STATUS => Ending::Panic,
        Some(ending) => ending,
        None => OCCASION.get().or_else(recently_passed_on).unwrap_or(occasion),
    }
}

/// What there is to say besides the ending's name.
pub(super) fn details() -> Metadata {
    let status = Some(EXIT_STATUS.load(SeqCst)).filter(|&status| status >= 0 && FINAL.get() == Some(Ending::Exit));
    let entries = [
        (keys::EXIT_STATUS, status.map(|status| status.to_string())),
        (keys::ENDING_THREAD, failed_in_place(status).then(ending_thread)),
        (keys::HANDLED_SIGNAL, HANDLED.get().map(Ending::name)),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// Whether one thread's open timers say where the program failed. A panic that unwinds has closed them.
fn failed_in_place(status: Option<i32>) -> bool {
    match FINAL.get().or_else(recently_passed_on) {
        Some(cause) if cause.is_crash() => true,
        _ if most_telling(Ending::Dump) == Ending::Panic => false,
        cause => cause == Some(Ending::MpiAbort) || status.is_some_and(|status| status != 0),
    }
}

fn ending_thread() -> String {
    let id = u64::from(ENDING_THREAD.load(SeqCst));
    let thread = Runtime::get().and_then(|runtime| runtime.threads.iter().find(|thread| thread.kernel_id.get() == id));
    thread.map_or_else(|| keys::UNMEASURED_THREAD.to_owned(), |thread| thread.number.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_holds_any_ending_and_the_first_can_win() {
        let slot = Slot::empty();
        for ending in Ending::PLAIN.into_iter().chain([Ending::Signal(1), Ending::Signal(64)]) {
            slot.set(None);
            assert_eq!(slot.get(), None);
            slot.set_if_empty(ending);
            slot.set_if_empty(Ending::Dump);
            assert_eq!(slot.get(), Some(ending));
        }
    }
}
