//! Walks a thread's native stack. It is async-signal-safe, and needs no frame pointers.
//!
//! Each step follows the object's unwinding rules. Where there are none, as in hand-written assembly, or they need a
//! register that is not known, the stack is searched for a return address. If the walk from there does not reach the
//! thread's start, that word was left over from an earlier call, and the search goes on.

mod calls;
pub(super) mod objects;
mod rules;

use std::ops::Range;

use self::objects::Object;
use self::rules::{Context, Rules, State};
use crate::sys::peek::Memory;
use crate::sys::registers::{FP, RA, Registers, SP};

/// For native and for Python frames each. A walk takes no more steps than this either.
pub(super) const MAX_FRAMES: usize = 512;
/// In place of the outermost frames of a stack, if they were not found.
pub(super) const CUT: u64 = u64::MAX - 1;
const SEARCHED_BYTES: u64 = 64 << 10;
const LONGEST_ASSEMBLY: u64 = 256 << 10;
const SEARCHES: usize = 8;
/// Arm keeps a signature above these.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

/// Innermost first. A caller's address is within its call instruction.
pub(super) type Frames = smallvec::SmallVec<[u64; 2 * MAX_FRAMES + 3]>;

pub(super) struct Walk<'a> {
    pub(super) memory: &'a mut dyn Memory,
    /// Frames that end at or below this stack pointer are the profiler's, and left out.
    pub(super) position: u64,
    /// Whether all up to the first frame of a signal is left out too.
    pub(super) skips_handler: bool,
    /// The function at which the walk is done, or 0.
    pub(super) last_function: u64,
    /// Whether a library that came late is sure to stay meanwhile.
    pub(super) trusts_late_objects: bool,
    /// Gets the address and the value of each word that the result rests on. The address of a register is 0.
    pub(super) uses: &'a mut dyn FnMut(u64, u64),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    ThreadStart,
    LastFunction,
    Cut,
}

/// Where a walk stands.
#[derive(Clone, Copy)]
struct Cursor {
    state: State,
    is_caller: bool,
    /// The start of the function whose frame was the latest.
    callee: u64,
}

impl<'a> Walk<'a> {
    pub(super) fn new(memory: &'a mut dyn Memory, uses: &'a mut dyn FnMut(u64, u64)) -> Self {
        Self { memory, position: 0, skips_handler: false, last_function: 0, trusts_late_objects: true, uses }
    }

    pub(super) fn run(&mut self, registers: Registers, frames: &mut Frames) -> End {
        let mut cursor = Cursor { state: State { registers, sources: [0; _] }, is_caller: false, callee: 0 };
        let (mut context, mut object) = (Context::new_in(), None::<Object>);
        // The frame of the first search, the frames before it, and where that search is to go on.
        let mut fork: Option<(Cursor, usize, u64)> = None;
        let (mut searches, mut resumed_at) = (0, None);
        for _ in 0..MAX_FRAMES {
            let Cursor { state, is_caller, callee } = cursor;
            let (address, sp) = (state.registers.pc - u64::from(is_caller), state.registers.values[SP].unwrap_or(0));
            object = object.filter(|it| it.code.contains(&address)).or_else(|| objects::at(address, self.memory));
            if object.as_ref().is_some_and(|object| object.is_late && !self.trusts_late_objects) {
                break;
            }
            let rules = object.as_ref().and_then(|object| Rules::at(address, object, &mut context));
            let (function, is_signal) = rules.as_ref().map_or((address, false), |it| (it.function.start, it.is_signal));
            if function == self.last_function {
                return End::LastFunction;
            } else if object.is_none() {
                objects::raise_doubt();
            }
            let is_possible = object.is_some() || !is_caller || calls::can_have_called(address + 1, None, self.memory);
            let before = frames.len();
            if is_signal && std::mem::take(&mut self.skips_handler) {
                frames.clear();
            } else if is_possible && !is_signal && sp > self.position && function != callee {
                // Direct recursion counts once.
                frames.push(address);
            }
            if rules.as_ref().is_some_and(Rules::is_outermost) {
                // That is `_start` or its like, which in a stripped program has no name to know it by.
                frames.truncate(before.max(1));
                return End::ThreadStart;
            }
            let stepped = rules.as_ref().filter(|_| resumed_at.is_none()).and_then(|rules| self.step(rules, &state));
            let caller = stepped.or_else(|| {
                searches += 1;
                let from = resumed_at.take().unwrap_or(sp);
                (is_possible && searches <= SEARCHES).then_some(())?;
                let mut search = |home| self.search(from..sp + SEARCHED_BYTES, rules.as_ref(), home, &state);
                // Assembly is nearly always called from its own library, and its frame can be full of others' old words.
                let home = object.as_ref().filter(|_| rules.is_none()).map(|object| &object.code);
                let found = home.and_then(|_| search(home)).or_else(|| search(None))?;
                fork.get_or_insert((cursor, before, found.sources[RA] + 8));
                Some(found)
            });
            if let Some(mut state) = caller {
                let return_address = state.registers.values[RA].unwrap_or(0);
                (self.uses)(state.sources[RA], return_address);
                state.registers.pc = return_address & ADDRESS_BITS;
                cursor = Cursor { state, is_caller: !is_signal, callee: function };
            } else if let Some((earlier, length, next)) = fork.take().filter(|_| searches < SEARCHES) {
                frames.truncate(length);
                (cursor, resumed_at) = (earlier, Some(next));
            } else {
                // What a search has led to is a guess, unless it reaches the start.
                break;
            }
        }
        fork.inspect(|(_, length, _)| frames.truncate(length + 1));
        End::Cut
    }

    fn step(&mut self, rules: &Rules, state: &State) -> Option<State> {
        let sp = state.registers.values[SP]?;
        let caller_sp = rules.caller_sp(state, self.memory, self.uses).filter(|&it| it >= sp || rules.is_signal)?;
        let caller = rules.restore(state, caller_sp, self.memory);
        let return_address = caller.registers.values[RA]? & ADDRESS_BITS;
        (return_address > 4096 && (caller_sp, return_address) != (sp, state.registers.pc)).then_some(caller)
    }

    /// With a `home`, the caller has to be in that code.
    fn search(
        &mut self,
        words: Range<u64>,
        rules: Option<&Rules>,
        home: Option<&Range<u64>>,
        state: &State,
    ) -> Option<State> {
        let offset = rules.and_then(Rules::return_address_offset);
        let near = state.registers.pc.saturating_sub(LONGEST_ASSEMBLY)..state.registers.pc + 1;
        let function = rules.filter(|_| offset.is_some()).map(|rules| &rules.function).or(home.and(Some(&near)));
        for slot in (words.start.next_multiple_of(8)..words.end).step_by(8) {
            let word = self.memory.word(slot)?;
            let address = word & ADDRESS_BITS;
            let is_code =
                home.map_or_else(|| objects::at(address, self.memory).is_some(), |home| home.contains(&address));
            if !is_code || !calls::can_have_called(address, function, self.memory) {
                continue;
            }
            let mut caller = match rules.zip(offset) {
                Some((rules, offset)) => rules.restore(state, slot.wrapping_add_signed(-offset), self.memory),
                None => State { registers: Registers::new(0, slot + 8), sources: [0; _] },
            };
            if cfg!(target_arch = "aarch64") && offset.is_none() {
                // The word before it points at the caller's frame record, with which GCC's frames start.
                let record = self.memory.word(slot - 8);
                (caller.registers.values[SP], caller.registers.values[FP]) = (record, record);
            }
            (caller.registers.values[RA], caller.sources[RA]) = (Some(word), slot);
            return Some(caller);
        }
        None
    }
}
