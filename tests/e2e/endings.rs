//! However a program ends, it leaves a profile that says how, and it behaves as it does without the profiler.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGSEGV, SIGTERM, SIGUSR2, SIGXCPU};

use crate::support::profile::Profile;
use crate::support::run::{Outcome, Run, Sandbox};

const STEPS: &str = env!("CARGO_BIN_EXE_ending-scenarios");
const ALLOCATOR: &str = env!("CARGO_BIN_EXE_allocator-scenarios");

impl Sandbox {
    /// Steps of `programs/endings`.
    pub fn steps(&self, steps: &str) -> Command {
        let mut command = self.command(STEPS);
        command.args(steps.split(' ')).env("RUST_BACKTRACE", "0").env("TMPDIR", self.path());
        command
    }
}

impl Profile {
    pub fn value(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str)
    }

    pub fn ending(&self) -> &str {
        &self.metadata["rtau Ending"]
    }

    pub fn open_stack(&self) -> String {
        self.value("rtau Open Stack").unwrap_or_default().replace("=&gt;", ">")
    }
}

/// Runs with and without the profiler, and checks that the status and the output are the same.
#[track_caller]
fn unchanged(command: impl Fn(&Sandbox) -> Command) -> (Outcome, Sandbox) {
    let sandbox = Sandbox::new();
    let (plain, profiled) = (command(&Sandbox::new()).env("TAU_PROFILE", "0").run(), command(&sandbox).run());
    // Rust's messages hold the thread's id.
    let visible = |outcome: &Outcome| {
        (outcome.status, outcome.stdout.clone(), outcome.stderr.replace(|c: char| c.is_ascii_digit(), ""))
    };
    assert_eq!(visible(&profiled), visible(&plain), "{:?}", command(&sandbox));
    (profiled, sandbox)
}

#[track_caller]
fn run(steps: &str) -> (Outcome, Profile) {
    let (outcome, sandbox) = unchanged(|sandbox| sandbox.steps(steps));
    (outcome, sandbox.profile(0, 0))
}

#[test]
fn every_fatal_signal_leaves_the_open_timers_and_its_name() {
    let sent = [
        (SIGTERM, "SIGTERM"),
        (SIGINT, "SIGINT"),
        (SIGXCPU, "SIGXCPU"),
        (SIGFPE, "SIGFPE"),
        (SIGILL, "SIGILL"),
        (SIGUSR2, "SIGUSR2"),
    ];
    let sent = sent.map(|(signal, name)| (format!("kill={signal} wait"), signal, name));
    let real = [
        ("abort", SIGABRT, "SIGABRT"),
        ("panic-abort", SIGABRT, "panic"),
        ("double-free", SIGABRT, "SIGABRT"),
        ("segv", SIGSEGV, "SIGSEGV"),
        ("in-thread segv", SIGSEGV, "SIGSEGV"),
        ("segv-in-all-threads", SIGSEGV, "SIGSEGV"),
        ("bus", SIGBUS, "SIGBUS"),
        (&format!("fault-once={SIGFPE}"), SIGFPE, "SIGFPE"),
    ];
    for (steps, signal, name) in sent.into_iter().chain(real.map(|(steps, signal, name)| (steps.into(), signal, name)))
    {
        let (outcome, profile) = run(&format!("timers {steps}"));
        assert_eq!((outcome.status.signal(), profile.ending()), (Some(signal), name), "{steps}");
        assert_eq!(profile.path_calls(), [("outer", 1), ("outer => inner", 1)], "{steps}");
        assert_eq!(profile.open_stack(), "outer > inner", "{steps}");
    }
}

#[test]
fn the_thread_that_failed_is_named() {
    let cases = [
        ("segv", Some("0")),
        ("exit=3", Some("0")),
        ("panic-abort", Some("0")),
        ("in-thread overflow", Some("1")),
        ("in-thread segv", Some("unmeasured")),
        ("panic", None),
        ("kill=15 wait", None),
    ];
    for (steps, thread) in cases {
        assert_eq!(run(&format!("timers {steps}")).1.value("rtau Ending Thread"), thread, "{steps}");
    }
}

#[test]
fn a_signal_with_other_uses_is_taken_only_where_nobody_handles_it() {
    for set_up in ["handle=1 timers", "timers handle-and-chain=1"] {
        let (outcome, profile) = run(&format!("{set_up} kill={SIGHUP} await-handler"));
        assert_eq!(
            (&*outcome.stdout, profile.ending(), profile.value("rtau Handled Signal")),
            ("handled 1\n", "exit", None)
        );
    }
}

#[test]
fn a_stack_overflow_keeps_rusts_message() {
    for (steps, thread, stack) in [("overflow", 0, "outer > inner > recurse"), ("in-thread overflow", 1, "recurse")] {
        let (outcome, sandbox) = unchanged(|sandbox| sandbox.steps(&format!("timers {steps}")));
        assert!(outcome.stderr.contains("has overflowed its stack") && outcome.status.signal() == Some(SIGABRT));
        let profile = sandbox.profile(0, thread);
        assert_eq!((profile.ending(), &*profile.open_stack()), ("stack overflow", stack));
        assert!(profile.flat["recurse"].calls > 1000);
    }
}

#[test]
fn an_exit_records_its_status_and_the_peak_memory() {
    for (steps, ending, status) in
        [("timers", "exit", "0"), ("timers exit=3", "exit", "3"), ("timers panic", "panic", "101")]
    {
        let profile = run(steps).1;
        assert_eq!((profile.ending(), profile.value("rtau Exit Status")), (ending, Some(status)));
        let kilobytes: u64 = profile.metadata["Peak Memory Usage Resident Set Size (VmHWM) (KB)"].parse().unwrap();
        assert!((500..100_000).contains(&kilobytes), "{kilobytes}");
    }
}

#[test]
fn a_programs_own_handler_shuts_it_down_gracefully() {
    let orders = [("handle=15 timers", Some("SIGTERM")), ("timers handle-and-chain=15", Some("SIGTERM"))];
    for (set_up, noticed) in orders.into_iter().chain([("timers handle=15", None)]) {
        let (outcome, profile) = run(&format!("{set_up} kill=15 await-handler"));
        assert_eq!((&*outcome.stdout, outcome.status.code()), ("handled 1\n", Some(0)), "{set_up}");
        assert_eq!((profile.ending(), profile.value("rtau Handled Signal")), ("exit", noticed), "{set_up}");
    }
}

#[test]
fn a_handler_that_never_returns_finds_the_profile_written() {
    for (steps, ending) in
        [("handle-by-exit=15 timers kill=15", "SIGTERM"), ("handle-by-exit=11 timers segv", "SIGSEGV")]
    {
        let (outcome, profile) = run(steps);
        assert_eq!((outcome.status.code(), profile.ending()), (Some(7), ending));
    }
}

#[test]
fn ignored_and_awaited_signals_stay_the_programs_business() {
    for (steps, output) in [("ignore=15 timers kill=15", ""), ("timers sigwait=15", "received 15\n")] {
        let (outcome, profile) = run(steps);
        assert_eq!((&*outcome.stdout, profile.ending(), profile.value("rtau Handled Signal")), (output, "exit", None));
    }
}

#[test]
fn a_program_that_recovers_from_faults_is_not_saved_for_each() {
    for set_up in ["recover timers", "timers recover"] {
        let (outcome, profile) = run(&format!("{set_up} fault-often"));
        assert_eq!((&*outcome.stdout, profile.ending()), ("recovered 1000\n", "exit"));
    }
    let saves = Sandbox::new().steps("recover timers fault-often").env("TAU_VERBOSE", "1").run();
    assert!(saves.stderr.matches("wrote the profiles").count() <= 3, "{saves:?}");
    assert_eq!(run("recover timers fault-often segv").1.ending(), "SIGSEGV");
}

#[test]
fn system_calls_are_restarted_or_not_as_the_program_chose() {
    assert_eq!(run("handle=15 timers interrupted-read=15").0.stdout, "read Err(Interrupted)\n");
    let sandbox = Sandbox::new();
    let mut dumping = sandbox.steps(&format!("timers interrupted-read={SIGUSR2}"));
    assert_eq!(dumping.env("RTAU_DUMP_SIGNAL", "USR2").run_cleanly().stdout, "read Ok(1)\n");
}

#[test]
fn a_forked_child_ends_as_it_would_have_and_writes_nothing() {
    for steps in ["timers", "timers dump", "kill=15 wait", "segv", "abort", &format!("kill={SIGUSR2} wait")] {
        let (_, sandbox) = unchanged(|sandbox| {
            let mut command = sandbox.steps(&format!("timers in-child {steps}"));
            command.env("RTAU_DUMP_SIGNAL", "USR2");
            command
        });
        assert_eq!(sandbox.files(), ["profile.0.0.0"]);
        assert_eq!(sandbox.profile(0, 0).path_calls(), [("outer", 1), ("outer => inner", 1)]);
    }
}

#[test]
fn neither_does_a_child_that_ran_no_fork_handlers_write() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.steps("timers in-bare-child exit=3").env("TAU_VERBOSE", "1").run();
    assert_eq!(outcome.stdout, "child: exit status: 3\n");
    assert_eq!(outcome.stderr.matches("wrote the profiles").count(), 1, "{outcome:?}");
}

#[test]
fn nothing_is_installed_without_a_timer_or_with_signals_off() {
    let untouched = format!("1 thread(s), handlers for [{SIGBUS}, {SIGSEGV}]\n");
    let sandbox = Sandbox::new();
    let mut silent = sandbox.steps("dump describe-process");
    assert_eq!(silent.env("RTAU_SNAPSHOT_INTERVAL", "1").run_cleanly().stdout, untouched);
    let off = sandbox.steps("timers describe-process kill=15 wait").env("TAU_TRACK_SIGNALS", "0").run();
    assert_eq!((off.stdout, off.status.signal(), sandbox.files().len()), (untouched, Some(SIGTERM), 0));
    assert!(sandbox.steps("timers describe-process").run_cleanly().stdout.starts_with("3 thread(s)"));
}

#[test]
fn the_saver_thread_keeps_no_process_alive() {
    let sandbox = Sandbox::new();
    sandbox.command(env!("CARGO_BIN_EXE_last-thread")).run_cleanly();
    assert_eq!(sandbox.profile(0, 1).path_calls(), [("last work", 1)]);
}

#[test]
fn misused_guards_get_one_warning_and_later_counts_are_right() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.steps("misuse").run();
    assert!(outcome.status.success() && outcome.warnings().len() == 1, "{outcome:?}");
    let main = sandbox.profile(0, 0);
    assert_eq!(main.path_calls(), [("first", 3), ("first => second", 3), ("later", 3)]);
    assert_eq!(main.value("rtau Note: Timers out of order"), Some(outcome.warnings()[0]));
    assert_eq!(sandbox.profile(0, 1).path_calls(), [("forgotten", 1), ("forgotten => destructor", 1)]);
}

fn in_allocator(sandbox: &Sandbox, scenario: &str) -> Command {
    let mut command = sandbox.command(ALLOCATOR);
    command.arg(scenario);
    command
}

#[test]
fn a_profiled_allocator_that_holds_its_lock_is_counted_exactly() {
    let sandbox = unchanged(|sandbox| in_allocator(sandbox, "threads")).1;
    assert_eq!(sandbox.files().len(), 2);
    for profile in [sandbox.profile(0, 0), sandbox.profile(0, 1)] {
        assert_eq!(["ten blocks => alloc", "ten blocks => dealloc"].map(|path| profile.paths[path].calls), [10, 10]);
    }
    let outcome = in_allocator(&sandbox, "misuse").run();
    assert!(outcome.status.success() && outcome.warnings().len() == 1, "{outcome:?}");
}

#[test]
fn timers_before_rusts_start_up_keep_its_overflow_message() {
    let (outcome, sandbox) = unchanged(|sandbox| in_allocator(sandbox, "overflow"));
    assert!(outcome.stderr.contains("has overflowed its stack"));
    assert_eq!(sandbox.profile(0, 0).ending(), "stack overflow");
}

#[test]
fn a_stop_inside_the_allocator_still_leaves_a_profile() {
    let (outcome, sandbox) = unchanged(|sandbox| in_allocator(sandbox, "stop"));
    assert_eq!((outcome.status.signal(), sandbox.profile(0, 0).ending()), (Some(SIGTERM), "SIGTERM"));
}

#[test]
fn an_exit_from_any_handler_is_saved_without_allocating_on_that_thread() {
    let sandbox = Sandbox::new();
    assert_eq!(in_allocator(&sandbox, "alarm").run().status.code(), Some(5));
    assert_eq!(sandbox.profile(0, 0).value("rtau Exit Status"), Some("5"));
}

#[test]
fn a_crash_inside_the_allocator_is_no_hang() {
    let outcome = in_allocator(&Sandbox::new(), "crash").run();
    assert_eq!(outcome.status.signal(), Some(SIGABRT));
    assert!(matches!(outcome.warnings()[..], [warning] if warning.starts_with("gave up saving")), "{outcome:?}");
}

#[test]
fn a_kill_leaves_the_latest_save() {
    let cases = [
        ("dump", ("TAU_VERBOSE", "0"), "dump"),
        ("await-saves=2", ("RTAU_SNAPSHOT_INTERVAL", "0.02"), "periodic"),
        (&format!("kill={SIGUSR2} await-file"), ("RTAU_DUMP_SIGNAL", "usr2"), "dump"),
    ];
    for (steps, (setting, value), ending) in cases {
        let sandbox = Sandbox::new();
        let outcome = sandbox.steps(&format!("timers {steps} kill={SIGKILL}")).env(setting, value).run();
        let profile = sandbox.profile(0, 0);
        assert_eq!((profile.ending(), &*profile.open_stack()), (ending, "outer > inner"));
        assert!(!outcome.status.success() && outcome.warnings().is_empty(), "{outcome:?}");
    }
}
