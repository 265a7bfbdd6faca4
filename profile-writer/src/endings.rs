//! The values of [`keys::ENDING`](crate::keys::ENDING). A signal stands there by its name, such as `SIGTERM`.

/// The program returned from `main` or called `exit`.
pub const EXIT: &str = "exit";
/// The program was about to replace itself with another.
pub const EXEC: &str = "exec";
/// The program called `daemon`, whose child is a run of its own.
pub const DAEMON: &str = "daemon";
/// The endings of a program that has done all that it meant to.
pub const NORMAL: [&str; 4] = [EXIT, FINALIZE, EXEC, DAEMON];
/// The program entered `MPI_Finalize`, and has not written its profile since.
pub const FINALIZE: &str = "MPI_Finalize";
/// The program called `MPI_Abort`.
pub const MPI_ABORT: &str = "MPI_Abort";
/// A panic ended the program.
pub const PANIC: &str = "panic";
/// A thread ran out of stack.
pub const STACK_OVERFLOW: &str = "stack overflow";
/// The program was running, and its interval had passed.
pub const PERIODIC: &str = "periodic";
/// The program was running, and a save was asked for.
pub const DUMP: &str = "dump";
/// The signals that ask a program to stop, as opposed to those of a crash.
pub const STOPS: [&str; 11] = [
    "SIGTERM",
    "SIGINT",
    "SIGXCPU",
    "SIGHUP",
    "SIGQUIT",
    "SIGUSR1",
    "SIGUSR2",
    "SIGALRM",
    "SIGVTALRM",
    "SIGPROF",
    "SIGPWR",
];
