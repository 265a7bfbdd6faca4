//! The CPython interpreter that the process has loaded. Nothing here needs its lock.

use std::ffi::{CStr, c_char};

use super::image;
use super::peek::Trusted;

pub(crate) struct Interpreter {
    /// The `12` of 3.12.
    pub(crate) minor: u32,
    /// The address of the function that runs bytecode.
    pub(crate) evaluator: u64,
    pub(crate) code_type: u64,
    main: extern "C" fn() -> usize,
    first_thread: extern "C" fn(usize) -> usize,
}

impl Interpreter {
    /// `None` without Python 3. A build without the global lock has the minor version 0, since all its objects differ.
    pub(crate) fn find() -> Option<Self> {
        // SAFETY: these are the functions' signatures, and the version is a static string.
        unsafe {
            let all = libc::RTLD_DEFAULT;
            let version = CStr::from_ptr(image::find::<extern "C" fn() -> *const c_char>(all, c"Py_GetVersion")?());
            let version = version.to_str().ok()?.strip_prefix("3.")?;
            Some(Self {
                minor: if version.contains("free-threading") { 0 } else { version.split('.').next()?.parse().ok()? },
                evaluator: image::find(all, c"_PyEval_EvalFrameDefault")?,
                code_type: image::find(all, c"PyCode_Type")?,
                main: image::find(all, c"PyInterpreterState_Main")?,
                first_thread: image::find(all, c"PyInterpreterState_ThreadHead")?,
            })
        }
    }

    /// The first in the list of its threads' states, or 0.
    pub(crate) fn first_thread(&self) -> u64 {
        Some((self.main)()).filter(|&main| main != 0).map_or(0, |main| (self.first_thread)(main) as u64)
    }

    /// For the frames of the calling thread, once they were read with care, while it is in a call from Python.
    pub(crate) fn own_frames(&self) -> Trusted {
        // SAFETY: those frames and their code do not change until the call returns.
        unsafe { Trusted::new() }
    }
}

/// What Python knows the calling thread by.
pub(crate) fn thread_id() -> u64 {
    // SAFETY: it reads a register.
    unsafe { libc::pthread_self() }
}
