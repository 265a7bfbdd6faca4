//! Which function of another file a call instruction calls.
//!
//! Such a call goes through a slot of the global offset table (GOT), at once or by way of a stub in the procedure
//! linkage table (PLT). The slot's relocation names the function.

use object::elf::{R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationFlags, RelocationTarget, SymbolIndex};

use super::elf::{self, Elf};
use crate::sys::code;

pub(super) struct Imports {
    elf: &'static Elf,
    /// By the slot's address.
    slots: Vec<(u64, SymbolIndex)>,
}

impl Imports {
    pub(super) fn of(elf: &'static Elf) -> Self {
        let kinds = [R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT];
        for name in [".rela.dyn", ".rela.plt"] {
            code::read_ahead(elf::section(elf, name));
        }
        let slots = elf.dynamic_relocations().into_iter().flatten().filter_map(|(slot, relocation)| {
            match (relocation.flags(), relocation.target()) {
                (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) if kinds.contains(&r_type) => {
                    Some((slot, symbol))
                }
                _ => None,
            }
        });
        let mut slots: Vec<_> = slots.collect();
        slots.sort_unstable_by_key(|&(slot, _)| slot);
        Self { elf, slots }
    }

    pub(super) fn at(&self, slot: u64) -> Option<&'static str> {
        let (_, symbol) = self.slots[self.slots.binary_search_by_key(&slot, |&(slot, _)| slot).ok()?];
        self.elf.dynamic_symbol_table()?.symbol_by_index(symbol).ok()?.name().ok()
    }
}

/// How control goes to a function.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    Call,
    Jump,
}

/// The highest six bits of Arm's `bl` and `b`.
const BL: u32 = 0x25;
const B: u32 = 0x05;

/// x86-64 cannot be decoded backwards, so there are two readings. A wrong one hardly leads to a slot.
pub(super) fn slots_before(elf: &Elf, end: u64, transfer: Transfer) -> [Option<u64>; 2] {
    let before = |length| elf::bytes_from(elf, end.checked_sub(length)?);
    let in_plt = |stub: u64| {
        let mut sections = [".plt", ".plt.sec", ".plt.got"].into_iter().filter_map(|name| elf.section_by_name(name));
        sections.any(|it| stub.wrapping_sub(it.address()) < it.size()).then(|| elf::bytes_from(elf, stub))?
    };
    let (indirect, direct, on_arm) = match transfer {
        Transfer::Call => (b"\xff\x15", b"\xe8", BL),
        Transfer::Jump => (b"\xff\x25", b"\xe9", B),
    };
    match elf.architecture() {
        Architecture::X86_64 => {
            let target = |length, opcode: &[u8]| relative(before(length)?.strip_prefix(opcode)?, end);
            [target(6, indirect), target(5, direct).and_then(|stub| x86_slot(in_plt(stub)?, stub))]
        }
        Architecture::Aarch64 if end.is_multiple_of(4) => {
            let stub = before(4).and_then(|code| arm_target(code, end - 4, on_arm));
            [None, stub.and_then(|stub| arm_slot(in_plt(stub)?, stub))]
        }
        _ => [None; 2],
    }
}

/// What the instruction before this address calls, if it names that itself.
pub(super) fn callee_before(elf: &Elf, return_address: u64) -> Option<u64> {
    let before = |length| elf::bytes_from(elf, return_address.checked_sub(length)?);
    match elf.architecture() {
        Architecture::X86_64 => relative(before(5)?.strip_prefix(b"\xe8")?, return_address),
        Architecture::Aarch64 => arm_target(before(4)?, return_address - 4, BL),
        _ => None,
    }
}

fn relative(distance: &[u8], next_instruction: u64) -> Option<u64> {
    next_instruction.checked_add_signed(i32::from_le_bytes(*distance.first_chunk()?).into())
}

/// The stub is `jmp *slot(%rip)`, perhaps after `endbr64`, mold's `mov $index, %r11d` and a `bnd` prefix.
fn x86_slot(stub: &[u8], address: u64) -> Option<u64> {
    let code = stub.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(stub);
    let code = code.strip_prefix(b"\x41\xbb").map_or(Some(code), |index| index.get(4..))?;
    let distance = code.strip_prefix(b"\xf2").unwrap_or(code).strip_prefix(b"\xff\x25")?;
    relative(distance, address + (stub.len() - distance.len()) as u64 + 4)
}

fn arm_target(code: &[u8], address: u64, opcode: u32) -> Option<u64> {
    let word = u32::from_le_bytes(*code.first_chunk()?);
    address.checked_add_signed((word >> 26 == opcode).then_some(word.cast_signed() << 6 >> 4)?.into())
}

/// The stub starts with `adrp x16, page` and `ldr x17, [x16, offset]`, perhaps after `bti c`.
fn arm_slot(stub: &[u8], address: u64) -> Option<u64> {
    let (code, address) = stub.strip_prefix(b"\x5f\x24\x03\xd5").map_or((stub, address), |code| (code, address + 4));
    let [adrp, ldr] = code.as_chunks().0.first_chunk()?.map(u32::from_le_bytes);
    if adrp & 0x9f00_001f != 0x9000_0010 || ldr & 0xffc0_03ff != 0xf940_0211 {
        return None;
    }
    let pages = ((adrp >> 5 << 2 | adrp >> 29 & 3) << 11).cast_signed() >> 11;
    (address & !0xfff).checked_add_signed((i64::from(pages) << 12) + i64::from(ldr >> 10 & 0xfff) * 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_x86_stub_leads_to_its_slot() {
        assert_eq!(x86_slot(b"\xff\x25\x00\x20\0\0", 0x1000), Some(0x3006));
        assert_eq!(x86_slot(b"\xf3\x0f\x1e\xfa\xf2\xff\x25\x00\x20\0\0", 0x1000), Some(0x300b));
        assert_eq!(x86_slot(b"\xf3\x0f\x1e\xfa\x41\xbb\x07\0\0\0\xff\x25\x00\x20\0\0", 0x1000), Some(0x3010));
        assert_eq!(x86_slot(b"\xff\x25\x00", 0x1000), None);
    }

    #[test]
    fn an_arm_call_leads_to_its_slot() {
        let code = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        assert_eq!(arm_target(&code(&[0x97ff_fffc]), 0x1000, BL), Some(0xff0));
        assert_eq!(arm_target(&code(&[0x17ff_fffc]), 0x1000, BL), None);
        assert_eq!(arm_slot(&code(&[0x9000_0110, 0xf940_0e11]), 0x640), Some(0x20018));
        assert_eq!(arm_slot(&code(&[0xd503_245f, 0xf0ff_fff0, 0xf940_0211]), 0x5ffc), Some(0x5000));
    }
}
