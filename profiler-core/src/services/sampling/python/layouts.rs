//! Where each version of CPython keeps what a stack needs, in bytes from the start of its structures.

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) minor: u32,
    /// In `PyThreadState`: `thread_id`, and the way to the innermost frame.
    pub(super) thread_id: u64,
    pub(super) to_frame: &'static [u64],
    /// In a frame: its caller, its code, its instruction, and from 3.11 its `owner`.
    pub(super) caller: u64,
    pub(super) code: u64,
    pub(super) instruction: u64,
    pub(super) owner: u64,
    /// In `PyCodeObject`. From 3.11, the name is `co_qualname` and the bytecode is within.
    pub(super) name: u64,
    pub(super) file: u64,
    pub(super) first_line: u64,
    pub(super) line_table: u64,
    pub(super) bytecode: u64,
    /// Where the characters of a string start: of one in ASCII, and of any other.
    pub(super) characters: [u64; 2],
}

pub(super) const NEXT_THREAD: u64 = 8;
pub(super) const TYPE: u64 = 8;
/// Of bytes and of strings.
pub(super) const LENGTH: u64 = 16;
pub(super) const BYTES: u64 = 32;
pub(super) const STRING_STATE: u64 = 32;
/// From this `owner` on, a frame only marks where the interpreter was called.
pub(super) const FIRST_SHIM_OWNER: u8 = 3;

const V9: Layout = Layout {
    minor: 9,
    thread_id: 176,
    to_frame: &[24],
    caller: 24,
    code: 32,
    instruction: 104,
    owner: 0,
    name: 112,
    file: 104,
    first_line: 40,
    line_table: 120,
    bytecode: 0,
    characters: [48, 72],
};
const V10: Layout = Layout { minor: 10, instruction: 96, ..V9 };
const V11: Layout = Layout {
    minor: 11,
    thread_id: 152,
    to_frame: &[56, 8],
    caller: 48,
    instruction: 56,
    owner: 69,
    name: 128,
    file: 112,
    first_line: 72,
    line_table: 136,
    bytecode: 184,
    ..V10
};
const V12: Layout = Layout {
    minor: 12,
    thread_id: 136,
    to_frame: &[56, 0],
    caller: 8,
    code: 0,
    owner: 70,
    first_line: 68,
    bytecode: 192,
    characters: [40, 56],
    ..V11
};
const V13: Layout = Layout { minor: 13, thread_id: 152, to_frame: &[72], bytecode: 200, ..V12 };
const V14: Layout = Layout { minor: 14, owner: 74, bytecode: 208, ..V13 };

pub(super) const ALL: [Layout; 6] = [V9, V10, V11, V12, V13, V14];
