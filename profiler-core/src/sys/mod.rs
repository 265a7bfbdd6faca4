//! System calls and raw memory, behind safe functions. Nothing here knows of timers: handlers are passed in.
#![allow(unsafe_code)]

pub(crate) mod alarm;
pub(crate) mod atomic;
pub(crate) mod clock;
pub(crate) mod code;
pub(crate) mod heap;
pub(crate) mod image;
pub(crate) mod layout;
pub(crate) mod mapping;
pub(crate) mod memory;
pub(crate) mod os;
pub(crate) mod own_stream;
pub(crate) mod pages;
pub(crate) mod peek;
pub(crate) mod progress;
pub(crate) mod python;
pub(crate) mod registers;
pub(crate) mod sanitizers;
pub(crate) mod signal;
pub(crate) mod stack;
pub(crate) mod stderr;
pub(crate) mod symbols;
pub(crate) mod sync;
pub(crate) mod task;
pub(crate) mod thread;
