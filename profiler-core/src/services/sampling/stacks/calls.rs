//! Tells a return address from other words, by the instruction before it.

use std::ops::Range;

use crate::sys::peek::Memory;

/// Whether that instruction can have called `function`, or with `None` anything.
pub(super) fn can_have_called(return_address: u64, function: Option<&Range<u64>>, memory: &mut dyn Memory) -> bool {
    match direct_target(return_address, memory) {
        Some(target) if function.is_some_and(|function| function.contains(&target)) => true,
        Some(target) => function.is_none() && memory.byte(target).is_some() || is_stub(target, memory),
        None => is_indirect(return_address, memory),
    }
}

#[cfg(not(target_arch = "aarch64"))]
use x86::*;

#[cfg(not(target_arch = "aarch64"))]
mod x86 {
    use super::Memory;

    pub(super) fn direct_target(after: u64, memory: &mut dyn Memory) -> Option<u64> {
        memory.byte(after - 5).filter(|&opcode| opcode == 0xe8)?;
        Some(after.wrapping_add_signed(memory.u32(after - 4)?.cast_signed().into()))
    }

    /// The opcode is `FF /2`, and the byte after it decides the length.
    pub(super) fn is_indirect(after: u64, memory: &mut dyn Memory) -> bool {
        (2..=7).any(|length| {
            let (Some(0xff), Some(operand)) = (memory.byte(after - length), memory.byte(after - length + 1)) else {
                return false;
            };
            let index = u64::from(operand & 7 == 4);
            let expected = match operand >> 6 {
                0 if operand & 7 == 5 => 6,
                0 => 2 + index,
                1 => 3 + index,
                2 => 6 + index,
                _ => 2,
            };
            operand >> 3 & 7 == 2 && length == expected
        })
    }

    /// An entry of the procedure linkage table: `jmp *x(%rip)`, perhaps after `endbr64` and `bnd`.
    pub(super) fn is_stub(address: u64, memory: &mut dyn Memory) -> bool {
        let address = address + if memory.u32(address) == Some(0xfa1e_0ff3) { 4 } else { 0 };
        let address = address + u64::from(memory.byte(address) == Some(0xf2));
        memory.u32(address).is_some_and(|bytes| bytes as u16 == 0x25ff)
    }
}

#[cfg(target_arch = "aarch64")]
use arm::*;

#[cfg(target_arch = "aarch64")]
mod arm {
    use super::Memory;

    /// `bl`.
    pub(super) fn direct_target(after: u64, memory: &mut dyn Memory) -> Option<u64> {
        let instruction = memory.u32(after - 4).filter(|instruction| instruction >> 26 == 0b10_0101)?;
        Some((after - 4).wrapping_add_signed(((instruction << 6).cast_signed() >> 4).into()))
    }

    /// `blr`.
    pub(super) fn is_indirect(after: u64, memory: &mut dyn Memory) -> bool {
        memory.u32(after - 4).is_some_and(|instruction| instruction & 0xffff_fc1f == 0xd63f_0000)
    }

    /// An entry of the procedure linkage table: `adrp x16`, perhaps after `bti c`.
    pub(super) fn is_stub(address: u64, memory: &mut dyn Memory) -> bool {
        let address = address + if memory.u32(address) == Some(0xd503_245f) { 4 } else { 0 };
        memory.u32(address).is_some_and(|instruction| instruction & 0x9f00_001f == 0x9000_0010)
    }
}
