//! Ranges that may overlap, or end on another thread. They fit no call tree, so each gives an event its duration.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use rtau::__private::preload::lock;

use super::labels::{Label, record};

/// Bounds the memory of a program that never ends them.
const MAX_OPEN: usize = 100_000;

type Span = (&'static Label, Instant);

/// The last number given out, and the ranges that are under way.
static OPEN: Mutex<(u64, BTreeMap<u64, Span>)> = Mutex::new((0, BTreeMap::new()));

/// The number is never 0.
pub fn start(label: &'static Label) -> u64 {
    let (number, open) = &mut *lock(&OPEN);
    *number += 1;
    open.insert(*number, (label, Instant::now()));
    if open.len() > MAX_OPEN {
        open.pop_first();
    }
    *number
}

pub fn end(number: u64) {
    let Some((label, start)) = lock(&OPEN).1.remove(&number) else { return };
    let microseconds = start.elapsed().as_secs_f64() * 1e6;
    record(|host| host.add_value(&*format!("Microseconds in {}", label.name), microseconds));
}
