//! How a profile holds the kernel's time, besides its rows.

use std::path::{Path, PathBuf};

/// The group of every kernel row, beside one of KTAU's.
pub const GROUP: &str = "TAU_KERNEL_MERGE";
/// KTAU's group for time off the CPU.
pub const SCHEDULE: &str = "KTAU_SCHEDULE";
/// KTAU's group for page faults.
pub const FAULT: &str = "KTAU_EXCEPTION";
/// KTAU's group for system calls.
pub const SYSCALL: &str = "KTAU_SYSCALL";

/// The key of a process's name, in a file that is numbered by process and not by rank.
pub const PROCESS: &str = "rtau Kernel Process";
/// The key that says what was recorded: [`BASIC`] or [`TRACED`].
pub const LEVEL: &str = "rtau Kernel Level";
/// Time off the CPU, and page faults.
pub const BASIC: &str = "basic";
/// Also system calls and interrupts.
pub const TRACED: &str = "traced";
/// Followed by a task's name: the nanoseconds of the preemptions that began with that task taking the CPU.
/// This key and the next leave out `MPI_Init` and `MPI_Finalize`.
pub const PREEMPTED_BY_PREFIX: &str = "rtau Preempted By: ";
/// Followed by a CPU's number: the nanoseconds of the preemptions that began there.
pub const PREEMPTED_ON_PREFIX: &str = "rtau Preempted On CPU: ";
/// The key of the least number of records that were lost.
pub const LOST_RECORDS: &str = "rtau Kernel Records Lost";

/// The names of the profiler's own threads.
pub const HELPERS: [&str; 3] = ["rtau-kernel", "rtau-node", "rtau-saver"];

/// Starts the name of each directory of a node's profiles.
pub const NODE_DIRECTORY_PREFIX: &str = "Kprofile.";

/// Where a rank puts the files of its node's processes, and their sum.
pub fn node_directories(directory: &Path, rank: u32) -> [PathBuf; 2] {
    ["perprocess", "kernelwide"].map(|kind| directory.join(format!("{NODE_DIRECTORY_PREFIX}{rank}.0.{kind}")))
}

/// An index into a [`Split`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Off the CPU until something had happened.
    Waiting,
    /// Off the CPU though ready to run.
    Preempted,
    /// On the CPU, in page faults.
    Faults,
    /// On the CPU, in system calls.
    Syscalls,
    /// On the CPU, in interrupts and soft interrupts.
    Interrupts,
}

/// The nanoseconds that were moved from a timer's exclusive time to kernel rows.
pub type Split = [u64; 5];
