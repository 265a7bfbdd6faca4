//! A file's functions by address. A name is decoded only when it is asked for.

use object::{Object, ObjectSymbol, ObjectSymbolTable, SymbolIndex, SymbolKind};

use super::elf::{self, Elf};
use crate::sys::code;

/// A function in a file's symbol table.
#[derive(Clone, Copy)]
pub struct Symbol {
    /// For `readable`. It is the linker's name, unless only the DWARF can tell what the source calls it.
    pub name: &'static str,
    /// Its first address in the file.
    pub address: u64,
}

#[derive(Clone, Copy)]
struct Entry {
    address: u64,
    size: u32,
    /// In the full symbol table, or counting on from its end, in the dynamic one.
    index: u32,
}

pub(super) struct Table {
    full: &'static Elf,
    dynamic: &'static Elf,
    /// By address.
    entries: Vec<Entry>,
    /// Left off the names.
    prefixes: &'static [&'static str],
}

impl Table {
    /// Of the full symbol table of one file, and the dynamic one of another, or of the same.
    pub(super) fn of(full: &'static Elf, dynamic: &'static Elf) -> Self {
        let mut entries = Vec::new();
        let tables = [(full, ".symtab", full.symbols()), (dynamic, ".dynsym", dynamic.dynamic_symbols())];
        for ((file, name, symbols), first) in tables.into_iter().zip([0, full.elf_symbol_table().len()]) {
            code::read_ahead(elf::section(file, name));
            let functions = symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.address() != 0);
            entries.extend(functions.map(|symbol| Entry {
                address: symbol.address(),
                size: symbol.size().try_into().unwrap_or(u32::MAX),
                index: (first + symbol.index().0) as u32,
            }));
        }
        entries.sort_unstable_by_key(|entry| entry.address);
        Self { full, dynamic, entries, prefixes: &[] }
    }

    pub(super) fn without_prefixes(self, prefixes: &'static [&'static str]) -> Self {
        Self { prefixes, ..self }
    }

    /// Gives other code the name of the function at `named`.
    pub(super) fn extend_function(&mut self, named: u64, address: u64, size: u32) {
        if let Some((entry, _)) = self.entry_at(named) {
            let place = self.entries.partition_point(|entry| entry.address < address);
            self.entries.insert(place, Entry { address, size, ..entry });
        }
    }

    pub(super) fn at(&self, address: u64) -> Option<Symbol> {
        self.entry_at(address).map(|(entry, name)| Symbol { name, address: entry.address })
    }

    /// Where the function that holds this address starts.
    pub(super) fn start_of(&self, address: u64) -> Option<u64> {
        self.aliases_at(address).next().map(|entry| entry.address)
    }

    fn aliases_at(&self, address: u64) -> impl Iterator<Item = Entry> {
        let before = &self.entries[..self.entries.partition_point(|entry| entry.address <= address)];
        let nearest = before.last().map(|entry| entry.address);
        let aliases = before.iter().rev().take_while(move |entry| Some(entry.address) == nearest);
        aliases.copied().filter(move |entry| address - entry.address < entry.size.max(1).into())
    }

    /// Of several names for one function, the shortest is the one that programs call, as a rule.
    fn entry_at(&self, address: u64) -> Option<(Entry, &'static str)> {
        let named = self.aliases_at(address).filter_map(|entry| Some((entry, self.name_of(entry)?)));
        named.min_by_key(|(entry, name)| (entry.size == 0, name.len(), entry.index))
    }

    fn name_of(&self, entry: Entry) -> Option<&'static str> {
        let (table, index) = match (entry.index as usize).checked_sub(self.full.elf_symbol_table().len()) {
            Some(index) => (self.dynamic.dynamic_symbol_table()?, index),
            None => (self.full.symbol_table()?, entry.index as usize),
        };
        let name = table.symbol_by_index(SymbolIndex(index)).ok()?.name().ok()?;
        // A full table can hold the version too, as in `exp@@GLIBC_2.29`.
        let name = name.split_once('@').map_or(name, |(name, _)| name);
        Some(self.prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name))
    }
}
