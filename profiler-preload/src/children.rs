//! `exec` and `vfork`. `execvp`, `daemon` and `_Fork` come with the runtime.

use std::ffi::c_void;

use crate::loader;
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

/// Looks the real functions up, which would not be safe in a child or in a handler.
pub fn prepare() {
    SLOTS.iter().for_each(|slot| _ = loader::hidden_by(slot));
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
