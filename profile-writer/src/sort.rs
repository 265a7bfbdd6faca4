//! Stable sorts that share one copy of the algorithm.
//!
//! The standard library's sorts are compiled anew for each type and comparison, at about a quarter of a second each.
//! These sort the positions instead. That takes a little longer to run, so a hot loop should keep the library's.

use std::cmp::Ordering;

/// Like [`slice::sort_by`].
pub fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps(items.len(), &|a, b| compare(&items[a], &items[b]));
    for (position, &other) in swaps.iter().enumerate() {
        items.swap(position, other);
    }
}

/// Like [`slice::sort_by_key`].
pub fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    by(items, |a, b| key(a).cmp(&key(b)));
}

/// Items of equal weight keep their order.
pub fn largest_first<T>(items: &mut [T], weight: impl Fn(&T) -> f64) {
    by(items, |a, b| weight(b).total_cmp(&weight(a)));
}

/// For each position in turn, the one to swap it with.
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources: Vec<usize> = (0..length).collect();
    sources.sort_by(|&a, &b| compare(a, b));
    for position in 0..length {
        // An item from an earlier position has been swapped away since, perhaps several times.
        while sources[position] < position {
            sources[position] = sources[sources[position]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_the_standard_librarys_stable_sort() {
        for length in 0..100 {
            let mut ours: Vec<_> =
                (0..length).map(|position| ((position * position + length) % 13, position)).collect();
            let mut expected = ours.clone();
            expected.sort_by_key(|&(weight, _)| -weight);
            largest_first(&mut ours, |&(weight, _)| weight.into());
            assert_eq!(ours, expected);
        }
    }
}
