//! Safe wrappers round everything that needs `unsafe`.
#![allow(unsafe_code)]

pub(crate) mod alarm;
pub(crate) mod clock;
pub(crate) mod code;
pub(crate) mod image;
pub(crate) mod layout;
pub(crate) mod memory;
pub(crate) mod os;
pub(crate) mod own_stream;
pub(crate) mod signal;
pub(crate) mod thread;
