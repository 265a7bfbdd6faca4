//! Gathers values by key. A `BTreeMap` does the same, but takes several times as long to compile for each type.

use std::ops::AddAssign;

use rtau_writer::sort;

/// Each key with its values in their given order. The keys ascend.
pub(crate) fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    combined(pairs, Vec::push)
}

/// Each key with the sum of its values. The keys ascend.
pub(crate) fn summed<K: Ord, V: Default + AddAssign>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, V)> {
    combined(pairs, V::add_assign)
}

/// Each key with what `add` makes of its values, in their given order. The keys ascend.
pub(crate) fn combined<K: Ord, V, A: Default>(
    pairs: impl Iterator<Item = (K, V)>,
    add: impl Fn(&mut A, V),
) -> Vec<(K, A)> {
    let mut pairs: Vec<_> = pairs.collect();
    sort::by(&mut pairs, |a, b| a.0.cmp(&b.0));
    let mut groups: Vec<(K, A)> = Vec::new();
    for (key, value) in pairs {
        if groups.last().is_none_or(|(last, _)| *last != key) {
            groups.push((key, A::default()));
        }
        let last = groups.len() - 1;
        add(&mut groups[last].1, value);
    }
    groups
}
