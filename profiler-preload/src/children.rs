//! `exec`, and the children that run no fork handlers. `execvp` and `daemon` come with the runtime.

use std::ffi::c_void;

use crate::loader::{self, hidden};
use crate::runtime::settled_host;
use crate::stubs::{Call, Slot, stub};

static SLOTS: [&Slot; 8] = [
    stub!(before_exec_of_path; "execv"),
    stub!(before_exec_of_path; "execve"),
    stub!(before_exec_of_path; "execl"),
    stub!(before_exec_of_path; "execle"),
    stub!(before_exec; "execlp"),
    stub!(before_exec; "execvpe"),
    stub!(before_exec; "fexecve"),
    stub!(before_vfork; "vfork"),
];

type Fork = extern "C" fn() -> libc::pid_t;

/// Looks the real functions up, which would not be safe in a child or in a handler.
pub fn prepare() {
    SLOTS.iter().for_each(|slot| _ = loader::hidden_by(slot));
    real_fork();
}

fn before_exec(slot: &'static Slot, _: Call) -> *mut c_void {
    settled_host().before_exec();
    loader::hidden_by(slot)
}

/// Some programs try each directory of `PATH` in turn.
fn before_exec_of_path(slot: &'static Slot, call: Call) -> *mut c_void {
    // SAFETY: the kernel checks the pointer.
    let can_run = unsafe { libc::access(call.first_argument.cast(), libc::X_OK) } == 0;
    if can_run { before_exec(slot, call) } else { loader::hidden_by(slot) }
}

fn before_vfork(slot: &'static Slot, _: Call) -> *mut c_void {
    settled_host().before_vfork();
    loader::hidden_by(slot)
}

fn real_fork() -> Option<Fork> {
    // SAFETY: this is its signature.
    unsafe { hidden!("_Fork", Fork) }
}

#[unsafe(no_mangle)]
extern "C" fn _Fork() -> libc::pid_t {
    // SAFETY: in a C library that lacks the function, this is the nearest.
    let child = real_fork().map_or_else(|| unsafe { libc::fork() }, |real| real());
    if child == 0 {
        settled_host().in_child_without_handlers();
    }
    child
}
