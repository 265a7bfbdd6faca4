//! Reads a thread's Python frames from the interpreter's memory. That costs the script nothing between samples, where
//! a hook on each call would make one of small functions several times slower.
//!
//! Code objects are gone by the last save, so each place is named when it is first met.

mod layouts;
mod lines;

use std::sync::{Mutex, OnceLock};

use self::layouts::{BYTES, FIRST_SHIM_OWNER, LENGTH, Layout, NEXT_THREAD, STRING_STATE, TYPE};
use super::stacks::MAX_FRAMES;
use crate::record::meter::Counter;
use crate::record::table::{Entry, Table, mix};
use crate::settings::warnings;
use crate::sys::memory::leak_str;
use crate::sys::peek::Memory;
use crate::sys::python::{Interpreter, thread_id};

/// Set in a frame that is the number of a [`Place`], and no address.
pub(super) const MARK: u64 = 1 << 62;
const MAX_PLACES: usize = 100_000;
const MAX_NAME_BYTES: usize = 512;

pub(super) struct Python {
    pub(super) interpreter: Interpreter,
    layout: Layout,
    places: Table<Place>,
    /// Only ever tried, since a handler may have interrupted its holder.
    adding: Mutex<()>,
}

static PYTHON: OnceLock<Python> = OnceLock::new();

/// An instruction of a function.
pub(super) struct Place {
    key: u64,
    pub(super) frame: u64,
    pub(super) function: &'static str,
    pub(super) file: &'static str,
    pub(super) line: u32,
}

impl Entry for Place {
    fn hash(&self) -> u64 {
        self.key
    }
}

pub(super) fn start(rank: u32) {
    let Some(interpreter) = Interpreter::find() else { return };
    match layouts::ALL.into_iter().find(|layout| layout.minor == interpreter.minor) {
        Some(layout) => _ = PYTHON.set(Python { interpreter, layout, places: Table::new(), adding: Mutex::new(()) }),
        None => {
            let sentence = "Python's functions are not named; that needs CPython 3.9 to 3.14, with its global lock";
            warnings::warn_for_job(rank, "Python", sentence);
        }
    }
}

#[inline]
pub(super) fn get() -> Option<&'static Python> {
    PYTHON.get()
}

/// What Python knows one thread by.
#[derive(Default)]
pub(super) struct Identity {
    id: Counter,
    /// The address that its state had last time.
    state: Counter,
}

impl Identity {
    pub(super) fn take_over(&self) {
        self.id.set(thread_id());
        self.state.set(0);
    }
}

impl Python {
    pub(super) fn places(&self) -> impl Iterator<Item = &'static Place> {
        self.places.iter()
    }

    /// `None` if the thread runs no Python code.
    pub(super) fn innermost_frame(&self, thread: &Identity, memory: &mut dyn Memory) -> Option<u64> {
        const MAX_THREADS: usize = 10_000;
        let mut state = thread.state.get();
        for tried in 0..MAX_THREADS {
            if state != 0
                && memory.word(state + self.layout.thread_id) == Some(thread.id.get())
                && let Some(frame @ 1..) =
                    self.layout.to_frame.iter().try_fold(state, |at, field| memory.word(at + field))
            {
                thread.state.set(state);
                return Some(frame);
            }
            state = if tried == 0 {
                self.interpreter.first_thread()
            } else {
                memory.word(state.checked_add(NEXT_THREAD)?)?
            };
        }
        None
    }

    /// Visits the frames from this one outwards. `None` if they could not all be read.
    pub(super) fn walk(&self, mut frame: u64, memory: &mut dyn Memory, visit: &mut dyn FnMut(u64)) -> Option<()> {
        let layout = &self.layout;
        for _ in 0..MAX_FRAMES {
            if frame == 0 {
                return Some(());
            }
            let field = |offset: u64| frame.wrapping_add(offset);
            if layout.minor < 12 || memory.byte(field(layout.owner))? < FIRST_SHIM_OWNER {
                // From 3.14, the lowest bits are flags.
                let code = memory.word(field(layout.code))? & !7;
                let instruction = memory.word(field(layout.instruction))?;
                let offset = match layout.minor {
                    9 => (instruction as i32).max(0) as u64,
                    10 => 2 * (instruction as i32).max(0) as u64,
                    _ => instruction.saturating_sub(code.wrapping_add(layout.bytecode)),
                };
                visit(self.place(code, offset, memory)?.frame);
            }
            frame = memory.word(field(layout.caller))?;
        }
        None
    }

    fn place(&self, code: u64, offset: u64, memory: &mut dyn Memory) -> Option<&'static Place> {
        let layout = &self.layout;
        memory.word(code.checked_add(TYPE)?).filter(|&kind| kind == self.interpreter.code_type)?;
        let [name, file, table] = [layout.name, layout.file, layout.line_table].map(|field| memory.word(code + field));
        let (name, file, table, first_line) = (name?, file?, table?, memory.u32(code + layout.first_line)?);
        // A code object's address is soon another's.
        let key = [name, file, table, first_line.into(), offset]
            .iter()
            .fold(code, |key, &part| mix(key as usize, part as usize));
        let known = || self.places.find(key, |place| place.key == key);
        known().or_else(|| {
            let _adding = self.adding.try_lock().ok().filter(|_| self.places.len() < MAX_PLACES)?;
            let (function, file) = (self.text(name, memory)?, self.text(file, memory)?);
            let bytes = (0..memory.word(table.checked_add(LENGTH)?)?).map_while(|at| memory.byte(table + BYTES + at));
            let line = (i64::from(first_line) + lines::line_offset(layout.minor, bytes, offset)).max(1) as u32;
            let frame = MARK | self.places.len() as u64;
            Some(known().unwrap_or_else(|| self.places.insert(Place { key, frame, function, file, line })))
        })
    }

    fn text(&self, string: u64, memory: &mut dyn Memory) -> Option<&'static str> {
        let (length, state) = (memory.word(string.checked_add(LENGTH)?)?, memory.byte(string + STRING_STATE)?);
        let (width, is_compact, is_ascii) = (u64::from(state >> 2 & 7), state & 32 != 0, state & 64 != 0);
        let start = string + self.layout.characters[usize::from(!is_ascii)];
        let (mut buffer, mut used) = ([0; MAX_NAME_BYTES + 4], 0);
        for index in (0..length).take_while(|_| is_compact && width <= 4) {
            let mut bytes = (0..width).rev().map(|byte| memory.byte(start + width * index + byte));
            let point = bytes.try_fold(0, |point, byte| Some(point << 8 | u32::from(byte?)))?;
            used += char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut buffer[used..]).len();
            if used >= MAX_NAME_BYTES {
                break;
            }
        }
        Some(leak_str(str::from_utf8(&buffer[..used]).ok()?))
    }
}
