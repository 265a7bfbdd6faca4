//! One step of a walk, by the rules in an object's `.eh_frame`. Nothing here allocates.

use std::ops::Range;

use addr2line::gimli::{
    self, BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, NativeEndian, Reader, Register, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindExpression, UnwindSection, UnwindTableRow,
};

use super::objects::Object;
use crate::sys::peek::{self, Memory};
use crate::sys::registers::{RA, Registers, SP};

type Section = EhFrame<EndianSlice<'static, NativeEndian>>;

pub(super) struct InPlace;

impl UnwindContextStorage<usize> for InPlace {
    type Rules = [(Register, RegisterRule<usize>); 40];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

pub(super) type Context = UnwindContext<usize, InPlace>;

/// The registers in one frame.
#[derive(Clone, Copy)]
pub(super) struct State {
    pub(super) registers: Registers,
    /// Where on the stack each was found, or 0.
    pub(super) sources: [u64; 32],
}

/// How to get from the frame of one instruction to its caller's.
pub(super) struct Rules<'a> {
    section: Section,
    row: &'a UnwindTableRow<usize, InPlace>,
    pub(super) function: Range<u64>,
    /// Whether this is the frame that the kernel makes for a signal handler.
    pub(super) is_signal: bool,
}

impl<'a> Rules<'a> {
    pub(super) fn at(address: u64, object: &Object, context: &'a mut Context) -> Option<Self> {
        let (index, segment) = object.tables.clone()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index);
        let header = EhFrameHdr::new(peek::loaded_bytes(index..segment.end), NativeEndian).parse(&bases, 8).ok()?;
        let start = header.eh_frame_ptr().direct().ok().filter(|start| segment.contains(start))?;
        let (section, bases) =
            (EhFrame::new(peek::loaded_bytes(start..segment.end), NativeEndian), bases.set_eh_frame(start));
        let entry = header.table()?.fde_for_address(&section, &bases, address, EhFrame::cie_from_offset).ok()?;
        let row = entry.unwind_info_for_address(&section, &bases, context, address).ok()?;
        let function = entry.initial_address()..entry.end_address();
        Some(Self { section, row, function, is_signal: entry.is_signal_trampoline() })
    }

    pub(super) fn is_outermost(&self) -> bool {
        self.row.register(Register(RA as u16)) == Some(RegisterRule::Undefined)
    }

    /// From the caller's stack pointer to where the return address is kept, if it is on the stack.
    pub(super) fn return_address_offset(&self) -> Option<i64> {
        if let RegisterRule::Offset(offset) = self.row.register(Register(RA as u16))? { Some(offset) } else { None }
    }

    /// The caller's stack pointer. `uses` gets the address and the value of each word that this rests on.
    pub(super) fn caller_sp(
        &self,
        state: &State,
        memory: &mut dyn Memory,
        uses: &mut dyn FnMut(u64, u64),
    ) -> Option<u64> {
        let (number, offset, is_indirect) = match *self.row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => (register.0.into(), offset, false),
            CfaRule::Expression(expression) => self.parse(expression)?,
        };
        let base = (*state.registers.values.get(number)?)?;
        if number != SP {
            uses(state.sources[number], base);
        }
        let address = base.wrapping_add_signed(offset);
        if is_indirect { memory.word(address).inspect(|&value| uses(address, value)) } else { Some(address) }
    }

    /// The caller's registers, without its program counter.
    pub(super) fn restore(&self, state: &State, caller_sp: u64, memory: &mut dyn Memory) -> State {
        let value = |number: usize| *state.registers.values.get(number)?;
        let mut caller = *state;
        for (register, rule) in self.row.registers().filter(|(register, _)| register.0 < 32) {
            let source = match *rule {
                RegisterRule::Offset(offset) => Some(caller_sp.wrapping_add_signed(offset)),
                RegisterRule::Expression(expression) => {
                    self.parse(expression).and_then(|(number, offset, is_indirect)| {
                        Some(value(number).filter(|_| !is_indirect)?.wrapping_add_signed(offset))
                    })
                }
                _ => None,
            };
            let number = usize::from(register.0);
            (caller.registers.values[number], caller.sources[number]) = match *rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Register(other) => (value(other.0.into()), 0),
                _ => (source.and_then(|source| memory.word(source)), source.unwrap_or(0)),
            };
        }
        caller.registers.values[SP] = Some(caller_sp);
        caller
    }

    /// Compilers write one kind of expression: a register, an offset, and whether the word there is meant.
    fn parse(&self, expression: UnwindExpression<usize>) -> Option<(usize, i64, bool)> {
        let mut bytes = expression.get(&self.section).ok()?.0;
        let number = bytes.read_u8().ok()?.checked_sub(gimli::DW_OP_breg0.0).filter(|&number| number < 32)?;
        let offset = bytes.read_sleb128().ok()?;
        let is_indirect = *bytes == [gimli::DW_OP_deref.0];
        (is_indirect || bytes.is_empty()).then_some((number.into(), offset, is_indirect))
    }
}
