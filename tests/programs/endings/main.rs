//! Programs that end badly, or that have their own ideas about signals. The arguments are steps, taken in turn.
#![allow(unsafe_code)]

mod crashes;
mod handlers;
mod saves;

use std::time::Duration;

fn main() {
    os::forbid_core_dumps();
    take_steps(&std::env::args().skip(1).collect::<Vec<_>>());
}

fn take_steps(steps: &[String]) {
    let [step, rest @ ..] = steps else { return };
    let (name, number) = step.split_once('=').map_or((&**step, 0), |(name, number)| (name, number.parse().unwrap()));
    match name {
        "timers" => {
            rtau::scope!("outer");
            rtau::scope!("inner");
            return take_steps(rest);
        }
        "in-thread" => return std::thread::scope(|scope| _ = scope.spawn(|| take_steps(rest))),
        "in-child" => return println!("child: {}", os::in_child(false, || take_steps(rest))),
        "in-bare-child" => return println!("child: {}", os::in_child(true, || take_steps(rest))),
        "new-timers" => (0..number).for_each(|index| rtau::start(format!("new {index}")).stop()),
        "kill" => os::kill(number),
        "exit" => std::process::exit(number),
        "wait" => wait_for_ever(),
        "dump" => rtau::dump(),
        "panic" => panic!("as planned"),
        "panic-abort" => crashes::panic_without_unwinding(),
        "abort" => std::process::abort(),
        "segv" => crashes::write_to_nowhere(),
        "segv-in-all-threads" => crashes::in_many_threads(),
        "bus" => crashes::read_past_a_file(),
        "fault-once" => crashes::report_a_fault(number),
        "overflow" => crashes::overflow_the_stack(),
        "double-free" => crashes::free_twice(),
        "ignore" => handlers::ignore(number),
        "handle" => handlers::count(number, false),
        "handle-and-chain" => handlers::count(number, true),
        "handle-by-exit" => handlers::exit_at_once(number),
        "await-handler" => handlers::await_one(),
        "sigwait" => handlers::wait_synchronously(number),
        "recover" => handlers::recover_from_faults(),
        "fault-often" => handlers::fault_often(),
        "interrupted-read" => handlers::read_through_signals(number),
        "describe-process" => handlers::describe_process(),
        "stress" => saves::stress(),
        "ended-and-blocked-threads" => saves::ended_and_blocked_threads(),
        "await-saves" => saves::await_saves(number),
        "await-file" => wait_until(|| std::fs::exists("profile.0.0.0").unwrap()),
        "occupy-name" => saves::occupy_name(),
        "free-name" => std::fs::remove_file("out/.rtau-runs").unwrap(),
        "limit-file-size" => os::limit(libc::RLIMIT_FSIZE as _, 10),
        "remove-directory" => std::fs::remove_dir_all("out").unwrap(),
        "block-directory" => std::fs::write("out", "").unwrap(),
        "misuse" => saves::misuse_guards(),
        other => panic!("there is no step {other}"),
    }
    take_steps(rest);
}

fn wait_for_ever() -> ! {
    loop {
        std::thread::sleep(Duration::from_secs(1));
    }
}

fn wait_until(is_done: impl Fn() -> bool) {
    while !is_done() {
        std::thread::sleep(Duration::from_millis(5));
    }
}

mod os {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    pub fn forbid_core_dumps() {
        limit(libc::RLIMIT_CORE as _, 0);
    }

    pub fn limit(resource: u32, value: u64) {
        // SAFETY: the limit is a valid local.
        assert_eq!(unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: value, rlim_max: value }) }, 0);
    }

    pub fn kill(signal: i32) {
        // SAFETY: this only signals the process itself.
        unsafe { libc::kill(libc::getpid(), signal) };
    }

    /// A bare child is one of `_Fork`, which runs no fork handlers.
    pub fn in_child(is_bare: bool, act: impl FnOnce()) -> ExitStatus {
        let mut status = 0;
        // SAFETY: the program has one thread of its own, the profiler's holds no lock between saves, and `status` is
        // writable.
        unsafe {
            match if is_bare { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as _ } else { libc::fork() } {
                0 => {
                    act();
                    std::process::exit(0)
                }
                child => libc::waitpid(child, &mut status, 0),
            }
        };
        ExitStatus::from_raw(status)
    }
}
