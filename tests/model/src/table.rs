//! A table that grows while it is read.

use crate::race::{Race, for_each_view};
use crate::record::meter::Counter;
use crate::record::table::{Entry, Table, mix};

struct Numbered {
    number: usize,
    /// An atomic, so that loom checks that the reader has acquired the entry.
    copy: Counter,
}

impl Entry for Numbered {
    fn hash(&self) -> u64 {
        mix(0, self.number)
    }
}

#[derive(Clone, Copy)]
struct Inserts {
    before: usize,
    during: usize,
}

fn insert(table: &Table<Numbered>, count: usize) {
    for _ in 0..count {
        let entry = Numbered { number: table.len(), copy: Counter::new() };
        entry.copy.set(entry.number as u64);
        table.insert(entry);
    }
}

impl Race for Inserts {
    type Shared = Table<Numbered>;
    /// The length, whether the last entry that it counts is found, and the entries.
    type View = (usize, bool, Vec<u64>);

    fn prepare(self) -> Self::Shared {
        let table = Table::new();
        insert(&table, self.before);
        table
    }

    fn change(self, table: &Self::Shared) {
        insert(table, self.during);
    }

    fn read(self, table: &Self::Shared) -> Self::View {
        let length = table.len();
        let mut entries: Vec<_> = table.iter().map(|entry| entry.copy.get()).collect();
        entries.sort_unstable();
        let is_found = |number| table.find(mix(0, number), |entry| entry.number == number).is_some();
        (length, length.checked_sub(1).is_none_or(is_found), entries)
    }
}

fn check(inserts: Inserts) {
    for_each_view(inserts, |[_, &(length, is_found, ref entries), _]| {
        assert!(is_found, "entry {length} is counted and not found");
        assert!(entries.is_sorted_by(|a, b| a < b), "an entry is there twice, or half built: {entries:?}");
        assert!((0..length as u64).all(|number| entries.contains(&number)), "{entries:?} lacks one of {length}");
    });
}

#[test]
fn first_entries() {
    check(Inserts { before: 0, during: 3 });
}

#[test]
fn entries_move_to_larger_slots() {
    check(Inserts { before: 3, during: 3 });
}
