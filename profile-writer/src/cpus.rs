//! Lists of CPUs as the kernel spells them, such as `0-3,8`.

use std::ops::RangeInclusive;

/// Linux supports no more.
const MAX_CPUS: u32 = 8192;

/// `None` if it is no such list.
pub fn parse(list: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let cpu = |text: &str| text.trim().parse().ok().filter(|&cpu: &u32| cpu < MAX_CPUS);
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(cpu(first)?..=cpu(last)?).filter(|range| !range.is_empty())
    };
    list.split(',').map(range).collect()
}

/// `cpus` must ascend.
pub fn spell(cpus: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    cpus.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_back() {
        assert_eq!(spell(&[0, 1, 2, 8, 10, 11]), "0-2,8,10-11");
        assert_eq!(parse("0-2,8\n"), Some(vec![0..=2, 8..=8]));
        assert_eq!(["", "3-1", "0-9999"].map(parse), [None, None, None]);
    }
}
