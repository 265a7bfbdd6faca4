//! Metrics that the runtime counts itself, as a thread goes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rtau_writer::{Metric, Unit};

use crate::kernel::metrics::{self, MAX_QUANTITIES};
use crate::process::threads;
use crate::record::meter::Counter;

macro_rules! own_metrics {
    ($($variant:ident: $name:literal, $unit:expr, needs_allocator: $needs_allocator:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Own { $($variant),* }

        const OWN: &[(Own, &str, Unit, bool)] = &[$((Own::$variant, $name, $unit, $needs_allocator)),*];
    };
}

// A row here and a call of `add` make a metric. Readers take a name with `TIME` for a time, and `…_BYTES` for bytes.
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
pub(crate) type Totals = [Counter; OWN.len() + MAX_QUANTITIES];

/// Set by the wrapper's first allocation, which comes before the runtime has read its settings.
static HAS_ALLOCATOR: AtomicBool = AtomicBool::new(false);

impl Tally {
    /// `None` if it is no tally's name. An error says why this process cannot count it, and the remedy.
    pub(super) fn named(name: &str) -> Option<Result<Self, String>> {
        match OWN.iter().find(|(_, known, ..)| known.eq_ignore_ascii_case(name)) {
            Some(&(own, .., needs_allocator)) if !needs_allocator || HAS_ALLOCATOR.load(Relaxed) => {
                Some(Ok(Self::Own(own)))
            }
            Some(_) => Some(Err("make rtau::Allocator the program's global allocator".to_owned())),
            None => Some(metrics::find(name)?.map(Self::Kernel)),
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
    pub(super) fn defaults() -> impl Iterator<Item = Self> {
        OWN.iter()
            .filter(|&&(.., needs_allocator)| needs_allocator && HAS_ALLOCATOR.load(Relaxed))
            .map(|row| Self::Own(row.0))
    }

    pub(super) fn metric(self) -> Metric {
        match self {
            Self::Own(own) => {
                let (_, name, unit, _) = OWN[own as usize];
                Metric { name: name.to_owned(), unit }
            }
            Self::Kernel(index) => match metrics::chosen()[index] {
                time if time.is_time() => Metric { name: time.name(), unit: Unit::Nanoseconds },
                count => super::stored(&count.name()),
            },
        }
    }
}

/// Charges the calling thread's innermost timer. False if the thread records nothing, as while the profiler works on it.
#[inline]
pub(crate) fn add(amounts: &[(Own, u64)]) -> bool {
    let Some(thread) = threads::current() else { return false };
    amounts.iter().for_each(|&(own, amount)| _ = thread.gauge.tallies[own as usize].add(amount));
    true
}

#[inline]
pub(crate) fn count_allocation(bytes: usize) {
    if !add(&[(Own::Allocations, 1), (Own::AllocatedBytes, bytes as u64)]) && !HAS_ALLOCATOR.load(Relaxed) {
        HAS_ALLOCATOR.store(true, Relaxed);
    }
}
