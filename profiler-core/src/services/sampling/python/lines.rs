//! Finds the line of an instruction in a code object's table, whose format has changed twice.

/// How far the line of the instruction at this byte of the bytecode is from the code's first line.
pub(super) fn line_offset(minor: u32, mut table: impl Iterator<Item = u8>, wanted: u64) -> i64 {
    let (mut end, mut line) = (0, 0);
    while let Some(first) = table.next() {
        let (bytes, step) = match minor {
            ..=10 => (first.into(), table.next().unwrap_or(0).cast_signed().into()),
            // The first byte of an entry has its highest bit set, its kind and its length.
            _ if first < 0x80 => continue,
            _ => match (2 * u64::from((first & 7) + 1), first >> 3 & 15) {
                (bytes, kind @ 10..=12) => (bytes, i64::from(kind - 10)),
                (bytes, 13 | 14) => (bytes, signed_number(&mut table)),
                (bytes, _) => (bytes, 0),
            },
        };
        end += bytes;
        // Until 3.9 an entry says where the next line starts, and from 3.10 how long its own is.
        if minor == 9 && end > wanted {
            break;
        }
        const NO_LINE_IN_3_10: i64 = -128;
        line += if (minor, step) == (10, NO_LINE_IN_3_10) { 0 } else { step };
        if end > wanted {
            break;
        }
    }
    line
}

/// Six bits a byte, the lowest first, and of those the lowest is the sign.
fn signed_number(table: &mut impl Iterator<Item = u8>) -> i64 {
    let mut number = 0;
    for (byte, shift) in table.zip((0..36).step_by(6)) {
        number |= i64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            break;
        }
    }
    if number & 1 == 1 { -(number >> 1) } else { number >> 1 }
}
