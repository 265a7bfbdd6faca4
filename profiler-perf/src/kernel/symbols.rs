//! The names of the kernel's functions.

use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::text::{cut, in_base};

/// The functions of `/proc/kallsyms`.
#[derive(Default)]
pub struct Symbols {
    list: Vec<Symbol>,
    /// Each one's address and its place in the list, in ascending order.
    starts: Vec<(u64, usize)>,
}

/// A function of the kernel.
#[derive(Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name.
    pub function: Box<str>,
    /// `None` in the kernel itself.
    pub module: Option<Box<str>>,
}

fn kallsyms() -> Option<BufReader<File>> {
    File::open("/proc/kallsyms").ok().map(BufReader::new)
}

/// The next function in the list, with its address.
fn next_function(list: &mut impl BufRead) -> Option<(u64, Symbol)> {
    let mut line = String::new();
    while list.read_line(&mut line).ok()? > 0 {
        let mut words = line.split_ascii_whitespace();
        if let (Some(start), Some("t" | "T" | "w" | "W"), Some(function)) = (words.next(), words.next(), words.next()) {
            let module = words.next().and_then(|module| Some(cut(module.get(1..)?, "]")?.0.into()));
            return Some((in_base(start, 16)?, Symbol { function: function.into(), module }));
        }
        line.clear();
    }
    None
}

impl Symbols {
    /// A process that may not know the addresses reads zeros.
    pub fn are_readable() -> bool {
        kallsyms().and_then(|mut list| next_function(&mut list)).is_some_and(|(start, _)| start != 0)
    }

    /// Takes some 100 ms.
    pub fn read() -> Self {
        kallsyms().map(Self::of).unwrap_or_default()
    }

    fn of(mut text: impl BufRead) -> Self {
        // A heap sorts with a fraction of the code that `sort` has every measured program compile.
        let (mut list, mut starts) = (Vec::new(), BinaryHeap::new());
        while let Some((start, symbol)) = next_function(&mut text) {
            if start != 0 {
                starts.push((start, list.len()));
                list.push(symbol);
            }
        }
        Self { list, starts: starts.into_sorted_vec() }
    }

    /// The list gives no sizes, so code far behind a symbol, or behind the end of the text, is taken to have none.
    pub fn at(&self, address: u64) -> Option<&Symbol> {
        const LONGEST_FUNCTION: u64 = 128 << 10;
        let &(start, index) = self.starts[..self.starts.partition_point(|&(start, _)| start <= address)].last()?;
        let symbol = &self.list[index];
        let is_end = matches!(&*symbol.function, "_etext" | "_einittext");
        (address - start < LONGEST_FUNCTION && !is_end).then_some(symbol)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_belongs_to_the_function_before_it_if_that_is_near() {
        let list = "ffffffffc0001000 t poll_cq\t[mlx5_ib]\nffffffff81000100 T vfs_read\nffffffff81000180 D data\n\
                    ffffffff81000200 T _etext\n0000000000000000 T hidden";
        let symbols = Symbols::of(list.as_bytes());
        let name = |address| symbols.at(address).map(|symbol| (&*symbol.function, symbol.module.as_deref()));
        assert_eq!(name(0xffff_ffff_8100_01ff), Some(("vfs_read", None)));
        assert_eq!(name(0xffff_ffff_c000_1000), Some(("poll_cq", Some("mlx5_ib"))));
        assert_eq!([8, 0xffff_ffff_8100_0200, 0xffff_ffff_c100_0000].map(name), [None; 3]);
    }
}
