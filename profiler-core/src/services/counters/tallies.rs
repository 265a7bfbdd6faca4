//! Metrics that the runtime counts itself, as a thread goes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rtau_writer::{Metric, Unit};

use crate::record::meter::Counter;

macro_rules! own_metrics {
    ($($variant:ident: $name:literal, $unit:expr, needs_allocator: $needs_allocator:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Own { $($variant),* }

        const OWN: &[(Own, &str, Unit, bool)] = &[$((Own::$variant, $name, $unit, $needs_allocator)),*];
    };
}

// A row here and a place that adds to its total make a metric. Readers take a name with `TIME` for a time, and `…_BYTES` for bytes.
own_metrics! {
    Allocations: "ALLOCATIONS", Unit::Count, needs_allocator: true;
    AllocatedBytes: "ALLOCATED_BYTES", Unit::Count, needs_allocator: true;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tally {
    Own(Own),
    /// One of the `KTAU_` metrics, by its place among them.
    Kernel(usize),
}

/// One thread's running totals, indexed by [`Tally::index`].
pub(crate) type Totals = [Counter; OWN.len() + KERNEL_TALLIES];
/// How many of them the kernel's records can feed.
pub(crate) const KERNEL_TALLIES: usize = 14;

/// `None` if the name is not meant as the kernel's. Otherwise its place among those and its metric, or why it is not counted.
pub(crate) type FindKernelMetric = fn(&str) -> Option<Result<(usize, Metric), String>>;

/// Set by the wrapper's first allocation, which comes before the runtime has read its settings.
static HAS_ALLOCATOR: AtomicBool = AtomicBool::new(false);

impl Tally {
    /// `None` if it is no tally's name. An error says why this process cannot count it, and the remedy.
    pub(super) fn named(name: &str, find_in_kernel: FindKernelMetric) -> Option<Result<(Self, Metric), String>> {
        match OWN.iter().find(|(_, known, ..)| known.eq_ignore_ascii_case(name)) {
            Some(&(own, name, unit, needs_allocator)) if !needs_allocator || HAS_ALLOCATOR.load(Relaxed) => {
                Some(Ok((Self::Own(own), Metric { name: name.to_owned(), unit })))
            }
            Some(_) => Some(Err("make rtau::Allocator the program's global allocator".to_owned())),
            None => Some(find_in_kernel(name)?.map(|(index, metric)| (Self::Kernel(index), metric))),
        }
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        match self {
            Self::Own(own) => own as usize,
            Self::Kernel(index) => OWN.len() + index,
        }
    }

    /// What is counted when `TAU_METRICS` is not set.
    pub(super) fn defaults() -> impl Iterator<Item = &'static str> {
        OWN.iter().filter(|&&(.., needs_allocator)| needs_allocator && HAS_ALLOCATOR.load(Relaxed)).map(|row| row.1)
    }
}

/// `totals` are the calling thread's, if it records.
#[inline]
pub(crate) fn count_allocation(totals: Option<&Totals>, bytes: usize) {
    if let Some(totals) = totals {
        totals[Own::Allocations as usize].add(1);
        totals[Own::AllocatedBytes as usize].add(bytes as u64);
    } else if !HAS_ALLOCATOR.load(Relaxed) {
        HAS_ALLOCATOR.store(true, Relaxed);
    }
}
