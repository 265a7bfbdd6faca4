//! Finds the unwinding tables for an address, without the loader, whose lock the interrupted code may hold.
//!
//! A list says roughly where each object starts. It takes no lock and can be out of date, so it is only a hint: the
//! tables are found from the object's headers in memory, which must cover the address.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::sys::mapping::Mapping;
use crate::sys::peek::Memory;

/// The start and the end of each stretch of code, its offset in the file, and 1 if it came after the start.
static HINTS: [[AtomicU64; 4]; 4096] = [const { [const { AtomicU64::new(0) }; 4] }; _];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_OUT_OF_DATE: AtomicBool = AtomicBool::new(false);

/// An executable or a library.
#[derive(Clone)]
pub(super) struct Object {
    pub(super) code: Range<u64>,
    /// The address of `.eh_frame_hdr`, and the segment that holds it and `.eh_frame`.
    pub(super) tables: Option<(u64, Range<u64>)>,
    pub(super) is_late: bool,
}

/// The mappings must be in the order of their addresses.
pub(in super::super) fn publish<'a>(mappings: impl Iterator<Item = (&'a Mapping, bool)>) {
    let set = |((mapping, is_late), hint): ((&Mapping, bool), &[AtomicU64; 4])| {
        let words = [mapping.addresses.start, mapping.addresses.end, mapping.offset, is_late.into()];
        hint.iter().zip(words).for_each(|(word, value)| word.store(value, Relaxed));
    };
    COUNT.store(mappings.zip(&HINTS).map(set).count(), Relaxed);
}

/// Whether a walk has met unknown code since this was last asked.
pub(in super::super) fn take_doubt() -> bool {
    IS_OUT_OF_DATE.swap(false, Relaxed)
}

pub(super) fn raise_doubt() {
    IS_OUT_OF_DATE.store(true, Relaxed);
}

pub(super) fn at(address: u64, memory: &mut dyn Memory) -> Option<Object> {
    const PAGE: u64 = 4096;
    /// Some linkers put each segment a page further from the one before than it is in the file, and pages can be large.
    const SHIFTS: [u64; 6] = [0, PAGE, 2 * PAGE, 16 * PAGE, 32 * PAGE, 512 * PAGE];
    let hints = &HINTS[..COUNT.load(Relaxed)];
    let hint = hints[..hints.partition_point(|hint| hint[0].load(Relaxed) <= address)].last()?;
    let [start, _, offset, is_late] =
        Some(hint.each_ref().map(|word| word.load(Relaxed))).filter(|it| address < it[1])?;
    let object = SHIFTS.iter().find_map(|shift| read(start.checked_sub(offset + shift)?, address, memory))?;
    Some(Object { is_late: is_late != 0, ..object })
}

fn read(header: u64, address: u64, memory: &mut dyn Memory) -> Option<Object> {
    const MAGIC: u32 = u32::from_ne_bytes(*b"\x7fELF");
    const ENTRY_BYTES: u64 = 56;
    memory.u32(header).filter(|&magic| magic == MAGIC)?;
    let (first, count) = (header.checked_add(memory.word(header + 32)?)?, u64::from(memory.byte(header + 56)?));
    let mut segment = |index: u64| {
        let [kind_and_flags, start, bytes] = [0, 16, 40].map(|field| memory.word(first + ENTRY_BYTES * index + field));
        Some((kind_and_flags? as u32, (kind_and_flags? >> 32) as u32, start?..start?.checked_add(bytes?)?))
    };
    let (mut bias, mut code, mut index) = (None, None, None);
    for (kind, flags, addresses) in (0..count).map_while(&mut segment) {
        if kind == libc::PT_LOAD {
            let bias = *bias.get_or_insert(header.wrapping_sub(addresses.start));
            let loaded = addresses.start.wrapping_add(bias)..addresses.end.wrapping_add(bias);
            code = code.or((flags & libc::PF_X != 0 && loaded.contains(&address)).then_some(loaded));
        } else if kind == libc::PT_GNU_EH_FRAME {
            index = Some(addresses.start);
        }
    }
    let holder = (0..count)
        .map_while(segment)
        .find(|(kind, _, addresses)| *kind == libc::PT_LOAD && index.is_some_and(|index| addresses.contains(&index)));
    let at = |address: u64| address.wrapping_add(bias.unwrap_or(0));
    let tables = index.zip(holder).map(|(index, (.., holder))| (at(index), at(holder.start)..at(holder.end)));
    Some(Object { code: code?, tables, is_late: false })
}
