//! The functions of the library that the kernel maps into each process.
//!
//! It has only exported symbols, and `clock_gettime` is often a mere jump to a function without one. The unwinding
//! tables tell where such a function starts and ends, and it gets the name of the exported one that leads to it.

use std::ops::Range;

use addr2line::gimli::{BaseAddresses, CieOrFde, EhFrame, NativeEndian, UnwindSection};
use object::{Object, ObjectSection};

use super::elf::{self, Elf};
use super::table::Table;

pub(super) fn table(elf: &'static Elf) -> Table {
    let mut table = Table::of(elf, elf).without_prefixes(&["__vdso_", "__kernel_"]);
    let functions = functions(elf).unwrap_or_default();
    let mut named: Vec<_> = functions.iter().filter(|function| table.start_of(function.start).is_some()).collect();
    // `gettimeofday` and `clock_gettime` may share a helper, and programs time themselves with the second.
    named.sort_by_key(|function| table.at(function.start).is_some_and(|symbol| symbol.name == "clock_gettime"));
    while let Some(caller) = named.pop() {
        for target in caller.clone().filter_map(|address| branch_target(elf, address)) {
            let callee = functions.iter().find(|function| function.start == target);
            if let Some(callee) = callee.filter(|_| table.start_of(target).is_none()) {
                table.extend_function(caller.start, target, (callee.end - target) as u32);
                named.push(callee);
            }
        }
    }
    table
}

fn functions(elf: &Elf) -> Option<Vec<Range<u64>>> {
    let section = elf.section_by_name(".eh_frame")?;
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let frames = EhFrame::new(section.data().ok()?, NativeEndian);
    let (mut entries, mut functions) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry {
            let function = partial.parse(EhFrame::cie_from_offset).ok()?;
            functions.push(function.initial_address()..function.end_address());
        }
    }
    Some(functions)
}

/// Where a direct call or jump at this address leads. Other bytes that look like one hardly hit a function's start.
fn branch_target(elf: &Elf, address: u64) -> Option<u64> {
    let code = elf::bytes_from(elf, address)?;
    let distance = if cfg!(target_arch = "x86_64") {
        let [0xe8 | 0xe9, distance @ ..] = *code.first_chunk::<5>()? else { return None };
        i64::from(i32::from_le_bytes(distance)) + 5
    } else {
        // `b` or `bl`.
        let word = i32::from_le_bytes(*code.first_chunk()?);
        (address.is_multiple_of(4) && word >> 26 & 0x1f == 5).then_some(word << 6 >> 4)?.into()
    };
    address.checked_add_signed(distance)
}
